#include "data/command/shared_listener.h"

#include <assert.h>
#include <stdlib.h>

#include "core/fork.h"
#include "redis/dedicated_connection.h"

bool locked_listener_is_inherited(const struct shared_listener *shared) {
    return shared->fork_generation != get_fork_generation();
}

bool locked_listener_init(struct shared_listener *shared, const char *name) {
    shared->name = strdup(name);
    if (!shared->name) {
        shared->destroy(shared);
        return false;
    }
    shared->fork_generation = get_fork_generation();
    shared->reference_count = 1;
    pthread_mutex_init(&shared->mutex, nullptr);
    pthread_cond_init(&shared->changed, nullptr);
    return true;
}

void locked_listener_unlock_and_release(struct shared_listener *shared) {
    assert(shared->reference_count > 0);
    bool is_last = --shared->reference_count == 0;
    pthread_mutex_unlock(&shared->mutex);
    if (!is_last)
        return;
    pthread_cond_destroy(&shared->changed);
    pthread_mutex_destroy(&shared->mutex);
    free(shared->name);
    shared->destroy(shared);
}

static void on_event(struct redis_listener *listener, enum listen_event event,
                     struct locked_bytes message) {
    struct shared_listener *shared = CONTAINER_OF(listener, struct shared_listener, listener);
    pthread_mutex_lock(&shared->mutex);
    if (event != LISTEN_MESSAGE)
        shared->is_active = event == LISTEN_ACTIVE;
    shared->event_count++;
    if (shared->on_event && !shared->is_closed)
        shared->on_event(shared, event, message);
    pthread_cond_broadcast(&shared->changed);
    if (event == LISTEN_CLOSED) {
        shared->redis = nullptr;
        locked_listener_unlock_and_release(shared);
    } else {
        pthread_mutex_unlock(&shared->mutex);
    }
}

void locked_listener_start(struct shared_listener *shared, const struct data_call *call) {
    pthread_mutex_lock(&shared->mutex);
    if (!shared->redis) {
        shared->redis = locked_session_get_redis(call->session);
        shared->reference_count++;
        shared->listener = (struct redis_listener){.channel = to_bytes(shared->name),
                                                   .tracks_key = shared->tracks_key,
                                                   .on_event = on_event};
        locked_redis_listen(shared->redis, &shared->listener);
    }
    pthread_mutex_unlock(&shared->mutex);
}

void locked_listener_wait_until(struct shared_listener *shared, nanos until) {
    struct timespec deadline = to_monotonic_deadline(until);
    pthread_cond_clockwait(&shared->changed, &shared->mutex, CLOCK_MONOTONIC, &deadline);
}

static bool is_unsupported(const struct shared_listener *shared, const struct data_call *call) {
    struct server_info info = locked_redis_get_server_info(locked_session_get_redis(call->session),
                                                           to_bytes(shared->name));
    return info.missing_capabilities &
           (shared->tracks_key ? CAPABILITY_TRACKING : CAPABILITY_PUBSUB);
}

bool locked_listener_start_and_wait(struct shared_listener *shared, struct data_call *call,
                                    const char *failure_reason) {
    nanos deadline = locked_data_get_deadline(call);
    /* Connect first, to obtain the cause of an outage: listeners receive no error text. */
    bool is_cluster;
    if (!locked_redis_is_cluster(locked_session_get_redis(call->session), &is_cluster, deadline,
                                 &call->error))
        return false;
    locked_listener_start(shared, call);
    pthread_mutex_lock(&shared->mutex);
    while (!shared->is_active && !is_unsupported(shared, call) && read_clock() < deadline)
        locked_listener_wait_until(shared, deadline);
    bool is_active = shared->is_active;
    pthread_mutex_unlock(&shared->mutex);
    if (!is_active && is_unsupported(shared, call))
        return locked_fail(&call->error, LOCKED_INVALID, "%s: the server has no %s",
                           locked_quote_key(to_bytes(shared->name)).text,
                           shared->tracks_key ? "client tracking" : "SUBSCRIBE");
    return is_active ||
           locked_fail_outage(&call->error, "%s: %s", locked_quote_key(to_bytes(shared->name)).text,
                              failure_reason);
}

void locked_listener_unlock_and_close(struct shared_listener *shared) {
    shared->is_closed = true;
    if (shared->redis)
        locked_redis_unlisten(shared->redis, &shared->listener);
    locked_listener_unlock_and_release(shared);
}

void locked_listener_close(struct shared_listener *shared) {
    if (locked_listener_is_inherited(shared))
        return;
    pthread_mutex_lock(&shared->mutex);
    locked_listener_unlock_and_close(shared);
}
