#include "sync/engine/kept_keys.h"

#include <utlist.h>

#include "sync/engine/grant_command.h"
#include "sync/engine/renewal_schedule.h"
#include "sync/engine/retry_queue.h"
#include "telemetry/log.h"

#define MAX_IN_FLIGHT 256

/* A long at_least on a key per order would otherwise grow with the program's throughput. */
#define MAX_MEMORY_MIB 32

/* Kept keys can far outnumber holds, so each poll verifies only this many of the untracked ones.
 * Any of them reveals a restart of its server, after which all are verified. */
#define POLL_SAMPLE_SIZE 100

/* One for each name: of several readers, the one that keeps it longest. */
struct kept_key {
    UT_hash_handle hh;
    struct heap_node node;
    struct kept_key *prev, *next; /* in `poll_queue`; otherwise `prev` is NULL */
    uint64_t serial;
    uint64_t server_run_id; /* of the last server known to have it */
    nanos keep_until;
    nanos request_due, request_sent;
    enum store_kind kind;
    bool is_missing, has_request, has_sweep;
    size_t name_size;
    char name[];
};

/* The static functions need the mutex, except for the two callbacks and add_sweep(). */

static struct kept_key *find_key(const struct kept_keys *keys, struct locked_bytes name) {
    struct kept_key *key = nullptr;
    HASH_FIND(hh, keys->by_name, name.data, (unsigned)name.size, key);
    return key;
}

static struct kept_key *get_first_key(const struct kept_keys *keys) {
    struct heap_node *node = keys->by_due_time.first;
    return node != nullptr ? CONTAINER_OF(node, struct kept_key, node) : nullptr;
}

/* NULL if memory ran out, or reached its limit. */
static struct kept_key *insert_key(struct kept_keys *keys, struct locked_bytes name) {
    size_t size = sizeof(struct kept_key) + name.size;
    if (keys->memory_size + size > (size_t)MAX_MEMORY_MIB << 20) {
        keys->was_full = true;
        return nullptr;
    }
    struct kept_key *key = calloc(1, size);
    if (key == nullptr)
        return nullptr;
    key->name_size = name.size;
    memcpy(key->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, keys->by_name, key->name, (unsigned)name.size, key);
    if (key->hh.tbl == nullptr) {
        free(key);
        return nullptr;
    }
    keys->memory_size += size;
    return key;
}

static void remove_from_poll_queue(struct kept_keys *keys, struct kept_key *key) {
    if (key->prev == nullptr)
        return;
    DL_DELETE(keys->poll_queue, key);
    key->prev = nullptr;
}

static void remove_key(struct kept_keys *keys, struct kept_key *key) {
    remove_from_poll_queue(keys, key);
    locked_heap_remove(&keys->by_due_time, &key->node);
    HASH_DELETE(hh, keys->by_name, key);
    keys->memory_size -= sizeof *key + key->name_size;
    free(key);
}

static void schedule_requests(struct kept_keys *keys) {
    const struct kept_key *first = get_first_key(keys);
    nanos due = min_i64(first != nullptr ? first->node.due : NEVER,
                        keys->poll_queue != nullptr ? keys->poll_due : NEVER);
    due = keys->was_full && !keys->has_logged_limit ? 0 : max_i64(due, keys->paused_until);
    if (due < keys->task_due) {
        keys->task_due = due;
        schedule_task(keys->session->clock, &keys->task, due);
    }
}

/* Makes the key's next request due by `due`. */
static void schedule_key(struct kept_keys *keys, struct kept_key *key, nanos due) {
    key->request_due = min_i64(key->request_due, due);
    locked_heap_insert(&keys->by_due_time, &key->node,
                       min_i64(key->has_request ? NEVER : key->request_due, key->keep_until));
}

static void poll_keys(struct kept_keys *keys, size_t max_count, nanos now) {
    keys->poll_due = now + MIN_POLL_INTERVAL;
    for (size_t i = 0; i < max_count && keys->poll_queue != nullptr; i++) {
        struct kept_key *key = keys->poll_queue;
        remove_from_poll_queue(keys, key);
        schedule_key(keys, key, now);
    }
}

static void apply_acceptance(struct kept_keys *keys, struct kept_key *key,
                             const struct store_result *result, nanos now) {
    key->is_missing = false;
    if (result->server_run_id != 0)
        key->server_run_id = result->server_run_id;
    schedule_key(keys, key, NEVER);
    if (result->is_tracked)
        return;
    if (keys->poll_queue == nullptr)
        keys->poll_due = max_i64(keys->poll_due, now + MIN_VERIFICATION_INTERVAL);
    DL_APPEND(keys->poll_queue, key);
}

static void apply_result(struct kept_keys *keys, struct kept_key *key,
                         const struct store_result *result, nanos now) {
    bool is_server_replaced = is_other_server(key->server_run_id, result->server_run_id);
    key->has_request = false;
    if (is_server_replaced && !has_failed(result) && !key->is_missing)
        poll_keys(keys, SIZE_MAX, now);
    if (result->outcome == STORE_ACCEPTED) {
        apply_acceptance(keys, key, result, now);
    } else if (has_failed(result) || key->is_missing) {
        schedule_key(keys, key, get_request_retry_time(keys->session, now));
    } else if (is_server_replaced) {
        key->is_missing = true;
        schedule_key(keys, key, now);
    } else {
        remove_key(keys, key); /* it was deleted */
    }
}

/* A rejected restoration stays in the other holder's key until it is rolled back. Returns when that
 * is due, or 0 if `request` needs no further rollback. */
static nanos claim_sweep_time(struct kept_key *key, const struct store_request *request) {
    if (request->operation != STORE_RESTORE || key->has_sweep ||
        (request->result.outcome != STORE_REJECTED && request->result.outcome != STORE_UNKNOWN))
        return 0;
    key->has_sweep = true;
    return key->keep_until;
}

static void add_sweep(struct session *session, const struct store_request *request, nanos due) {
    struct command *command = locked_command_create(session, STORE_ROLL_BACK, request->kind,
                                                    request->name, request->serial);
    if (command != nullptr)
        locked_add_sweep(command, due);
}

static void handle_result(struct store_request *request) {
    struct command *command = get_command(request);
    struct kept_keys *keys = command->session->kept_keys;
    nanos now = get_session_time(keys->session);
    keys->in_flight_count--;
    pthread_mutex_lock(&keys->mutex);
    if (has_failed(&request->result) && request->result.error.transient)
        keys->paused_until = get_request_retry_time(keys->session, now);
    struct kept_key *key = find_key(keys, request->name);
    nanos sweep_time = 0;
    if (key != nullptr && key->serial == request->serial) {
        sweep_time = claim_sweep_time(key, request);
        apply_result(keys, key, &request->result, now);
    }
    schedule_requests(keys);
    pthread_mutex_unlock(&keys->mutex);
    if (sweep_time != 0)
        add_sweep(command->session, request, sweep_time);
    locked_command_free(command);
}

static void send_request(struct kept_keys *keys, struct kept_key *key, nanos now) {
    struct session *session = keys->session;
    struct command *command =
        locked_command_create(session, key->is_missing ? STORE_RESTORE : STORE_VERIFY, key->kind,
                              (struct locked_bytes){key->name, key->name_size}, key->serial);
    remove_from_poll_queue(keys, key);
    key->has_request = command != nullptr;
    key->request_sent = now;
    key->request_due = NEVER;
    schedule_key(keys, key, key->has_request ? NEVER : get_request_retry_time(session, now));
    if (command == nullptr)
        return;
    struct store_parameters *parameters = &command->request.parameters;
    parameters->ttl_ms = parameters->keep_ms = get_keep_ms(key->keep_until, now);
    parameters->waiter_ttl_ms = get_conflict_ttl_ms(command);
    parameters->requests_tracking = parameters->skips_replication = true;
    command->request.done = handle_result;
    keys->in_flight_count++;
    keys->enable_monitor(session, now);
    session->store->operations->submit(session->store, &command->request,
                                       get_timeout_deadline(session, now));
}

static void process_due_keys(struct loop_task *task) {
    struct kept_keys *keys = CONTAINER_OF(task, struct kept_keys, task);
    nanos now = get_session_time(keys->session);
    pthread_mutex_lock(&keys->mutex);
    keys->task_due = NEVER;
    if (now >= keys->poll_due)
        poll_keys(keys, POLL_SAMPLE_SIZE, now);
    bool must_log_limit = keys->was_full && !keys->has_logged_limit;
    keys->has_logged_limit = keys->was_full;
    struct kept_key *key;
    while (keys->in_flight_count < MAX_IN_FLIGHT && now >= keys->paused_until &&
           (key = get_first_key(keys)) != nullptr && key->node.due <= now) {
        if (key->keep_until <= now)
            remove_key(keys, key);
        else
            send_request(keys, key, now);
    }
    if (keys->in_flight_count < MAX_IN_FLIGHT) /* otherwise the next result does it */
        schedule_requests(keys);
    pthread_mutex_unlock(&keys->mutex);
    if (must_log_limit)
        locked_log(LOG_LOSS,
                   "the client has %d MiB of keys that at_least keeps; a restart of the server "
                   "would lose further ones",
                   MAX_MEMORY_MIB);
}

void locked_kept_keys_init(struct kept_keys *keys, struct session *session,
                           monitor_enabler *enable_monitor) {
    *keys = (struct kept_keys){.session = session,
                               .enable_monitor = enable_monitor,
                               .task.run = process_due_keys,
                               .task_due = NEVER};
    pthread_mutex_init(&keys->mutex, nullptr);
}

void locked_kept_keys_stop(struct kept_keys *keys) {
    pthread_mutex_lock(&keys->mutex);
    keys->task_due = 0;
    pthread_mutex_unlock(&keys->mutex);
    cancel_task(keys->session->clock, &keys->task);
}

void locked_kept_keys_destroy(struct kept_keys *keys) {
    for (struct kept_key *key; (key = get_first_key(keys)) != nullptr;)
        remove_key(keys, key);
    pthread_mutex_destroy(&keys->mutex);
}

/* A quorum needs no restoration: a restarted server has no vote for the next call's at_least. The
 * key of a grant that is gone was deleted, and the name's record may be that of a later holder. */
static bool needs_monitoring(const struct grant *grant, nanos now) {
    return is_lock_kind(grant->kind->id) && grant->server_run_id != 0 &&
           grant->lease_state != LEASE_GONE && get_grant_session(grant)->store->max_lease_ms == 0 &&
           grant->keep_until > get_first_verification_time(now);
}

static bool outlasts_reader(const struct kept_key *key, const struct grant *grant) {
    return key->kind == STORE_READ && grant->kind->id == STORE_READ &&
           key->keep_until >= grant->keep_until;
}

static void assign_grant(struct kept_keys *keys, struct kept_key *key, const struct grant *grant,
                         nanos now) {
    /* A name that readers release all the time must still get its request. */
    key->request_due = key->serial != 0 ? key->request_due : NEVER;
    key->serial = grant->serial;
    key->server_run_id = grant->server_run_id;
    key->keep_until = grant->keep_until;
    key->kind = grant->kind->id;
    key->is_missing = key->has_request = key->has_sweep = false;
    schedule_key(keys, key, get_first_verification_time(now));
}

void locked_add_kept_key(const struct grant *grant, nanos now) {
    if (!needs_monitoring(grant, now))
        return;
    struct kept_keys *keys = get_grant_session(grant)->kept_keys;
    struct locked_bytes name = get_lock_name(grant->lock);
    pthread_mutex_lock(&keys->mutex);
    struct kept_key *key = find_key(keys, name);
    if (key == nullptr)
        key = insert_key(keys, name);
    if (key != nullptr && !outlasts_reader(key, grant))
        assign_grant(keys, key, grant, now);
    schedule_requests(keys);
    pthread_mutex_unlock(&keys->mutex);
}

bool locked_has_kept_keys(struct kept_keys *keys) {
    pthread_mutex_lock(&keys->mutex);
    bool has_keys = keys->by_name != nullptr;
    pthread_mutex_unlock(&keys->mutex);
    return has_keys;
}

void locked_verify_kept_keys(struct kept_keys *keys, nanos now) {
    pthread_mutex_lock(&keys->mutex);
    for (struct kept_key *key = keys->by_name; key != nullptr; key = key->hh.next)
        schedule_key(keys, key, now);
    schedule_requests(keys);
    pthread_mutex_unlock(&keys->mutex);
}

void locked_verify_kept_key(struct kept_keys *keys, struct locked_bytes name, nanos now) {
    pthread_mutex_lock(&keys->mutex);
    struct kept_key *key = find_key(keys, name);
    if (key != nullptr) {
        schedule_key(keys, key, max_i64(now, key->request_sent + MIN_VERIFICATION_INTERVAL));
        schedule_requests(keys);
    }
    pthread_mutex_unlock(&keys->mutex);
}
