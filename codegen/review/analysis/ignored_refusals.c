/* Finds calls of annotated functions whose refusal nothing can notice. */
#include <string.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

constexpr size_t MAX_CALLERS_VISITED = 256; /* to prove that one call is a re-entry */

static bool is_status_query(const struct operation *call) {
    return call->callee && (strcmp(call->callee, "locked_last_status") == 0 ||
                            strcmp(call->callee, "locked_last_error") == 0 ||
                            strcmp(call->callee, "locked_get_last_outcome") == 0);
}

/* glibc and musl expand errno to a call of __errno_location(). */
static bool reads_status(const struct operation *call, const bool *has_status_query) {
    EACH(target, call->targets)
        if (has_status_query[(*target)->index])
            return true;
    return is_status_query(call) || (call->callee && !strcmp(call->callee, "__errno_location"));
}

/* Whether every path to `call` holds the pattern with `value`, which is as the callee sees it. */
static bool is_held_at(struct arena *arena, const struct operation *call,
                       const struct pattern *pattern, const char *value, size_t *budget) {
    value = substitute_arguments(arena, value, call->argument_values);
    if (!value || *budget == 0)
        return false;
    --*budget;
    for (const struct operation *holder = call->holder; holder; holder = holder->holder)
        EACH(held, holder->site->keys)
            if (held->pattern == pattern && are_values_equal(held->value, value))
                return true;
    if (call->function->is_entry)
        return false;
    EACH(outer, call->function->callers)
        if (!is_held_at(arena, *outer, pattern, value, budget))
            return false;
    return true;
}

static bool is_reentry(struct arena *arena, const struct operation *call,
                       const struct site_key *key) {
    size_t budget = MAX_CALLERS_VISITED;
    return key->operation->site->kind == KIND_LOCKED && is_reentrant_site(key->operation->site) &&
           is_held_at(arena, call, key->pattern, key->value, &budget);
}

/* A key of an annotation on `callee` that may refuse `call` and only return a value, or NULL. A
 * fail= expression with a call in it is taken to handle the refusal. */
static const struct site_key *find_refusing_key(struct arena *arena, const struct operation *call,
                                                const struct function_summary *callee) {
    EACH(operation, callee->operations) {
        const struct site *site = (*operation)->site;
        if (!site && compare_locations(&(*operation)->location, &callee->location) > 0)
            break; /* the body */
        if (!site || site->api_name ||
            !(is_admission_kind(site->kind) || site->kind == KIND_IDEMPOTENT) ||
            site->has_fail_call)
            continue;
        EACH(key, site->keys)
            if (!is_reentry(arena, call, key))
                return key;
    }
    return nullptr;
}

static void check_call(struct program *program, const struct operation *call) {
    struct arena *arena = &program->arena;
    EACH(target, call->targets) {
        const struct site_key *key = find_refusing_key(arena, call, *target);
        if (!key)
            continue;
        const char *reason = get_suppression(call, CHECK_IGNORED_REFUSAL);
        struct finding finding = {
            .check = CHECK_IGNORED_REFUSAL,
            .is_warning = true,
            .location = call->location,
            .message =
                arena_printf(arena,
                             "'%s' drops the result of '%s' and never reads its status, so a "
                             "refusal goes unnoticed; test the result or "
                             "locked_last_status(), or cast the call to void",
                             call->function->name, (*target)->name),
            .reason = reason ? reason : get_suppression(key->operation, CHECK_IGNORED_REFUSAL)};
        APPEND(arena, finding.path, make_call_note(arena, call, *target));
        APPEND(arena, finding.path, make_key_note(arena, key, "may be refused"));
        APPEND(arena, program->findings, finding);
        return;
    }
}

static void check_function(struct program *program, const struct function_summary *function,
                           const bool *has_status_query) {
    bool is_read_later = function->callers.count > 0;
    EACH(call, function->callers)
        is_read_later &= has_status_query[(*call)->function->index];
    for (size_t i = function->operations.count; i-- > 0 && !is_read_later;) {
        const struct operation *call = function->operations.items[i];
        if (call->is_result_dropped)
            check_call(program, call);
        is_read_later = reads_status(call, has_status_query);
    }
}

void find_ignored_refusals(struct program *program) {
    bool *has_status_query = arena_alloc(&program->arena, program->functions.count * sizeof(bool));
    EACH(function, program->functions)
        EACH(call, (*function)->operations)
            has_status_query[(*function)->index] |= is_status_query(*call);
    EACH(function, program->functions)
        check_function(program, *function, has_status_query);
}
