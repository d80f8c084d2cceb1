#include "sync/context/loss_signal.h"

#include <assert.h>
#include <errno.h>
#include <sys/eventfd.h>

#include "core/fd_registry.h"
#include "core/thread.h"
#include "sync/context/waker.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

HOLD_ACROSS_FORK(mutex, nullptr)

/* Needs the mutex. */
static void update_fd(const struct loss_signal *signal) {
    if (!signal->has_fd)
        return;
    int saved_errno = errno;
    int cancel_state = disable_cancellation();
    if (signal->lost_ref_count != 0)
        eventfd_write(signal->fd, 1);
    else
        eventfd_read(signal->fd, &(eventfd_t){});
    restore_cancellation(cancel_state);
    errno = saved_errno;
}

void locked_loss_signal_increment(struct loss_signal *signal) {
    pthread_mutex_lock(&mutex);
    if (signal->lost_ref_count++ == 0)
        update_fd(signal);
    if (signal->sleeper != nullptr)
        wake(signal->sleeper);
    pthread_mutex_unlock(&mutex);
}

void locked_loss_signal_decrement(struct loss_signal *signal) {
    pthread_mutex_lock(&mutex);
    assert(signal->lost_ref_count > 0);
    if (--signal->lost_ref_count == 0)
        update_fd(signal);
    pthread_mutex_unlock(&mutex);
}

void locked_loss_signal_set_sleeper(struct loss_signal *signal, struct waker *sleeper) {
    pthread_mutex_lock(&mutex);
    signal->sleeper = sleeper;
    pthread_mutex_unlock(&mutex);
}

int locked_loss_signal_get_fd(struct loss_signal *signal) {
    if (signal->has_fd)
        return signal->fd;
    int fd = locked_fd_register(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (fd < 0)
        return -1;
    pthread_mutex_lock(&mutex);
    signal->fd = fd;
    signal->has_fd = true;
    update_fd(signal);
    pthread_mutex_unlock(&mutex);
    return fd;
}

void locked_loss_signal_close(struct loss_signal *signal) {
    if (signal->has_fd)
        locked_fd_close(signal->fd);
    signal->has_fd = false;
}
