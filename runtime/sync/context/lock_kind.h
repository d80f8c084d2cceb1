/* What the engine must know about each kind of lock or synchronizer. */
#ifndef LOCKED_SYNC_CONTEXT_LOCK_KIND_H
#define LOCKED_SYNC_CONTEXT_LOCK_KIND_H

#include <locked/options.h>

#include "store/store.h"

enum sharing : uint8_t {
    SHARING_NONE,    /* one holder */
    SHARING_READERS, /* any number of holders of this kind */
    SHARING_COUNTED  /* only the store knows how many more it admits */
};

#define NAMESPACE_SIZE 48

struct kind {
    enum store_kind id;
    enum sharing sharing;
    bool has_lease; /* an acquisition creates a grant, which the engine renews and releases */
    bool uses_deduplication; /* the store keeps no owner id by which a retry could find its grant */

    /* What goes between the prefix and the key. May use `buffer`. May be NULL. */
    struct locked_bytes (*get_namespace)(const struct locked_options *options,
                                         char buffer[NAMESPACE_SIZE]);

    /* Checks the options that are particular to the kind. May be NULL. */
    bool (*validate)(const struct locked_options *options, struct error *error);
};

extern const struct kind locked_kinds[STORE_KIND_COUNT];

/* The lock kind for `options->mode`. `options` may be NULL. */
const struct kind *locked_get_lock_kind(const struct locked_options *options);

/* The `cost` option where it applies, and otherwise 1. */
static inline int64_t get_cost(const struct kind *kind, const struct locked_options *options) {
    return kind->id == STORE_LIMIT || kind->id == STORE_RATE ? options->cost : 1;
}

/* Calls meet in the lock table if their names and these tags are equal. All lock kinds share a
 * tag, and semaphore calls do so only if they take the same `amount`. */
static inline uint64_t get_key_tag(enum store_kind kind, int64_t amount) {
    return is_lock_kind(kind) ? 0 : (kind == STORE_SEMAPHORE ? (uint64_t)amount << 8 : 0) | kind;
}

#endif
