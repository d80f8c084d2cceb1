/* The holder of locks: a thread, or a handle from locked_owner_new(). One thread uses an owner at a
 * time. */
#ifndef LOCKED_SYNC_CONTEXT_OWNER_H
#define LOCKED_SYNC_CONTEXT_OWNER_H

#include <locked/owner.h>

#include "core/clock.h"
#include "core/fork.h"
#include "sync/context/loss_signal.h"

struct locked_owner {
    struct grant_ref *refs; /* what it holds, oldest first */
    uint64_t last_call_number;
    nanos last_early_verification; /* of its asynchronous releases; see confirmation.h */
    /* When its oldest hold began to wait, or when an interrupt last ended its sleep. */
    uint64_t interrupt_count;
    uintptr_t stack_id;       /* as of identify_stack(); NATIVE_STACK_ID for a handle */
    unsigned fork_generation; /* of the process that acquired `refs` */
    struct loss_signal loss_signal;
};

/* Returns `owner`, which in a forked child holds nothing of the parent's. */
static inline struct locked_owner *refresh_owner(struct locked_owner *owner) {
    if (owner->fork_generation != get_fork_generation()) {
        owner->fork_generation = get_fork_generation();
        owner->refs = nullptr;
        owner->loss_signal = (struct loss_signal){}; /* fork() closed the descriptor */
    }
    return owner;
}

#endif
