#include "data/objects/lru.h"

#include <stdatomic.h>
#include <stdlib.h>

#include <utlist.h>

#include "data/command/hash_table.h"

/* What an entry costs beyond its struct and bytes: the reply, a bucket, and malloc's headers. */
#define ENTRY_OVERHEAD_BYTES 128

struct lru_entry {
    UT_hash_handle hh;
    struct lru_entry *prev, *next;
    atomic_size_t reference_count;
    struct locked_value value;
    char field[];
};

static size_t get_entry_size(size_t field_size, const struct locked_value *value) {
    return sizeof(struct lru_entry) + ENTRY_OVERHEAD_BYTES + field_size + value->size;
}

static void release_entry(void *storage) {
    struct lru_entry *entry = storage;
    if (atomic_fetch_sub(&entry->reference_count, 1) == 1) {
        locked_value_free(&entry->value);
        free(entry);
    }
}

static struct locked_value share_value(struct lru_entry *entry) {
    if (!entry->value.data)
        return (struct locked_value){};
    atomic_fetch_add(&entry->reference_count, 1);
    return (struct locked_value){entry->value.data, entry->value.size, entry, release_entry};
}

static struct lru_entry *find_entry(struct lru *lru, struct locked_bytes field) {
    struct lru_entry *entry;
    HASH_FIND(hh, lru->by_field, get_nonnull_data(field), (unsigned)field.size, entry);
    return entry;
}

bool locked_lru_get(struct lru *lru, struct locked_bytes field, struct locked_value *value) {
    struct lru_entry *entry = find_entry(lru, field);
    if (!entry)
        return false;
    DL_DELETE(lru->by_recency, entry);
    DL_APPEND(lru->by_recency, entry);
    *value = share_value(entry);
    return true;
}

static void remove_entry(struct lru *lru, struct lru_entry *entry) {
    lru->byte_count -= get_entry_size(entry->hh.keylen, &entry->value);
    lru->entry_count--;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): both containers hold every entry */
    HASH_DELETE(hh, lru->by_field, entry);
    DL_DELETE(lru->by_recency, entry);
    release_entry(entry);
}

void locked_lru_put(struct lru *lru, struct locked_bytes field, struct locked_value *value) {
    size_t entry_size = get_entry_size(field.size, value);
    if (entry_size > lru->max_bytes || find_entry(lru, field))
        return;
    struct lru_entry *entry = malloc(sizeof *entry + field.size);
    if (!entry)
        return;
    *entry = (struct lru_entry){.reference_count = 1, .value = *value};
    memcpy(entry->field, get_nonnull_data(field), field.size);
    while (lru->by_recency && lru->byte_count > lru->max_bytes - entry_size)
        remove_entry(lru, lru->by_recency);
    HASH_ADD_KEYPTR(hh, lru->by_field, entry->field, (unsigned)field.size, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return;
    }
    DL_APPEND(lru->by_recency, entry);
    lru->byte_count += entry_size;
    lru->entry_count++;
    *value = share_value(entry);
}

void locked_lru_remove(struct lru *lru, struct locked_bytes field) {
    struct lru_entry *entry = find_entry(lru, field);
    if (entry)
        remove_entry(lru, entry);
}

void locked_lru_clear(struct lru *lru) {
    HASH_CLEAR(hh, lru->by_field);
    struct lru_entry *entry, *next;
    DL_FOREACH_SAFE(lru->by_recency, entry, next)
        release_entry(entry);
    *lru = (struct lru){.max_bytes = lru->max_bytes};
}
