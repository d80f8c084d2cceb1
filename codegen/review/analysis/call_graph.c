/* Derives properties of the linked call graph, and groups the keys of all sites into patterns. */
#include <string.h>

#include "review/analysis/stages.h"

/* A function that no entry reaches is called in a way that the analysis cannot see, and so counts
 * as an entry itself. */
static void trace_from_entries(struct program *program) {
    function_list queue = {};
    EACH(function, program->functions)
        if (((*function)->is_entry |= (*function)->callers.count == 0))
            APPEND(&program->arena, queue, *function);
    for (size_t i = 0; i < queue.count; i++) {
        const struct function_summary *caller = queue.items[i];
        EACH(call, caller->operations) {
            EACH(target, (*call)->targets) {
                if ((*target)->is_entry || (*target)->first_call)
                    continue;
                (*target)->first_call = *call;
                APPEND(&program->arena, queue, *target);
            }
        }
    }
    EACH(function, program->functions)
        (*function)->is_entry = !(*function)->first_call;
}

static void mark_functions_under_locks(struct program *program) {
    function_list queue = {};
    EACH(function, program->functions)
        APPEND(&program->arena, queue, *function);
    for (size_t i = 0; i < queue.count; i++) {
        const struct function_summary *caller = queue.items[i];
        EACH(call, caller->operations) {
            EACH(target, (*call)->targets) {
                if ((*target)->locked_call || !((*call)->holder || caller->locked_call))
                    continue;
                (*target)->locked_call = *call;
                APPEND(&program->arena, queue, *target);
            }
        }
    }
}

static void mark_acquiring_functions(struct program *program) {
    function_list queue = {};
    EACH(function, program->functions) {
        EACH(operation, (*function)->operations)
            (*function)->may_acquire |= (*operation)->site || (*operation)->is_always_unfollowed;
        if ((*function)->may_acquire)
            APPEND(&program->arena, queue, *function);
    }
    for (size_t i = 0; i < queue.count; i++) {
        const struct function_summary *callee = queue.items[i];
        EACH(call, callee->callers) {
            if (!(*call)->function->may_acquire)
                APPEND(&program->arena, queue, (*call)->function);
            (*call)->function->may_acquire = true;
        }
    }
}

static int compare_patterns(const struct site_key *a, const struct site_key *b) {
    int order = strcmp(a->normalized_format, b->normalized_format);
    return order ? order
                 : ORDER(get_namespace_kind(a->operation->site->kind),
                         get_namespace_kind(b->operation->site->kind));
}

static int compare_keys(const void *left, const void *right) {
    const struct site_key *a = *(struct site_key *const *)left,
                          *b = *(struct site_key *const *)right;
    int order = compare_patterns(a, b);
    if (order == 0)
        order = compare_locations(&a->operation->location, &b->operation->location);
    if (order == 0)
        order = ORDER(a->operation->function->index, b->operation->function->index);
    return order || a->operation != b->operation ? order : ORDER(a, b);
}

/* Patterns with one normalized format end up adjacent. */
static void group_keys(struct program *program) {
    LIST(struct site_key *) keys = {};
    EACH(function, program->functions) {
        EACH(operation, (*function)->operations) {
            for (size_t i = 0; (*operation)->site && i < (*operation)->site->keys.count; i++) {
                (*operation)->site->keys.items[i].operation = *operation;
                APPEND(&program->arena, keys, &(*operation)->site->keys.items[i]);
            }
        }
    }
    SORT(keys, compare_keys);
    EACH(key, keys) {
        if (key == keys.items || compare_patterns(key[-1], *key) != 0)
            APPEND(&program->arena, program->patterns,
                   (struct pattern){.index = program->patterns.count});
        struct pattern *pattern = &program->patterns.items[program->patterns.count - 1];
        APPEND(&program->arena, pattern->uses, *key);
        pattern->has_exclusive_use |= is_holding_kind((*key)->operation->site->kind) &&
                                      !is_read_site((*key)->operation->site);
    }
    EACH(pattern, program->patterns)
        EACH(key, pattern->uses)
            (*key)->pattern = pattern;
}

void build_call_graph(struct program *program) {

    trace_from_entries(program);
    mark_functions_under_locks(program);
    mark_acquiring_functions(program);
    group_keys(program);
}
