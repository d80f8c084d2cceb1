/* The values that a transaction has read, and its buffered writes. */
#ifndef LOCKED_DATA_TRANSACTION_READ_WRITE_SET_H
#define LOCKED_DATA_TRANSACTION_READ_WRITE_SET_H

#include "data/command/command.h"
#include "data/command/hash_table.h"

enum object_type {
    OBJECT_ANY, /* only deleted */
    OBJECT_BUCKET,
    OBJECT_MAP,
    OBJECT_SET,
    OBJECT_LIST
};

/* A bucket's value, a map's field, a set's member (whose value is empty), or a list's new element.
 */
struct transaction_item {
    UT_hash_handle hh;
    bool was_read, is_written;
    struct locked_value read;  /* from Redis */
    struct locked_value value; /* to write; an absent value removes the item */
    int64_t ttl_ms;
    char ttl_text[DECIMAL_SIZE];
    char field[];
};

struct transaction_object {
    UT_hash_handle hh;
    enum object_type type;
    bool is_deleted;
    struct transaction_item *items; /* by field; for a list, by step number */
    char name[];
};

struct redis_type {
    const char *name; /* as TYPE returns it */
    const char *read_command;
};

static inline struct redis_type get_redis_type(enum object_type type) {
    static const struct redis_type commands[] = {
        [OBJECT_ANY] = {"", ""},         [OBJECT_BUCKET] = {"string", "GET"},
        [OBJECT_MAP] = {"hash", "HGET"}, [OBJECT_SET] = {"set", "SISMEMBER"},
        [OBJECT_LIST] = {"list", ""},
    };
    return commands[type];
}

static inline struct locked_bytes get_item_field(const struct transaction_item *item) {
    return locked_binary(item->field, item->hh.keylen);
}

/* Starts zeroed. */
struct read_write_set {
    struct transaction_object *objects;
    size_t item_count;
};

/* Both add the element if it is absent, and return NULL if allocation fails. */
struct transaction_object *locked_read_write_set_get_object(struct read_write_set *set,
                                                            const char *name);
struct transaction_item *locked_read_write_set_get_item(struct read_write_set *set,
                                                        struct transaction_object *object,
                                                        struct locked_bytes field);

void locked_read_write_set_free(struct read_write_set *set);

#endif
