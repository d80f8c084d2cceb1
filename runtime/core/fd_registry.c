#include "core/fd_registry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/signal_mask.h"
#include "core/thread.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool *is_registered; /* indexed by descriptor */
static size_t capacity;

static void close_inherited_fds(void) {
    int cancel_state = disable_cancellation();
    for (size_t fd = 0; fd < capacity; fd++) {
        if (is_registered[fd])
            close((int)fd);
        is_registered[fd] = false;
    }
    restore_cancellation(cancel_state);
}

HOLD_ACROSS_FORK(mutex, close_inherited_fds)

static bool ensure_capacity(size_t fd) {
    if (fd < capacity)
        return true;
    size_t new_capacity = 2 * fd + 64;
    bool *grown = realloc(is_registered, new_capacity * sizeof *is_registered);
    if (grown == nullptr)
        return false;
    memset(grown + capacity, 0, (new_capacity - capacity) * sizeof *is_registered);
    is_registered = grown;
    capacity = new_capacity;
    return true;
}

int locked_fd_register(int fd) {
    if (fd < 0)
        return fd;
    block_signals_and_lock(&mutex);
    bool has_capacity = ensure_capacity((size_t)fd);
    if (has_capacity)
        is_registered[fd] = true;
    unlock_and_restore_signals(&mutex);
    if (has_capacity)
        return fd;
    locked_fd_close(fd);
    errno = ENOMEM;
    return -1;
}

/* Closing under the mutex means that no child inherits a descriptor that is open but unregistered.
 */
void locked_fd_close(int fd) {
    if (fd < 0)
        return;
    int saved_errno = errno;
    int cancel_state = disable_cancellation();
    block_signals_and_lock(&mutex);
    if ((size_t)fd < capacity)
        is_registered[fd] = false;
    close(fd);
    unlock_and_restore_signals(&mutex);
    restore_cancellation(cancel_state);
    errno = saved_errno;
}
