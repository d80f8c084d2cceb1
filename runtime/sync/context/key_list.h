/* The keys of one call, each built in place as a key of the lock table. */
#ifndef LOCKED_SYNC_CONTEXT_KEY_LIST_H
#define LOCKED_SYNC_CONTEXT_KEY_LIST_H

#include <locked/options.h>

#include "core/error.h"

/* A lock key is the name in the store, a NUL, and a tag from get_key_tag(). */
#define LOCK_KEY_SUFFIX_SIZE (1 + sizeof(uint64_t))

struct lock_key {
    const char *text;
    uint32_t size;
    uint32_t key_offset; /* past the prefix and the kind's namespace */
    uint32_t hash;
};

/* Starts zeroed, and keeps its memory from call to call. */
struct key_list {
    struct lock_key *ids; /* usable after locked_keys_finish() */
    size_t count;

    struct locked_bytes prefix, key_namespace;
    uint64_t tag;
    char *text;
    size_t size, key_start, text_capacity, id_capacity;
};

LOCKED_FOR_DATA void locked_keys_reset(struct key_list *keys, struct locked_bytes prefix,
                                       struct locked_bytes key_namespace, uint64_t tag);
LOCKED_FOR_DATA void locked_keys_free(struct key_list *keys);

/* Builds a key: begin, any number of extend or append, end. */
bool locked_key_begin(struct key_list *keys, struct error *error);
bool locked_key_append(struct key_list *keys, struct locked_bytes bytes, struct error *error);
void locked_key_end(struct key_list *keys);

/* Adds `size` bytes for the caller to fill; one more may be overwritten. NULL on failure. */
char *locked_key_extend(struct key_list *keys, size_t size, struct error *error);

/* Adds whole keys. A NULL one is LOCKED_INVALID. */
bool locked_keys_add(struct key_list *keys, const struct locked_bytes *list, size_t count,
                     struct error *error);
bool locked_keys_add_strings(struct key_list *keys, const char *const *list, size_t count,
                             struct error *error);

/* Sorts the keys and removes duplicates: acquiring them in one order everywhere cannot deadlock. */
LOCKED_FOR_DATA bool locked_keys_finish(struct key_list *keys, struct error *error);

static inline struct locked_bytes get_store_name(const struct lock_key *id) {
    return (struct locked_bytes){id->text, id->size - LOCK_KEY_SUFFIX_SIZE};
}

static inline struct locked_bytes get_user_key(const struct lock_key *id) {
    return (struct locked_bytes){id->text + id->key_offset,
                                 get_store_name(id).size - id->key_offset};
}

#endif
