#include "review/analysis/pointer_targets.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

constexpr size_t MAX_SELECTORS = 8;
constexpr size_t MAX_TABLE_DEPTH = 8;       /* of tables that point to tables */
constexpr size_t MAX_TABLE_VISITS = 10'000; /* for one call */

struct resolver {
    struct arena *arena;
    symbol_list symbols;
    size_t visit_count;
    struct pointer_targets result;
};

static bool is_null_pointer(struct global_path path) {
    return strcmp(path.name, "0") == 0;
}

/* This is also true of a function outside the build, which has no symbol. */
static bool is_function(struct global_path path) {
    return FIND(&path.name, path.file->address_taken, compare_leading_strings) != nullptr;
}

bool has_constant_root(struct arena *arena, symbol_list symbols, struct global_path path) {
    if (!path.name || is_null_pointer(path) || is_function(path))
        return path.name != nullptr;
    symbol_list found = resolve_symbol(arena, symbols, path.file, path.name);
    return found.count > 0 && found.items[0].table;
}

struct global_path extend_path(struct arena *arena, struct global_path path,
                               selector_list selectors) {
    if (path.selectors.count + selectors.count > MAX_SELECTORS)
        return (struct global_path){};
    struct global_path result = {.file = path.file, .name = path.name};
    EACH(selector, path.selectors)
        APPEND(arena, result.selectors, *selector);
    EACH(selector, selectors)
        append_selector(arena, &result.selectors, *selector);
    return result;
}

/* Returns how many of `selectors` lead to `entry`, or SIZE_MAX if they lead elsewhere. A subscript
 * that only one side has is skipped, since p->m and p[0].m mean the same. */
static size_t match_entry(const struct table_entry *entry, selector_list selectors) {
    size_t count = 0;
    assert(selectors.items || selectors.count == 0);
    EACH(own, entry->selectors) {
        while (own->member && count < selectors.count && !selectors.items[count].member)
            count++;
        const struct selector *other = count < selectors.count ? &selectors.items[count] : nullptr;
        if (own->member) {
            if (!other || strcmp(own->member, other->member) != 0)
                return SIZE_MAX;
            count++;
        } else if (other && !other->member) {
            if (own->index != other->index && own->index != ANY_INDEX && other->index != ANY_INDEX)
                return SIZE_MAX;
            count++;
        }
    }
    return count;
}

static void resolve_path(struct resolver *resolver, struct global_path path, size_t depth);

static void resolve_in_table(struct resolver *resolver, const struct function_table *table,
                             selector_list selectors, size_t depth) {
    bool has_match = false;
    EACH(entry, table->entries) {
        size_t count = match_entry(entry, selectors);
        if (count == SIZE_MAX)
            continue;
        has_match = true;
        resolver->result.is_inexact |= !entry->value;
        struct access_path value;
        struct global_path path = {};
        if (parse_access_path(resolver->arena, entry->value, &value))
            path = (struct global_path){table->file, value.name, value.selectors};
        if (entry->has_unknown_position && path.name && !is_function(path))
            path.name = nullptr;
        else if (count < selectors.count)
            path = extend_path(resolver->arena, path,
                               (selector_list){selectors.items + count, selectors.count - count});
        resolve_path(resolver, path, depth + 1);
    }
    resolver->result.is_complete &= has_match;
}

static void resolve_path(struct resolver *resolver, struct global_path path, size_t depth) {
    if (depth > MAX_TABLE_DEPTH || !has_constant_root(resolver->arena, resolver->symbols, path)) {
        resolver->result.is_complete = false;
        return;
    }
    symbol_list found = resolve_symbol(resolver->arena, resolver->symbols, path.file, path.name);
    EACH(symbol, found) {
        if (symbol->function)
            APPEND(resolver->arena, resolver->result.functions, symbol->function);
        else if (resolver->visit_count++ < MAX_TABLE_VISITS)
            resolve_in_table(resolver, symbol->table, path.selectors, depth);
        else
            resolver->result.is_complete = false;
    }
}

static int compare_functions(const void *left, const void *right) {
    const struct function_summary *const *a = left, *const *b = right;
    return ORDER((*a)->sequence, (*b)->sequence);
}

struct pointer_targets find_pointer_targets(struct arena *arena, symbol_list symbols,
                                            struct global_path path) {
    struct resolver resolver = {
        .arena = arena, .symbols = symbols, .result = {.is_complete = true}};
    resolve_path(&resolver, path, 0);
    SORT_DISTINCT(resolver.result.functions, compare_functions);
    return resolver.result;
}
