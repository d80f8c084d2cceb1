/* Tells an owner that it has lost a hold: through its descriptor, and by waking locked_sleep(). */
#ifndef LOCKED_SYNC_CONTEXT_LOSS_SIGNAL_H
#define LOCKED_SYNC_CONTEXT_LOSS_SIGNAL_H

#include <stddef.h>

struct waker;

/* Starts zeroed. One mutex, under which no other is taken, guards every signal. */
struct loss_signal {
    size_t lost_ref_count; /* `fd` is readable while this is not 0 */
    struct waker *sleeper; /* or NULL */
    bool has_fd;
    int fd;
};

/* These two count a reference to a lost grant. They cannot fail, keep errno, and are safe under a
 * shard's mutex. */
void locked_loss_signal_increment(struct loss_signal *signal);
void locked_loss_signal_decrement(struct loss_signal *signal);

/* `sleeper` is woken by each later loss, until it is replaced. It may be NULL. */
void locked_loss_signal_set_sleeper(struct loss_signal *signal, struct waker *sleeper);

/* These two are for the thread that uses the owner. The first creates the descriptor if there is
 * none, or returns -1 with errno set. The second needs an owner that holds nothing. */
int locked_loss_signal_get_fd(struct loss_signal *signal);
void locked_loss_signal_close(struct loss_signal *signal);

#endif
