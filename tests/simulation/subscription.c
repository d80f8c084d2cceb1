/* The subscriptions of a simulated client. Their events are delivered on its timer thread. */
#include "core/bytes.h"
#include "simulation/endpoint.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "support/require.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    DROP_PERCENT = 30 /* of notifications, on a lossy link */
};

struct subscription {
    struct subscription *prev, *next;
    struct endpoint *endpoint;
    struct store_subscription *subscriber;
    int name_index;
    uint64_t head_serial; /* of the latest notification */
    struct loop_task delivery, probe;
    bool is_active;                         /* as last reported */
    bool was_reset, has_change, is_closing; /* to be reported */
};

static void schedule_delivery(struct subscription *subscription) {
    struct endpoint *endpoint = subscription->endpoint;
    schedule_task(endpoint->store.clock, &subscription->delivery,
                  get_virtual_time() + draw_latency(endpoint));
}

static void report_event(struct subscription *subscription, enum store_event_type type) {
    struct store_event event = {type, type == STORE_EVENT_CHANGED ? subscription->head_serial : 0};
    subscription->subscriber->on_event(subscription->subscriber, &event);
}

static void free_subscription(struct subscription *subscription) {
    struct endpoint *endpoint = subscription->endpoint;
    DL_DELETE(endpoint->subscriptions, subscription);
    cancel_task(endpoint->store.clock, &subscription->delivery);
    cancel_task(endpoint->store.clock, &subscription->probe);
    report_event(subscription, STORE_EVENT_CLOSED);
    free(subscription);
}

static void deliver_events(struct loop_task *task) {
    struct subscription *subscription = CONTAINER_OF(task, struct subscription, delivery);
    struct endpoint *endpoint = subscription->endpoint;
    if (subscription->is_closing) {
        free_subscription(subscription);
        return;
    }
    bool has_change = subscription->has_change;
    bool was_reset = subscription->was_reset;
    subscription->has_change = subscription->was_reset = false;
    if (has_change)
        report_event(subscription, STORE_EVENT_CHANGED);
    if (was_reset && subscription->is_active) {
        subscription->is_active = false;
        report_event(subscription, STORE_EVENT_INACTIVE);
    }
    if (!subscription->is_active && is_connected(endpoint) && endpoint->config->has_notifications) {
        subscription->is_active = true;
        report_event(subscription, STORE_EVENT_ACTIVE);
    }
}

static void schedule_probe(struct subscription *subscription) {
    schedule_task(subscription->endpoint->store.clock, &subscription->probe,
                  get_virtual_time() + SECOND);
}

static void probe_name(struct loop_task *task) {
    struct subscription *subscription = CONTAINER_OF(task, struct subscription, probe);
    schedule_probe(subscription);
    if (!is_connected(subscription->endpoint) || is_lock_free(get_name(subscription->name_index)))
        report_event(subscription, STORE_EVENT_CHANGED);
}

bool open_subscription(struct store *store, struct store_subscription *subscriber) {
    struct subscription *subscription = allocate_zeroed(sizeof *subscription);
    subscription->endpoint = CONTAINER_OF(store, struct endpoint, store);
    subscription->subscriber = subscriber;
    subscription->name_index = get_name_index(intern_name(subscriber->name, subscriber->kind));
    subscription->delivery.run = deliver_events;
    subscription->probe.run = probe_name;
    subscriber->handle = subscription;
    DL_APPEND(subscription->endpoint->subscriptions, subscription);
    schedule_delivery(subscription);
    if (is_lock_kind(subscriber->kind) && subscriber->waiter_serial == 0)
        schedule_probe(subscription);
    return true;
}

void close_subscription(struct store *, struct store_subscription *subscriber) {
    struct subscription *subscription = subscriber->handle;
    subscription->is_closing = true;
    schedule_delivery(subscription);
}

void reset_subscriptions(struct endpoint *endpoint) {
    for (struct subscription *subscription = endpoint->subscriptions; subscription != nullptr;
         subscription = subscription->next) {
        subscription->was_reset = true;
        schedule_delivery(subscription);
    }
}

void free_subscriptions(struct endpoint *endpoint) {
    while (endpoint->subscriptions != nullptr) {
        if (!endpoint->subscriptions->is_closing)
            fail_simulation("cleanup: client %d is closed, but subscribed", endpoint->index);
        free_subscription(endpoint->subscriptions);
    }
}

bool notify_subscriptions(struct endpoint *endpoint, int name_index,
                          const struct memory_notification *notification) {
    bool has_match = false;
    for (struct subscription *subscription = endpoint->subscriptions; subscription != nullptr;
         subscription = subscription->next) {
        if (subscription->name_index != name_index || !subscription->is_active ||
            subscription->is_closing ||
            subscription->subscriber->waiter_serial != notification->waiter.serial)
            continue;
        has_match = true;
        if (!notification->is_probe && is_connected(endpoint) &&
            !(endpoint->link_state == LINK_LOSSY && draw_percent(DROP_PERCENT))) {
            subscription->has_change = true;
            subscription->head_serial = notification->head_serial;
            schedule_delivery(subscription);
        }
    }
    return has_match;
}
