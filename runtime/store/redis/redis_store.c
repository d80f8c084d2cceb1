#include "store/redis/redis_store.h"

#include <stdlib.h>

#include "redis/post.h"
#include "redis/slot_routing.h"
#include "store/redis/reader_trim.h"
#include "store/redis/records.h"
#include "store/redis/request_encoder.h"
#include "store/redis/result_decoder.h"
#include "store/redis/subscription.h"

#define MAX_BATCH_SIZE 128

static bool is_lease_maintenance(const struct store_request *request) {
    return request->operation == STORE_RENEW || request->operation == STORE_VERIFY ||
           request->operation == STORE_RESTORE;
}

/* In a quorum, a server votes only if it has been up for longer than any lease that it may have
 * lost in a restart. A holder confirms its grant in each watchdog. One of version 0.1 does not, nor
 * does a call whose at_least outlasts it, so the request's own TTL stands for theirs. */
static int64_t get_min_uptime_ms(const struct script_call *call) {
    const struct store_request *request = call->request;
    int64_t ttl_ms = is_lock_kind(request->kind) ? request->parameters.ttl_ms : 0;
    return max_i64(ttl_ms, call->store->settings->watchdog_ms);
}

static struct script_call *encode_call(struct store *store, struct store_request *request,
                                       bool has_slots, bool omits_optional_keys) {
    struct script_call *call = locked_script_call_init(to_redis_store(store), request, has_slots);
    call->omits_optional_keys = omits_optional_keys;
    if (is_record_operation(request->operation))
        locked_encode_record_request(call);
    else if (is_lock_kind(request->kind))
        locked_encode_lock_request(call);
    else if (request->kind == STORE_RATE)
        locked_encode_rate_request(call);
    else
        locked_encode_counter_request(call);

    call->redis_request.target_servers = request->parameters.target_servers;
    call->redis_request.ignored_servers = request->parameters.ignored_servers;
    if (request->operation == STORE_ACQUIRE) {
        call->redis_request.flags |= REQUEST_NEW_GRANT;
        call->redis_request.min_uptime_ms = get_min_uptime_ms(call);
    } else if (is_lease_maintenance(request) && request->parameters.skips_replication) {
        call->redis_request.flags &= ~(unsigned)REQUEST_REPLICATED;
    }
    return call;
}

static struct script_call *encode_request(struct store *store, struct store_request *request) {
    return encode_call(store, request, false, false);
}

/* A migrating slot refuses a script unless all its keys exist on one node. Only the order of the
 * waiters depends on a queue, so a request that had no effect can go on without it. */
static bool was_refused_by_migration(const struct script_call *call) {
    const struct redis_request *reply = &call->redis_request;
    return reply->error.status != LOCKED_OK && reply->error.code == ERROR_SLOT_MIGRATING &&
           !reply->uncertain && !reply->resent;
}

/* A creation or a deletion without the capacity's key would leave a wrong one behind. */
static bool can_omit_keys(const struct script_call *call) {
    const struct store_request *request = call->request;
    return !call->omits_optional_keys && !is_lock_kind(request->kind) &&
           request->operation != STORE_COUNTER_CREATE && request->operation != STORE_COUNTER_DELETE;
}

/* If the server refused the call's keys, encodes it with others. True if it must be sent again. */
static bool prepare_resend(struct script_call *call) {
    struct store_request *request = call->request;
    if (was_refused_by_migration(call) && is_lock_kind(request->kind) && uses_client_queue(request))
        request->parameters.uses_client_queue = false;
    else if (was_refused_by_migration(call) && can_omit_keys(call))
        call->omits_optional_keys = true;
    else if (!call->has_slots && was_rejected_as_cross_slot(&call->redis_request))
        call->has_slots = true;
    else
        return false;
    encode_call(&call->store->base, request, call->has_slots, call->omits_optional_keys);
    return true;
}

static void finish_call(struct script_call *call, nanos deadline) {
    while (prepare_resend(call)) {
        struct redis_request *request = &call->redis_request;
        locked_redis_call(call->store->base.redis, &request, 1, deadline);
    }
    if (locked_extract_trim_flag(call))
        locked_trim_readers(call, deadline);
    locked_decode_result(call);
}

static void call_requests(struct store *store, struct store_request *requests, nanos deadline) {
    while (requests != nullptr) {
        struct redis_request *batch[MAX_BATCH_SIZE];
        size_t count = 0;
        for (; requests != nullptr && count < MAX_BATCH_SIZE; requests = requests->next) {
            struct script_call *call = encode_request(store, requests);
            if (call->has_invalid_permit_id)
                locked_decode_result(call);
            else
                batch[count++] = &call->redis_request;
        }
        if (count > 0)
            locked_redis_call(store->redis, batch, count, deadline);
        for (size_t i = 0; i < count; i++)
            finish_call(CONTAINER_OF(batch[i], struct script_call, redis_request), deadline);
    }
}

/* Redis stops tracking a key when it changes, and does not report a change that the tracking
 * connection made itself. Submitted requests use that connection. */
static bool may_have_ended_tracking(const struct script_call *call) {
    const struct store_request *request = call->request;
    bool is_shared = request->kind == STORE_READ || request->kind == STORE_LIMIT;
    if ((!is_shared && !is_lock_kind(request->kind)) || is_record_operation(request->operation) ||
        (call->redis_request.flags & REQUEST_TRACKED) != 0)
        return false;
    switch (request->operation) {
    case STORE_VERIFY:
    case STORE_DRAW_TOKEN:
    case STORE_RAISE_TOKEN:
    case STORE_GET_REMAINING:
        return false;
    default: /* a rejected request for a shared kind may have removed expired grants */
        return request->result.outcome != STORE_NOT_APPLIED &&
               (is_shared || request->result.outcome != STORE_REJECTED);
    }
}

static void report_result(struct script_call *call) {
    struct store_request *request = call->request;
    struct store_monitor *monitor = call->store->monitor;
    locked_decode_result(call);
    if (monitor != nullptr && may_have_ended_tracking(call))
        monitor->verify_name(monitor, request->kind, request->name);
    request->done(request);
}

static void submit_call(struct script_call *call, nanos deadline);

static void complete_request(struct redis_request *redis_request) {
    struct script_call *call = CONTAINER_OF(redis_request, struct script_call, redis_request);
    nanos deadline = call->deadline;
    if (prepare_resend(call))
        submit_call(call, deadline);
    else if (locked_extract_trim_flag(call))
        locked_trim_readers_async(call, report_result);
    else
        report_result(call);
}

static void submit_call(struct script_call *call, nanos deadline) {
    if (is_lease_maintenance(call->request) && call->request->parameters.requests_tracking)
        call->redis_request.flags |= REQUEST_TRACKED;
    call->deadline = deadline;
    call->redis_request.done = complete_request;
    locked_redis_submit(call->store->base.redis, &call->redis_request, deadline);
}

static void submit_request(struct store *store, struct store_request *request, nanos deadline) {
    submit_call(encode_request(store, request), deadline);
}

static void post_request(struct store *store, struct store_request *request, nanos deadline) {
    struct script_call *call = encode_request(store, request);
    call->deadline = deadline;
    call->redis_request.done = complete_request;
    locked_redis_post(store->redis, &call->redis_request, deadline);
}

static void verify_all_keys(struct redis_monitor *redis_monitor) {
    struct redis_store *store = CONTAINER_OF(redis_monitor, struct redis_store, redis_monitor);
    if (store->monitor != nullptr)
        store->monitor->verify_all(store->monitor);
}

/* `key` is the hash of a lock or the sorted set of a limit's permits, and may look like both. */
static void verify_key(struct redis_monitor *redis_monitor, struct locked_bytes key) {
    struct redis_store *store = CONTAINER_OF(redis_monitor, struct redis_store, redis_monitor);
    if (store->monitor != nullptr)
        store->monitor->verify_name(store->monitor, STORE_EXCLUSIVE, key);
    if (store->monitor != nullptr) /* the first callback may have reset it */
        store->monitor->verify_name(store->monitor, STORE_LIMIT, locked_get_semaphore_name(key));
}

static void set_monitor(struct store *base, struct store_monitor *monitor) {
    struct redis_store *store = to_redis_store(base);
    store->monitor = monitor;
    if (monitor != nullptr)
        locked_redis_enable_monitor(base->redis, &store->redis_monitor);
    else
        locked_redis_disable_monitor(base->redis);
}

static bool check_support(struct store *store, enum store_kind kind, bool is_fenced,
                          struct error *error) {
    if (to_redis_store(store)->settings->topology != TOPOLOGY_QUORUM)
        return true;
    bool is_supported_kind = is_lock_kind(kind) && kind != STORE_FAIR;
    if (is_supported_kind && !is_fenced)
        return true;
    return locked_fail(error, LOCKED_INVALID,
                       "topology=quorum does not support %s: its servers share no order or count",
                       is_supported_kind ? "a fenced lock" : get_kind_description(kind));
}

static size_t get_scratch_size(const struct store *, size_t name_size) {
    return locked_get_script_call_size(name_size);
}

static void format_permit_id(const struct store *store, uint64_t serial,
                             char id[STORE_PERMIT_ID_SIZE]) {
    static_assert(STORE_PERMIT_ID_SIZE == 2 * PERMIT_ID_SIZE + 1);
    locked_format_permit_id(&to_redis_store(store)->client_id, serial, id);
}

static void disable_monitor(void *store) {
    set_monitor(store, nullptr);
}

static void close_store(struct store *store) {
    locked_loop_call(disable_monitor, store);
    locked_redis_close(store->redis);
    free(to_redis_store(store));
}

static void close_listeners(struct store *store) {
    locked_redis_close_listeners(store->redis);
}

static const struct store_operations operations = {
    .close = close_store,
    .close_listeners = close_listeners,
    .check_support = check_support,
    .get_scratch_size = get_scratch_size,
    .call = call_requests,
    .submit = submit_request,
    .post = post_request,
    .subscribe = locked_redis_store_subscribe,
    .unsubscribe = locked_redis_store_unsubscribe,
    .set_monitor = set_monitor,
    .format_permit_id = format_permit_id,
};

struct store *locked_redis_store_open(const struct settings *settings, struct error *error) {
    struct redis_store *store = malloc(sizeof *store);
    if (store == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    *store = (struct redis_store){
        .base = {.operations = &operations,
                 .name = "Redis",
                 .ordered_kinds = 1U << STORE_FAIR,
                 .expires_only_queue_head = true,
                 .keeps_holder_records = true,
                 .reads_records = settings->topology != TOPOLOGY_QUORUM},
        .settings = settings,
        .redis_monitor = {.verify_all_keys = verify_all_keys, .verify_key = verify_key}};
    /* The queue needs pub/sub, and one server that orders the clients. */
    if (settings->topology != TOPOLOGY_PROXY && settings->topology != TOPOLOGY_QUORUM)
        store->base.queued_kinds = STORE_QUEUED_KINDS;
    /* Other clients do not know a hold's lease; see get_min_uptime_ms(). */
    if (settings->topology == TOPOLOGY_QUORUM)
        store->base.max_lease_ms = settings->watchdog_ms;
    if (locked_generate_client_id(&store->client_id, error))
        store->base.redis = locked_redis_open(settings, error);
    if (store->base.redis == nullptr) {
        free(store);
        return nullptr;
    }
    return &store->base;
}
