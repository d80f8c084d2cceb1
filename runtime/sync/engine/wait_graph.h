/* The part of the wait-for graph that one wait can reach, as read from the store name by name. It
 * does no I/O, and one thread uses it. */
#ifndef LOCKED_SYNC_ENGINE_WAIT_GRAPH_H
#define LOCKED_SYNC_ENGINE_WAIT_GRAPH_H

#include "sync/engine/wait_edge.h"

/* Names and edges beyond these limits are left out, which can only hide a cycle. */
#define MAX_GRAPH_NAMES 1024
#define MAX_GRAPH_EDGES 4096

enum wait_verdict : uint8_t {
    VERDICT_NO_CYCLE,
    VERDICT_MEMBER, /* of a cycle whose victim is another wait */
    VERDICT_VICTIM
};

struct wait_graph;

/* `origin` outlives the graph. NULL if memory ran out. */
struct wait_graph *locked_wait_graph_create(const struct wait *origin);

/* Accepts NULL. */
void locked_wait_graph_free(struct wait_graph *graph);

/* Returns each name once, for the caller to read its records. False if no new name is known. */
bool locked_wait_graph_take_name(struct wait_graph *graph, struct locked_bytes *name,
                                 enum store_kind *kind);

/* Takes ownership of the records of a name that the graph returned. False if memory ran out. */
bool locked_wait_graph_add_records(struct wait_graph *graph, struct locked_bytes name,
                                   struct wait_record *records);

/* Determines the members: the largest strongly connected set of waits, with the origin, in which
 * each is blocked by members alone. The functions below need a verdict of a cycle. */
enum wait_verdict locked_wait_graph_analyze(struct wait_graph *graph);

/* Whether each member of `graph` is one of `earlier`, with a sequence that has risen by at least
 * `min_increase`. */
bool locked_wait_graph_confirms(const struct wait_graph *graph, const struct wait_graph *earlier,
                                int64_t min_increase);

/* Writes the keys and functions of a cycle from the origin on, as far as they fit. */
void locked_wait_graph_describe(const struct wait_graph *graph, char *text, size_t capacity);

#endif
