/* Sorting and binary search for LIST(). */
#ifndef CODEGEN_SUPPORT_SORTED_LIST_H
#define CODEGEN_SUPPORT_SORTED_LIST_H

#include <stdlib.h>

typedef int compare_fn(const void *, const void *);

/* For comparison functions: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define LIST_PARTS(list) (void *)(list).items, (list).count, sizeof *(list).items
#define SORT(list, compare) ((list).count > 1 ? qsort(LIST_PARTS(list), compare) : (void)0)
/* Also removes duplicates. */
#define SORT_DISTINCT(list, compare) ((list).count = sort_distinct(LIST_PARTS(list), compare))
/* These call compare(key, item). The first item that is equal, or nullptr: */
#define FIND(key, list, compare) find_first(key, LIST_PARTS(list), compare)
/* The index of the first item that is not less: */
#define LOWER_BOUND(key, list, compare) lower_bound(key, LIST_PARTS(list), compare)

size_t sort_distinct(void *items, size_t count, size_t size, compare_fn *compare);
size_t lower_bound(const void *key, void *items, size_t count, size_t size, compare_fn *compare);
void *find_first(const void *key, void *items, size_t count, size_t size, compare_fn *compare);

/* For items that are strings, or structs whose first member is one. */
compare_fn compare_leading_strings;

/* For a tsearch() tree whose items are strings. */
compare_fn compare_strings;

/* Frees a tsearch() tree whose items live in an arena. */
void free_tree(void *tree);

#endif
