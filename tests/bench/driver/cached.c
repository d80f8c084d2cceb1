/* Benchmarks of CACHED and IDEMPOTENT. The call that computes the value of a hit is not timed. */
#include <stdlib.h>
#include <string.h>

#include "operations.h"

struct small {
    char bytes[16];
};

static thread_local long compute_count;

CACHED(keys = "%s:%ld", ttl = 60000, fail = (struct small){{0}})
static struct small get_small_value(const char *name, long id) {
    compute_count++;
    return (struct small){{name[0], (char)id}};
}

static bool encode_text(const void *result, char **data, size_t *size) {
    const char *text = *(char *const *)result;
    *size = strlen(text);
    return (*data = strdup(text)) != nullptr;
}

static bool decode_text(const char *data, size_t size, void *result) {
    return (*(char **)result = strndup(data, size)) != nullptr;
}

/* Used only in the annotation below, which clang-tidy does not expand. */
[[maybe_unused]] static const struct locked_codec text_codec = {"text", encode_text, decode_text};

CACHED(keys = "%s:%ld:%zu", ttl = 60000, codec = &text_codec, unless = result == nullptr)
static char *get_large_value(const char *name, long id, size_t size) {
    compute_count++;
    char *text = calloc(size + 1, 1);
    if (text) {
        memset(text, name[0], size);
        text[1] = (char)(id + 1);
    }
    return text;
}

static bool returns_expected_value(const struct job *job, long id) {
    if (job->value_size == sizeof(struct small))
        return get_small_value(job->name, id).bytes[1] == (char)id;
    char *text = get_large_value(job->name, id, (size_t)job->value_size);
    bool is_expected = text && text[1] == (char)(id + 1);
    free(text);
    return is_expected;
}

static void run_cache_hit(struct worker *worker) {
    bool is_expected = returns_expected_value(worker->job, worker->key);
    check_status(locked_last_status());
    if (!is_expected || compute_count != 1)
        driver_fail(worker->job->name, "expected a cache hit");
}

CACHED(keys = "%s:%ld", ttl = 60000, local = true, fail = (struct small){{0}})
static struct small get_local_value(const char *name, long id) {
    compute_count++;
    return (struct small){{name[0], (char)id}};
}

static void run_local_hit(struct worker *worker) {
    struct small value = get_local_value(worker->job->name, worker->key);
    check_status(locked_last_status());
    if (value.bytes[1] != (char)worker->key || compute_count != 1)
        driver_fail(worker->job->name, "expected a cache hit");
}

static void fill_local_cache(struct worker *worker) {
    run_local_hit(worker); /* computes the value */
    run_local_hit(worker); /* copies it into the local cache */
}

IDEMPOTENT(keys = "%s:%ld:%ld", ttl = ttl_ms, fingerprint = (cents))
static long charge([[maybe_unused]] const char *name, [[maybe_unused]] long id,
                   [[maybe_unused]] long serial, long cents, [[maybe_unused]] long ttl_ms) {
    compute_count++;
    return cents;
}

/* The short ttl limits the server's memory. */
static void run_first_call(struct worker *worker) {
    long serial = compute_count;
    charge(worker->job->name, worker->key, serial, 5, 1000);
    check_status(locked_last_status());
    if (compute_count != serial + 1)
        driver_fail(worker->job->name, "expected a first call");
}

static void run_replay(struct worker *worker) {
    long cents = charge(worker->job->name, worker->key, 0, 5, 60000);
    check_status(locked_last_status());
    if (cents != 5 || compute_count != 1)
        driver_fail(worker->job->name, "expected a replay");
}

const struct operation cached_operations[] = {
    {"idempotent-first", .call = run_first_call},
    {"idempotent-replay", run_replay, .prepare = run_replay},
    {"cached", run_cache_hit, .prepare = run_cache_hit},
    {"cached-local", run_local_hit, .prepare = fill_local_cache},
    {},
};
