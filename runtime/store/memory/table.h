/* The data structures of the state machine: an entry for each name, and its expiring records. */
#ifndef LOCKED_STORE_MEMORY_TABLE_H
#define LOCKED_STORE_MEMORY_TABLE_H

#include "core/free_list.h"
#include "store/memory/context.h"
#include "store/memory/hash_index.h"

enum record_type : uint8_t {
    RECORD_GRANT,         /* of a lock, a permit, or one call of a rate limit */
    RECORD_WAITER,        /* a member of the fair queue */
    RECORD_READER_BLOCK,  /* a waiting writer, which keeps new readers out; at most one per name */
    RECORD_DEDUPLICATION, /* `owner.serial` is the deduplication_id */
    RECORD_QUEUED_CLIENT, /* a member of the client queue */
    RECORD_OPEN_TURN,     /* until it expires, the queued clients leave the name to other waiters */
    RECORD_TURN_SCHEDULE, /* when open turns are due, while each release makes a reservation */
    RECORD_COUNTED_WAITER, /* a client that waits for permits or for units of a rate */
    RECORD_WAIT,           /* of STORE_PUT_WAIT; `owner.serial` is the deduplication_id */
    RECORD_TYPE_COUNT
};

struct record_value {
    nanos turn_time, long_turn_time; /* RECORD_TURN_SCHEDULE */
    int64_t limit;                   /* RECORD_COUNTED_WAITER: that of its latest attempt */
    int64_t amount;                  /* the same */
    int64_t extra_unit_count;        /* RECORD_GRANT: its cost, less 1 */
    /* RECORD_WAITER and RECORD_READER_BLOCK: the `waiter_serial` of the client's subscription
     * without which the waiter is dead, or 0. */
    uint64_t subscription_serial;
    uint64_t applied_serial; /* RECORD_DEDUPLICATION: of the latest request that took effect */
    uint64_t grant_serial;   /* RECORD_WAIT: of the grant that it depends on, or 0 */
    nanos acquired_at;       /* RECORD_GRANT with a text */
    bool is_rolled_back;     /* RECORD_DEDUPLICATION: that request */
    bool is_kept;            /* RECORD_GRANT: released, but it excludes others until it expires */
    bool is_restoring;       /* a block or a kept grant of a rejected STORE_RESTORE */
    bool has_turn;           /* RECORD_COUNTED_WAITER: it fits, and was notified */
    bool is_oversized;       /* RECORD_COUNTED_WAITER: it may never fit */
};

struct record {
    struct hash_node index_node;
    struct heap_node expiry_node; /* in the state's heap; `due` is the expiry time */
    struct heap_node grant_node;  /* RECORD_GRANT: in the entry's heap */
    struct record *prev, *next;
    struct name_entry *entry;
    struct memory_owner owner;
    enum record_type type;
    struct record_value value;
    struct locked_bytes text; /* owned; of STORE_PUT_HOLDER or STORE_PUT_WAIT, or NULL */
};

/* What a name's grants and counter belong to. */
enum object_type : uint8_t {
    OBJECT_NONE,
    OBJECT_EXCLUSIVE_LOCK, /* also a fair or write lock */
    OBJECT_READ_LOCK,
    OBJECT_RATE_LIMIT,
    OBJECT_SEMAPHORE, /* also LIMITED */
    OBJECT_LATCH
};

struct name_value {
    enum object_type type;
    bool is_persistent;       /* otherwise the object ends with its last grant */
    int64_t count;            /* a semaphore's free permits, or a latch's count */
    int64_t capacity;         /* the count with which a semaphore was created */
    int64_t extra_unit_count; /* the sum over the grants */
};

struct name_entry {
    struct hash_node index_node;
    struct name_entry *prev, *next;
    struct name_value value;
    struct record *records[RECORD_TYPE_COUNT]; /* lists, oldest first */
    struct timer_heap grants_by_expiry;
    int64_t grant_count;
    size_t allocation_size;
    uint64_t scope; /* the client id of a per-client rate limit, and otherwise 0 */
    size_t name_size;
    char name[];
};

struct memory_state {
    struct name_entry *entries; /* a list, oldest first */
    struct hash_index entry_index, record_index;
    struct timer_heap records_by_expiry;
    struct free_list free_entries, free_records;
    uint64_t last_token; /* one sequence for all names, so that an idle name needs no counter */
};

static inline struct locked_bytes get_entry_name(const struct name_entry *entry) {
    return (struct locked_bytes){entry->name, entry->name_size};
}

static inline int64_t count_used_units(const struct name_entry *entry) {
    return entry->grant_count + entry->value.extra_unit_count;
}

static inline nanos get_expiry(const struct record *record) {
    return record->expiry_node.due;
}

/* Finds the entry, or adds an empty one. NULL if memory ran out. */
struct name_entry *locked_memory_open_entry(struct memory_state *state, struct locked_bytes name,
                                            uint64_t scope);

/* Ends an object that has no grants and is not persistent, and frees the entry if it is empty. */
void locked_memory_close_entry(struct memory_state *state, struct name_entry *entry);

struct record *locked_memory_find_record(const struct memory_state *state,
                                         const struct name_entry *entry, enum record_type type,
                                         struct memory_owner owner);

/* Appends a record that does not exist yet. NULL if memory ran out. */
struct record *locked_memory_add_record(struct memory_state *state, struct name_entry *entry,
                                        enum record_type type, struct memory_owner owner,
                                        nanos expiry);

void locked_memory_set_expiry(struct memory_state *state, struct record *record, nanos expiry);

/* Copies `text`. False, and no change, if memory ran out. */
bool locked_memory_set_record_text(struct record *record, struct locked_bytes text);
void locked_memory_clear_record_text(struct record *record);

void locked_memory_remove_record(struct memory_state *state, struct record *record);
void locked_memory_remove_records(struct memory_state *state, struct name_entry *entry,
                                  enum record_type type);

#endif
