#include "review/analysis/symbols.h"

#include <stdint.h>
#include <string.h>

static int compare_names(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : ORDER((uintptr_t)a->scope, (uintptr_t)b->scope);
}

static int compare_symbols(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : ORDER(a->sequence, b->sequence);
}

static void add_symbol(struct arena *arena, symbol_list *index, struct symbol symbol,
                       bool is_static) {
    symbol.sequence = index->count;
    APPEND(arena, *index, symbol);
    symbol.scope = nullptr;
    if (!is_static)
        APPEND(arena, *index, symbol);
}

symbol_list index_symbols(struct arena *arena, file_list files) {
    symbol_list index = {};
    EACH(file, files) {
        EACH(function, file->functions)
            add_symbol(
                arena, &index,
                (struct symbol){.name = (*function)->name, .scope = file, .function = *function},
                (*function)->is_static);
        EACH(table, file->tables)
            add_symbol(arena, &index,
                       (struct symbol){.name = table->name, .scope = file, .table = table},
                       table->is_static);
    }
    SORT(index, compare_symbols);
    return index;
}

static symbol_list find_symbols(symbol_list index, const struct file_summary *scope,
                                const char *name) {
    struct symbol key = {.name = name, .scope = scope};
    size_t first = LOWER_BOUND(&key, index, compare_names), end = first;
    while (end < index.count && compare_names(&index.items[end], &key) == 0)
        end++;
    return (symbol_list){end > first ? index.items + first : nullptr, end - first};
}

/* A build may hold several programs that define one name. The file itself takes precedence, then
 * its link target. Beyond that, every definition is a candidate. */
symbol_list resolve_symbol(struct arena *arena, symbol_list index, const struct file_summary *file,
                           const char *name) {
    symbol_list found = find_symbols(index, file, name);
    if (found.count > 0 || !file)
        return found;
    symbol_list all = find_symbols(index, nullptr, name);
    if (all.count == 1)
        return all;
    EACH(symbol, all) {
        const struct file_summary *owner =
            symbol->function ? symbol->function->file : symbol->table->file;
        if (strcmp(owner->link_target, file->link_target) == 0)
            APPEND(arena, found, *symbol);
    }
    return found.count > 0 ? found : all;
}
