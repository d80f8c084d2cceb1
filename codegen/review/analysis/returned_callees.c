#include "review/analysis/returned_callees.h"

static void add_returned_callee(struct arena *arena, struct returned_callees *callees,
                                const struct operation *call) {
    bool is_local = call->targets.count > 0 && call->targets.items[0]->file == call->function->file;
    if (call->callee_value)
        callees->has_indirect = true;
    else if (call->callee && !is_local)
        APPEND(arena, callees->external_names, call->callee);
}

struct returned_callees list_returned_callees(struct program *program) {
    struct arena *arena = &program->arena;
    bool *is_visited = arena_alloc(arena, program->functions.count * sizeof *is_visited);
    function_list pending = {};
    EACH(function, program->functions)
        EACH(operation, (*function)->operations)
            if (returns_minus_one(*operation))
                APPEND(arena, pending, *function);
    struct returned_callees callees = {};
    for (size_t next = 0; next < pending.count; next++) {
        const struct function_summary *function = pending.items[next];
        if (is_visited[function->index])
            continue;
        is_visited[function->index] = true;
        EACH(call, function->operations) {
            if (!(*call)->is_result_returned)
                continue;
            add_returned_callee(arena, &callees, *call);
            EACH(target, (*call)->targets)
                APPEND(arena, pending, *target);
        }
    }
    SORT_DISTINCT(callees.external_names, compare_leading_strings);
    return callees;
}
