#include "sync/context/call_context.h"

#include "core/thread.h"
#include "sync/context/options.h"
#include "sync/context/thread_state.h"

#define MAX_FREE_IDS 1024

struct call *locked_call_allocate(void) {
    struct call *call = calloc(1, sizeof *call);
    if (call != nullptr)
        locked_thread_waker_init(&call->thread_waker);
    return call;
}

void locked_call_free(struct call *call) {
    if (call == nullptr)
        return;
    locked_thread_waker_destroy(&call->thread_waker);
    locked_keys_free(&call->keys);
    release_label(call->label);
    free(call->requests);
    free(call);
}

bool locked_call_init(struct call *call, const struct kind *kind,
                      const struct locked_options *options) {
    call->kind = kind;
    call->session = nullptr;
    call->frame = nullptr;
    call->metrics = nullptr;
    call->deduplication_id = 0;
    call->error.status = LOCKED_OK;
    call->refused_key = nullptr;
    call->retry_after_ms = 0;
    call->remaining = -1;
    if (!locked_options_read(options, &call->options, &call->error))
        return false;
    call->owner = get_owner(&call->options);
    assign_label(&call->label, locked_get_thread()->label);
    return true;
}

bool locked_call_bind(struct call *call, struct session *session) {
    const struct kind *kind = call->kind;
    struct locked_bytes key_namespace = {"", 0};
    if (kind->get_namespace != nullptr)
        key_namespace = kind->get_namespace(&call->options, call->namespace_buffer);
    call->session = session;
    call->is_ordered = is_ordered_kind(session, kind->id);
    locked_keys_reset(&call->keys, session->prefix, key_namespace,
                      get_key_tag(kind->id, call->options.permits));
    if (call->options.at_least != 0 && session->store->is_session_based)
        return locked_fail(&call->error, LOCKED_INVALID,
                           "the %s store cannot provide at_least, because a hold ends with its "
                           "process's session",
                           session->store->name);
    return session->store->operations->check_support(session->store, kind->id, call->options.fenced,
                                                     &call->error);
}

int64_t locked_call_get_ttl_ms(const struct call *call) {
    const struct locked_options *options = &call->options;
    int64_t lease_ms = options->lease > 0 ? options->lease : call->session->settings->watchdog_ms;
    int64_t ttl_ms = max_i64(lease_ms, options->at_least);
    return options->at_most > 0 ? min_i64(ttl_ms, options->at_most) : ttl_ms;
}

static atomic_bool is_exiting;

void locked_mark_exiting(void) {
    is_exiting = true;
}

bool locked_is_exiting(void) {
    return is_exiting;
}

void locked_call_apply_exit_lease(struct call *call) {
    if (atomic_load_explicit(&is_exiting, memory_order_relaxed) && exceeds_exit_lease(call)) {
        call->options.lease = EXIT_LEASE_MS;
        call->has_default_lease = false;
    }
}

static pthread_mutex_t id_mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_id, free_ids[MAX_FREE_IDS];
static size_t free_id_count;

HOLD_ACROSS_FORK(id_mutex, nullptr)

uint64_t locked_allocate_deduplication_id(void) {
    pthread_mutex_lock(&id_mutex);
    uint64_t id = free_id_count > 0 ? free_ids[--free_id_count] : ++last_id;
    pthread_mutex_unlock(&id_mutex);
    return id;
}

void locked_free_deduplication_id(uint64_t id) {
    if (id == 0)
        return;
    pthread_mutex_lock(&id_mutex);
    if (free_id_count < MAX_FREE_IDS)
        free_ids[free_id_count++] = id;
    pthread_mutex_unlock(&id_mutex);
}
