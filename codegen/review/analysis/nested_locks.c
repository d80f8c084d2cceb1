/* Finds which keys are held when a pattern is acquired. The search starts at the pattern's sites
 * and traverses their callers, rewriting the key's symbolic value in terms of each caller. It stops
 * where the same key is already held, because the site is then a re-entry and does not wait. A held
 * key is a candidate finding, which counts only if some path reaches an entry without such a stop.
 */
#include "review/analysis/findings.h"
#include "review/analysis/scc_filter.h"
#include "review/analysis/stages.h"
#include "review/model/symbolic_value.h"

enum {
    MAX_VALUES = 32, /* of one pattern in one function; further ones count as unknown */

    STEP_BUDGET = 2000000,   /* shared by all cyclic patterns, ... */
    MIN_STEPS_PER_SITE = 256 /* ... but each gets this many, for each of its sites */
};

/* The site, or a call that leads to it. */
struct visit {
    const struct operation *operation;
    const struct visit *callee_visit; /* NULL at the site */
    const struct site_key *inner;
    const char *value; /* of the key, in the operation's function */
    const char *reasons[CHECK_COUNT];
    bool passes_holder; /* another key is held further down the path */
};

/* A function that takes a key without holding it already, as its callers see it. */
struct frame {
    const struct visit *visit; /* the first, and so the shortest, of the equivalent visits */
    unsigned flags;
    bool is_reachable; /* reached from an entry without the key held */
    struct frame *sibling;
    LIST(struct frame *) callees;
};

/* A key that is held at a visit. */
struct candidate {
    enum check_id check;
    const struct site_key *outer;
    const struct visit *visit;
    const struct frame *frame; /* NULL if it counts whatever the callers hold */
};

struct search {
    struct program *program;
    struct scc_filter scc_filter;
    struct frame **frames_by_function;    /* for each function */
    struct nesting **nestings_by_pattern; /* for each held pattern, 3 slots; see record_nesting() */

    struct arena arena; /* for one pattern, like all that follows */
    const struct pattern *pattern;
    LIST(struct frame *) frames;
    LIST(struct candidate) candidates;
};

/* The properties that distinguish two visits with equal values for their callers. */
static unsigned get_visit_flags(const struct visit *visit) {
    const struct site *site = visit->inner->operation->site;
    unsigned flags = is_read_site(site) * 4U + is_waiting_site(site) * 2U + is_reentrant_site(site);
    for (enum check_id check = 0; check < CHECK_COUNT; check++)
        flags = flags * 2 + (visit->reasons[check] != nullptr);
    return flags;
}

static struct frame *get_frame(struct search *search, struct visit *visit) {
    struct frame **first = &search->frames_by_function[visit->operation->function->index],
                 *unknown = nullptr;
    unsigned flags = get_visit_flags(visit), count = 0;
    for (struct frame *frame = *first; frame; frame = frame->sibling) {
        if (frame->flags != flags)
            continue;
        if (are_values_equal(frame->visit->value, visit->value))
            return frame;
        if (!frame->visit->value)
            unknown = frame;
        count++;
    }
    if (count >= MAX_VALUES)
        visit->value = nullptr;
    if (unknown && !visit->value)
        return unknown;
    struct frame *frame = arena_alloc(&search->arena, sizeof *frame);
    *frame = (struct frame){.visit = visit, .flags = flags, .sibling = *first};
    APPEND(&search->arena, search->frames, frame);
    return *first = frame;
}

/* The holder's key of the searched pattern: the one with this value if there is one, or NULL. */
static const struct site_key *find_held_key(const struct search *search,
                                            const struct operation *holder, const char *value) {
    const struct site_key *found = nullptr;
    EACH(key, holder->site->keys)
        if (key->pattern == search->pattern && (!found || are_values_equal(key->value, value)))
            found = key;
    return found;
}

static void add_candidate(struct search *search, enum check_id check, const struct site_key *outer,
                          const struct visit *visit, const struct frame *frame) {
    APPEND(&search->arena, search->candidates, (struct candidate){check, outer, visit, frame});
}

/* Whether the visit's own function is sure to hold its key, in a mode that allows the site's. */
static bool is_held_already(struct search *search, const struct visit *visit) {
    const struct site *inner = visit->inner->operation->site;
    for (const struct operation *holder = visit->operation->holder; holder;
         holder = holder->holder) {
        const struct site_key *key = find_held_key(search, holder, visit->value);
        if (!key || !are_values_equal(key->value, visit->value))
            continue;
        if (!is_reentrant_site(inner))
            add_candidate(search, CHECK_REENTRY, key, visit, nullptr);
        if (is_certainly_held(holder) && (!is_read_site(holder->site) || is_read_site(inner)))
            return true;
    }
    return false;
}

static void check_holder(struct search *search, const struct operation *holder,
                         const struct visit *visit, const char *value, const struct frame *frame) {
    const struct site *inner = visit->inner->operation->site;
    const struct site_key *own = find_held_key(search, holder, value);
    if (own && are_values_equal(own->value, value)) {
        if (is_read_site(holder->site) && !is_read_site(inner) && !inner->has_unknown_mode &&
            is_reentrant_site(inner))
            add_candidate(search, CHECK_UPGRADE, own, visit, frame);
        return;
    }
    /* A cached result may be computed from other results of its pattern. */
    if (own && is_waiting_site(inner) && search->pattern->has_exclusive_use &&
        is_admission_kind(inner->kind))
        add_candidate(search, CHECK_NESTED, own, visit, frame);
    EACH(key, holder->site->keys)
        if (key->pattern != search->pattern && key->pattern->scc == search->pattern->scc)
            add_candidate(search, CHECK_CYCLE, key, visit, frame);
}

/* `callee` is NULL for the site itself. */
static void visit_operation(struct search *search, const struct operation *operation,
                            struct frame *callee, const struct site_key *inner) {
    struct visit *visit = arena_alloc(&search->arena, sizeof *visit);
    const struct visit *callee_visit = callee ? callee->visit : nullptr;
    const char *value = callee_visit ? substitute_arguments(&search->arena, callee_visit->value,
                                                            operation->argument_values)
                                     : inner->value;
    *visit = (struct visit){
        operation,
        callee_visit,
        inner,
        value,
        {},
        callee_visit && (callee_visit->passes_holder || callee_visit->operation->holder)};
    for (enum check_id check = 0; check < CHECK_COUNT; check++)
        visit->reasons[check] = callee_visit && callee_visit->reasons[check]
                                    ? callee_visit->reasons[check]
                                    : get_suppression(operation, check);
    if (is_held_already(search, visit))
        return;
    struct frame *frame = get_frame(search, visit);
    if (callee)
        APPEND(&search->arena, frame->callees, callee);
    for (const struct operation *holder = operation->holder; holder; holder = holder->holder)
        check_holder(search, holder, visit, value, frame);
}

/* Returns false if the budget ran out. Frames that are then unvisited count as reachable. */
static bool traverse_callers(struct search *search, size_t budget) {
    bool is_complete = true;
    for (size_t i = 0; i < search->frames.count; i++) {
        struct frame *frame = search->frames.items[i];
        const struct function_summary *function = frame->visit->operation->function;
        bool is_in_scc = search->scc_filter.function_sccs[function->index] == search->pattern->scc;
        frame->is_reachable = function->is_entry || !is_in_scc;
        for (size_t j = 0; is_in_scc && j < function->callers.count; j++, budget--) {
            if (budget == 0) {
                frame->is_reachable = true;
                is_complete = false;
                break;
            }
            visit_operation(search, function->callers.items[j], frame, frame->visit->inner);
        }
    }
    return is_complete;
}

static void propagate_reachability(struct search *search) {
    LIST(struct frame *) pending = {};
    EACH(frame, search->frames)
        if ((*frame)->is_reachable)
            APPEND(&search->arena, pending, *frame);
    while (pending.count > 0) {
        const struct frame *frame = pending.items[--pending.count];
        EACH(callee, frame->callees) {
            if (!(*callee)->is_reachable)
                APPEND(&search->arena, pending, *callee);
            (*callee)->is_reachable = true;
        }
    }
}

static struct call_path make_call_path(struct arena *arena, const struct candidate *candidate) {
    struct call_path call_path = {.outer = candidate->outer, .inner = candidate->visit->inner};
    const struct visit *visit = candidate->visit;
    for (; visit->callee_visit && call_path.calls.count < MAX_CALLS_SHOWN;
         visit = visit->callee_visit)
        APPEND(arena, call_path.calls, visit->operation);
    call_path.is_truncated = visit->callee_visit != nullptr;
    return call_path;
}

static const char *get_candidate_suppression(const struct candidate *candidate) {
    const char *reason = candidate->visit->reasons[candidate->check];
    return reason ? reason : get_suppression(candidate->outer->operation, candidate->check);
}

/* Keeps three nestings for each pair of patterns: without a wait, accepted, and not accepted. */
static void record_nesting(struct search *search, const struct candidate *candidate) {
    struct program *program = search->program;
    const char *reason = get_candidate_suppression(candidate);
    bool waits = is_waiting_site(candidate->visit->inner->operation->site);
    struct nesting **slot =
        &search->nestings_by_pattern[3 * candidate->outer->pattern->index + (!waits   ? 0
                                                                             : reason ? 1
                                                                                      : 2)];
    if (!*slot || (*slot)->call_path.inner->pattern != search->pattern) {
        *slot = arena_alloc(&program->arena, sizeof **slot);
        **slot = (struct nesting){.call_path = make_call_path(&program->arena, candidate),
                                  .waits = waits,
                                  .reason = reason};
        (*slot)->is_direct =
            candidate->visit->operation->holder->site == candidate->outer->operation->site &&
            !candidate->visit->passes_holder;
        APPEND(&program->arena, program->nestings, *slot);
    }
    APPEND(&program->arena, (*slot)->holders, candidate->outer->operation);
}

static const char *format_message(struct arena *arena, enum check_id check,
                                  const struct call_path *call_path) {
    const char *outer = call_path->outer->operation->function->name,
               *inner = call_path->inner->operation->function->name;
    const char *format = call_path->inner->format;
    if (check == CHECK_UPGRADE)
        return arena_printf(arena,
                            "read-to-write upgrade: '%s' needs '%s' for writing while '%s' holds "
                            "it for reading, which is always refused; give '%s' mode=write",
                            inner, format, outer, outer);
    if (check == CHECK_NESTED)
        return arena_printf(arena,
                            "'%s' is nested in itself with other arguments: '%s' takes it inside "
                            "'%s', so two calls can wait for each other; take both at once with a "
                            "key list, keys={\"%s\", \"%s\"}",
                            format, inner, outer, call_path->outer->format, format);
    if (call_path->inner->operation->site->kind == KIND_LIMITED)
        return arena_printf(arena,
                            "'%s' takes a second permit of '%s' inside '%s', so callers that hold "
                            "one each can wait for each other; limit only one of them",
                            inner, format, outer);
    if (call_path->inner->operation->site->kind == KIND_IDEMPOTENT)
        return arena_printf(arena,
                            "'%s' needs the result of '%s' while '%s' is computing it, which is "
                            "always refused; give one of them another key",
                            inner, format, outer);
    return arena_printf(arena,
                        "'%s' has reentrant=false but takes '%s' while '%s' holds it, which is "
                        "always refused; allow re-entry, or call it after the return",
                        inner, format, outer);
}

static void record_finding(struct program *program, const struct candidate *candidate) {
    struct arena *arena = &program->arena;
    struct call_path call_path = make_call_path(arena, candidate);
    struct finding finding = {.check = candidate->check,
                              .location = get_call_path_start(&call_path),
                              .message = format_message(arena, candidate->check, &call_path),
                              .reason = get_candidate_suppression(candidate)};
    describe_call_path(arena, &call_path, &finding.path);
    call_path.inner->pattern->has_self_finding |= !finding.reason;
    APPEND(arena, program->findings, finding);
}

static void record_incomplete_search(struct program *program, const struct site_key *key,
                                     size_t count) {
    const char *message = arena_printf(&program->arena,
                                       "keys such as '%s', %zu in all, lead back to themselves "
                                       "along too many paths; only the shortest were examined",
                                       key->format, count);
    record_unfollowed(program, key->operation, message);
}

/* Returns whether the budget was enough. */
static bool search_pattern(struct search *search, const struct pattern *pattern) {
    search->pattern = pattern;
    search->frames.count = search->candidates.count = 0;
    EACH(key, pattern->uses)
        if (is_holding_kind((*key)->operation->site->kind))
            visit_operation(search, (*key)->operation, nullptr, *key);
    bool is_complete = traverse_callers(search, STEP_BUDGET / search->scc_filter.pattern_count +
                                                    MIN_STEPS_PER_SITE * pattern->uses.count);
    propagate_reachability(search);
    EACH(candidate, search->candidates) {
        if (candidate->frame && !candidate->frame->is_reachable)
            continue;
        if (candidate->check == CHECK_CYCLE)
            record_nesting(search, candidate);
        else
            record_finding(search->program, candidate);
    }
    EACH(frame, search->frames)
        search->frames_by_function[(*frame)->visit->operation->function->index] = nullptr;
    arena_free(&search->arena);
    return is_complete;
}

void find_nestings(struct program *program) {
    struct arena scratch = {};
    struct search search = {.program = program,
                            .scc_filter = find_sccs(&scratch, program),
                            .frames_by_function = arena_alloc(&scratch, program->functions.count *
                                                                            sizeof(struct frame *)),
                            .nestings_by_pattern = arena_alloc(
                                &scratch, 3 * program->patterns.count * sizeof(struct nesting *))};
    LIST(const struct site_key *) incomplete = {};
    EACH(pattern, program->patterns)
        if (search.scc_filter.is_pattern_cyclic[pattern->index] &&
            !search_pattern(&search, pattern))
            APPEND(&scratch, incomplete, pattern->uses.items[0]);
    if (incomplete.count > 0)
        record_incomplete_search(program, incomplete.items[0], incomplete.count);
    arena_free(&scratch);
}
