/* Polls the password file and the credentials provider, and logs the open connections in again when
 * the credentials change. */
#ifndef LOCKED_REDIS_CREDENTIAL_ROTATION_H
#define LOCKED_REDIS_CREDENTIAL_ROTATION_H

#include "redis/dispatch/dispatcher.h"

struct credential_rotation {
    struct dispatcher *dispatcher;
    struct loop_task task;
    struct job job;
    bool is_started;
};

void locked_rotation_init(struct credential_rotation *rotation, struct dispatcher *dispatcher);

/* Starts polling if the credentials can change. Call it after each login, with the mutex held. */
void locked_rotation_start(struct credential_rotation *rotation);

#endif
