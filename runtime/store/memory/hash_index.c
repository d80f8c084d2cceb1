#include "store/memory/hash_index.h"

#include <stdlib.h>

static size_t count_buckets(unsigned doubling_count) {
    return (size_t)1 << (INLINE_BUCKET_BITS + doubling_count);
}

static struct hash_node **get_buckets(struct hash_index *index) {
    return index->heap_buckets != nullptr ? index->heap_buckets : index->inline_buckets;
}

static struct hash_node **get_bucket(struct hash_index *index, uint64_t hash) {
    return &get_buckets(index)[hash & (count_buckets(index->doubling_count) - 1)];
}

static void link_node(struct hash_index *index, struct hash_node *node) {
    struct hash_node **bucket = get_bucket(index, node->hash);
    node->next = *bucket;
    *bucket = node;
}

/* Keeps the current buckets if memory ran out. */
static void resize(struct hash_index *index, unsigned doubling_count) {
    struct hash_index resized = {.doubling_count = doubling_count, .node_count = index->node_count};
    if (doubling_count > 0) {
        resized.heap_buckets = calloc(count_buckets(doubling_count), sizeof(struct hash_node *));
        if (resized.heap_buckets == nullptr)
            return;
    }
    for (size_t i = 0; i < count_buckets(index->doubling_count); i++) {
        for (struct hash_node *node = get_buckets(index)[i], *next; node != nullptr; node = next) {
            next = node->next;
            link_node(&resized, node);
        }
    }
    free(index->heap_buckets);
    *index = resized;
}

struct hash_node *locked_hash_index_get_chain(const struct hash_index *index, uint64_t hash) {
    return *get_bucket((struct hash_index *)index, hash);
}

void locked_hash_index_insert(struct hash_index *index, struct hash_node *node, uint64_t hash) {
    node->hash = hash;
    link_node(index, node);
    if (++index->node_count > 2 * count_buckets(index->doubling_count))
        resize(index, index->doubling_count + 1);
}

void locked_hash_index_remove(struct hash_index *index, struct hash_node *node) {
    struct hash_node **link = get_bucket(index, node->hash);
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    index->node_count--;
    if (index->doubling_count > 0 && index->node_count < count_buckets(index->doubling_count) / 8)
        resize(index, index->node_count > 0 ? index->doubling_count - 1 : 0);
}
