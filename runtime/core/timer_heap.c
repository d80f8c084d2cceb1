#include "core/timer_heap.h"

#include <assert.h>
#include <stddef.h>

static bool precedes(const struct heap_node *a, const struct heap_node *b) {
    return a->due != b->due ? a->due < b->due : a->sequence < b->sequence;
}

/* Merges two heaps. A first child's `previous` is its parent. */
static struct heap_node *meld(struct heap_node *a, struct heap_node *b) {
    if (a == nullptr || b == nullptr)
        return a != nullptr ? a : b;
    struct heap_node *parent = precedes(b, a) ? b : a;
    struct heap_node *child = parent == a ? b : a;
    child->previous = parent;
    child->next = parent->child;
    if (child->next != nullptr)
        child->next->previous = child;
    parent->child = child;
    return parent;
}

static struct heap_node *pop_sibling(struct heap_node **siblings) {
    struct heap_node *node = *siblings;
    if (node != nullptr) {
        *siblings = node->next;
        node->next = node->previous = nullptr;
    }
    return node;
}

/* Pairs left to right, then merges right to left, which keeps removal logarithmic on average. */
static struct heap_node *meld_siblings(struct heap_node *siblings) {
    struct heap_node *pairs = nullptr;
    while (siblings != nullptr) {
        struct heap_node *left = pop_sibling(&siblings);
        struct heap_node *pair = meld(left, pop_sibling(&siblings));
        pair->next = pairs;
        pairs = pair;
    }
    struct heap_node *root = nullptr;
    while (pairs != nullptr)
        root = meld(root, pop_sibling(&pairs));
    return root;
}

bool locked_heap_contains(const struct timer_heap *heap, const struct heap_node *node) {
    return heap->first == node || node->previous != nullptr;
}

void locked_heap_remove(struct timer_heap *heap, struct heap_node *node) {
    if (heap->first == node) {
        heap->first = nullptr;
    } else if (node->previous == nullptr) {
        return;
    } else {
        *(node->previous->child == node ? &node->previous->child : &node->previous->next) =
            node->next;
        if (node->next != nullptr)
            node->next->previous = node->previous;
    }
    heap->first = meld(heap->first, meld_siblings(node->child));
    node->child = node->next = node->previous = nullptr;
}

void locked_heap_insert(struct timer_heap *heap, struct heap_node *node, nanos due) {
    locked_heap_remove(heap, node);
    assert(!locked_heap_contains(heap, node) && node->child == nullptr);
    node->due = due;
    node->sequence = heap->insert_count++;
    heap->first = meld(heap->first, node);
}
