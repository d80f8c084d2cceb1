/* Ends a session once its process has ended. Bodies on other threads run until then, so the process
 * cannot close the session itself: a child process does.
 *
 * After exit() in a signal handler, the owner of the store's mutex may be blocked for ever. So the
 * closer has a copy of what it needs, and these functions neither use that mutex nor allocate. */
#ifndef LOCKED_STORE_ZOOKEEPER_SESSION_CLOSER_H
#define LOCKED_STORE_ZOOKEEPER_SESSION_CLOSER_H

#include <pthread.h>
#include <stdatomic.h>

#include "store/zookeeper/handle.h"

struct closer_target {
    clientid_t id; /* zero unless the session is established */
    struct server_list servers;
    struct server_address current_address;
    bool has_current_address;
};

struct session_closer {
    atomic_bool is_exiting, has_claims;
    pthread_mutex_t mutex; /* guards the members below */
    struct closer_target target;
    int64_t started_session_id; /* of the latest child */
};

void locked_zookeeper_set_closer_target(struct session_closer *closer,
                                        const struct closer_target *target);

/* Once both of these have been called, the child starts if there are claims, once for each session.
 * If that fails, the session expires. */
void locked_zookeeper_report_exit(struct session_closer *closer);
void locked_zookeeper_report_claims(struct session_closer *closer, bool has_claims);

#endif
