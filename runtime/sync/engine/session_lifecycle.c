#include "sync/engine/session_lifecycle.h"

#include "sync/engine/grant_monitor.h"
#include "sync/engine/kept_keys.h"
#include "sync/engine/lease_renewal.h"
#include "sync/engine/renewal_limiter.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/young_permits.h"
#include "sync/table/key_subscription.h"

/* A session and the parts that it points to. */
struct session_storage {
    struct session session;
    struct shard shards[SHARD_COUNT];
    struct retry_queue retry_queue;
    struct grant_monitor monitor;
    struct young_permits young_permits;
    struct kept_keys kept_keys;
    struct renewal_limiter renewal_limiter;
};

struct session *locked_session_create(struct store *store, const struct settings *settings,
                                      struct session_usage *usage, struct error *error) {
    struct session_storage *storage =
        aligned_alloc(alignof(struct session_storage), sizeof *storage);
    if (storage == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    *storage = (struct session_storage){.session = {.store = store,
                                                    .clock = store->clock,
                                                    .settings = settings,
                                                    .prefix = to_bytes(settings->prefix),
                                                    .usage = usage,
                                                    .shards = storage->shards,
                                                    .retry_queue = &storage->retry_queue,
                                                    .monitor = &storage->monitor,
                                                    .young_permits = &storage->young_permits,
                                                    .kept_keys = &storage->kept_keys,
                                                    .renewal_limiter = &storage->renewal_limiter}};
    struct session *session = &storage->session;
    locked_retry_queue_init(session->retry_queue, session);
    locked_grant_monitor_init(session->monitor, session);
    locked_young_permits_init(session->young_permits, session);
    locked_kept_keys_init(session->kept_keys, session, locked_enable_monitor);
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        locked_shard_init(&session->shards[i], session, locked_close_lock_subscriptions);
        session->shards[i].renewal_task.run = locked_run_renewal_task;
    }
    return session;
}

bool locked_session_flush(struct session *session, nanos deadline, struct error *error) {
    if (read_clock() < deadline && locked_retry_queue_has_permits(session->retry_queue))
        locked_retry_queue_flush(session->retry_queue, deadline);
    if (locked_retry_queue_has_permits(session->retry_queue))
        return locked_fail(
            error, LOCKED_BUSY,
            "semaphore permits are pending: the store has not confirmed their release");
    struct session_extension *extension = session->extension;
    return extension == nullptr || extension->flush(extension, deadline, error);
}

/* May be repeated. */
static void stop_monitoring(void *argument) {
    struct session *session = argument;
    locked_grant_monitor_disable(session->monitor);
    locked_young_permits_stop(session->young_permits);
    locked_kept_keys_stop(session->kept_keys);
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        cancel_task(session->clock, &session->shards[i].renewal_task);
        locked_close_shard_subscriptions(&session->shards[i]);
    }
}

static void stop_tasks(void *argument) {
    struct session *session = argument;
    locked_retry_queue_stop(session->retry_queue);
    stop_monitoring(session);
}

void locked_session_retire(struct session *session) {
    struct session_extension *extension = session->extension;
    if (extension != nullptr)
        extension->retire(extension);
    call_on_timer_thread(session->clock, stop_monitoring, session);
    if (session->store->operations->close_listeners != nullptr)
        session->store->operations->close_listeners(session->store);
    locked_retry_queue_flush(session->retry_queue, 0);
}

void locked_session_destroy(struct session *session, nanos deadline) {
    struct session_extension *extension = session->extension;
    if (extension != nullptr)
        extension->close(extension);
    locked_retry_queue_flush(
        session->retry_queue,
        min_i64(deadline, add_ms(read_clock(), session->settings->watchdog_ms)));
    call_on_timer_thread(session->clock, stop_tasks, session);
    session->store->operations->close(session->store);
    for (size_t i = 0; i < SHARD_COUNT; i++)
        locked_shard_destroy(&session->shards[i]);
    locked_retry_queue_destroy(session->retry_queue);
    locked_young_permits_destroy(session->young_permits);
    locked_kept_keys_destroy(session->kept_keys);
    free(CONTAINER_OF(session, struct session_storage, session));
}
