#include "sync/api/call.h"

#include <errno.h>

#include "core/thread.h"
#include "sync/api/client.h"
#include "sync/api/thread_cleanup.h"
#include "sync/engine/blocking_driver.h"
#include "sync/engine/retry_queue.h"
#include "sync/table/grant.h"
#include "sync/testing/clock_barrier.h"
#include "telemetry/log.h"

/* A thread caches a call's memory only while it is this small. */
#define MAX_CACHED_KEY_BYTES 65536
#define MAX_CACHED_REQUESTS 256

static struct call *take_call(struct thread *thread) {
    struct call *call = thread->cached_call;
    thread->cached_call = nullptr;
    return call != nullptr ? call : locked_call_allocate();
}

static bool join_session(struct call *call) {
    locked_call_apply_exit_lease(call);
    struct session *session =
        locked_session_join(call->options.client, call->owner->refs != nullptr, &call->error);
    if (session == nullptr)
        locked_log(LOG_OUTAGE, "a call was refused: %s", call->error.text);
    return session != nullptr && locked_call_bind(call, session);
}

struct call *locked_call_begin(const struct kind *kind, const struct locked_options *options) {
    int saved_errno = errno;
    struct thread *thread = locked_register_thread();
    if (thread->frames != nullptr || thread->may_have_coroutine_locks)
        locked_release_abandoned_frames(thread);
    /* Without the hook, the locks of a thread that exits would be renewed forever. */
    struct call *call = thread->has_exit_hook ? take_call(thread) : nullptr;
    if (call == nullptr) {
        struct error error;
        locked_fail_no_memory(&error);
        locked_report_error(&error);
        return nullptr;
    }
    call->cancel_state = disable_cancellation();
    call->saved_errno = saved_errno;
    if (locked_call_init(call, kind, options) && join_session(call))
        return call;
    locked_call_end(call);
    return nullptr;
}

struct call *locked_call_begin_on(const struct kind *kind, const char *key,
                                  const struct locked_options *options) {
    struct call *call = locked_call_begin(kind, options);
    if (call == nullptr || (locked_keys_add_strings(&call->keys, &key, 1, &call->error) &&
                            locked_keys_finish(&call->keys, &call->error)))
        return call;
    locked_call_end(call);
    return nullptr;
}

void locked_call_discard(struct call *call) {
    if (call->session != nullptr)
        locked_session_release(call->session);
    restore_cancellation(call->cancel_state);
    errno = call->saved_errno;
    struct thread *thread = locked_get_thread();
    if (thread->cached_call == nullptr && call->keys.text_capacity <= MAX_CACHED_KEY_BYTES &&
        call->request_capacity <= MAX_CACHED_REQUESTS)
        thread->cached_call = call;
    else
        locked_call_free(call);
}

enum locked_status locked_call_report(const struct call *call) {
    enum locked_status status = locked_report_error(&call->error);
    if (status != LOCKED_OK && call->metrics != nullptr) /* only an acquisition has metrics */
        locked_set_refusal(locked_get_reported_site(call->metrics, get_call_annotation(call)),
                           call->refused_key != nullptr ? get_user_key(call->refused_key)
                                                        : to_bytes(""));
    if (call->kind->id == STORE_RATE) {
        struct locked_outcome *outcome = locked_edit_outcome();
        outcome->retry_after_ms = call->retry_after_ms;
        outcome->remaining = call->remaining;
    }
    return status;
}

enum locked_status locked_call_end(struct call *call) {
    enum locked_status status = locked_call_report(call);
    if (status != LOCKED_OK)
        call->saved_errno = errno;
    locked_call_discard(call);
    return status;
}

uint64_t locked_get_deduplication_id(void) {
    struct thread *thread = locked_get_thread();
    if (thread->deduplication_id == 0)
        thread->deduplication_id = locked_allocate_deduplication_id();
    return thread->deduplication_id;
}

/* A plain lock belongs to the stack that takes it, and any later call is compared with that. */
[[gnu::always_inline]] static inline void record_stack(const struct call *call) {
    bool is_plain = call->frame == nullptr;
    if (call->options.owner != nullptr || !call->kind->has_lease ||
        (!is_plain && call->owner->refs == nullptr))
        return;
    struct thread *thread = CONTAINER_OF(call->owner, struct thread, owner);
    if (thread->may_have_coroutine_locks)
        return; /* locked_call_begin() has identified the stack */
    identify_stack(thread);
    thread->may_have_coroutine_locks = is_plain && thread->owner.stack_id != NATIVE_STACK_ID;
}

bool locked_call_acquire(struct call *call) {
    record_stack(call);
    /* The call owns the thread's id meanwhile, because a rollback replaces it. */
    if (call->kind->uses_deduplication) {
        call->deduplication_id = locked_get_deduplication_id();
        locked_get_thread()->deduplication_id = 0;
    }
    struct acquisition acquisition;
    bool is_acquired = locked_run_acquisition(&acquisition, call, locked_call_discard);
    if (call->kind->id == STORE_RATE)
        locked_get_thread()->retry_after_ms = acquisition.retry_after_ms;
    if (call->kind->uses_deduplication)
        locked_get_thread()->deduplication_id = call->deduplication_id;
    return is_acquired;
}

/* Flattened, like locked_call_unlock(), because function calls dominate a re-entry. */
[[gnu::flatten]] enum locked_status locked_acquire_keys(const struct kind *kind,
                                                        const char *const *keys, size_t key_count,
                                                        const struct locked_options *options) {
    struct call *call = locked_call_begin(kind, options);
    if (call == nullptr)
        return locked_last_status();
    locked_keys_add_strings(&call->keys, keys, key_count, &call->error);
    locked_call_acquire(call);
    return locked_call_end(call);
}

/* A count-down is no release: a late one could open the next latch of its name. */
static bool is_unanswered_release(const struct store_request *request) {
    return (request->operation == STORE_COUNTER_ADD ||
            request->operation == STORE_PERMIT_RELEASE) &&
           has_failed(&request->result) && request->result.error.transient;
}

static void retry_release(struct command *command) {
    struct store_request *request = &command->request;
    locked_log(LOG_OUTAGE, "cannot release %s: %s", locked_quote_key(request->name).text,
               request->result.error.text);
    if (request->operation == STORE_PERMIT_RELEASE)
        request->parameters.permit_id =
            memcpy(command->permit_id, request->parameters.permit_id, STORE_PERMIT_ID_SIZE);
    command->retry.expires_at = NEVER;
    command->retry.returns_permits = true;
    locked_add_retry(command);
}

bool locked_call_execute(struct call *call, enum store_operation operation,
                         struct store_parameters parameters, struct store_result *result) {
    struct session *session = call->session;
    *result = (struct store_result){.outcome = STORE_NOT_APPLIED};
    if (call->error.status != LOCKED_OK)
        return false;
    struct command *command =
        locked_command_create(session, operation, call->kind->id, get_store_name(call->keys.ids),
                              allocate_serial(session));
    if (command == nullptr)
        return locked_fail_no_memory(&call->error);
    command->request.parameters = parameters;
    session->store->operations->call(session->store, &command->request,
                                     get_timeout_deadline(session, get_session_time(session)));
    *result = command->request.result;
    bool is_retried = is_unanswered_release(&command->request);
    if (is_retried) {
        /* The command keeps the id, so that no later request overwrites its record. */
        locked_get_thread()->deduplication_id = 0;
        retry_release(command);
    } else {
        locked_command_free(command);
    }
    /* A caller that saw an error would add the permits a second time. */
    if (has_failed(result) && !(is_retried && operation == STORE_COUNTER_ADD))
        call->error = result->error;
    return result->outcome == STORE_ACCEPTED;
}

/* An annotated call releases its own references. With NULL `options`, any mode matches. */
static bool can_unlock(const struct grant_ref *ref, const struct locked_options *options) {
    return ref->frame == nullptr && (options == nullptr || ref->mode == options->mode);
}

static bool can_unlock_enclosing(const struct grant_ref *ref,
                                 const struct locked_options *options) {
    return can_unlock(ref, options) && is_enclosing_ref(ref);
}

/* Any coroutine can unlock a plain lock of its thread, but readers must each remove their own. */
static struct grant_ref *find_ref_to_unlock(struct call *call, const struct lock_key *key,
                                            bool matches_mode) {
    struct shard *shard = get_shard(call->session, key);
    lock_shard(shard);
    const struct locked_options *options = matches_mode ? &call->options : nullptr;
    struct grant_ref *ref = locked_find_ref(shard, key, call->owner, can_unlock_enclosing, options);
    if (ref == nullptr)
        ref = locked_find_ref(shard, key, call->owner, can_unlock, options);
    locked_unlock_shard(shard);
    enum store_kind kind = call->kind->id;
    if (ref == nullptr)
        locked_fail(&call->error, LOCKED_NOT_OWNER, "the caller has not acquired %s as %s",
                    locked_quote_key(get_user_key(key)).text,
                    !matches_mode && is_lock_kind(kind) ? "a lock" : get_kind_description(kind));
    return ref;
}

static void unlock_keys(struct call *call, bool matches_mode) {
    const struct key_list *keys = &call->keys;
    for (size_t i = 0; i + 1 < keys->count; i++)
        if (find_ref_to_unlock(call, &keys->ids[i], matches_mode) == nullptr)
            return;
    struct release release;
    locked_release_init(&release, call->session, &call->error, NEVER,
                        get_session_time(call->session));
    release.requests_async = call->options.release == LOCKED_RELEASE_ASYNC;
    for (size_t i = keys->count; i-- > 0;) {
        struct grant_ref *ref = find_ref_to_unlock(call, &keys->ids[i], matches_mode);
        if (ref == nullptr)
            return; /* only the last key is unchecked, and nothing was added before it */
        locked_release_add_ref(&release, ref);
    }
    locked_run_release(&release);
}

[[gnu::flatten]] enum locked_status locked_call_unlock(struct call *call, bool matches_mode) {
    if (call->error.status == LOCKED_OK && locked_keys_finish(&call->keys, &call->error)) {
        bool is_in_barrier = enter_clock_barrier(call->session);
        unlock_keys(call, matches_mode);
        leave_clock_barrier(is_in_barrier);
    }
    return locked_call_end(call);
}
