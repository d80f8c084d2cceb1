#include "store/redis/subscription.h"

#include <assert.h>
#include <stdlib.h>

#include "redis/pubsub/pubsub.h"
#include "store/redis/store_state.h"
#include "store_scripts.h"

#define MAX_CHANNEL_COUNT 2
#define POLL_INTERVAL SECOND

struct channel_listener {
    struct redis_listener base;
    struct redis_subscription *subscription;
    bool is_active;
};

/* Once its listeners are registered, only the event loop thread changes it. It is freed when no
 * listener is open and no probe is in flight. */
struct redis_subscription {
    struct redis_store *store;
    struct store_subscription *subscriber; /* invalid once `open_listener_count` is 0 */
    struct channel_listener listeners[MAX_CHANNEL_COUNT];
    size_t listener_count;
    size_t open_listener_count;

    struct loop_task poll_timer;
    struct redis_request probe;
    struct locked_bytes name;
    bool probes_key; /* the key's absence means that a waiter can proceed */
    bool is_probe_in_flight;
    bool had_event; /* since the previous poll */
    char text[];    /* the name and the channels */
};

static void notify_subscriber(struct redis_subscription *subscription, enum store_event_type type) {
    subscription->subscriber->on_event(subscription->subscriber,
                                       &(struct store_event){.type = type});
}

/* A message on the channel of a client's fair waiters is the serial of the queue's head. */
static void deliver_message(struct redis_subscription *subscription, struct locked_bytes message) {
    struct store_event event = {.type = STORE_EVENT_CHANGED};
    char digits[DECIMAL_SIZE] = {};
    if (subscription->subscriber->waiter_serial == STORE_ORDERED_CLIENT &&
        message.size < sizeof digits && message.size > 0)
        event.head_serial = strtoull(memcpy(digits, message.data, message.size), nullptr, 10);
    subscription->subscriber->on_event(subscription->subscriber, &event);
}

static bool is_closing(const struct redis_subscription *subscription) {
    return subscription->open_listener_count < subscription->listener_count;
}

static void free_if_unused(struct redis_subscription *subscription) {
    if (subscription->open_listener_count == 0 && !subscription->is_probe_in_flight)
        free(subscription);
}

static bool are_all_listeners_active(const struct redis_subscription *subscription) {
    for (size_t i = 0; i < subscription->listener_count; i++)
        if (!subscription->listeners[i].is_active)
            return false;
    return true;
}

static void set_listener_active(struct channel_listener *listener, bool is_active) {
    struct redis_subscription *subscription = listener->subscription;
    bool was_active = are_all_listeners_active(subscription);
    listener->is_active = is_active;
    if (are_all_listeners_active(subscription))
        notify_subscriber(subscription, STORE_EVENT_ACTIVE);
    else if (was_active)
        notify_subscriber(subscription, STORE_EVENT_INACTIVE);
}

static void handle_listener_closed(struct redis_subscription *subscription) {
    locked_loop_cancel(&subscription->poll_timer);
    if (--subscription->open_listener_count == 0)
        notify_subscriber(subscription, STORE_EVENT_CLOSED);
    free_if_unused(subscription);
}

static void handle_listener_event(struct redis_listener *base, enum listen_event event,
                                  struct locked_bytes message) {
    struct channel_listener *listener = CONTAINER_OF(base, struct channel_listener, base);
    listener->subscription->had_event = true;
    switch (event) {
    case LISTEN_ACTIVE:
    case LISTEN_INACTIVE:
        set_listener_active(listener, event == LISTEN_ACTIVE);
        break;
    case LISTEN_MESSAGE:
        deliver_message(listener->subscription, message);
        break;
    case LISTEN_CLOSED:
        handle_listener_closed(listener->subscription);
        break;
    }
}

/* All subscriptions poll at the same instant, so that their probes share one script call. */
static void schedule_poll(struct redis_subscription *subscription) {
    locked_loop_schedule(&subscription->poll_timer,
                         (read_clock() / POLL_INTERVAL + 1) * POLL_INTERVAL);
}

static void handle_probe_result(struct redis_request *probe) {
    struct redis_subscription *subscription = CONTAINER_OF(probe, struct redis_subscription, probe);
    subscription->is_probe_in_flight = false;
    if (is_closing(subscription)) {
        free_if_unused(subscription);
        return;
    }
    if (probe->error.status != LOCKED_OK || probe->integer == 0)
        notify_subscriber(subscription, STORE_EVENT_CHANGED);
    schedule_poll(subscription);
}

static void send_probe(struct redis_subscription *subscription) {
    const struct redis_store *store = subscription->store;
    subscription->probe = (struct redis_request){.script = &locked_probe_lua,
                                                 .keys = &subscription->name,
                                                 .key_count = 1,
                                                 .flags = REQUEST_IDEMPOTENT,
                                                 .done = handle_probe_result};
    subscription->is_probe_in_flight = true;
    locked_redis_submit(store->base.redis, &subscription->probe,
                        add_ms(read_clock(), store->settings->timeout_ms));
}

static void poll_key(struct loop_task *task) {
    struct redis_subscription *subscription =
        CONTAINER_OF(task, struct redis_subscription, poll_timer);
    /* A primary that was replaced without noticing publishes nothing. */
    if (!subscription->had_event)
        locked_redis_verify_primary(subscription->store->base.redis);
    subscription->had_event = false;
    if (subscription->probes_key)
        send_probe(subscription);
    else
        schedule_poll(subscription);
}

/* Returns how many name templates it wrote to `templates`. */
static size_t get_channel_templates(const struct store_subscription *subscriber,
                                    const char *templates[MAX_CHANNEL_COUNT]) {
    assert(subscriber->kind != STORE_RATE || subscriber->waiter_serial == STORE_QUEUED_CLIENT);
    if (subscriber->waiter_serial == STORE_QUEUED_CLIENT) {
        templates[0] = QUEUE_CHANNEL_TEMPLATE;
        templates[1] = QUEUED_CLIENT_CHANNEL_TEMPLATE;
        return 2;
    }
    if (subscriber->waiter_serial != 0) {
        assert(subscriber->kind == STORE_FAIR);
        templates[0] = subscriber->waiter_serial == STORE_ORDERED_CLIENT
                           ? FAIR_CLIENT_CHANNEL_TEMPLATE
                           : FAIR_CHANNEL_TEMPLATE;
        return 1;
    }
    if (!is_lock_kind(subscriber->kind)) {
        templates[0] =
            subscriber->kind == STORE_LATCH ? LATCH_CHANNEL_TEMPLATE : SEMAPHORE_CHANNEL_TEMPLATE;
        return 1;
    }
    /* The holder may be of any lock kind, and each publishes on only one of these. */
    templates[0] = LOCK_CHANNEL_TEMPLATE;
    templates[1] = READ_WRITE_CHANNEL_TEMPLATE;
    return 2;
}

static struct redis_subscription *create_subscription(struct redis_store *store,
                                                      struct store_subscription *subscriber) {
    const char *templates[MAX_CHANNEL_COUNT];
    size_t channel_count = get_channel_templates(subscriber, templates);
    size_t text_size = (channel_count + 1) * (subscriber->name.size + MAX_TEMPLATE_OVERHEAD);
    struct redis_subscription *subscription = calloc(1, sizeof *subscription + text_size);
    if (subscription == nullptr)
        return nullptr;
    subscription->store = store;
    subscription->subscriber = subscriber;
    subscription->listener_count = subscription->open_listener_count = channel_count;
    subscription->poll_timer.run = poll_key;
    subscription->probes_key = is_lock_kind(subscriber->kind) || subscriber->kind == STORE_LATCH;
    subscription->had_event = true;

    struct template_arguments arguments = {
        .name = subscriber->name, .client = &store->client_id, .serial = subscriber->waiter_serial};
    subscription->name = locked_expand_template("%N", &arguments, subscription->text);
    char *free_text = subscription->text + subscription->name.size;
    for (size_t i = 0; i < channel_count && i < MAX_CHANNEL_COUNT; i++) {
        struct locked_bytes channel = locked_expand_template(templates[i], &arguments, free_text);
        free_text += channel.size;
        subscription->listeners[i] =
            (struct channel_listener){.base = {.channel = channel,
                                               .includes_sharded = true,
                                               .on_event = handle_listener_event},
                                      .subscription = subscription};
    }
    return subscription;
}

bool locked_redis_store_subscribe(struct store *store, struct store_subscription *subscription) {
    struct redis_subscription *handle = create_subscription(to_redis_store(store), subscription);
    if (handle == nullptr)
        return false;
    subscription->handle = handle;
    if (subscription->waiter_serial == 0)
        schedule_poll(handle);
    for (size_t i = 0; i < handle->listener_count; i++)
        locked_redis_listen(store->redis, &handle->listeners[i].base);
    return true;
}

void locked_redis_store_unsubscribe(struct store *store, struct store_subscription *subscription) {
    struct redis_subscription *handle = subscription->handle;
    /* The event loop may free `handle` as soon as its last listener is removed. */
    for (size_t i = handle->listener_count; i-- > 0;)
        locked_redis_unlisten(store->redis, &handle->listeners[i].base);
}
