/* A reference-counted pub/sub listener, which its owner can close at any time, also after a
 * shutdown or a fork. It is embedded in a heap object, which `destroy` frees once both the owner
 * and the event loop have released their references. */
#ifndef LOCKED_DATA_COMMAND_SHARED_LISTENER_H
#define LOCKED_DATA_COMMAND_SHARED_LISTENER_H

#include <pthread.h>

#include "data/command/command.h"
#include "redis/pubsub/pubsub.h"

/* Zero it, and set the first three members. */
struct shared_listener {
    bool tracks_key;
    /* May be NULL. On the loop thread, with `mutex` held. */
    void (*on_event)(struct shared_listener *shared, enum listen_event event,
                     struct locked_bytes message);
    void (*destroy)(struct shared_listener *shared);

    char *name;
    unsigned fork_generation;
    struct redis_listener listener;

    pthread_mutex_t mutex; /* guards the rest, and what the owner adds */
    pthread_cond_t changed;
    struct redis *redis; /* NULL while it is not listening */
    unsigned reference_count;
    uint64_t event_count; /* received so far */
    bool is_active, is_closed;
};

/* Copies `name`. If memory runs out, calls `destroy` and returns false. */
bool locked_listener_init(struct shared_listener *shared, const char *name);

/* True in a forked child, which must not access the listener: a thread of the parent may have been
 * modifying it. */
bool locked_listener_is_inherited(const struct shared_listener *shared);

/* Subscribes in the session of `call`, unless already subscribed. A shutdown ends the subscription,
 * so this can be called again once the client has been reopened. */
void locked_listener_start(struct shared_listener *shared, const struct data_call *call);

/* Subscribes, and waits for the confirmation. `failure_reason` is the message for a timeout. */
bool locked_listener_start_and_wait(struct shared_listener *shared, struct data_call *call,
                                    const char *failure_reason);

/* With `mutex` held: waits for `changed`, or until `until`. */
void locked_listener_wait_until(struct shared_listener *shared, nanos until);

/* With `mutex` held: releases one reference, and unlocks `mutex`. */
void locked_listener_unlock_and_release(struct shared_listener *shared);

/* The same for the owner's reference. `on_event` is not called again. */
void locked_listener_unlock_and_close(struct shared_listener *shared);

/* Locks `mutex` and releases the owner's reference. Ignores an inherited listener. */
void locked_listener_close(struct shared_listener *shared);

#endif
