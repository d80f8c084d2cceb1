#include "data/cache/redis/eviction_queue.h"

#include <assert.h>
#include <stdlib.h>
#include <utlist.h>

#include "data/cache/backend.h"
#include "data/cache/redis/exit_flush.h"
#include "data/cache/redis/sweep.h"
#include "data/command/command.h"
#include "data/command/hash_table.h"
#include "data/command/key_pattern.h"
#include "data_scripts.h"
#include "telemetry/log.h"

#define MAX_PENDING_BYTES ((size_t)4 << 20)
#define RETRY_BATCH_SIZE 256
#define ANY_KEY LITERAL("%s")
constexpr size_t MAX_PREFIX_SIZE = 64;
constexpr nanos SWEEP_RETRY_DELAY = 500 * MILLISECOND;

struct pending_key {
    UT_hash_handle hh;
    struct pending_key *prev, *next;
    uint64_t version;
    uint64_t writer_id;
    size_t name_size;
    char name[];
};

static void update_has_pending(struct eviction_queue *queue) {
    bool has_pending = queue->keys.table != nullptr || queue->patterns.count > 0;
    if (atomic_exchange(&queue->has_pending, has_pending) == has_pending)
        return;
    if (has_pending) {
        locked_cache_begin_exit_delay(queue->context->settings->timeout_ms);
    } else {
        locked_cache_end_exit_delay();
        pthread_cond_broadcast(&queue->changed);
    }
}

static struct pending_key *find_key(const struct eviction_queue *queue, struct locked_bytes name) {
    struct pending_key *key;
    HASH_FIND(hh, queue->keys.table, name.data, name.size, key);
    return key;
}

/* nullptr at the memory limit, or if allocation fails. */
static struct pending_key *insert_key(struct eviction_queue *queue, struct locked_bytes name) {
    size_t size = sizeof(struct pending_key) + name.size;
    struct pending_key *key =
        queue->keys.byte_count + size <= MAX_PENDING_BYTES ? calloc(1, size) : nullptr;
    if (key == nullptr)
        return nullptr;
    key->name_size = name.size;
    memcpy(key->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, queue->keys.table, key->name, name.size, key);
    if (key->hh.tbl == nullptr) {
        free(key);
        return nullptr;
    }
    /* Ahead of keys that have failed again, whose cluster node may be the only one that is down. */
    DL_PREPEND(queue->keys.send_order, key);
    queue->keys.byte_count += size;
    return key;
}

static void remove_key(struct eviction_queue *queue, struct pending_key *key) {
    HASH_DELETE(hh, queue->keys.table, key);
    DL_DELETE(queue->keys.send_order, key);
    queue->keys.byte_count -= sizeof *key + key->name_size;
    free(key);
}

static struct locked_bytes strip_namespace(const struct eviction_queue *queue,
                                           struct locked_bytes name) {
    size_t offset = strlen(queue->context->settings->prefix) + strlen(CACHE_NAMESPACE);
    if (offset > name.size) /* copied from a session with another prefix */
        return LITERAL("");
    return (struct locked_bytes){(const char *)name.data + offset, name.size - offset};
}

static struct locked_bytes get_text(const struct pending_pattern *pattern) {
    return locked_binary(pattern->text, pattern->size);
}

static bool matches_any_pattern(const struct eviction_queue *queue, struct locked_bytes key) {
    for (size_t i = 0; i < queue->patterns.count; i++)
        if (locked_pattern_matches(get_text(&queue->patterns.items[i]), key))
            return true;
    return false;
}

static struct pending_pattern *find_covering_pattern(struct eviction_queue *queue,
                                                     struct locked_bytes text) {
    for (size_t i = 0; i < queue->patterns.count; i++) {
        struct pending_pattern *pattern = &queue->patterns.items[i];
        if (bytes_equal(get_text(pattern), text) || bytes_equal(get_text(pattern), ANY_KEY))
            return pattern;
    }
    return nullptr;
}

/* Past a limit, ANY_KEY replaces all patterns. */
static void add_pattern(struct eviction_queue *queue, struct locked_bytes text) {
    struct pending_pattern *pattern = find_covering_pattern(queue, text);
    if (pattern == nullptr) {
        if (text.size > sizeof pattern->text || queue->patterns.count == MAX_PENDING_PATTERNS ||
            bytes_equal(text, ANY_KEY)) {
            text = ANY_KEY;
            queue->patterns.count = 0;
        }
        pattern = &queue->patterns.items[queue->patterns.count++];
        pattern->size = text.size;
        memcpy(pattern->text, text.data, text.size);
        locked_cache_timer_schedule(&queue->patterns.sweep_timer, 0);
    }
    pattern->version = ++queue->version;
}

/* Records every key that equals `key` up to its first colon. */
static void add_prefix(struct eviction_queue *queue, struct locked_bytes key) {
    const char *colon =
        memchr(key.data, ':', key.size < MAX_PREFIX_SIZE ? key.size : MAX_PREFIX_SIZE);
    key.size = colon != nullptr ? (size_t)(colon + 1 - (const char *)key.data) : 0;
    char text[2 * MAX_PREFIX_SIZE + sizeof "%s"];
    char *end = stpcpy(locked_pattern_append_literal(text, key), "%s");
    add_pattern(queue, locked_binary(text, (size_t)(end - text)));
}

static void add_key(struct eviction_queue *queue, struct locked_bytes name, uint64_t writer_id) {
    if (queue->keys.table == nullptr)
        locked_cache_timer_schedule(&queue->keys.retry_timer, 0);
    struct pending_key *key = find_key(queue, name);
    if (key == nullptr)
        key = insert_key(queue, name);
    if (key == nullptr) {
        add_prefix(queue, strip_namespace(queue, name));
        return;
    }
    key->version = ++queue->version;
    key->writer_id = writer_id;
}

void locked_eviction_queue_add(struct eviction_queue *queue, struct locked_bytes name,
                               uint64_t writer_id) {
    pthread_mutex_lock(&queue->context->mutex);
    add_key(queue, name, writer_id);
    update_has_pending(queue);
    pthread_mutex_unlock(&queue->context->mutex);
}

void locked_eviction_queue_add_pattern(struct eviction_queue *queue, struct locked_bytes pattern) {
    pthread_mutex_lock(&queue->context->mutex);
    add_pattern(queue, pattern);
    update_has_pending(queue);
    pthread_mutex_unlock(&queue->context->mutex);
}

bool locked_eviction_queue_contains(struct eviction_queue *queue, struct locked_bytes name) {
    if (!queue->has_pending)
        return false;
    pthread_mutex_lock(&queue->context->mutex);
    bool is_pending = find_key(queue, name) != nullptr ||
                      matches_any_pattern(queue, strip_namespace(queue, name));
    pthread_mutex_unlock(&queue->context->mutex);
    return is_pending;
}

static void schedule_next_batch(struct eviction_queue *queue, nanos sent_at) {
    if (queue->keys.in_flight_count == 0 && queue->keys.table != nullptr)
        locked_cache_timer_schedule(&queue->keys.retry_timer,
                                    queue->keys.has_batch_progressed
                                        ? 0
                                        : locked_cache_get_retry_time(queue->context, sent_at));
}

static void complete_retry(const struct background_request *request, const struct error *error) {
    struct eviction_queue *queue = request->owner;
    assert(queue->keys.in_flight_count > 0);
    struct pending_key *key = find_key(queue, request->name);
    if (is_eviction_complete(error)) {
        queue->keys.has_batch_progressed = true;
        if (key != nullptr && key->version == request->version)
            remove_key(queue, key);
        update_has_pending(queue);
    }
    queue->keys.in_flight_count--;
    schedule_next_batch(queue, request->sent_at);
}

static void send_retries(struct cache_timer *timer) {
    struct eviction_queue *queue = CONTAINER_OF(timer, struct eviction_queue, keys.retry_timer);
    if (queue->keys.in_flight_count > 0)
        return;
    queue->keys.has_batch_progressed = false;
    for (size_t i = 0; i < RETRY_BATCH_SIZE && i < HASH_COUNT(queue->keys.table); i++) {
        struct pending_key *key = queue->keys.send_order;
        DL_DELETE(queue->keys.send_order, key);
        DL_APPEND(queue->keys.send_order, key);
        struct background_request request = {.script = &locked_cache_evict_lua,
                                             .name = {key->name, key->name_size},
                                             .args = {UNSIGNED(key->writer_id), LITERAL("0")},
                                             .arg_count = 2,
                                             .flags = REQUEST_REPLICATED,
                                             .owner = queue,
                                             .version = key->version,
                                             .done = complete_retry};
        queue->keys.in_flight_count += locked_cache_submit(queue->context, &request);
    }
    schedule_next_batch(queue, read_clock());
}

/* Keeps a pattern that was added again during its sweep. */
static void remove_pattern(struct eviction_queue *queue, uint64_t version) {
    for (size_t i = 0; i < queue->patterns.count; i++)
        if (queue->patterns.items[i].version == version)
            queue->patterns.items[i] = queue->patterns.items[--queue->patterns.count];
}

static void run_sweep_job(struct job *job) {
    struct eviction_queue *queue = CONTAINER_OF(job, struct eviction_queue, patterns.sweep_job);
    pthread_mutex_lock(&queue->context->mutex);
    struct pending_pattern pattern = queue->patterns.items[0];
    pthread_mutex_unlock(&queue->context->mutex);

    struct error error = {};
    bool is_swept = locked_cache_sweep(queue->context, get_text(&pattern), &error);
    if (!is_swept && !error.transient)
        locked_log(LOG_LOSS, "cannot evict the keys that match %s: %s",
                   locked_quote_key(get_text(&pattern)).text, error.text);

    pthread_mutex_lock(&queue->context->mutex);
    if (is_swept)
        remove_pattern(queue, pattern.version);
    if (queue->patterns.count > 0)
        locked_cache_timer_schedule(&queue->patterns.sweep_timer,
                                    is_swept ? 0 : read_clock() + SWEEP_RETRY_DELAY);
    update_has_pending(queue);
    queue->patterns.is_sweeping = false;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->context->mutex);
}

static void start_sweep(struct cache_timer *timer) {
    struct eviction_queue *queue = CONTAINER_OF(timer, struct eviction_queue, patterns.sweep_timer);
    if (queue->patterns.is_sweeping || queue->patterns.count == 0)
        return;
    queue->patterns.is_sweeping = true;
    queue->patterns.sweep_job.run = run_sweep_job;
    locked_thread_pool_submit(POOL_SWEEP, &queue->patterns.sweep_job);
}

void locked_eviction_queue_init(struct eviction_queue *queue, struct cache_context *context) {
    *queue = (struct eviction_queue){.context = context, .changed = PTHREAD_COND_INITIALIZER};
    locked_cache_timer_init(&queue->keys.retry_timer, context, send_retries);
    locked_cache_timer_init(&queue->patterns.sweep_timer, context, start_sweep);
}

bool locked_eviction_queue_wait_until_empty(struct eviction_queue *queue, nanos deadline) {
    pthread_mutex_lock(&queue->context->mutex);
    while (queue->has_pending && read_clock() < deadline) {
        struct timespec until = to_monotonic_deadline(deadline);
        pthread_cond_clockwait(&queue->changed, &queue->context->mutex, CLOCK_MONOTONIC, &until);
    }
    bool is_empty = !queue->has_pending;
    pthread_mutex_unlock(&queue->context->mutex);
    return is_empty;
}

void locked_eviction_queue_copy(const struct eviction_queue *source,
                                struct eviction_queue *destination) {
    /* A pending pattern excludes the `prefix` setting, so it has no meaning under another one. */
    bool has_same_prefix =
        strcmp(source->context->settings->prefix, destination->context->settings->prefix) == 0;
    pthread_mutex_lock(&source->context->mutex);
    pthread_mutex_lock(&destination->context->mutex);
    for (const struct pending_key *key = source->keys.send_order; key != nullptr; key = key->next)
        add_key(destination, locked_binary(key->name, key->name_size), key->writer_id);
    for (size_t i = 0; has_same_prefix && i < source->patterns.count; i++)
        add_pattern(destination, get_text(&source->patterns.items[i]));
    update_has_pending(destination);
    pthread_mutex_unlock(&destination->context->mutex);
    pthread_mutex_unlock(&source->context->mutex);
}

void locked_eviction_queue_clear(struct eviction_queue *queue) {
    assert(queue->context->is_closed);
    pthread_mutex_lock(&queue->context->mutex);
    while (queue->patterns.is_sweeping)
        pthread_cond_wait(&queue->changed, &queue->context->mutex);
    HASH_CLEAR(hh, queue->keys.table);
    struct pending_key *key, *next;
    DL_FOREACH_SAFE(queue->keys.send_order, key, next)
        free(key);
    queue->keys.send_order = nullptr;
    queue->keys.byte_count = 0;
    queue->patterns.count = 0;
    update_has_pending(queue);
    pthread_mutex_unlock(&queue->context->mutex);
}

void locked_eviction_queue_destroy(struct eviction_queue *queue) {
    assert(!queue->has_pending);
    pthread_cond_destroy(&queue->changed);
}
