/* What all data objects have in common.
 *
 * Ownership: a call only borrows its arguments, and a callback only borrows what it is given. Every
 * `struct locked_value` that a call fills belongs to the caller, who frees it with
 * locked_value_free().
 *
 * Functions are thread-safe unless their header says otherwise. Times are milliseconds. A pointer
 * to a flag or a number may be NULL to discard that result. After a failure, results are
 * zero and values absent. An object that does not exist reads as empty.
 *
 * A write succeeds only once the replicas have acknowledged it. The exception is a call that pops,
 * polls or takes an element: once it has the element it is LOCKED_OK, so that none is lost. */
#ifndef LOCKED_DATA_OBJECT_H
#define LOCKED_DATA_OBJECT_H

#include <locked/client.h>

LOCKED_BEGIN_DECLS

#define LOCKED_NO_TTL (-1)   /* as `ttl_ms`: never expires */
#define LOCKED_KEEP_TTL (-2) /* as `ttl_ms` of a bucket: expires when it would have */

#define LOCKED_MAX_VALUE_SIZE 536870912 /* bytes in one value, field or member */
#define LOCKED_MAX_BULK 250000          /* elements in one bulk call */

/* Names an object. There is nothing to open or close. */
struct locked_object {
    const char *name;             /* the Redis key; the `prefix` setting does not apply */
    struct locked_client *client; /* NULL: the process's */
};

/* Bytes that Redis returned. */
struct locked_value {
    const char *data; /* NULL if absent; otherwise followed by a NUL that `size` does not count */
    size_t size;
    void *storage; /* private, like `release` */
    void (*release)(void *storage);
};

/* Frees the bytes and leaves the value absent. Harmless on an absent or zeroed value. */
LOCKED_API void locked_value_free(struct locked_value *value);

/* Called for each element, on the caller's thread; false ends the iteration. It may call the
 * library. */
typedef bool locked_visit_fn(struct locked_bytes element, void *context);

static inline struct locked_object locked_named(const char *name) {
    struct locked_object object = {name, NULL};
    return object;
}

static inline struct locked_bytes locked_binary(const void *data, size_t size) {
    struct locked_bytes bytes = {data, size};
    return bytes;
}

/* `text` without its NUL. Calls refuse the result for a NULL `text`. */
static inline struct locked_bytes locked_text(const char *text) {
    return locked_binary(text, text ? __builtin_strlen(text) : 1);
}

LOCKED_API enum locked_status locked_object_exists(struct locked_object object, bool *exists);
LOCKED_API enum locked_status locked_object_delete(struct locked_object object, bool *existed);

/* Deletes the object in `ttl_ms`, which is positive or LOCKED_NO_TTL. */
LOCKED_API enum locked_status locked_object_expire(struct locked_object object, int64_t ttl_ms,
                                                   bool *exists);

/* The remaining time: LOCKED_NO_TTL if it never expires, 0 if it does not exist. */
LOCKED_API enum locked_status locked_object_ttl(struct locked_object object, int64_t *ttl_ms);

/* A write is never sent twice. True if this thread's latest data call was a write that failed,
 * yet may have been applied, once. Also true after a successful pop that the replicas did not
 * acknowledge: a failover may deliver its element again. */
LOCKED_API bool locked_write_uncertain(void);

LOCKED_END_DECLS

#endif
