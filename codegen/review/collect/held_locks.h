/* Tracks which acquisitions are held at each point of a function. Annotations and blocks nest with
 * the scopes. Explicit calls such as locked_lock() last until their unlock, along the control flow.
 */
#ifndef CODEGEN_REVIEW_HELD_LOCKS_H
#define CODEGEN_REVIEW_HELD_LOCKS_H

#include <stdint.h>

#include "review/collect/cursors.h"

constexpr size_t MAX_EXPLICIT_LOCKS = 64; /* in one function */

/* Bit sets of explicit locks. Zeroed, it is the state of unreachable code. */
struct flow_state {
    bool is_reachable;
    uint64_t possible, certain; /* held on some path, and on every path */
};

struct explicit_lock {
    struct operation *operation;
    const void *call, *status_variable; /* identities; the latter may be NULL */
};

struct held_locks {
    struct compiler_view *view;
    struct arena *arena;      /* of the summary */
    struct operation *scoped; /* the innermost annotation or block */
    struct flow_state state;
    LIST(struct explicit_lock) locks;
    struct {
        struct operation *scoped, *holder;
        struct flow_state state;
    } cache; /* of get_innermost_holder() */
};

/* The head of a chain of all that is held, linked by `holder`; NULL if nothing is. */
struct operation *get_innermost_holder(struct held_locks *held);

/* A chain element for `acquisition` inside `outer`, which need not be its own holder. */
struct operation *make_holder(struct held_locks *held, struct operation *acquisition,
                              struct operation *outer, bool is_uncertain);

/* At most MAX_EXPLICIT_LOCKS times. */
void add_explicit_lock(struct held_locks *held, struct operation *acquisition, CXCursor call);
void release_explicit_lock(struct held_locks *held, enum kind_id kind, const char *format);

/* Records which variable holds a lock call's status, if `cursor` declares or assigns one. */
void track_status_variable(struct held_locks *held, CXCursor cursor);

/* The current state, without the locks that were refused if `condition` has the value `outcome`. */
struct flow_state assume_condition(const struct held_locks *held, CXCursor condition, bool outcome);

/* The state where two paths join. */
struct flow_state merge_states(struct flow_state a, struct flow_state b);

/* Marks the locks that a return at this point leaves held as not followed. */
void record_return(struct held_locks *held);

#endif
