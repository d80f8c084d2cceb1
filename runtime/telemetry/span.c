#include "telemetry/span.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "core/event_loop.h"
#include "core/fork.h"

static struct span *allocate_span(key_getter *get_key, const void *keys, size_t key_count) {
    size_t size = sizeof(struct span) + key_count * sizeof(struct locked_bytes);
    for (size_t i = 0; i < key_count; i++)
        size += get_key(keys, i).size + 1;
    struct span *span = malloc(size);
    if (span == nullptr)
        return nullptr;
    *span = (struct span){.info = {.keys = span->keys, .key_count = key_count},
                          .fork_generation = get_fork_generation()};
    char *text = (char *)&span->keys[key_count];
    for (size_t i = 0; i < key_count; i++) {
        struct locked_bytes key = get_key(keys, i);
        span->keys[i] = (struct locked_bytes){memcpy(text, key.data, key.size), key.size};
        text += key.size;
        *text++ = '\0';
    }
    return span;
}

struct span *locked_span_begin(const struct locked_site *site, key_getter *get_key,
                               const void *keys, size_t key_count) {
    struct tracer tracer = locked_get_hooks().tracer;
    if (tracer.begin == nullptr || locked_is_in_hook())
        return nullptr;
    struct hook_scope scope;
    locked_enter_hook(&scope);
    struct span *span = allocate_span(get_key, keys, key_count);
    if (span != nullptr) {
        span->info.site = site;
        span->tracer = tracer;
        span->span_context = tracer.begin(&span->info, tracer.context);
    }
    locked_leave_hook(&scope);
    return span;
}

void locked_span_end_wait(struct span *span, bool has_entered, bool was_contended, nanos start_time,
                          nanos now) {
    span->info.entered = has_entered;
    span->info.contended = was_contended;
    span->info.wait_ns = now - start_time;
    span->entered_at = now;
}

static void run_end_callback(struct span *span) {
    struct hook_scope scope;
    locked_enter_hook(&scope);
    if (span->fork_generation == get_fork_generation())
        span->tracer.end(&span->info, span->span_context, span->tracer.context);
    free(span);
    locked_leave_hook(&scope);
}

static void run_end_job(struct job *job) {
    run_end_callback(CONTAINER_OF(job, struct span, end_job));
}

void locked_span_end(struct span *span, enum locked_status status, nanos now) {
    if (span->info.status == LOCKED_OK)
        span->info.status = status;
    span->info.hold_ns = now - span->entered_at;
    span->end_job.run = run_end_job;
    if (locked_loop_is_current())
        locked_thread_pool_submit(POOL_CALLBACK, &span->end_job);
    else
        run_end_callback(span);
}
