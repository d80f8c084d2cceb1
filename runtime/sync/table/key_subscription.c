#include "sync/table/key_subscription.h"

#include "core/bytes.h"
#include "sync/table/wakeup.h"

#define IDLE_TIMEOUT (100 * MILLISECOND)

struct key_subscription {
    struct store_subscription store_subscription;
    struct shard *shard;
    struct lock_state *lock;     /* NULL once closed */
    struct lock_request *waiter; /* the one to notify; NULL if it serves all of `lock` */
    struct loop_task idle_timer; /* these three are for one that outlasts its waiters */
    bool is_idle_timer_scheduled;
    bool was_used; /* by a waiter, since the timer was scheduled */
    bool is_active;
    char name[];
};

static void schedule_idle_timer(struct key_subscription *subscription, nanos now) {
    subscription->was_used = false;
    subscription->is_idle_timer_scheduled = true;
    schedule_task(subscription->shard->session->clock, &subscription->idle_timer,
                  now + IDLE_TIMEOUT);
}

static void handle_idle_timeout(struct loop_task *task) {
    struct key_subscription *subscription = CONTAINER_OF(task, struct key_subscription, idle_timer);
    lock_shard(subscription->shard);
    struct lock_state *lock = subscription->lock;
    subscription->is_idle_timer_scheduled = false;
    if (lock != nullptr && lock->wait_queue == nullptr && lock->ordered_waiters == nullptr) {
        if (subscription->was_used)
            schedule_idle_timer(subscription, get_session_time(subscription->shard->session));
        else
            locked_close_lock_subscriptions(lock);
    }
    locked_unlock_shard(subscription->shard);
}

static void handle_event(struct store_subscription *store_subscription,
                         const struct store_event *event) {
    struct key_subscription *subscription =
        CONTAINER_OF(store_subscription, struct key_subscription, store_subscription);
    lock_shard(subscription->shard);
    bool is_redundant = event->type == STORE_EVENT_INACTIVE && !subscription->is_active;
    if (event->type == STORE_EVENT_ACTIVE || event->type == STORE_EVENT_INACTIVE)
        subscription->is_active = event->type == STORE_EVENT_ACTIVE;
    if (subscription->lock != nullptr && !is_redundant) {
        if (subscription->waiter != nullptr)
            locked_notify_waiter(subscription->waiter);
        else if (event->head_serial != 0)
            locked_notify_head(subscription->lock, event->head_serial);
        else
            locked_notify_change(subscription->lock);
    }
    locked_unlock_shard(subscription->shard);
    if (event->type == STORE_EVENT_CLOSED) {
        cancel_task(subscription->shard->session->clock, &subscription->idle_timer);
        free(subscription);
    }
}

/* NULL if memory ran out. */
static struct key_subscription *open_subscription(struct lock_request *request,
                                                  uint64_t waiter_serial) {
    bool is_private = waiter_serial != 0 && waiter_serial == request->serial;
    struct locked_bytes name = get_lock_name(request->lock);
    struct key_subscription *subscription = malloc(sizeof *subscription + name.size);
    if (subscription == nullptr)
        return nullptr;
    *subscription =
        (struct key_subscription){.store_subscription = {.kind = request->call->kind->id,
                                                         .name = {subscription->name, name.size},
                                                         .waiter_serial = waiter_serial,
                                                         .on_event = handle_event},
                                  .shard = request->lock->shard,
                                  .lock = request->lock,
                                  .idle_timer.run = handle_idle_timeout,
                                  .waiter = is_private ? request : nullptr};
    memcpy(subscription->name, name.data, name.size);
    struct store *store = request->call->session->store;
    if (store->operations->subscribe(store, &subscription->store_subscription))
        return subscription;
    free(subscription);
    return nullptr;
}

static bool is_active(const struct key_subscription *subscription) {
    return subscription != nullptr && subscription->is_active;
}

bool locked_can_use_client_queue(const struct lock_request *request) {
    return is_queued_request(request) && request->lock->ordered_waiters == nullptr;
}

bool locked_has_inactive_queue_subscription(const struct lock_state *lock) {
    return lock->queue_subscription != nullptr && !lock->queue_subscription->is_active;
}

/* Opens `*subscription` unless it is open, and returns whether it is active. */
static bool use_subscription(struct lock_request *request, struct key_subscription **subscription,
                             uint64_t waiter_serial) {
    if (*subscription == nullptr)
        *subscription = open_subscription(request, waiter_serial);
    if (*subscription != nullptr)
        (*subscription)->was_used = true;
    return is_active(*subscription);
}

static bool subscribe_ordered_waiter(struct lock_request *request) {
    bool is_client_subscribed =
        use_subscription(request, &request->lock->ordered_subscription, STORE_ORDERED_CLIENT);
    bool is_waiter_subscribed = request->subscription_time != 0 ||
                                use_subscription(request, &request->subscription, request->serial);
    return is_client_subscribed && is_waiter_subscribed;
}

bool locked_is_ordered_client_subscribed(const struct lock_state *lock) {
    return is_active(lock->ordered_subscription);
}

bool locked_is_ordered_waiter_subscribed(const struct lock_request *request) {
    return is_active(request->subscription) && is_active(request->lock->subscription) &&
           is_active(request->lock->ordered_subscription);
}

bool locked_subscribe_waiter(struct lock_request *request) {
    const struct call *call = request->call;
    struct lock_state *lock = request->lock;
    if (call->is_ordered && lock->has_local_successor && call->has_default_lease) {
        /* A local release wakes it. The store needs the subscription to tell if it is killed. */
        use_subscription(request, &lock->ordered_subscription, STORE_ORDERED_CLIENT);
        return true;
    }
    /* Its rejection has the retry time, so it subscribes only to keep its position. */
    if (call->kind->id == STORE_RATE) {
        if (locked_can_use_client_queue(request))
            use_subscription(request, &lock->queue_subscription, STORE_QUEUED_CLIENT);
        return true;
    }
    bool sees_releases = use_subscription(request, &lock->subscription, 0);
    if (locked_can_use_client_queue(request))
        return use_subscription(request, &lock->queue_subscription, STORE_QUEUED_CLIENT) &&
               sees_releases;
    locked_close_queue_subscription(lock);
    return (!call->is_ordered || subscribe_ordered_waiter(request)) && sees_releases;
}

void locked_close_subscription(struct key_subscription **subscription) {
    if (*subscription == nullptr)
        return;
    struct store *store = (*subscription)->shard->session->store;
    (*subscription)->lock = nullptr;
    store->operations->unsubscribe(store, &(*subscription)->store_subscription);
    *subscription = nullptr;
}

void locked_close_queue_subscription(struct lock_state *lock) {
    if (lock->queue_subscription == nullptr)
        return;
    locked_close_subscription(&lock->queue_subscription);
    if (lock->wait_queue != nullptr && is_queued_request(lock->wait_queue)) {
        lock->needs_final_claim = true;
        locked_notify_waiter(lock->wait_queue);
    }
}

void locked_close_lock_subscriptions(struct lock_state *lock) {
    locked_close_subscription(&lock->subscription);
    locked_close_subscription(&lock->queue_subscription);
    locked_close_subscription(&lock->ordered_subscription);
}

void locked_close_idle_subscriptions(struct lock_state *lock, nanos now) {
    struct key_subscription *retained =
        lock->queue_subscription != nullptr ? lock->queue_subscription : lock->ordered_subscription;
    /* Such a store keeps a subscription locally, and each activation costs a waiter an attempt. */
    if (retained == nullptr && lock->shard->session->store->is_session_based)
        retained = lock->subscription;
    /* No release may reserve the name for an entry that has no waiter. */
    if (retained == nullptr || lock->client_enqueued_at != 0)
        locked_close_lock_subscriptions(lock);
    else if (!retained->is_idle_timer_scheduled)
        schedule_idle_timer(retained, now);
}

void locked_close_shard_subscriptions(struct shard *shard) {
    lock_shard(shard);
    for (struct lock_state *lock = shard->locks; lock != nullptr; lock = lock->hh.next)
        locked_close_lock_subscriptions(lock);
    locked_unlock_shard(shard);
}
