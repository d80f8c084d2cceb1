/* Builds the lock-order graph: an edge leads from a pattern to each that is taken next. */
#include <stdint.h>
#include <string.h>

#include "review/analysis/graph.h"
#include "review/analysis/stages.h"

enum {
    MAX_EDGES = 50000, /* besides those of reported cycles */
    WORD_BITS = 64
};

/* A copy-on-write bit set of patterns. A function that only forwards calls shares its callee's. */
struct set {
    uint64_t *words; /* NULL if empty */
    bool is_writable;
};

struct builder {
    struct program *program;
    struct arena arena;
    size_t word_count;
    const size_t *component; /* of each function, by calls that are made with nothing held */
    struct set *first_taken; /* for each component */
};

static uint64_t *get_writable_words(struct builder *builder, struct set *set) {
    if (!set->is_writable) {
        size_t size = builder->word_count * sizeof(uint64_t);
        uint64_t *words = arena_alloc(&builder->arena, size);
        *set = (struct set){set->words ? memcpy(words, set->words, size) : words, true};
    }
    return set->words;
}

static uint64_t get_bit(const struct pattern *pattern) {
    return UINT64_C(1) << pattern->index % WORD_BITS;
}

static bool contains_pattern(const struct set *set, const struct pattern *pattern) {
    return set->words && set->words[pattern->index / WORD_BITS] & get_bit(pattern);
}

static void add_pattern(struct builder *builder, struct set *set, const struct pattern *pattern) {
    get_writable_words(builder, set)[pattern->index / WORD_BITS] |= get_bit(pattern);
}

static void add_patterns(struct builder *builder, struct set *set, const struct set *more) {
    if (!set->words)
        set->words = more->words;
    for (size_t i = 0; more->words && more->words != set->words && i < builder->word_count; i++)
        if (more->words[i] & ~set->words[i])
            get_writable_words(builder, set)[i] |= more->words[i];
}

static void add_acquired_patterns(struct builder *builder, struct set *set,
                                  const struct operation *operation) {
    EACH(target, operation->targets)
        add_patterns(builder, set, &builder->first_taken[builder->component[(*target)->index]]);
    if (operation->site && is_holding_kind(operation->site->kind))
        EACH(key, operation->site->keys)
            add_pattern(builder, set, key->pattern);
}

static void find_first_taken(struct builder *builder) {
    const struct program *program = builder->program;
    struct graph calls = graph_make(&builder->arena, program->functions.count);
    EACH(function, program->functions)
        EACH(call, (*function)->callers)
            if (!(*call)->holder)
                graph_connect(&calls, (*call)->function->index, (*function)->index);
    struct components components = graph_components(&calls);
    builder->component = components.of;
    builder->first_taken = arena_alloc(&builder->arena, calls.node_count * sizeof(struct set));
    for (size_t i = 0; i < program->functions.count; i++) {
        const struct function_summary *function = program->functions.items[components.nodes[i]];
        EACH(operation, function->operations)
            if (function->locked_call && !(*operation)->holder)
                add_acquired_patterns(
                    builder, &builder->first_taken[components.of[function->index]], *operation);
    }
}

/* The patterns that are acquired directly under one pattern. */
struct successors {
    struct set next;
    struct set nested; /* acquired under it other than as a re-entry */
    struct set in_finding;
};

static void list_edges(struct builder *builder, const struct pattern *held,
                       struct successors *after) {
    struct program *program = builder->program;
    add_patterns(builder, &after->next, &after->in_finding);
    for (size_t i = 0; after->next.words && i < builder->word_count; i++) {
        for (uint64_t word = after->next.words[i]; word; word &= word - 1) {
            const struct pattern *taken =
                &program->patterns.items[i * WORD_BITS + (size_t)__builtin_ctzll(word)];
            bool has_finding = contains_pattern(&after->in_finding, taken);
            if (!has_finding && taken->scc == held->scc && !contains_pattern(&after->nested, taken))
                continue;
            if (has_finding || program->order.count < MAX_EDGES)
                APPEND(&program->arena, program->order,
                       (struct order_edge){held, taken, has_finding});
            else
                program->is_order_truncated = true;
        }
    }
}

void build_lock_order(struct program *program) {
    struct builder builder = {.program = program,
                              .word_count = program->patterns.count / WORD_BITS + 1};
    find_first_taken(&builder);
    struct successors *after = arena_alloc(&builder.arena, program->patterns.count * sizeof *after);
    EACH(function, program->functions)
        EACH(operation, (*function)->operations)
            if ((*operation)->holder)
                EACH(key, (*operation)->holder->site->keys)
                    add_acquired_patterns(&builder, &after[key->pattern->index].next, *operation);
    EACH(nesting, program->nestings) {
        struct successors *of_held = &after[(*nesting)->call_path.outer->pattern->index];
        add_pattern(&builder, (*nesting)->is_reported ? &of_held->in_finding : &of_held->nested,
                    (*nesting)->call_path.inner->pattern);
    }
    EACH(pattern, program->patterns) {
        if (pattern->has_self_finding)
            add_pattern(&builder, &after[pattern->index].in_finding, pattern);
        list_edges(&builder, pattern, &after[pattern->index]);
    }
    arena_free(&builder.arena);
}
