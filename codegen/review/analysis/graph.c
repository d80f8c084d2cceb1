#include "review/analysis/graph.h"

#include <stdint.h>
#include <string.h>

static size_t *allocate_indices(struct arena *arena, size_t count) {
    return arena_alloc(arena, count * sizeof(size_t));
}

struct graph graph_make(struct arena *arena, size_t node_count) {
    struct graph graph = {arena, node_count, allocate_indices(arena, node_count), {}};
    for (size_t node = 0; node < node_count; node++)
        graph.first[node] = NO_EDGE;
    return graph;
}

void graph_connect(struct graph *graph, size_t from, size_t to) {
    APPEND(graph->arena, graph->edges, (struct edge){from, to, graph->first[from]});
    graph->first[from] = graph->edges.count - 1;
}

/* Tarjan's algorithm, with the call stack as an array. */
struct search {
    struct components result;
    size_t *preorder, *lowlink; /* preorder 0: unvisited; lowlink SIZE_MAX: finished */
    size_t *next_edge;          /* each node's next edge */
    size_t *path, *stack;
    size_t path_size, stack_size, visited_count, finished_count, component_count;
};

static void enter_node(struct search *search, size_t node) {
    search->preorder[node] = search->lowlink[node] = ++search->visited_count;
    search->path[search->path_size++] = search->stack[search->stack_size++] = node;
}

static void leave_node(struct search *search, size_t node) {
    search->path_size--;
    if (search->lowlink[node] != search->preorder[node])
        return;
    size_t member;
    do {
        member = search->stack[--search->stack_size];
        search->lowlink[member] = SIZE_MAX;
        search->result.of[member] = search->component_count;
        search->result.nodes[search->finished_count++] = member;
    } while (member != node);
    search->component_count++;
}

struct components graph_components(const struct graph *graph) {
    size_t count = graph->node_count;
    struct arena scratch = {};
    struct search search = {
        .result = {allocate_indices(graph->arena, count), allocate_indices(graph->arena, count)},
        .preorder = allocate_indices(&scratch, count),
        .lowlink = allocate_indices(&scratch, count),
        .next_edge =
            memcpy(allocate_indices(&scratch, count), graph->first, count * sizeof(size_t)),
        .path = allocate_indices(&scratch, count),
        .stack = allocate_indices(&scratch, count)};
    for (size_t root = 0; root < count; root++) {
        if (!search.preorder[root])
            enter_node(&search, root);
        while (search.path_size > 0) {
            size_t node = search.path[search.path_size - 1];
            if (search.next_edge[node] == NO_EDGE) {
                leave_node(&search, node);
                continue;
            }
            const struct edge *edge = &graph->edges.items[search.next_edge[node]];
            if (!search.preorder[edge->to]) {
                enter_node(&search, edge->to); /* this edge is examined again afterwards */
                continue;
            }
            if (search.lowlink[edge->to] < search.lowlink[node])
                search.lowlink[node] = search.lowlink[edge->to];
            search.next_edge[node] = edge->next;
        }
    }
    arena_free(&scratch);
    return search.result;
}
