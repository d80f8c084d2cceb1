/* The public calls with which a body waits for the loss of its hold. */
#include <locked/lock.h>
#include <locked/owner.h>

#include <errno.h>

#include "core/thread.h"
#include "store/memory/adjustable_clock.h"
#include "sync/api/client_list.h"
#include "sync/api/thread_cleanup.h"
#include "sync/context/interrupt.h"
#include "sync/context/options.h"
#include "sync/table/grant.h"

int locked_owner_get_loss_fd(struct locked_owner *owner) {
    if (owner == nullptr) {
        errno = EINVAL;
        return -1;
    }
    return locked_loss_signal_get_fd(&refresh_owner(owner)->loss_signal);
}

int locked_get_loss_fd(void) {
    struct thread *thread = locked_register_thread();
    if (!thread->has_exit_hook) { /* nothing would close the descriptor */
        errno = ENOMEM;
        return -1;
    }
    return locked_owner_get_loss_fd(&thread->owner);
}

struct sleeper {
    struct thread_waker waker;
    struct locked_owner *owner;
    int cancel_state; /* the caller's */
    struct error error;
};

static bool check_not_lost(struct sleeper *sleeper) {
    for (struct grant_ref *ref = sleeper->owner->refs; ref != nullptr; ref = ref->next) {
        struct grant *grant = ref->grant;
        nanos now = get_session_time(get_grant_session(grant));
        if (is_foreign_ref(ref) || is_grant_live(grant, now))
            continue;
        /* The renewal task may have yet to see the expiry, and the loss descriptor must agree. */
        lock_shard(grant->lock->shard);
        locked_grant_check_live(grant, now);
        locked_unlock_shard(grant->lock->shard);
        return locked_fail(&sleeper->error, LOCKED_LOST, "the loss of %s ended the sleep",
                           locked_quote_key(get_lock_key(grant->lock)).text);
    }
    return true;
}

/* Checks the clients of the owner's holds, or the process's client if it has none. */
static bool is_shutting_down(const struct locked_owner *owner) {
    for (const struct grant_ref *ref = owner->refs; ref != nullptr; ref = ref->next)
        if (atomic_load(&get_grant_session(ref->grant)->usage->is_closing))
            return true;
    return owner->refs == nullptr && atomic_load(&locked_default_client.usage.is_closing);
}

static bool can_continue_sleep(struct sleeper *sleeper) {
    if (!check_not_lost(sleeper))
        return false;
    uint64_t interrupt_count = locked_get_interrupt_count();
    if (interrupt_count != sleeper->owner->interrupt_count) {
        sleeper->owner->interrupt_count = interrupt_count;
        return locked_fail(&sleeper->error, LOCKED_INTERRUPTED,
                           "locked_interrupt() ended the sleep");
    }
    return !is_shutting_down(sleeper->owner) ||
           locked_fail(&sleeper->error, LOCKED_INTERRUPTED, "a shutdown ended the sleep");
}

/* The event loop must run, because it does the work of locked_interrupt(). */
static bool register_sleeper(struct sleeper *sleeper) {
    if (!locked_loop_retain(&sleeper->error))
        return false;
    locked_thread_waker_init(&sleeper->waker);
    locked_register_blocked_call(&sleeper->waker.waker);
    locked_loss_signal_set_sleeper(&sleeper->owner->loss_signal, &sleeper->waker.waker);
    return true;
}

static void unregister_sleeper(void *argument) {
    struct sleeper *sleeper = argument;
    disable_cancellation();
    locked_loss_signal_set_sleeper(&sleeper->owner->loss_signal, nullptr);
    locked_unregister_blocked_call(&sleeper->waker.waker);
    locked_thread_waker_destroy(&sleeper->waker);
    locked_loop_release();
}

static void wait_for_deadline(struct sleeper *sleeper, struct clock *clock, nanos deadline) {
    while (can_continue_sleep(sleeper) && get_clock_time(clock) < deadline) {
        restore_cancellation(sleeper->cancel_state);
        locked_thread_waker_wait(&sleeper->waker, clock, deadline);
        disable_cancellation();
    }
}

static void run_sleep(struct sleeper *sleeper, int64_t ms) {
    /* This is real time, unless locked_test_advance_clock() has added to it. */
    struct clock *clock = locked_memory_get_clock();
    nanos deadline = add_ms(get_clock_time(clock), ms);
    if (!can_continue_sleep(sleeper) || ms == 0 || !register_sleeper(sleeper))
        return;
    pthread_cleanup_push(unregister_sleeper, sleeper);
    wait_for_deadline(sleeper, clock, deadline);
    pthread_cleanup_pop(1);
    /* A loss or the end of a lease may have coincided with the deadline. */
    if (sleeper->error.status == LOCKED_OK)
        check_not_lost(sleeper);
}

enum locked_status locked_sleep(int64_t ms) {
    int saved_errno = errno;
    struct thread *thread = locked_get_thread();
    struct sleeper sleeper = {.owner = refresh_owner(&thread->owner),
                              .cancel_state = disable_cancellation()};
    locked_release_abandoned_frames(thread);
    /* During a hold an interrupt stays pending, so a loop cannot miss one between two sleeps. */
    if (sleeper.owner->refs == nullptr)
        sleeper.owner->interrupt_count = locked_get_interrupt_count();
    if (locked_check_range("ms", ms, LOCKED_FOREVER, INT64_MAX, &sleeper.error))
        run_sleep(&sleeper, ms);
    restore_cancellation(sleeper.cancel_state);
    errno = saved_errno;
    return locked_report_error(&sleeper.error);
}
