/* A connection to a proxy outlives a server and its configuration, so writes check the server that
 * runs them. The script of a new grant returns the server's report; see check_tokens.h. Any other
 * REQUEST_REPLICATED request follows backend_info.lua for its key, in the same round trip. */
#ifndef LOCKED_REDIS_PIPELINE_PROXY_CHECK_H
#define LOCKED_REDIS_PIPELINE_PROXY_CHECK_H

#include "redis/pipeline/pipeline.h"

/* Encodes the check that must precede the queued `request`, if it needs one. Requires capacity for
 * one reply. Returns false if it has failed `request`, whose server is known to refuse it. */
bool locked_proxy_check_encode(struct pipeline *pipeline, struct redis_request *request);

/* Handles the reply to that check. If the server is unsafe for the request that follows, it sets
 * the request's error, which applies if the request turns out to have written. */
void locked_proxy_check_handle_reply(struct pipeline *pipeline, const redisReply *reply);

/* Handles the report in the reply to a new grant, and sets `request->error` in the same way.
 * `token` may be nullptr. */
void locked_proxy_check_handle_report(struct redis_node *node, struct redis_request *request,
                                      const char *report, const char *token);

#endif
