/* The list of records that STORE_LIST_WAITS returns. */
#ifndef LOCKED_STORE_WAIT_RECORD_H
#define LOCKED_STORE_WAIT_RECORD_H

#include <stdlib.h>

#include "core/bytes.h"

struct wait_record {
    struct wait_record *next;
    size_t size;
    char data[];
};

/* Adds a copy of `bytes` to the front of `*list`. False if memory ran out. */
static inline bool push_wait_record(struct wait_record **list, struct locked_bytes bytes) {
    struct wait_record *record = malloc(sizeof *record + bytes.size);
    if (record == nullptr)
        return false;
    *record = (struct wait_record){*list, bytes.size};
    memcpy(record->data, bytes.data, bytes.size);
    *list = record;
    return true;
}

/* Empties `*list`. */
static inline void free_wait_records(struct wait_record **list) {
    for (struct wait_record *record; (record = *list) != nullptr; free(record))
        *list = record->next;
}

#endif
