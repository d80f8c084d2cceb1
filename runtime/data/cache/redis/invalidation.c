#include "data/cache/redis/invalidation.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/bytes.h"
#include "redis/pubsub/pubsub.h"

/* While a slot migrates, a listener can reach another server than the one that answered. */
constexpr nanos MIN_START_INTERVAL = 100 * MILLISECOND;

/* It follows the server that has the slot of `name`, and is freed by LISTEN_CLOSED. */
struct server_tracker {
    struct redis_listener listener;
    struct invalidator *invalidator; /* nullptr once it is stopped; written on the loop thread */
    struct server_tracker *next;
    uint64_t server_run_id;
    nanos active_since; /* 0 while changes are not reported */
    char name[];
};

static struct server_tracker *find_active_tracker(const struct invalidator *invalidator,
                                                  uint64_t server_run_id) {
    struct server_tracker *tracker = invalidator->trackers;
    while (tracker != nullptr &&
           (tracker->active_since == 0 || tracker->server_run_id != server_run_id))
        tracker = tracker->next;
    return tracker;
}

static void deactivate_tracker(struct server_tracker *tracker) {
    if (tracker->active_since == 0)
        return;
    tracker->active_since = 0;
    tracker->invalidator->active_count--;
    invalidate_local_cache(tracker->invalidator->cache);
}

static void stop_tracker(struct server_tracker *tracker) {
    struct invalidator *invalidator = tracker->invalidator;
    deactivate_tracker(tracker);
    LL_DELETE(invalidator->trackers, tracker);
    tracker->invalidator = nullptr;
    locked_redis_unlisten(invalidator->context->redis, &tracker->listener);
}

static void activate_tracker(struct server_tracker *tracker) {
    if (find_active_tracker(tracker->invalidator, tracker->listener.server_run_id) != nullptr) {
        stop_tracker(tracker);
        return;
    }
    tracker->server_run_id = tracker->listener.server_run_id;
    tracker->active_since = read_clock();
    tracker->invalidator->active_count++;
}

static void handle_event(struct redis_listener *listener, enum listen_event event,
                         struct locked_bytes name) {
    struct server_tracker *tracker = CONTAINER_OF(listener, struct server_tracker, listener);
    if (event == LISTEN_CLOSED) {
        free(tracker);
    } else if (event == LISTEN_MESSAGE) {
        locked_local_cache_invalidate_key(name);
    } else if (tracker->invalidator != nullptr) {
        pthread_mutex_t *mutex = &tracker->invalidator->context->mutex;
        pthread_mutex_lock(mutex);
        deactivate_tracker(tracker); /* a repeated LISTEN_ACTIVE is a flush */
        if (event == LISTEN_ACTIVE)
            activate_tracker(tracker);
        pthread_mutex_unlock(mutex);
    }
}

/* An inactive listener may be connecting to the same server, or may have been refused. */
static bool may_start_tracker(const struct invalidator *invalidator, nanos now) {
    const struct server_tracker *inactive;
    LL_SEARCH_SCALAR(invalidator->trackers, inactive, active_since, 0);
    return inactive == nullptr && now >= invalidator->next_start_at;
}

static void start_tracker(struct invalidator *invalidator, struct locked_bytes name, nanos now) {
    struct server_tracker *tracker = malloc(sizeof *tracker + name.size);
    if (tracker == nullptr)
        return;
    size_t prefix_size = strlen(invalidator->context->settings->prefix) + strlen(CACHE_NAMESPACE);
    *tracker = (struct server_tracker){.listener = {.channel = {tracker->name, name.size},
                                                    .tracks_key = true,
                                                    .tracked_prefix_size = prefix_size,
                                                    .on_event = handle_event},
                                       .invalidator = invalidator};
    memcpy(tracker->name, name.data, name.size);
    LL_PREPEND(invalidator->trackers, tracker);
    invalidator->next_start_at = now + MIN_START_INTERVAL;
    locked_redis_listen(invalidator->context->redis, &tracker->listener);
}

bool locked_invalidator_track_server(struct invalidator *invalidator, struct locked_bytes name,
                                     uint64_t server_run_id, nanos sent_at) {
    if (server_run_id == 0)
        return false;
    pthread_mutex_lock(&invalidator->context->mutex);
    const struct server_tracker *tracker = find_active_tracker(invalidator, server_run_id);
    bool is_tracked = tracker != nullptr && tracker->active_since < sent_at;
    if (tracker == nullptr && may_start_tracker(invalidator, sent_at))
        start_tracker(invalidator, name, sent_at);
    pthread_mutex_unlock(&invalidator->context->mutex);
    return is_tracked;
}

static void stop_trackers(void *argument) {
    struct invalidator *invalidator = argument;
    pthread_mutex_lock(&invalidator->context->mutex);
    while (invalidator->trackers != nullptr)
        stop_tracker(invalidator->trackers);
    pthread_mutex_unlock(&invalidator->context->mutex);
}

void locked_invalidator_close(struct invalidator *invalidator) {
    locked_loop_call(stop_trackers, invalidator);
}
