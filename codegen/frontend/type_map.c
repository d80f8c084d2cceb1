#include "frontend/type_map.h"

#include <search.h>
#include <string.h>

#include "support/sorted_list.h"

struct map_entry {
    CXType type;
    void *value;
};

/* clang_equalTypes() compares the same bytes, but gives no order. */
static int compare_entries(const void *left, const void *right) {
    const struct map_entry *a = left, *b = right;
    return memcmp((const void *)a->type.data, (const void *)b->type.data, sizeof a->type.data);
}

void *type_map_get(struct arena *arena, struct type_map *map, CXType type, size_t value_size) {
    struct map_entry key = {.type = clang_getUnqualifiedType(type)};
    struct map_entry **found = tfind(&key, &map->tree, compare_entries);
    if (found)
        return (*found)->value;
    struct map_entry *entry = arena_alloc(arena, sizeof *entry);
    *entry = (struct map_entry){key.type, arena_alloc(arena, value_size)};
    tsearch(entry, &map->tree, compare_entries);
    return entry->value;
}
