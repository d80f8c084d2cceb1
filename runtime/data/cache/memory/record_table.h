/* The entries and tickets of the in-process cache, by key and field. Not thread-safe. */
#ifndef LOCKED_DATA_CACHE_MEMORY_RECORD_TABLE_H
#define LOCKED_DATA_CACHE_MEMORY_RECORD_TABLE_H

#include "core/clock.h"
#include "data/command/hash_table.h"

/* The limit for the records that expire, including their overhead. The others are the tickets of
 * running computations, so the number of threads limits them. */
constexpr size_t MAX_RECORD_TABLE_BYTES = (size_t)64 << 20;

enum record_state {
    RECORD_TICKET_SINGLE,    /* one caller computes */
    RECORD_TICKET_CONTENDED, /* other callers have seen the ticket */
    RECORD_TICKET_PARALLEL,  /* the latest result was not cacheable, so no caller waits */
    RECORD_ENTRY
};

struct cache_record {
    enum record_state state;
    uint64_t token; /* of a ticket */
    /* Of an entry, or of the ticket that recomputes one. From malloc(), and freed with the record.
     */
    char *value;
    size_t value_size;
    nanos ttl_ends_at, stale_ttl_ends_at; /* of `value` */

    /* The remaining members are the table's. */
    nanos expires_at;
    size_t charged_bytes; /* 0 unless it is in `by_recency` */
    struct record_key *key;
    struct cache_record *prev, *next;
    UT_hash_handle hh;
    char field[];
};

/* Starts zeroed. */
struct record_table {
    struct record_key *keys;
    struct cache_record *by_recency; /* the records that expire, least recently used first */
    size_t byte_count;
};

/* Returns nullptr if the record is absent or has expired by `now`. Counts as a use. */
struct cache_record *locked_record_table_find(struct record_table *table, struct locked_bytes name,
                                              struct locked_bytes field, nanos now);

/* Adds a zeroed record that does not expire. It must be absent. nullptr if allocation fails. */
struct cache_record *locked_record_table_add(struct record_table *table, struct locked_bytes name,
                                             struct locked_bytes field);

/* Whether `record` is within the table's limit if its value has `value_size` bytes. */
bool locked_record_fits(const struct cache_record *record, size_t value_size);

/* Makes `record` expire at `expires_at`, or not at all for NEVER. Removes the least recently used
 * other records while the table exceeds its limit. */
void locked_record_table_set_expiry(struct record_table *table, struct cache_record *record,
                                    nanos expires_at);

void locked_record_table_remove(struct record_table *table, struct cache_record *record);
void locked_record_table_remove_key(struct record_table *table, struct locked_bytes name);

/* Removes each key that is `prefix` followed by a text that matches `pattern`. */
void locked_record_table_remove_matching(struct record_table *table, struct locked_bytes prefix,
                                         struct locked_bytes pattern);
void locked_record_table_clear(struct record_table *table);

#endif
