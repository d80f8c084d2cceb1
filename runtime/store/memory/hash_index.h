/* An intrusive hash table with chaining. Unlike uthash it shrinks, and it allocates nothing while
 * it is small, so a burst of keys leaves no memory behind and an insertion cannot fail. */
#ifndef LOCKED_STORE_MEMORY_HASH_INDEX_H
#define LOCKED_STORE_MEMORY_HASH_INDEX_H

#include <stddef.h>
#include <stdint.h>

static constexpr unsigned INLINE_BUCKET_BITS = 4;

struct hash_node {
    struct hash_node *next; /* in the same bucket */
    uint64_t hash;
};

/* Starts zeroed, and owns no memory while it is empty. */
struct hash_index {
    struct hash_node **heap_buckets; /* NULL while `inline_buckets` is in use */
    unsigned doubling_count;
    size_t node_count;
    struct hash_node *inline_buckets[1 << INLINE_BUCKET_BITS];
};

/* The first node of the chain that has every node with this hash, and possibly others. */
struct hash_node *locked_hash_index_get_chain(const struct hash_index *index, uint64_t hash);

void locked_hash_index_insert(struct hash_index *index, struct hash_node *node, uint64_t hash);
void locked_hash_index_remove(struct hash_index *index, struct hash_node *node);

#endif
