#include "support/sorted_list.h"

#include <search.h>
#include <string.h>

size_t sort_distinct(void *items, size_t count, size_t size, compare_fn *compare) {
    if (count < 2)
        return count;
    qsort(items, count, size, compare);
    char *bytes = items;
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (compare(bytes + (kept - 1) * size, bytes + i * size) != 0)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    return kept;
}

size_t lower_bound(const void *key, void *items, size_t count, size_t size, compare_fn *compare) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(key, (char *)items + middle * size) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void *find_first(const void *key, void *items, size_t count, size_t size, compare_fn *compare) {
    size_t index = lower_bound(key, items, count, size, compare);
    char *item = index < count ? (char *)items + index * size : nullptr;
    return item && compare(key, item) == 0 ? item : nullptr;
}

int compare_strings(const void *left, const void *right) {
    return strcmp(left, right);
}

int compare_leading_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void keep_item(void *) {
}

void free_tree(void *tree) {
    tdestroy(tree, keep_item);
}
