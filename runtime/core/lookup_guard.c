#include "core/lookup_guard.h"

#include "core/fork_guard.h"

/* A lookup that has run this long is waiting for a name server. */
#define FORK_WAIT (250 * MILLISECOND)

/* getaddrinfo() takes locks that libc does not free in a child, whose lookups would then deadlock.
 * It holds none while it waits for the network, so fork() need not wait for a slow lookup. The
 * priority makes fork() wait here before it blocks TLS or the event loop. */
DEFINE_FORK_GUARD(lookup_guard, 103, FORK_WAIT)

void locked_begin_lookup(void) {
    locked_fork_guard_enter(&lookup_guard);
}

void locked_end_lookup(void) {
    locked_fork_guard_leave(&lookup_guard);
}
