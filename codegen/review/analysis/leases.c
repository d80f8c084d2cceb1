/* Finds a sleep, or the wait of an inner acquisition, that can outlast a fixed lease around it. */
#include <limits.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

/* Two per function, of different patterns, since a wait for the held key itself is a re-entry. */
constexpr size_t MAX_WITNESSES = 2;

/* A call path to an operation that blocks. */
struct witness {
    const struct operation *operation; /* the first step */
    const struct witness *next;        /* NULL if `operation` is the one that blocks */
    const struct operation *blocker;
    long long duration_ms;
    const char *reason; /* of an accepting comment on the path */
};

struct function_witnesses {
    struct witness *items[MAX_WITNESSES];
    size_t count;
};

/* One pass looks at either sleeps or waits, and at either all paths or the unaccepted ones. */
struct pass {
    struct program *program;
    bool is_for_sleeps, includes_accepted;
    struct arena arena;
    struct function_witnesses *by_function;
};

static long long get_duration_ms(const struct pass *pass, const struct operation *operation) {
    if (pass->is_for_sleeps)
        return operation->sleep_ms;
    const struct setting *wait =
        operation->site ? &operation->site->settings[OPTION_WAIT] : nullptr;
    if (!wait || !wait->is_constant)
        return 0;
    return wait->constant < 0 ? LLONG_MAX : wait->constant;
}

/* The option that ends the site's hold first, or OPTION_COUNT if the hold is renewed for ever. */
static enum option_id get_limiting_option(const struct site *site) {
    const struct setting *lease = &site->settings[OPTION_LEASE],
                         *at_most = &site->settings[OPTION_AT_MOST];
    bool has_lease = lease->is_constant && lease->constant > 0;
    if (at_most->is_constant && at_most->constant > 0 &&
        (!has_lease || at_most->constant < lease->constant))
        return OPTION_AT_MOST;
    return has_lease ? OPTION_LEASE : OPTION_COUNT;
}

static const struct pattern *get_awaited_pattern(const struct operation *blocker) {
    return blocker->site ? blocker->site->keys.items[0].pattern : nullptr;
}

static bool is_reentry(const struct operation *operation, const struct operation *blocker) {
    for (const struct operation *holder = operation->holder; holder; holder = holder->holder)
        EACH(key, holder->site->keys)
            if (key->pattern == get_awaited_pattern(blocker))
                return true;
    return false;
}

/* `next` is NULL if `operation` blocks itself. */
static struct witness make_witness(const struct pass *pass, const struct operation *operation,
                                   const struct witness *next) {
    const char *reason = get_suppression(operation, CHECK_LEASE);
    if (!next)
        return (struct witness){operation, nullptr, operation, get_duration_ms(pass, operation),
                                reason};
    return (struct witness){operation, next, next->blocker, next->duration_ms,
                            reason ? reason : next->reason};
}

static bool is_usable(const struct pass *pass, const struct witness *witness) {
    return witness->duration_ms > 0 && (pass->includes_accepted || !witness->reason) &&
           !is_reentry(witness->operation, witness->blocker);
}

/* Returns the stored copy, or NULL if the function has enough longer ones. */
static struct witness *store_witness(struct pass *pass, struct witness witness) {
    struct function_witnesses *stored = &pass->by_function[witness.operation->function->index];
    if (stored->count == MAX_WITNESSES || !is_usable(pass, &witness) ||
        (stored->count > 0 &&
         get_awaited_pattern(stored->items[0]->blocker) == get_awaited_pattern(witness.blocker)))
        return nullptr;
    struct witness *copy = arena_alloc(&pass->arena, sizeof *copy);
    *copy = witness;
    return stored->items[stored->count++] = copy;
}

static int compare_by_falling_duration(const void *left, const void *right) {
    const struct witness *a = left, *b = right;
    int order = ORDER(b->duration_ms, a->duration_ms);
    return order ? order : compare_locations(&a->blocker->location, &b->blocker->location);
}

/* The longest blockers spread to their callers first, so each function is visited at most twice. */
static void propagate_witnesses(struct pass *pass) {
    LIST(struct witness) blockers = {};
    EACH(function, pass->program->functions)
        EACH(operation, (*function)->operations)
            if (get_duration_ms(pass, *operation) > 0)
                APPEND(&pass->arena, blockers, make_witness(pass, *operation, nullptr));
    SORT(blockers, compare_by_falling_duration);
    LIST(const struct witness *) queue = {};
    size_t next = 0;
    EACH(blocker, blockers) {
        const struct witness *stored = store_witness(pass, *blocker);
        if (stored)
            APPEND(&pass->arena, queue, stored);
        for (; next < queue.count; next++) {
            const struct witness *callee = queue.items[next];
            EACH(call, callee->operation->function->callers)
                if ((stored = store_witness(pass, make_witness(pass, *call, callee))))
                    APPEND(&pass->arena, queue, stored);
        }
    }
}

static const char *describe_blocker(struct arena *arena, const struct witness *witness) {
    const struct operation *blocker = witness->blocker;
    const char *name = blocker->function->name;
    if (!blocker->site)
        return arena_printf(arena, "'%s' sleeps for %lld ms", name, witness->duration_ms);
    const char *format = blocker->site->keys.items[0].format;
    return witness->duration_ms == LLONG_MAX
               ? arena_printf(arena, "'%s' may wait for '%s' without a limit", name, format)
               : arena_printf(arena, "'%s' may wait %lld ms for '%s'", name, witness->duration_ms,
                              format);
}

static void report_witness(struct pass *pass, const struct witness *witness,
                           const struct site_key *held, enum option_id option) {
    struct arena *arena = &pass->program->arena;
    const char *blocker = describe_blocker(arena, witness);
    struct finding finding = {
        .check = CHECK_LEASE,
        .is_warning = !pass->is_for_sleeps,
        .location = witness->operation->location,
        .message = arena_printf(
            arena,
            "'%s' holds '%s' with %s=%lld, but %s, so the hold can end while "
            "the body runs; raise %s, or leave it out to have the lease renewed",
            held->operation->function->name, held->format, option_rules[option].name,
            held->operation->site->settings[option].constant, blocker, option_rules[option].name),
        .reason =
            witness->reason ? witness->reason : get_suppression(held->operation, CHECK_LEASE)};
    if (pass->includes_accepted && !finding.reason)
        return;
    APPEND(arena, finding.path, make_key_note(arena, held, "holds"));
    for (const struct witness *step = witness; step->next && finding.path.count <= MAX_CALLS_SHOWN;
         step = step->next)
        APPEND(arena, finding.path,
               make_call_note(arena, step->operation, step->next->operation->function));
    APPEND(arena, finding.path, (struct note){witness->blocker->location, blocker});
    APPEND(arena, pass->program->findings, finding);
}

/* Returns whether the witness outlasts one of the holds around its first step. */
static bool check_witness(struct pass *pass, struct witness witness) {
    if (!is_usable(pass, &witness))
        return false;
    for (const struct operation *holder = witness.operation->holder; holder;
         holder = holder->holder) {
        enum option_id option = get_limiting_option(holder->site);
        if (option != OPTION_COUNT &&
            witness.duration_ms >= holder->site->settings[option].constant) {
            report_witness(pass, &witness, holder->site->keys.items, option);
            return true;
        }
    }
    return false;
}

static void check_operation(struct pass *pass, const struct operation *operation) {
    if (!operation->holder || check_witness(pass, make_witness(pass, operation, nullptr)))
        return;
    EACH(target, operation->targets) {
        const struct function_witnesses *stored = &pass->by_function[(*target)->index];
        for (size_t i = 0; i < stored->count; i++)
            if (check_witness(pass, make_witness(pass, operation, stored->items[i])))
                return;
    }
}

static void run_pass(struct pass pass) {
    pass.by_function =
        arena_alloc(&pass.arena, pass.program->functions.count * sizeof *pass.by_function);
    propagate_witnesses(&pass);
    EACH(function, pass.program->functions)
        EACH(operation, (*function)->operations)
            check_operation(&pass, *operation);
    arena_free(&pass.arena);
}

void find_short_leases(struct program *program) {
    bool has_fixed_lease = false;
    EACH(pattern, program->patterns)
        EACH(key, pattern->uses)
            has_fixed_lease |= get_limiting_option((*key)->operation->site) != OPTION_COUNT;
    for (unsigned variant = 0; has_fixed_lease && variant < 4; variant++)
        run_pass((struct pass){
            .program = program, .is_for_sleeps = variant & 1, .includes_accepted = variant & 2});
}
