#include "ctl/inspect/key_scan.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/inspect/inspect.h"
#include "ctl/inspect/name_scan.h"
#include "ctl/output.h"

struct key_scan {
    const struct target *target;
    struct key_state_list *states;
    struct error *error;
    bool only_in_use;
};

static void append_key(struct key_scan *scan, struct locked_bytes name) {
    append_key_state(scan->states, name, strlen(scan->target->settings.prefix));
}

/* Reads the state of the keys from index `first` on. With `only_in_use`, removes those that are not
 * a lock or limit in use. */
static bool inspect_new_keys(struct key_scan *scan, struct redis_connection *server, size_t first) {
    struct key_state_list *states = scan->states;
    if (first == states->count)
        return true;
    if (!inspect_holders(scan->target, server, states->items + first, states->count - first,
                         scan->error))
        return false;
    if (scan->only_in_use)
        remove_unused_keys(states, first);
    return true;
}

static bool inspect_page(void *context, struct redis_connection *server, const redisReply *names) {
    struct key_scan *scan = context;
    size_t first = scan->states->count;
    for (size_t i = 0; i < names->elements; i++)
        append_key(scan, (struct locked_bytes){names->element[i]->str, names->element[i]->len});
    return inspect_new_keys(scan, server, first);
}

typedef bool collect_fn(struct key_scan *scan, const struct primary_connections *primaries,
                        const char *operand);

static bool collect_by_pattern(struct key_scan *scan, const struct primary_connections *primaries,
                               const char *pattern) {
    return scan_names(scan->target, primaries, pattern, inspect_page, scan, scan->error);
}

static bool collect_single_key(struct key_scan *scan, const struct primary_connections *primaries,
                               const char *key) {
    bool is_quorum = scan->target->settings.topology == TOPOLOGY_QUORUM;
    char *name = add_prefix(scan->target, key);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < (is_quorum ? primaries->count : 1); i++) {
        append_key(scan, to_bytes(name));
        succeeded = inspect_new_keys(scan, is_quorum ? primaries->connections[i] : nullptr,
                                     scan->states->count - 1);
    }
    free(name);
    return succeeded;
}

static int compare_key_states(const void *a, const void *b) {
    int comparison = compare_key_names(a, b);
    return comparison != 0 ? comparison : compare_key_holders(a, b);
}

static bool has_more_votes(const struct key_state *candidate, const struct key_state *best) {
    return candidate->kind != KEY_FREE &&
           candidate->agreeing_server_count > best->agreeing_server_count;
}

/* Sorts `states` and keeps one item per key. SCAN may return a key twice, and each server of a
 * quorum reports its own state. The state that most servers report is kept, except that a held
 * state always wins over a free one. */
static void merge_duplicates(struct key_state_list *states, bool is_quorum) {
    struct key_state *items = states->items;
    if (states->count == 0)
        return;
    qsort(items, states->count, sizeof *items, compare_key_states);
    for (size_t i = 0; is_quorum && i < states->count; i++) {
        bool agrees = i > 0 && compare_key_states(&items[i - 1], &items[i]) == 0;
        items[i].agreeing_server_count = agrees ? items[i - 1].agreeing_server_count + 1 : 1;
    }
    size_t last = 0;
    for (size_t i = 1; i < states->count; i++) {
        if (compare_key_names(&items[last], &items[i]) != 0) {
            items[++last] = items[i];
        } else if (has_more_votes(&items[i], &items[last])) {
            free_key_state(&items[last]);
            items[last] = items[i];
        } else {
            free_key_state(&items[i]);
        }
    }
    states->count = last + 1;
}

static bool run_scan(struct key_scan *scan, collect_fn *collect, const char *operand) {
    struct key_state_list *states = scan->states;
    struct primary_connections primaries;
    bool succeeded = open_primary_connections(scan->target, &primaries, scan->error) &&
                     collect(scan, &primaries, operand);
    if (succeeded) {
        merge_duplicates(states, scan->target->settings.topology == TOPOLOGY_QUORUM);
        succeeded =
            inspect_waiters(scan->target, &primaries, states->items, states->count, scan->error);
    }
    close_primary_connections(&primaries);
    if (!succeeded)
        free_key_states(states);
    return succeeded;
}

bool scan_redis_keys(const struct target *target, const char *pattern,
                     struct key_state_list *states, struct error *error) {
    if (pattern == nullptr)
        pattern = "*";
    return run_scan(&(struct key_scan){target, states, error, true},
                    strpbrk(pattern, GLOB_CHARACTERS) != nullptr ? collect_by_pattern
                                                                 : collect_single_key,
                    pattern);
}

bool read_redis_key(const struct target *target, const char *key, struct key_state_list *states,
                    struct error *error) {
    return run_scan(&(struct key_scan){target, states, error, false}, collect_single_key, key);
}
