#include "store/memory/memory_store.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <utlist.h>
#include <xxhash.h>

#include "core/bytes.h"
#include "core/fork.h"
#include "store/memory/adjustable_clock.h"
#include "store/memory/hash_index.h"
#include "store/memory/state.h"
#include "telemetry/store_health.h"

/* A submitted request whose `done` has yet to be called. It is the request's scratch space. */
struct completion {
    struct completion *prev, *next;
    struct store_request *request;
};

struct subscriber {
    struct hash_node index_node;
    struct subscriber *prev, *next;                 /* in the client's `subscribers` */
    struct subscriber *prev_pending, *next_pending; /* while `pending_events` is not 0 */
    struct memory_client *client;
    struct store_subscription *subscription;
    uint64_t head_serial;    /* of the latest notification */
    unsigned pending_events; /* bit `1 << type` for each event to deliver */
};

struct memory_client {
    struct store store;
    struct memory_client *prev, *next;
    uint64_t id;
    int64_t deduplication_ttl_ms;
    struct loop_task delivery_task;
    struct completion *completions;
    struct subscriber *subscribers, *pending_subscribers;
    uint64_t last_notification; /* its number, so that a notification counts the client once */
    bool is_closing;
    struct store_health health;
};

static void expire_records(struct loop_task *task);

static _Atomic uint64_t reset_count;

/* Guards everything below, and the members of every client and subscriber. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct memory_state *state; /* outlives its clients, as a server does */
static struct memory_client *clients;
static struct hash_index subscriber_index;
static uint64_t client_count, notification_count;
static struct loop_task expiry_task = {.run = expire_records};
static nanos expiry_task_due = NEVER;

static struct memory_client *get_client(const struct store *store) {
    return CONTAINER_OF(store, struct memory_client, store);
}

static uint64_t hash_topic(struct locked_bytes name, uint64_t waiter_serial) {
    return XXH3_64bits_withSeed(name.data, name.size, waiter_serial);
}

static void queue_event(struct subscriber *subscriber, enum store_event_type type) {
    struct memory_client *client = subscriber->client;
    if (subscriber->pending_events == 0) {
        DL_APPEND2(client->pending_subscribers, subscriber, prev_pending, next_pending);
        schedule_task(client->store.clock, &client->delivery_task, 0);
    }
    subscriber->pending_events |= 1U << type;
}

static bool is_recipient(const struct subscriber *subscriber,
                         const struct memory_notification *notification) {
    const struct memory_owner *waiter = &notification->waiter;
    return subscriber->subscription->waiter_serial == waiter->serial &&
           (waiter->serial == 0 || subscriber->client->id == waiter->client_id) &&
           bytes_equal(subscriber->subscription->name, notification->name);
}

static int64_t notify_subscribers(void *, const struct memory_notification *notification) {
    if (subscriber_index.node_count == 0)
        return 0;
    int64_t notified_count = 0;
    notification_count++;
    uint64_t hash = hash_topic(notification->name, notification->waiter.serial);
    for (struct hash_node *node = locked_hash_index_get_chain(&subscriber_index, hash);
         node != nullptr; node = node->next) {
        struct subscriber *subscriber = CONTAINER_OF(node, struct subscriber, index_node);
        if (!is_recipient(subscriber, notification))
            continue;
        if (!notification->is_probe) {
            queue_event(subscriber, STORE_EVENT_CHANGED);
            subscriber->head_serial = notification->head_serial;
        }
        notified_count += subscriber->client->last_notification != notification_count;
        subscriber->client->last_notification = notification_count;
    }
    return notified_count;
}

/* Needs `mutex`, which keeps the times of successive transitions in order. */
static struct memory_context create_context(void) {
    return (struct memory_context){.now = get_clock_time(locked_memory_get_clock()),
                                   .notify = notify_subscribers};
}

static void schedule_expiry(void) {
    nanos due = locked_memory_state_get_next_expiry(state);
    if (due < expiry_task_due) {
        expiry_task_due = due;
        schedule_task(locked_memory_get_clock(), &expiry_task, due);
    }
}

static void expire_records(struct loop_task *) {
    pthread_mutex_lock(&mutex);
    struct memory_context context = create_context();
    locked_memory_state_expire(state, &context);
    expiry_task_due = NEVER;
    schedule_expiry();
    pthread_mutex_unlock(&mutex);
}

static void apply_request(const struct memory_client *client, struct store_request *request) {
    struct memory_context context = create_context();
    context.client_id = client->id;
    context.deduplication_ttl_ms = client->deduplication_ttl_ms;
    locked_memory_state_apply(state, &context, request, &request->result);
    schedule_expiry();
}

static void call(struct store *store, struct store_request *requests, nanos) {
    pthread_mutex_lock(&mutex);
    for (struct store_request *request = requests; request != nullptr; request = request->next)
        apply_request(get_client(store), request);
    pthread_mutex_unlock(&mutex);
}

static void submit(struct store *store, struct store_request *request, nanos) {
    struct memory_client *client = get_client(store);
    struct completion *completion = request->scratch;
    completion->request = request;
    pthread_mutex_lock(&mutex);
    if (client->is_closing) {
        locked_fail(&request->result.error, LOCKED_UNAVAILABLE, "the client has been shut down");
        mark_not_applied(&request->result);
    } else {
        apply_request(client, request);
    }
    if (client->completions == nullptr)
        schedule_task(store->clock, &client->delivery_task, 0);
    DL_APPEND(client->completions, completion);
    pthread_mutex_unlock(&mutex);
}

static bool subscribe(struct store *store, struct store_subscription *subscription) {
    struct memory_client *client = get_client(store);
    struct subscriber *subscriber = malloc(sizeof *subscriber);
    if (subscriber == nullptr)
        return false;
    *subscriber = (struct subscriber){.client = client, .subscription = subscription};
    subscription->handle = subscriber;
    pthread_mutex_lock(&mutex);
    DL_APPEND(client->subscribers, subscriber);
    locked_hash_index_insert(&subscriber_index, &subscriber->index_node,
                             hash_topic(subscription->name, subscription->waiter_serial));
    queue_event(subscriber, STORE_EVENT_ACTIVE);
    pthread_mutex_unlock(&mutex);
    return true;
}

static void close_subscriber(struct subscriber *subscriber) {
    if (subscriber->pending_events & (1U << STORE_EVENT_CLOSED))
        return;
    DL_DELETE(subscriber->client->subscribers, subscriber);
    locked_hash_index_remove(&subscriber_index, &subscriber->index_node);
    queue_event(subscriber, STORE_EVENT_CLOSED);
}

static void unsubscribe(struct store *, struct store_subscription *subscription) {
    pthread_mutex_lock(&mutex);
    close_subscriber(subscription->handle);
    pthread_mutex_unlock(&mutex);
}

/* Takes the first subscriber off `*batch`, and delivers its events. */
static void deliver_events(struct subscriber **batch) {
    struct subscriber *subscriber = *batch;
    struct store_subscription *subscription = subscriber->subscription;
    pthread_mutex_lock(&mutex);
    DL_DELETE2(*batch, subscriber, prev_pending, next_pending);
    unsigned events = subscriber->pending_events;
    uint64_t head_serial = subscriber->head_serial;
    subscriber->head_serial = 0;
    subscriber->pending_events &= 1U << STORE_EVENT_CLOSED;
    pthread_mutex_unlock(&mutex);
    for (enum store_event_type type = STORE_EVENT_ACTIVE; type <= STORE_EVENT_CLOSED; type++)
        if (events & (1U << type))
            subscription->on_event(
                subscription,
                &(struct store_event){type, type == STORE_EVENT_CHANGED ? head_serial : 0});
    if (events & (1U << STORE_EVENT_CLOSED))
        free(subscriber);
}

/* Runs the callbacks that are queued, and returns whether there were any. */
static bool deliver_batch(struct memory_client *client) {
    pthread_mutex_lock(&mutex);
    struct completion *completions = client->completions;
    struct subscriber *subscribers = client->pending_subscribers;
    client->completions = nullptr;
    client->pending_subscribers = nullptr;
    pthread_mutex_unlock(&mutex);
    bool has_callbacks = completions != nullptr || subscribers != nullptr;
    while (completions != nullptr) {
        struct store_request *request = completions->request;
        completions = completions->next;
        request->done(request);
    }
    while (subscribers != nullptr)
        deliver_events(&subscribers);
    return has_callbacks;
}

static void run_delivery(struct loop_task *task) {
    deliver_batch(CONTAINER_OF(task, struct memory_client, delivery_task));
}

static void drain_client(void *argument) {
    struct memory_client *client = argument;
    do {
        pthread_mutex_lock(&mutex);
        client->is_closing = true;
        while (client->subscribers != nullptr)
            close_subscriber(client->subscribers);
        pthread_mutex_unlock(&mutex);
    } while (deliver_batch(client));
    cancel_task(client->store.clock, &client->delivery_task);
}

static void close_store(struct store *store) {
    struct memory_client *client = get_client(store);
    locked_unregister_store_health(&client->health);
    call_on_timer_thread(store->clock, drain_client, client);
    pthread_mutex_lock(&mutex);
    DL_DELETE(clients, client);
    pthread_mutex_unlock(&mutex);
    free(client);
}

static bool check_support(struct store *, enum store_kind, bool, struct error *) {
    return true;
}

static size_t get_scratch_size(const struct store *, size_t) {
    return sizeof(struct completion);
}

/* No result has `is_tracked`, so the engine polls its grants and there is nothing to report. */
static void set_monitor(struct store *, struct store_monitor *) {
}

static void format_permit_id(const struct store *store, uint64_t serial,
                             char id[STORE_PERMIT_ID_SIZE]) {
    locked_memory_format_permit_id((struct memory_owner){get_client(store)->id, serial}, id);
}

static const struct store_operations operations = {.close = close_store,
                                                   .check_support = check_support,
                                                   .get_scratch_size = get_scratch_size,
                                                   .call = call,
                                                   .submit = submit,
                                                   .subscribe = subscribe,
                                                   .unsubscribe = unsubscribe,
                                                   .set_monitor = set_monitor,
                                                   .format_permit_id = format_permit_id};

/* Fencing tokens start at the wall clock in microseconds, as on Redis, so that they exceed those
 * which an earlier run of the program stored in a database. */
static struct memory_state *create_state(void) {
    struct memory_state *created = locked_memory_state_create();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (created != nullptr)
        locked_memory_state_raise_token(
            created, (uint64_t)(now.tv_sec * (SECOND / MICROSECOND) + now.tv_nsec / MICROSECOND));
    return created;
}

static bool register_client(struct memory_client *client) {
    pthread_mutex_lock(&mutex);
    if (state == nullptr)
        state = create_state();
    bool has_state = state != nullptr;
    if (has_state) {
        client->id = ++client_count;
        DL_APPEND(clients, client);
    }
    pthread_mutex_unlock(&mutex);
    return has_state;
}

bool locked_memory_check_process(struct error *error) {
    return get_fork_generation() == 0 ||
           locked_fail(error, LOCKED_INVALID,
                       "memory:// cannot be used in a forked child, whose locks would not exclude "
                       "its parent or siblings; use a server, or exec() first");
}

struct store *locked_memory_store_open(const struct settings *settings, struct error *error) {
    if (!locked_memory_check_process(error))
        return nullptr;
    struct memory_client *client = calloc(1, sizeof *client);
    if (client != nullptr) {
        client->store = (struct store){.operations = &operations,
                                       .name = locked_get_store_name(STORE_MEMORY),
                                       .clock = locked_memory_get_clock(),
                                       .ordered_kinds = 1U << STORE_FAIR,
                                       .queued_kinds = STORE_QUEUED_KINDS,
                                       .keeps_holder_records = true,
                                       .reads_records = true};
        client->deduplication_ttl_ms = get_deduplication_ttl_ms(settings);
        client->delivery_task.run = run_delivery;
        if (register_client(client)) {
            set_store_reachable(&client->health, true);
            locked_register_store_health(&client->health, "memory", 0);
            return &client->store;
        }
    }
    free(client);
    locked_fail_no_memory(error);
    return nullptr;
}

struct memory_state *locked_memory_store_copy_state(void) {
    pthread_mutex_lock(&mutex);
    struct memory_state *copy = locked_memory_state_copy(state);
    pthread_mutex_unlock(&mutex);
    return copy;
}

void locked_memory_store_advance_clock(nanos duration) {
    pthread_mutex_lock(&mutex);
    locked_memory_state_extend_waiters(state, duration);
    locked_memory_clock_advance(duration);
    pthread_mutex_unlock(&mutex);
}

uint64_t locked_memory_get_reset_count(void) {
    return atomic_load(&reset_count);
}

void locked_memory_store_reset(void) {
    pthread_mutex_lock(&mutex);
    atomic_fetch_add(&reset_count, 1);
    locked_memory_state_clear(state);
    for (struct memory_client *client = clients; client != nullptr; client = client->next)
        for (struct subscriber *subscriber = client->subscribers; subscriber != nullptr;
             subscriber = subscriber->next)
            queue_event(subscriber, STORE_EVENT_CHANGED);
    pthread_mutex_unlock(&mutex);
}
