/* Directed graphs over numbered nodes. Nothing here recurses, so depth is no limit. */
#ifndef CODEGEN_REVIEW_GRAPH_H
#define CODEGEN_REVIEW_GRAPH_H

#include "support/arena.h"

#define NO_EDGE ((size_t)-1)

struct edge {
    size_t from, to;
    size_t next; /* the node's next edge, or NO_EDGE */
};

/* Edges are numbered as they are added. */
struct graph {
    struct arena *arena;
    size_t node_count;
    size_t *first; /* for each node, its latest edge, or NO_EDGE */
    LIST(struct edge) edges;
};

/* Strongly connected components. No edge leads to a component with a higher number. */
struct components {
    size_t *of;    /* for each node */
    size_t *nodes; /* all of them, by rising component */
};

struct graph graph_make(struct arena *arena, size_t node_count);
void graph_connect(struct graph *graph, size_t from, size_t to);
struct components graph_components(const struct graph *graph);

#endif
