/* The public calls for semaphores, permits and latches, each of which is a counter in the store. */
#include <locked/latch.h>
#include <locked/semaphore.h>

#include "sync/api/call.h"
#include "sync/context/options.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/young_permits.h"
#include "sync/table/lock_request.h"

static const struct kind *const semaphore_kind = &locked_kinds[STORE_SEMAPHORE];
static const struct kind *const permit_kind = &locked_kinds[STORE_PERMIT];
static const struct kind *const latch_kind = &locked_kinds[STORE_LATCH];

static bool execute(struct call *call, enum store_operation operation, int64_t amount,
                    struct store_result *result) {
    struct store_parameters parameters = {.amount = amount,
                                          .deduplication_id = locked_get_deduplication_id()};
    return locked_call_execute(call, operation, parameters, result);
}

static enum locked_status create_counter(const struct kind *kind, const char *name, int64_t amount,
                                         const struct locked_options *options, bool *created) {
    struct call *call = locked_call_begin_on(kind, name, options);
    if (call == nullptr)
        return locked_last_status();
    bool is_latch = kind == latch_kind;
    bool was_created = locked_check_range(is_latch ? "count" : "permits", amount, is_latch ? 1 : 0,
                                          MAX_PERMITS, &call->error) &&
                       execute(call, STORE_COUNTER_CREATE, amount, &(struct store_result){});
    if (created != nullptr)
        *created = was_created;
    return locked_call_end(call);
}

static enum locked_status change_counter(const struct kind *kind, const char *name,
                                         enum store_operation operation, int64_t amount,
                                         const struct locked_options *options) {
    struct call *call = locked_call_begin_on(kind, name, options);
    if (call == nullptr)
        return locked_last_status();
    /* A change that is still being retried would recreate a semaphore, or affect the next object.
     */
    if (operation == STORE_COUNTER_DELETE)
        locked_retry_queue_flush(call->session->retry_queue,
                                 get_timeout_deadline(call->session, read_clock()));
    if (operation != STORE_COUNTER_ADD ||
        locked_check_range("permits", amount, 1, MAX_PERMITS, &call->error))
        execute(call, operation, amount, &(struct store_result){});
    return locked_call_end(call);
}

static enum locked_status get_counter(const struct kind *kind, const char *name,
                                      const struct locked_options *options, int64_t *count) {
    struct call *call = locked_call_begin_on(kind, name, options);
    if (call == nullptr)
        return locked_last_status();
    struct store_result result;
    if (locked_check_not_null(kind == latch_kind ? "count" : "permits", count, &call->error) &&
        execute(call, STORE_COUNTER_GET, 0, &result))
        *count = result.count;
    return locked_call_end(call);
}

enum locked_status locked_semaphore_init(const char *name, int64_t permits,
                                         const struct locked_options *options, bool *created) {
    return create_counter(semaphore_kind, name, permits, options, created);
}

enum locked_status locked_semaphore_acquire(const char *name, int64_t permits,
                                            const struct locked_options *options) {
    struct locked_options copy =
        options != nullptr ? *options : (struct locked_options)LOCKED_DEFAULTS;
    copy.permits = permits;
    return locked_acquire_keys(semaphore_kind, &name, 1, &copy);
}

enum locked_status locked_semaphore_release(const char *name, int64_t permits,
                                            const struct locked_options *options) {
    return change_counter(semaphore_kind, name, STORE_COUNTER_ADD, permits, options);
}

enum locked_status locked_semaphore_available(const char *name,
                                              const struct locked_options *options,
                                              int64_t *permits) {
    return get_counter(semaphore_kind, name, options, permits);
}

enum locked_status locked_semaphore_delete(const char *name, const struct locked_options *options) {
    return change_counter(semaphore_kind, name, STORE_COUNTER_DELETE, 0, options);
}

enum locked_status locked_permit_acquire(const char *name, int64_t lease_ms,
                                         const struct locked_options *options,
                                         struct locked_permit *permit) {
    struct call *call = locked_call_begin(permit_kind, options);
    if (call == nullptr)
        return locked_last_status();
    call->options.lease = lease_ms;
    const struct store *store = call->session->store;
    if (locked_check_not_null("permit", permit, &call->error) &&
        locked_check_lease(lease_ms, &call->error)) {
        locked_keys_add_strings(&call->keys, &name, 1, &call->error);
        if (locked_call_acquire(call)) {
            store->operations->format_permit_id(store, call->requests[0].serial, permit->id);
            locked_add_young_permit(call, permit->id);
        }
    }
    return locked_call_end(call);
}

static enum locked_status change_permit(const char *name, const struct locked_permit *permit,
                                        enum store_operation operation, int64_t lease_ms,
                                        const struct locked_options *options) {
    struct call *call = locked_call_begin_on(permit_kind, name, options);
    if (call == nullptr)
        return locked_last_status();
    if (!locked_check_not_null("permit", permit, &call->error) ||
        !locked_check_lease(lease_ms, &call->error))
        return locked_call_end(call);
    struct store_parameters parameters = {.ttl_ms = lease_ms,
                                          .deduplication_id = locked_get_deduplication_id(),
                                          .permit_id = permit->id};
    if (operation == STORE_PERMIT_RELEASE)
        parameters.has_no_holder_record = locked_remove_young_permit(call->session, permit->id);
    struct store_result result;
    locked_call_execute(call, operation, parameters, &result);
    if (result.outcome == STORE_REJECTED)
        locked_fail(&call->error, LOCKED_NOT_OWNER,
                    "permit %.32s of %s has expired or was released", permit->id,
                    locked_quote_key(get_user_key(call->keys.ids)).text);
    return locked_call_end(call);
}

enum locked_status locked_permit_release(const char *name, const struct locked_permit *permit,
                                         const struct locked_options *options) {
    return change_permit(name, permit, STORE_PERMIT_RELEASE, LOCKED_RENEWED, options);
}

enum locked_status locked_permit_renew(const char *name, const struct locked_permit *permit,
                                       int64_t lease_ms, const struct locked_options *options) {
    return change_permit(name, permit, STORE_PERMIT_RENEW, lease_ms, options);
}

enum locked_status locked_latch_init(const char *name, int64_t count,
                                     const struct locked_options *options, bool *created) {
    return create_counter(latch_kind, name, count, options, created);
}

enum locked_status locked_latch_count_down(const char *name, const struct locked_options *options) {
    return change_counter(latch_kind, name, STORE_COUNTER_DECREMENT, 1, options);
}

enum locked_status locked_latch_await(const char *name, const struct locked_options *options) {
    return locked_acquire_keys(latch_kind, &name, 1, options);
}

enum locked_status locked_latch_count(const char *name, const struct locked_options *options,
                                      int64_t *count) {
    return get_counter(latch_kind, name, options, count);
}

enum locked_status locked_latch_delete(const char *name, const struct locked_options *options) {
    return change_counter(latch_kind, name, STORE_COUNTER_DELETE, 0, options);
}
