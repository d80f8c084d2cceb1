/* Finds lock-order cycles among the nested acquisitions that can wait. */
#include "review/analysis/findings.h"
#include "review/analysis/graph.h"
#include "review/analysis/stages.h"

enum {
    MAX_CYCLES = 20 /* reported for one SCC; fixing those reveals the others */
};

/* Each round adds nestings. Direct ones go first, or one cycle would show again with each of its
 * shortcuts. */
enum round {
    ROUND_DIRECT,
    ROUND_OPEN,
    ROUND_ACCEPTED,
    ROUND_COUNT
};

typedef LIST(struct nesting *) nesting_list;

/* The nestings within one strongly connected component of patterns. */
struct deadlock_scc {
    nesting_list nestings;
};

struct finder {
    struct program *program;
    struct arena arena;
    struct graph graph;    /* of patterns */
    nesting_list nestings; /* for each edge */
    const size_t *component;
    bool *is_shown;      /* for each pattern, whether a cycle has it */
    size_t *parent_edge; /* for each pattern, its edge in the breadth-first search tree */
    size_t *pattern_marks, *function_marks, mark; /* an entry equals `mark` once visited */
};

static bool holds_guard_lock(const struct operation *holder, const struct pattern *guard_lock) {
    for (; holder; holder = holder->holder)
        EACH(key, holder->site->keys)
            if (key->pattern == guard_lock && !is_read_site(holder->site) &&
                is_certainly_held(holder))
                return true;
    return false;
}

/* Whether every path from an entry to the SCC's outer acquisitions holds `guard_lock`. */
static bool is_guarded_by(struct finder *finder, const struct deadlock_scc *deadlock_scc,
                          const struct pattern *guard_lock) {
    LIST(const struct operation *) pending = {};
    EACH(nesting, deadlock_scc->nestings)
        EACH(holder, (*nesting)->holders)
            APPEND(&finder->arena, pending, *holder);
    finder->mark++;
    while (pending.count > 0) {
        const struct operation *operation = pending.items[--pending.count];
        const struct function_summary *function = operation->function;
        if (holds_guard_lock(operation->holder, guard_lock) ||
            finder->function_marks[function->index] == finder->mark)
            continue;
        if (function->is_entry)
            return false;
        finder->function_marks[function->index] = finder->mark;
        EACH(call, function->callers)
            APPEND(&finder->arena, pending, *call);
    }
    return true;
}

/* A constant exclusive key around the whole SCC admits one caller at a time, so no deadlock can
 * form. Such a guard lock is on every path to the SCC, so any one path has all candidates. */
static bool has_guard_lock(struct finder *finder, const struct deadlock_scc *deadlock_scc) {
    const struct operation *operation = deadlock_scc->nestings.items[0]->holders.items[0];
    for (; operation; operation = operation->function->first_call)
        for (const struct operation *holder = operation->holder; holder; holder = holder->holder)
            EACH(key, holder->site->keys)
                if (holder->site->kind == KIND_LOCKED && key->arguments.count == 0 &&
                    is_guarded_by(finder, deadlock_scc, key->pattern))
                    return true;
    return false;
}

/* The shortest cycle that starts with `first`. */
static nesting_list find_shortest_cycle(struct finder *finder, struct nesting *first) {
    size_t start = first->call_path.inner->pattern->index,
           goal = first->call_path.outer->pattern->index;
    LIST(size_t) queue = {};
    APPEND(&finder->arena, queue, start);
    finder->pattern_marks[start] = ++finder->mark;
    const struct edge *edges = finder->graph.edges.items;
    for (size_t i = 0; i < queue.count && finder->pattern_marks[goal] != finder->mark; i++) {
        for (size_t edge = finder->graph.first[queue.items[i]]; edge != NO_EDGE;
             edge = edges[edge].next) {
            size_t to = edges[edge].to;
            if (finder->pattern_marks[to] == finder->mark ||
                finder->component[to] != finder->component[goal])
                continue;
            finder->pattern_marks[to] = finder->mark;
            finder->parent_edge[to] = edge;
            APPEND(&finder->arena, queue, to);
        }
    }
    nesting_list backwards = {}, cycle = {};
    for (size_t at = goal; at != start; at = edges[finder->parent_edge[at]].from)
        APPEND(&finder->arena, backwards, finder->nestings.items[finder->parent_edge[at]]);
    APPEND(&finder->arena, cycle, first);
    while (backwards.count > 0)
        APPEND(&finder->arena, cycle, backwards.items[--backwards.count]);
    return cycle;
}

static void report_cycle(struct finder *finder, struct nesting *first) {
    struct arena *arena = &finder->program->arena;
    struct finding finding = {.check = CHECK_CYCLE,
                              .location = get_call_path_start(&first->call_path),
                              .reason = first->reason};
    struct string_builder message;
    fprintf(string_builder_open(&message), "lock-order cycle: '%s'",
            first->call_path.outer->format);
    nesting_list cycle = find_shortest_cycle(finder, first);
    EACH(nesting, cycle) {
        fprintf(message.stream, " -> '%s'", (*nesting)->call_path.inner->format);
        describe_call_path(arena, &(*nesting)->call_path, &finding.path);
        finder->is_shown[(*nesting)->call_path.inner->pattern->index] = true;
        (*nesting)->is_reported |= !first->reason;
    }
    fputs("; take them in one order everywhere, or together with a key list", message.stream);
    finding.message = string_builder_close(&message, arena);
    APPEND(arena, finder->program->findings, finding);
}

/* Reports a cycle for each accepted nesting, or else for each pattern that has none yet. */
static void report_deadlock_scc(struct finder *finder, const struct deadlock_scc *deadlock_scc,
                                bool with_accepted) {
    size_t count = 0;
    EACH(nesting, deadlock_scc->nestings) {
        bool is_new = with_accepted
                          ? (*nesting)->reason != nullptr
                          : !finder->is_shown[(*nesting)->call_path.outer->pattern->index];
        if (is_new && count++ < MAX_CYCLES)
            report_cycle(finder, *nesting);
    }
}

static enum round get_first_round(const struct nesting *nesting) {
    if (!nesting->waits || !nesting->call_path.inner->pattern->has_exclusive_use)
        return ROUND_COUNT;
    return nesting->reason ? ROUND_ACCEPTED : nesting->is_direct ? ROUND_DIRECT : ROUND_OPEN;
}

static void run_round(struct program *program, enum round round, bool *is_shown) {
    size_t count = program->patterns.count;
    struct finder finder = {.program = program, .is_shown = is_shown};
    struct arena *arena = &finder.arena;
    finder.graph = graph_make(arena, count);
    finder.parent_edge = arena_alloc(arena, count * sizeof(size_t));
    finder.pattern_marks = arena_alloc(arena, count * sizeof(size_t));
    finder.function_marks = arena_alloc(arena, program->functions.count * sizeof(size_t));
    EACH(nesting, program->nestings) {
        const struct call_path *call_path = &(*nesting)->call_path;
        if (get_first_round(*nesting) <= round) {
            graph_connect(&finder.graph, call_path->outer->pattern->index,
                          call_path->inner->pattern->index);
            APPEND(arena, finder.nestings, *nesting);
        }
    }
    finder.component = graph_components(&finder.graph).of;
    struct deadlock_scc *deadlock_sccs = arena_alloc(arena, count * sizeof *deadlock_sccs);
    EACH(nesting, finder.nestings) {
        const struct call_path *call_path = &(*nesting)->call_path;
        size_t component = finder.component[call_path->outer->pattern->index];
        if (component == finder.component[call_path->inner->pattern->index])
            APPEND(arena, deadlock_sccs[component].nestings, *nesting);
    }
    for (size_t i = 0; i < count; i++)
        if (deadlock_sccs[i].nestings.count > 0 && !has_guard_lock(&finder, &deadlock_sccs[i]))
            report_deadlock_scc(&finder, &deadlock_sccs[i], round == ROUND_ACCEPTED);
    arena_free(arena);
}

void find_cycles(struct program *program) {
    bool *is_shown = arena_alloc(&program->arena, program->patterns.count * sizeof(bool));
    for (enum round round = 0; round < ROUND_COUNT; round++)
        run_round(program, round, is_shown);
}
