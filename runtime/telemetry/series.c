#include "telemetry/series.h"

#include <stdlib.h>
#include <string.h>

const char *locked_get_file_label(const struct locked_site *site) {
    return basename(site->file);
}

static int compare_labels(const void *left, const void *right) {
    const struct locked_site *a = ((const struct locked_metrics *)left)->site;
    const struct locked_site *b = ((const struct locked_metrics *)right)->site;
    int order = strcmp(a->function, b->function);
    if (order == 0)
        order = (int)a->annotation - (int)b->annotation;
    if (order == 0)
        order = strcmp(a->keys, b->keys);
    if (order == 0)
        order = strcmp(locked_get_file_label(a), locked_get_file_label(b));
    return order != 0 ? order : a->index - b->index;
}

static void append_site(const struct locked_metrics *metrics, void *context) {
    struct series_list *list = context;
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        struct locked_metrics *items = reallocarray(list->items, capacity, sizeof *items);
        if (items == nullptr) {
            list->has_failed = true;
            return;
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = *metrics;
}

/* Every member after `site` consists of uint64_t counts. */
static void add_counts(struct locked_metrics *total, const struct locked_metrics *other) {
    for (size_t offset = offsetof(struct locked_metrics, entered); offset < sizeof *total;
         offset += sizeof(uint64_t)) {
        uint64_t *sum = (void *)((char *)total + offset);
        const uint64_t *count = (const void *)((const char *)other + offset);
        *sum += *count;
    }
}

struct series_list locked_collect_series(void) {
    struct series_list list = {};
    locked_metrics_each(append_site, &list);
    if (list.count == 0)
        return list;
    qsort(list.items, list.count, sizeof *list.items, compare_labels);
    struct locked_metrics *last = list.items;
    for (size_t i = 1; i < list.count; i++) {
        if (compare_labels(last, &list.items[i]) == 0)
            add_counts(last, &list.items[i]);
        else
            *++last = list.items[i];
    }
    list.count = (size_t)(last - list.items) + 1;
    return list;
}
