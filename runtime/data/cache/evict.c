/* EVICTS and locked_evict(). The keys of EVICTS are built on entry, while the arguments are
 * unchanged, and evicted on return. */
#include <errno.h>
#include <locked/internal/woven_cache.h>
#include <stdlib.h>

#include "core/fork.h"
#include "data/cache/pattern_list.h"
#include "guard/outcome.h"
#include "sync/context/cleanup_stack.h"
#include "sync/context/options.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

/* One running EVICTS body. */
struct writer {
    struct cleanup_handler cleanup;
    struct key_list keys;
    bool has_patterns; /* all=true */
    bool is_refused;   /* the body did not run */
    struct locked_client *client;
    const char *function;
    struct site_metrics *metrics;
    struct cache_registration registration;
    unsigned fork_generation;
};

/* Unlike locked_data_end(), keeps the value of locked_write_uncertain(), which describes the data
 * calls of the body. */
static enum locked_status end_internal_call(struct data_call *call) {
    locked_data_release_session(call);
    return locked_report_error(&call->error);
}

static void evict_key(struct data_call *call, struct locked_client *client, const char *key) {
    struct key_list keys = {};
    struct locked_part part = make_key_part(key);
    struct cache_backend *backend = locked_cache_begin_call(call, client);
    if (backend != nullptr && locked_cache_build_names(call, &part, 1, &keys))
        backend->operations->evict(backend, &keys, 0, &call->error);
    locked_keys_free(&keys);
}

static void evict_pattern(struct data_call *call, struct locked_client *client,
                          const char *pattern) {
    struct key_list patterns = {};
    struct locked_part part = {.type = LOCKED_PART_PATTERN, .data = pattern, .size = SIZE_MAX};
    struct cache_backend *backend = locked_cache_begin_call(call, client);
    if (backend != nullptr && locked_cache_build_patterns(call, &part, 1, &patterns))
        backend->operations->evict_matching(backend, &patterns, &call->error);
    locked_keys_free(&patterns);
}

enum locked_status locked_evict(const char *key, const struct locked_options *options) {
    struct data_call call = {};
    struct locked_options resolved;
    if (locked_options_read(options, &resolved, &call.error))
        (resolved.all ? evict_pattern : evict_key)(&call, resolved.client, key);
    if (call.error.status == LOCKED_OK)
        locked_add_to_counter(locked_get_site_metrics(nullptr), COUNTER_EVICTIONS, 1);
    return locked_data_end(&call);
}

static void free_writer(struct writer *writer) {
    if (writer != nullptr)
        locked_keys_free(&writer->keys);
    free(writer);
}

/* The thread's last error is the cause. */
static void log_failure(const char *function) {
    locked_log(LOG_LOSS, "%s() may leave a stale entry in the cache: %s", function,
               locked_last_error());
}

/* A writer whose eviction fails stays registered, so that it is not lost with this process. */
static void finish_patterns(struct cache_backend *backend, const struct writer *writer,
                            uint64_t writer_id, struct error *error) {
    bool is_complete =
        writer->is_refused || backend->operations->evict_matching(backend, &writer->keys, error);
    if (is_complete && writer_id != 0)
        backend->operations->unregister_patterns(backend, &writer->keys, writer_id);
}

/* Evicts the keys and frees the writer. True if the store confirmed the eviction. */
static bool finish_writer(struct cleanup_handler *cleanup) {
    struct writer *writer = CONTAINER_OF(cleanup, struct writer, cleanup);
    stop_lease(&writer->registration);
    /* The parent process may still be in the body, so a forked child leaves it registered. */
    uint64_t writer_id =
        writer->fork_generation == get_fork_generation() ? writer->registration.id : 0;
    struct data_call call = {};
    struct cache_backend *backend = locked_cache_begin_call(&call, writer->client);
    if (backend != nullptr && writer->has_patterns)
        finish_patterns(backend, writer, writer_id, &call.error);
    else if (backend != nullptr)
        backend->operations->evict(backend, &writer->keys, writer_id, &call.error);
    bool is_evicted = end_internal_call(&call) == LOCKED_OK;
    if (!is_evicted)
        log_failure(writer->function);
    else if (!writer->is_refused)
        locked_add_to_counter(writer->metrics, COUNTER_EVICTIONS, (int64_t)writer->keys.count);
    locked_cleanup_remove(cleanup);
    free_writer(writer);
    return is_evicted;
}

/* The body may have written before it was abandoned. */
static void abandon_writer(struct cleanup_handler *cleanup) {
    finish_writer(cleanup);
}

bool locked_plan_eviction(struct locked_eviction *eviction, struct locked_call_site *site,
                          const struct locked_options *options, const struct locked_part *parts,
                          size_t part_count) {
    int saved_errno = errno;
    struct data_call call = {};
    struct writer *writer = calloc(1, sizeof *writer);
    struct cache_backend *backend = locked_cache_begin_call(&call, options->client);
    auto build_keys = options->all ? locked_cache_build_patterns : locked_cache_build_names;
    if (writer == nullptr) {
        locked_fail_no_memory(&call.error);
    } else if (backend != nullptr && build_keys(&call, parts, part_count, &writer->keys)) {
        writer->cleanup = (struct cleanup_handler){
            .frame = eviction, .session = call.session, .abandon = abandon_writer};
        writer->client = options->client;
        writer->function = site->info.function;
        writer->metrics = locked_get_site_metrics(site);
        writer->fork_generation = get_fork_generation();
        writer->has_patterns = options->all;
        auto register_writer = options->all ? backend->operations->register_patterns
                                            : backend->operations->register_writer;
        if (register_writer != nullptr)
            writer->registration = register_writer(backend, &writer->keys);
        locked_cleanup_push(&writer->cleanup);
        eviction->call_number = writer->cleanup.number;
    } else {
        eviction->is_unsupported =
            call.session != nullptr &&
            locked_session_get_settings(call.session)->store_type == STORE_ZOOKEEPER;
        free_writer(writer);
    }
    end_internal_call(&call);
    errno = saved_errno;
    return eviction->call_number != 0;
}

void locked_fail_eviction(struct locked_eviction *eviction, struct locked_call_site *site) {
    eviction->guard->refusal = LOCKED_OK;
    eviction->guard->lost = true;
    log_failure(site->info.function);
}

bool locked_refuse_eviction(struct locked_eviction *eviction, struct locked_call_site *site) {
    if (!eviction->is_unsupported) {
        locked_fail_eviction(eviction, site);
        return false;
    }
    /* Its callers may not expect a refusal, so it is logged whatever the function returns. */
    locked_log(LOG_REFUSAL, "%s() did not run: %s", site->info.function, locked_last_error());
    locked_save_refusal(eviction->guard);
    locked_report_refusal(LOCKED_INVALID);
    return true;
}

void locked_run_eviction(struct locked_eviction *eviction) {
    if (eviction->call_number == 0)
        return;
    int saved_errno = errno;
    struct cleanup_handler *cleanup = locked_cleanup_find(eviction, eviction->call_number);
    if (cleanup == nullptr) {
        struct error error;
        locked_fail(&error, LOCKED_LOST, "the call unwound or changed thread before its eviction");
        locked_report_guard_loss(eviction->guard, &error);
    } else if (has_body_begun(eviction->guard)) {
        eviction->guard->lost |= !finish_writer(cleanup);
    } else {
        /* The body did not run, so this only ends the lease. The refusal stays the last error. */
        CONTAINER_OF(cleanup, struct writer, cleanup)->is_refused = true;
        struct last_error refusal;
        locked_last_error_save(&refusal);
        finish_writer(cleanup);
        locked_last_error_restore(&refusal);
    }
    errno = saved_errno;
}
