/* A priority queue ordered by due time: an intrusive pairing heap, so nothing here allocates. */
#ifndef LOCKED_CORE_TIMER_HEAP_H
#define LOCKED_CORE_TIMER_HEAP_H

#include "core/clock.h"
#include "core/export.h"

/* Starts zeroed. */
struct heap_node {
    nanos due;
    uint64_t sequence; /* insertion order, which breaks ties of `due` */
    struct heap_node *child, *next, *previous;
};

struct timer_heap {
    struct heap_node *first; /* the earliest, or NULL */
    uint64_t insert_count;
};

bool locked_heap_contains(const struct timer_heap *heap, const struct heap_node *node);

/* Adds `node`, or moves it if it is in the heap. */
LOCKED_FOR_DATA void locked_heap_insert(struct timer_heap *heap, struct heap_node *node, nanos due);

/* Does nothing if `node` is not in the heap. */
LOCKED_FOR_DATA void locked_heap_remove(struct timer_heap *heap, struct heap_node *node);

#endif
