/* The data of a key's child, a stored format: its owner id and a newline, then any number of
 * records "<type><time> <size>:<size bytes>". Curator stores the IP address of its host. */
#ifndef LOCKED_STORE_ZOOKEEPER_NODE_DATA_H
#define LOCKED_STORE_ZOOKEEPER_NODE_DATA_H

#include <locked/holder.h>

#include "core/bytes.h"

/* A reader ignores other types. */
enum record_type : char {
    RECORD_TYPE_HOLDER = 'H', /* see holder_record.h */
    RECORD_TYPE_WAIT = 'W'
};

struct node_record {
    enum record_type type;
    int64_t time_ms; /* of a holder: its acquisition in Unix time, on its host's clock */
    struct locked_bytes bytes;
};

/* No record's header is longer. */
constexpr size_t RECORD_HEADER_SIZE = 2 * DECIMAL_SIZE + 4;

int64_t locked_zookeeper_get_unix_time_ms(void);

/* Returns the end of what it wrote to `out`. */
char *locked_zookeeper_write_record(const struct node_record *record, char *out);

/* These remove from `*data` what they return. They accept any bytes. */
struct locked_bytes locked_zookeeper_take_owner_id(struct locked_bytes *data);
bool locked_zookeeper_take_record(struct locked_bytes *data, struct node_record *record);

/* Sets all of `*holder` from a node's data, with a `count` of 1. */
void locked_zookeeper_describe_holder(struct locked_bytes data, struct locked_holder *holder);

#endif
