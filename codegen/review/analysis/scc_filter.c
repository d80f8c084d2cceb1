#include "review/analysis/scc_filter.h"

#include "review/analysis/graph.h"

/* Nodes are the functions, then the patterns. */
static void connect_action(struct graph *graph, size_t first_pattern, size_t from,
                           const struct operation *operation) {
    EACH(target, operation->targets)
        graph_connect(graph, from, (*target)->index);
    if (operation->site && is_holding_kind(operation->site->kind))
        EACH(key, operation->site->keys)
            graph_connect(graph, from, first_pattern + key->pattern->index);
}

struct scc_filter find_sccs(struct arena *arena, struct program *program) {
    size_t first_pattern = program->functions.count;
    struct graph graph = graph_make(arena, first_pattern + program->patterns.count);
    EACH(function, program->functions) {
        EACH(operation, (*function)->operations) {
            connect_action(&graph, first_pattern, (*function)->index, *operation);
            if ((*operation)->holder)
                EACH(key, (*operation)->holder->site->keys)
                    connect_action(&graph, first_pattern, first_pattern + key->pattern->index,
                                   *operation);
        }
    }
    const size_t *component = graph_components(&graph).of;
    bool *is_pattern_cyclic = arena_alloc(arena, program->patterns.count * sizeof(bool));
    EACH(edge, graph.edges)
        if (edge->from >= first_pattern && component[edge->from] == component[edge->to])
            is_pattern_cyclic[edge->from - first_pattern] = true;

    struct scc_filter scc_filter = {component, is_pattern_cyclic, 0};
    EACH(pattern, program->patterns) {
        pattern->scc = component[first_pattern + pattern->index];
        scc_filter.pattern_count += is_pattern_cyclic[pattern->index];
    }
    return scc_filter;
}
