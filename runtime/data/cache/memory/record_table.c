#include "data/cache/memory/record_table.h"

#include <assert.h>
#include <locked/data/object.h>
#include <stdlib.h>
#include <utlist.h>

#include "data/command/key_pattern.h"

/* Each key has a hash table of its records, and most keys have one record. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 2U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 1U

/* An estimate for the hash tables and the headers of malloc(). */
constexpr size_t RECORD_OVERHEAD_BYTES = 256;

struct record_key {
    UT_hash_handle hh;
    struct cache_record *records; /* never empty between calls */
    char name[];
};

static struct record_key *find_key(const struct record_table *table, struct locked_bytes name) {
    struct record_key *key;
    HASH_FIND(hh, table->keys, name.data, (unsigned)name.size, key);
    return key;
}

static struct record_key *find_or_add_key(struct record_table *table, struct locked_bytes name) {
    struct record_key *key = find_key(table, name);
    if (key != nullptr)
        return key;
    key = calloc(1, sizeof *key + name.size);
    if (key == nullptr)
        return nullptr;
    memcpy(key->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, table->keys, key->name, (unsigned)name.size, key);
    if (key->hh.tbl != nullptr)
        return key;
    free(key);
    return nullptr;
}

static void remove_key_if_empty(struct record_table *table, struct record_key *key) {
    if (key->records != nullptr)
        return;
    assert(table->keys != nullptr);
    HASH_DELETE(hh, table->keys, key);
    free(key);
}

/* Each record is charged for its key, as if it were the key's only one. */
static size_t get_record_size(const struct cache_record *record, size_t value_size) {
    return sizeof *record + record->hh.keylen + sizeof *record->key + record->key->hh.keylen +
           value_size + RECORD_OVERHEAD_BYTES;
}

static void remove_from_lru_list(struct record_table *table, struct cache_record *record) {
    if (record->charged_bytes == 0)
        return;
    assert(table->byte_count >= record->charged_bytes);
    DL_DELETE(table->by_recency, record);
    table->byte_count -= record->charged_bytes;
    record->charged_bytes = 0;
}

struct cache_record *locked_record_table_find(struct record_table *table, struct locked_bytes name,
                                              struct locked_bytes field, nanos now) {
    struct record_key *key = find_key(table, name);
    struct cache_record *record = nullptr;
    if (key != nullptr)
        HASH_FIND(hh, key->records, field.data, (unsigned)field.size, record);
    if (record == nullptr || record->charged_bytes == 0)
        return record;
    if (record->expires_at <= now) {
        locked_record_table_remove(table, record);
        return nullptr;
    }
    DL_DELETE(table->by_recency, record);
    DL_APPEND(table->by_recency, record);
    return record;
}

struct cache_record *locked_record_table_add(struct record_table *table, struct locked_bytes name,
                                             struct locked_bytes field) {
    struct record_key *key = find_or_add_key(table, name);
    if (key == nullptr)
        return nullptr;
    struct cache_record *record = calloc(1, sizeof *record + field.size);
    if (record != nullptr) {
        record->key = key;
        memcpy(record->field, field.data, field.size);
        HASH_ADD_KEYPTR(hh, key->records, record->field, (unsigned)field.size, record);
        if (record->hh.tbl != nullptr)
            return record;
    }
    free(record);
    remove_key_if_empty(table, key);
    return nullptr;
}

bool locked_record_fits(const struct cache_record *record, size_t value_size) {
    return get_record_size(record, value_size) <= MAX_RECORD_TABLE_BYTES;
}

void locked_record_table_set_expiry(struct record_table *table, struct cache_record *record,
                                    nanos expires_at) {
    remove_from_lru_list(table, record);
    if (expires_at == NEVER && record->state != RECORD_ENTRY)
        return;
    size_t size = get_record_size(record, record->value_size);
    while (table->by_recency != nullptr && table->byte_count + size > MAX_RECORD_TABLE_BYTES)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the removal advances by_recency
        locked_record_table_remove(table, table->by_recency);
    record->expires_at = expires_at;
    record->charged_bytes = size;
    table->byte_count += size;
    DL_APPEND(table->by_recency, record);
}

static void free_record(struct record_table *table, struct cache_record *record) {
    remove_from_lru_list(table, record);
    free(record->value);
    free(record);
}

void locked_record_table_remove(struct record_table *table, struct cache_record *record) {
    struct record_key *key = record->key;
    HASH_DELETE(hh, key->records, record);
    free_record(table, record);
    remove_key_if_empty(table, key);
}

/* Also frees `key`. */
static void remove_records(struct record_table *table, struct record_key *key) {
    struct cache_record *record = key->records;
    HASH_CLEAR(hh, key->records);
    for (struct cache_record *next; record != nullptr; record = next) {
        next = record->hh.next;
        free_record(table, record);
    }
    remove_key_if_empty(table, key);
}

void locked_record_table_remove_key(struct record_table *table, struct locked_bytes name) {
    struct record_key *key = find_key(table, name);
    if (key != nullptr)
        remove_records(table, key);
}

void locked_record_table_remove_matching(struct record_table *table, struct locked_bytes prefix,
                                         struct locked_bytes pattern) {
    for (struct record_key *key = table->keys, *next; key != nullptr; key = next) {
        next = key->hh.next;
        if (key->hh.keylen >= prefix.size && memcmp(key->name, prefix.data, prefix.size) == 0 &&
            locked_pattern_matches(
                pattern, locked_binary(key->name + prefix.size, key->hh.keylen - prefix.size)))
            remove_records(table, key);
    }
}

void locked_record_table_clear(struct record_table *table) {
    while (table->keys != nullptr)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the removal advances keys
        remove_records(table, table->keys);
    assert(table->by_recency == nullptr && table->byte_count == 0);
}
