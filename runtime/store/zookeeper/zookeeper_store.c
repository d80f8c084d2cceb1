/* The operations of store.h. */
#include <inttypes.h>
#include <stdio.h>

#include "core/signal_mask.h"
#include "store/registry.h"
#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/dispatch.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/session.h"

/* Leaves room for the nodes that clients create while they drain the key. */
constexpr int32_t MAX_SEQUENCE = INT32_MAX - (1 << 20);

/* For the deletion of idle keys' nodes, which the server also removes by itself. */
#define MAX_CLEANUP_DURATION SECOND

/* exit() needs this mutex and those of Apache's client to release its thread's holds. Blocking
 * signals costs little beside a round trip. */
static struct zookeeper_store *lock_store(struct store *base) {
    struct zookeeper_store *store = CONTAINER_OF(base, struct zookeeper_store, base);
    block_signals_and_lock(&store->mutex);
    return store;
}

static void unlock_store(struct zookeeper_store *store) {
    locked_zookeeper_unlock_store(store);
    locked_restore_signals();
}

static bool check_support(struct store *, enum store_kind kind, bool, struct error *error) {
    return kind <= STORE_LIMIT ||
           locked_fail(error, LOCKED_INVALID, "the ZooKeeper store cannot provide %s",
                       get_kind_description(kind));
}

static size_t get_scratch_size(const struct store *, size_t) {
    return sizeof(struct operation);
}

static void call_requests(struct store *base, struct store_request *requests, nanos deadline) {
    struct caller caller = {};
    struct store_request *request;
    LL_COUNT(requests, request, caller.pending_count);
    if (caller.pending_count == 0)
        return;
    sem_init(&caller.finished, 0, 0);
    struct zookeeper_store *store = lock_store(base);
    LL_FOREACH(requests, request)
        locked_zookeeper_start_operation(store, request, &caller, deadline);
    unlock_store(store);
    while (sem_wait(&caller.finished) != 0) {
    }
    sem_destroy(&caller.finished);
}

static void post_request(struct store *base, struct store_request *request, nanos deadline) {
    struct zookeeper_store *store = lock_store(base);
    locked_zookeeper_start_operation(store, request, nullptr, deadline);
    unlock_store(store);
}

/* The store's task sends it, together with the others that the event loop submits before. */
static void submit_request(struct store *base, struct store_request *request, nanos deadline) {
    struct zookeeper_store *store = lock_store(base);
    locked_zookeeper_start_operation(store, request, nullptr, deadline);
    store->task_due = 0;
    locked_loop_schedule(&store->task, 0);
    unlock_and_restore_signals(&store->mutex);
}

static bool subscribe(struct store *base, struct store_subscription *subscription) {
    struct zookeeper_store *store = lock_store(base);
    struct error error;
    bool is_added = !store->is_closing && locked_zookeeper_start_session(store, &error) &&
                    locked_zookeeper_add_subscriber(store, subscription);
    unlock_store(store);
    return is_added;
}

static void unsubscribe(struct store *base, struct store_subscription *subscription) {
    struct zookeeper_store *store = lock_store(base);
    locked_zookeeper_close_subscriber(subscription->handle);
    unlock_store(store);
}

static void set_monitor(struct store *base, struct store_monitor *monitor) {
    CONTAINER_OF(base, struct zookeeper_store, base)->monitor = monitor;
}

/* The store has no such permits, but the engine identifies its waits in this way too. */
static void format_permit_id(const struct store *base, uint64_t serial,
                             char id[STORE_PERMIT_ID_SIZE]) {
    const struct zookeeper_store *store = CONTAINER_OF(base, struct zookeeper_store, base);
    (void)snprintf(id, STORE_PERMIT_ID_SIZE, "%016" PRIx64 "%016" PRIx64, store->client_id.random,
                   serial);
}

static void delete_nodes(struct zookeeper_store *store) {
    nanos deadline = min_i64(add_ms(read_clock(), store->settings->timeout_ms),
                             read_clock() + MAX_CLEANUP_DURATION);
    struct timespec until = to_monotonic_deadline(deadline);
    locked_zookeeper_expire_claims(store);
    while (is_connected(store) && store->keys != nullptr && read_clock() < deadline) {
        locked_zookeeper_clean_idle_keys(store, NEVER);
        locked_zookeeper_unlock_store(store);
        pthread_mutex_lock(&store->mutex);
        if (store->keys != nullptr && store->idle_keys == nullptr)
            pthread_cond_clockwait(&store->changed, &store->mutex, CLOCK_MONOTONIC, &until);
    }
}

/* A callback may submit a request, which fails at once. */
static void run_last_callbacks(void *argument) {
    struct zookeeper_store *store = argument;
    do
        locked_zookeeper_run_task(&store->task);
    while (store->task_due == 0);
    locked_loop_cancel(&store->task);
}

static void close_store(struct store *base) {
    struct zookeeper_store *store = lock_store(base);
    store->is_closing = true;
    while (store->operation_timers.first != nullptr)
        locked_zookeeper_handle_timeout(
            store, CONTAINER_OF(store->operation_timers.first, struct operation, timer), NEVER);
    locked_zookeeper_close_all_subscribers(store);
    delete_nodes(store);
    unlock_and_restore_signals(&store->mutex);
    locked_zookeeper_stop_session(store);
    locked_loop_call(run_last_callbacks, store);
    locked_zookeeper_free_keys(store);
    locked_unregister_store_health(&store->health);
    locked_credentials_destroy(&store->credentials);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->closer.mutex);
    pthread_mutex_destroy(&store->mutex);
    free(store);
}

static void prepare_exit(struct store *base) {
    locked_zookeeper_report_exit(&CONTAINER_OF(base, struct zookeeper_store, base)->closer);
}

static const struct store_operations operations = {
    .close = close_store,
    .prepare_exit = prepare_exit,
    .check_support = check_support,
    .get_scratch_size = get_scratch_size,
    .call = call_requests,
    .submit = submit_request,
    .post = post_request,
    .subscribe = subscribe,
    .unsubscribe = unsubscribe,
    .set_monitor = set_monitor,
    .format_permit_id = format_permit_id,
};

static struct store *open_store(const struct settings *settings, struct error *error) {
    struct client_id client_id;
    if (!locked_generate_client_id(&client_id, error))
        return nullptr;
    struct zookeeper_store *store = malloc(sizeof *store);
    if (store == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    *store = (struct zookeeper_store){.base = {.operations = &operations,
                                               .name = "ZooKeeper",
                                               .ordered_kinds = 1U << STORE_FAIR,
                                               .expires_only_queue_head = true,
                                               .is_session_based = true,
                                               .keeps_holder_records = true,
                                               .reads_records = true},
                                      .settings = settings,
                                      .client_id = client_id,
                                      .unlock = locked_zookeeper_unlock_store,
                                      .max_sequence = MAX_SEQUENCE,
                                      .task.run = locked_zookeeper_run_task,
                                      .task_due = NEVER};
    if (!locked_credentials_init(&store->credentials, settings->user, settings->password,
                                 settings->password_path)) {
        locked_credentials_destroy(&store->credentials);
        free(store);
        locked_fail_no_memory(error);
        return nullptr;
    }
    pthread_mutex_init(&store->mutex, nullptr);
    pthread_mutex_init(&store->closer.mutex, nullptr);
    pthread_cond_init(&store->changed, nullptr);
    locked_register_store_health(&store->health, settings->addresses[0].host,
                                 settings->addresses[0].port);
    return &store->base;
}

/* Static links name it with --undefined, which retains the constructor. */
LOCKED_API struct store_driver locked_zookeeper_driver = {.store_type = STORE_ZOOKEEPER,
                                                          .open = open_store};

[[gnu::constructor(101)]] static void register_driver(void) {
    locked_store_register(&locked_zookeeper_driver);
}
