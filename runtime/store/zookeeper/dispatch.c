#include "store/zookeeper/dispatch.h"

#include "store/zookeeper/batch.h"
#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing.h"
#include "store/zookeeper/login.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/query.h"
#include "store/zookeeper/queue.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/session.h"

/* A listing follows the writes, so that it has their nodes. Returns whether to repeat. */
static bool send_requests(struct zookeeper_store *store) {
    locked_zookeeper_send_writes(store);
    bool has_barrier = false;
    bool has_keys = store->pending_keys != nullptr;
    for (struct key *key; (key = store->pending_keys) != nullptr;) {
        locked_zookeeper_update_waiters(key);
        DL_DELETE2(store->pending_keys, key, pending_prev, pending_next);
        key->pending_prev = nullptr;
        locked_zookeeper_send_listing(key, &has_barrier);
        locked_zookeeper_release_key(key);
    }
    return has_keys;
}

static nanos get_first_due(const struct timer_heap *heap) {
    return heap->first != nullptr ? heap->first->due : NEVER;
}

static nanos get_task_time(const struct zookeeper_store *store) {
    if (store->finished_operations != nullptr || has_notifications(store))
        return 0;
    nanos due =
        min_i64(get_first_due(&store->operation_timers), get_first_due(&store->claim_timers));
    due = min_i64(due, locked_zookeeper_get_cleanup_time(store));
    return min_i64(due, locked_zookeeper_get_maintenance_time(store));
}

void locked_zookeeper_unlock_store(struct zookeeper_store *store) {
    /* Other threads can still acquire during exit(), so this precedes the create of any claim. */
    locked_zookeeper_report_claims(&store->closer, store->claims != nullptr);
    if (is_connected(store) && locked_zookeeper_finish_draining(store)) {
        locked_zookeeper_send_queries(store);
        while (send_requests(store)) {
        }
    }
    nanos due = get_task_time(store);
    if (due < store->task_due) {
        store->task_due = due;
        locked_loop_schedule(&store->task, due);
    }
    if (store->is_closing)
        pthread_cond_broadcast(&store->changed);
    struct caller *callers = store->finished_callers;
    store->finished_callers = nullptr;
    pthread_mutex_unlock(&store->mutex);
    while (callers != nullptr) {
        struct caller *caller = callers;
        callers = caller->next;
        sem_post(&caller->finished);
    }
}

static void run_timers(struct zookeeper_store *store, nanos now) {
    while (get_first_due(&store->operation_timers) <= now)
        locked_zookeeper_handle_timeout(
            store, CONTAINER_OF(store->operation_timers.first, struct operation, timer), now);
    while (get_first_due(&store->claim_timers) <= now) {
        struct claim *claim = CONTAINER_OF(store->claim_timers.first, struct claim, timer);
        locked_heap_remove(&store->claim_timers, &claim->timer);
        locked_zookeeper_advance_claim(claim);
    }
    locked_zookeeper_clean_idle_keys(store, now);
    locked_zookeeper_maintain_session(store, now);
}

void locked_zookeeper_run_task(struct loop_task *task) {
    struct zookeeper_store *store = CONTAINER_OF(task, struct zookeeper_store, task);
    pthread_mutex_lock(&store->mutex);
    store->task_due = 0; /* so that it is scheduled only once, below */
    run_timers(store, read_clock());
    locked_zookeeper_deliver_notifications(store);
    struct operation *finished = store->finished_operations;
    store->finished_operations = nullptr;
    store->task_due = NEVER;
    locked_zookeeper_unlock_store(store);
    while (finished != nullptr) {
        struct store_request *request = finished->request;
        finished = finished->next;
        request->done(request);
    }
}
