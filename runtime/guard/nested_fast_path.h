/* The cheapest re-entry. An annotated call with the default lease, inside another on the same key,
 * cannot outlast it. So it uses the outer call's reference, locks no mutex, and only checks that
 * the grant is live. The store confirms it if the program reads its status. */
#ifndef LOCKED_GUARD_NESTED_FAST_PATH_H
#define LOCKED_GUARD_NESTED_FAST_PATH_H

#include <locked/internal/woven.h>

#include "core/error.h"

struct frame;
struct thread;

/* False, with nothing changed, if the call needs a full acquisition. */
bool locked_begin_nested_call(struct locked_guard *guard, struct locked_call_site *site,
                              const struct locked_options *options, const struct locked_part *parts,
                              size_t part_count);

/* Fails with LOCKED_LOST unless the grant is still live. `frame` is from locked_frame_find().
 * Returns the check on which LOCKED_OK depends, whose `run` is NULL if there is none. */
struct deferred_check locked_end_nested_call(struct thread *thread, const struct frame *frame,
                                             const struct locked_nested_call *nested_call,
                                             struct error *error);

#endif
