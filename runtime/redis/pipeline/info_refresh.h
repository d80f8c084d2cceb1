/* Rereads what can change on a server while a connection to it is open: its role, its replicas and
 * its eviction policy. */
#ifndef LOCKED_REDIS_PIPELINE_INFO_REFRESH_H
#define LOCKED_REDIS_PIPELINE_INFO_REFRESH_H

#include "redis/pipeline/pipeline.h"

#define INFO_PERIOD SECOND
#define MAX_INFO_REPLIES 3

/* Encodes the INFO commands if the last that the node answered are a second old. Requires capacity
 * for MAX_INFO_REPLIES. */
void locked_encode_info_refresh(struct pipeline *pipeline);

void locked_handle_replication_info(struct pipeline *pipeline, const char *text);
void locked_handle_stats_info(struct pipeline *pipeline, const char *text);
void locked_handle_memory_info(struct pipeline *pipeline, const char *text);

/* Returns false if the eviction policy in `info` is unsafe for a request with `flags`. */
bool locked_check_write_eviction(const struct redis_node *node, const struct server_info *info,
                                 unsigned flags, struct error *error);

#endif
