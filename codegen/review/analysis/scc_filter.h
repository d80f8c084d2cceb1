/* Limits the search for nested acquisitions. A pattern can be acquired under itself, or in a cycle
 * with others, only through functions that both run under it and lead to it: its strongly connected
 * component (SCC) in the graph of functions and patterns. Code with one lock order has no cycle in
 * that graph, and costs one pass. */
#ifndef CODEGEN_REVIEW_SCC_FILTER_H
#define CODEGEN_REVIEW_SCC_FILTER_H

#include "review/analysis/program.h"

struct scc_filter {
    const size_t *function_sccs;
    const bool *is_pattern_cyclic; /* by pattern index */
    size_t pattern_count;          /* of the cyclic ones */
};

/* Also sets each pattern's `scc`. */
struct scc_filter find_sccs(struct arena *arena, struct program *program);

#endif
