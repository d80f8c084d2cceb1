#include "telemetry/metrics.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <uthash.h>

#include "core/bytes.h"
#include "core/thread.h"
#include "telemetry/event_hook.h"
#include "telemetry/hooks.h"

#define CACHE_LINE_SIZE 64
#define MAX_SHARD_COUNT 128
#define MAX_ANNOTATION_COUNT 8
#define BLOCK_BUCKET_COUNT 256

typedef _Atomic uint64_t atomic_counter;

struct histogram {
    atomic_counter sum_ns;
    atomic_counter buckets[LOCKED_BUCKET_COUNT];
};

/* One CPU's shard of a site's counts, so that calls on different CPUs write no common cache line.
 * Totals come from the buckets, so that a call adds to as few counters as it can. */
struct counters {
    alignas(CACHE_LINE_SIZE) struct histogram entry_waits;
    struct histogram holds;
    struct histogram refusal_waits;
    atomic_counter refused[LOCKED_STATUS_SLOTS];
    atomic_counter totals[SITE_COUNTER_COUNT]; /* a gauge's shard may wrap around */
};

struct site_metrics {
    struct counters *shards;
    struct locked_site site;           /* its strings point into `identity` */
    struct site_metrics *_Atomic next; /* in order of first use; read without the mutex */
    UT_hash_handle hh;
    char *identity;
};

static const nanos bucket_bounds[LOCKED_BUCKET_COUNT] = {10 * MICROSECOND,  100 * MICROSECOND,
                                                         500 * MICROSECOND, MILLISECOND,
                                                         5 * MILLISECOND,   10 * MILLISECOND,
                                                         50 * MILLISECOND,  100 * MILLISECOND,
                                                         500 * MILLISECOND, SECOND,
                                                         5 * SECOND,        10 * SECOND,
                                                         60 * SECOND,       NEVER};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned shard_count = 1; /* a power of two; constant once the library is initialized */
static struct counters plain_call_shards[MAX_SHARD_COUNT];
static struct site_metrics plain_call_metrics = {
    .shards = plain_call_shards, .site = {.function = "(plain)", .keys = "", .file = ""}};
static struct locked_site plain_call_sites[MAX_ANNOTATION_COUNT];
static struct site_metrics *last_metrics = &plain_call_metrics;
static struct site_metrics *by_identity;

/* By line, linked through `next`. They use the plain calls' shards, and are never removed. */
static struct site_metrics *_Atomic block_buckets[BLOCK_BUCKET_COUNT];

static void reset_in_child(void) {
    for (struct site_metrics *metrics = &plain_call_metrics; metrics != nullptr;
         metrics = metrics->next)
        memset(metrics->shards, 0, shard_count * sizeof *metrics->shards);
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

[[gnu::constructor(101)]] static void initialize_metrics(void) {
    unsigned cpu_count = (unsigned)get_nprocs_conf();
    while (shard_count < cpu_count && shard_count < MAX_SHARD_COUNT)
        shard_count *= 2;
    for (size_t i = 0; i < MAX_ANNOTATION_COUNT; i++) {
        plain_call_sites[i] = plain_call_metrics.site;
        plain_call_sites[i].annotation = (enum locked_annotation)i;
    }
}

static const char *get_next_string(const char *string) {
    return string + strlen(string) + 1;
}

/* Takes ownership of `identity` only on success. */
static struct site_metrics *add_site_metrics(const struct locked_site *site, char *identity,
                                             unsigned size) {
    size_t shards_size = shard_count * sizeof(struct counters);
    size_t padded_size = (sizeof(struct site_metrics) / CACHE_LINE_SIZE + 1) * CACHE_LINE_SIZE;
    struct site_metrics *metrics = aligned_alloc(CACHE_LINE_SIZE, padded_size + shards_size);
    if (metrics == nullptr)
        return nullptr;
    *metrics = (struct site_metrics){
        .shards = memset((char *)metrics + padded_size, 0, shards_size), .identity = identity};
    metrics->site.annotation = site->annotation;
    metrics->site.function = identity;
    metrics->site.keys = get_next_string(metrics->site.function);
    metrics->site.file = get_next_string(metrics->site.keys);
    metrics->site.line = site->line;
    metrics->site.index = site->index;
    HASH_ADD_KEYPTR(hh, by_identity, identity, size, metrics);
    if (metrics->hh.tbl == nullptr) {
        free(metrics);
        return nullptr;
    }
    last_metrics->next = metrics;
    last_metrics = metrics;
    return metrics;
}

/* Sites with equal attributes share their metrics, so a reloaded library continues its counts. */
static struct site_metrics *find_or_add_site_metrics(const struct locked_site *site) {
    char *identity;
    int size = asprintf(&identity, "%s%c%s%c%s%c%d %d %d", site->function, '\0', site->keys, '\0',
                        site->file, '\0', site->line, site->index, (int)site->annotation);
    if (size < 0)
        return nullptr;
    struct site_metrics *metrics;
    pthread_mutex_lock(&mutex);
    HASH_FIND(hh, by_identity, identity, (unsigned)size, metrics);
    if (metrics == nullptr)
        metrics = add_site_metrics(site, identity, (unsigned)size);
    pthread_mutex_unlock(&mutex);
    if (metrics == nullptr || metrics->identity != identity)
        free(identity);
    return metrics;
}

struct site_metrics *locked_get_site_metrics(struct locked_call_site *site) {
    if (site == nullptr)
        return &plain_call_metrics;
    struct site_metrics *metrics = __atomic_load_n(&site->metrics, __ATOMIC_ACQUIRE);
    if (metrics != nullptr)
        return metrics;
    int saved_errno = errno;
    metrics = find_or_add_site_metrics(&site->info);
    errno = saved_errno;
    if (metrics == nullptr)
        return &plain_call_metrics;
    __atomic_store_n(&site->metrics, metrics, __ATOMIC_RELEASE);
    return metrics;
}

/* NULL if memory ran out. */
static struct site_metrics *create_block_metrics(const char *function, const char *file, int line) {
    int saved_errno = errno;
    struct site_metrics *metrics = malloc(sizeof *metrics + strlen(function) + strlen(file) + 2);
    errno = saved_errno;
    if (metrics == nullptr)
        return nullptr;
    char *function_copy = (char *)(metrics + 1);
    char *file_copy = stpcpy(function_copy, function) + 1;
    stpcpy(file_copy, file);
    *metrics = (struct site_metrics){
        .shards = plain_call_shards,
        .site = {.function = function_copy, .keys = "", .file = file_copy, .line = line}};
    return metrics;
}

/* A block has no static storage to cache this in, because it may be in an inline function. Threads
 * that race on its first use may each add an entry. */
struct site_metrics *locked_get_block_metrics(const char *function, const char *file, int line) {
    struct site_metrics *_Atomic *bucket = &block_buckets[(unsigned)line % BLOCK_BUCKET_COUNT];
    struct site_metrics *first = *bucket;
    for (struct site_metrics *metrics = first; metrics != nullptr; metrics = metrics->next)
        if (metrics->site.line == line && strcmp(metrics->site.function, function) == 0 &&
            strcmp(metrics->site.file, file) == 0)
            return metrics;
    struct site_metrics *metrics = create_block_metrics(function, file, line);
    if (metrics == nullptr)
        return &plain_call_metrics;
    do
        metrics->next = first;
    while (!atomic_compare_exchange_weak(bucket, &first, metrics));
    return metrics;
}

static bool counts_as_plain_call(const struct site_metrics *metrics) {
    return metrics->shards == plain_call_shards;
}

const struct locked_site *locked_get_reported_site(const struct site_metrics *metrics,
                                                   enum locked_annotation annotation) {
    return counts_as_plain_call(metrics) ? &plain_call_sites[annotation] : &metrics->site;
}

const struct locked_site *locked_get_source_site(const struct site_metrics *metrics) {
    return metrics->site.line != 0 ? &metrics->site : nullptr;
}

/* The thread may move to another CPU at any time, so additions are still atomic. */
static struct counters *get_cpu_counters(const struct site_metrics *metrics) {
    return &metrics->shards[(unsigned)sched_getcpu() & (shard_count - 1)];
}

static void add_to_counter(atomic_counter *total, uint64_t amount) {
    atomic_fetch_add_explicit(total, amount, memory_order_relaxed);
}

void locked_add_to_counter(struct site_metrics *metrics, enum site_counter counter,
                           int64_t amount) {
    add_to_counter(&get_cpu_counters(metrics)->totals[counter], (uint64_t)amount);
}

static void record_duration(struct histogram *source, nanos duration) {
    size_t bucket = 0;
    while (duration > bucket_bounds[bucket])
        bucket++;
    add_to_counter(&source->buckets[bucket], 1);
    if (duration > 0)
        add_to_counter(&source->sum_ns, (uint64_t)duration);
}

bool locked_has_event_hook(void) {
    return atomic_load_explicit(&locked_is_event_hook_set, memory_order_relaxed);
}

static inline void notify_hook(enum locked_event_kind kind, const struct site_metrics *metrics,
                               struct locked_bytes key, nanos duration, enum locked_status status,
                               bool contended) {
    if (!locked_has_event_hook())
        return;
    const struct locked_site *site =
        counts_as_plain_call(metrics) ? &plain_call_metrics.site : &metrics->site;
    locked_event_notify(&(struct locked_event){kind, site, key, duration, status, contended});
}

void locked_record_acquisition(struct site_metrics *metrics, struct locked_bytes key, nanos waited,
                               bool contended) {
    record_duration(&get_cpu_counters(metrics)->entry_waits, waited);
    if (contended)
        locked_add_to_counter(metrics, COUNTER_CONTENDED, 1);
    notify_hook(LOCKED_EVENT_ENTERED, metrics, key, waited, LOCKED_OK, contended);
}

void locked_record_refusal(struct site_metrics *metrics, struct locked_bytes key, nanos waited,
                           enum locked_status cause) {
    struct counters *counters = get_cpu_counters(metrics);
    record_duration(&counters->refusal_waits, waited);
    add_to_counter(&counters->refused[cause], 1);
    notify_hook(LOCKED_EVENT_REFUSED, metrics, key, waited, cause, false);
}

void locked_record_hold_end(struct site_metrics *metrics, struct locked_bytes key, nanos held,
                            enum locked_status status) {
    record_duration(&get_cpu_counters(metrics)->holds, held);
    notify_hook(LOCKED_EVENT_LEFT, metrics, key, held, status, false);
}

void locked_record_renewal(struct site_metrics *metrics, struct locked_bytes key) {
    locked_add_to_counter(metrics, COUNTER_RENEWED, 1);
    notify_hook(LOCKED_EVENT_RENEWED, metrics, key, 0, LOCKED_OK, false);
}

void locked_record_loss(struct site_metrics *metrics, struct locked_bytes key) {
    locked_add_to_counter(metrics, COUNTER_LOST, 1);
    notify_hook(LOCKED_EVENT_LOST, metrics, key, 0, LOCKED_LOST, false);
}

int64_t locked_bucket_bound_ns(size_t bucket) {
    return bucket < LOCKED_BUCKET_COUNT ? bucket_bounds[bucket] : NEVER;
}

static void merge_histogram(struct locked_histogram *histogram, const struct histogram *source) {
    histogram->sum_ns += source->sum_ns;
    for (size_t i = 0; i < LOCKED_BUCKET_COUNT; i++) {
        uint64_t count = source->buckets[i];
        histogram->buckets[i] += count;
        histogram->count += count;
    }
}

static uint64_t sum_counter(const struct site_metrics *metrics, enum site_counter counter) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < shard_count; i++)
        sum += metrics->shards[i].totals[counter];
    return sum;
}

/* The sum can see a decrement on one CPU without the earlier increment on another. */
static uint64_t sum_gauge(const struct site_metrics *metrics, enum site_counter gauge) {
    return (uint64_t)max_i64((int64_t)sum_counter(metrics, gauge), 0);
}

static struct locked_metrics take_snapshot(const struct site_metrics *metrics) {
    struct locked_metrics result = {.site = &metrics->site,
                                    .contended = sum_counter(metrics, COUNTER_CONTENDED),
                                    .lost = sum_counter(metrics, COUNTER_LOST),
                                    .renewed = sum_counter(metrics, COUNTER_RENEWED),
                                    .held = sum_gauge(metrics, GAUGE_HELD),
                                    .waiting = sum_gauge(metrics, GAUGE_WAITING),
                                    .cache_hits = sum_counter(metrics, COUNTER_CACHE_HITS),
                                    .cache_misses = sum_counter(metrics, COUNTER_CACHE_MISSES),
                                    .cache_evictions = sum_counter(metrics, COUNTER_EVICTIONS),
                                    .replays = sum_counter(metrics, COUNTER_REPLAYS)};
    const struct counters *end = metrics->shards + shard_count;
    for (const struct counters *shard = metrics->shards; shard < end; shard++)
        merge_histogram(&result.wait, &shard->entry_waits);
    result.entered = result.wait.count;
    for (const struct counters *shard = metrics->shards; shard < end; shard++) {
        merge_histogram(&result.wait, &shard->refusal_waits);
        merge_histogram(&result.hold, &shard->holds);
        for (size_t i = 0; i < LOCKED_STATUS_SLOTS; i++)
            result.refused[i] += shard->refused[i];
    }
    return result;
}

void locked_metrics_each(locked_metrics_fn *visit, void *context) {
    for (const struct site_metrics *metrics = &plain_call_metrics; metrics != nullptr;
         metrics = metrics->next) {
        struct locked_metrics result = take_snapshot(metrics);
        if (metrics != &plain_call_metrics || result.wait.count + result.hold.count + result.lost +
                                                      result.waiting + result.cache_evictions >
                                                  0)
            visit(&result, context);
    }
}
