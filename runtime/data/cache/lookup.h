/* Single-flight lookup of one entry: reading it, waiting for another caller's computation, and
 * storing the caller's own result. */
#ifndef LOCKED_DATA_CACHE_LOOKUP_H
#define LOCKED_DATA_CACHE_LOOKUP_H

#include <locked/internal/woven_cache.h>

#include "data/cache/cache_call.h"

enum entry_state {
    ENTRY_UNCACHED, /* the caller computes, and stores nothing */
    ENTRY_HIT,      /* the result was decoded */
    ENTRY_COMPUTING /* the caller computes, and must call locked_cache_end_computation() */
};

/* One call's access to an entry. Zero it, and set the first three members. It belongs to one
 * thread. */
struct cache_entry {
    struct cache_query query;
    struct locked_options options;
    struct site_metrics *metrics;

    enum entry_state state;
    bool is_contended; /* the caller waited for another computation */
    struct cache_registration ticket;
    struct cache_entry *outer; /* the next computation that is running on this thread */
    /* The head of that list. exit() ends a computation on a worker, while its own thread waits. */
    struct cache_entry **computations;
};

/* Sets `entry->state`, and for ENTRY_HIT fills `lookup->result`. Waits for another caller's
 * computation for up to the `wait` option. A failure is in `call->error`, with ENTRY_UNCACHED. */
void locked_cache_find_entry(struct data_call *call, struct cache_backend *backend,
                             struct cache_entry *entry, const struct locked_lookup *lookup);

/* Releases the entry's ticket, and stores `value` if it is cacheable. Logs a failure. */
void locked_cache_end_computation(struct cache_entry *entry, enum computation_result result,
                                  struct locked_bytes value);

#endif
