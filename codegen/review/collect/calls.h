/* Turns a call expression into operations: a direct or indirect call, a sleep, or an acquisition
 * through the C API. */
#ifndef CODEGEN_REVIEW_CALLS_H
#define CODEGEN_REVIEW_CALLS_H

#include "review/collect/collector.h"
#include "review/collect/held_locks.h"
#include "review/collect/struct_members.h"
#include "review/collect/value_tracking.h"

/* What is known at the current point of a function's body. */
struct body_state {
    struct collector *collector;
    struct value_tracker tracker;
    struct member_reader members;
    struct held_locks held;
    struct operation *new_block; /* a LOCKED_BLOCK that holds once its macro's own braces close */
};

/* Does not visit the operands of `call`. */
void record_call(struct body_state *body, CXCursor call, bool is_result_dropped);

/* Records the call of the `cleanup` attribute of `variable`, if it has one, under the locks that
 * are held at its declaration. */
void record_cleanup_call(struct body_state *body, CXCursor variable);

#endif
