/* Iterates over a map or a set with HSCAN or SSCAN. The session is released while `visit` runs. */
#ifndef LOCKED_DATA_COMMAND_SCAN_H
#define LOCKED_DATA_COMMAND_SCAN_H

#include "data/command/command.h"

#define PAGE_ELEMENT_COUNT 128 /* elements fetched by each request of an iteration */

struct scan {
    const char *command_name;
    size_t item_width; /* strings for each element */
    bool (*visit)(const struct scan *scan, struct redisReply *const *strings);
};

enum locked_status locked_data_scan(enum data_type type, struct locked_object object,
                                    const struct scan *scan);

#endif
