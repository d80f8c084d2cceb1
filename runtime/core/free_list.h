/* A few freed objects of one type, kept so that the hot path does not allocate. Not thread-safe. */
#ifndef LOCKED_CORE_FREE_LIST_H
#define LOCKED_CORE_FREE_LIST_H

#include <stdlib.h>

#define MAX_FREE_LIST_LENGTH 64
#define MAX_FREE_LIST_OBJECT_SIZE 16384

struct free_list_node {
    struct free_list_node *next;
    size_t size;
};

/* Starts zeroed. */
struct free_list {
    struct free_list_node *first;
    unsigned count;
};

/* Returns at least `*size` uninitialized bytes, or NULL. Sets `*size` to the actual capacity. */
static inline void *free_list_allocate(struct free_list *list, size_t *size) {
    struct free_list_node *node = list->first;
    if (node != nullptr) {
        list->first = node->next;
        list->count--;
        if (node->size >= *size) {
            *size = node->size;
            return node;
        }
        free(node);
    }
    return malloc(*size);
}

static inline void free_list_release(struct free_list *list, void *object, size_t size) {
    if (list->count == MAX_FREE_LIST_LENGTH || size > MAX_FREE_LIST_OBJECT_SIZE) {
        free(object);
        return;
    }
    struct free_list_node *node = object;
    *node = (struct free_list_node){list->first, size};
    list->first = node;
    list->count++;
}

static inline void free_list_destroy(struct free_list *list) {
    while (list->first != nullptr) {
        struct free_list_node *node = list->first;
        list->first = node->next;
        free(node);
    }
    list->count = 0;
}

#endif
