/* One value (Redisson's RBucket). `ttl_ms` is positive, LOCKED_NO_TTL or LOCKED_KEEP_TTL. */
#ifndef LOCKED_DATA_BUCKET_H
#define LOCKED_DATA_BUCKET_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

LOCKED_API enum locked_status locked_bucket_get(struct locked_object bucket,
                                                struct locked_value *value);
LOCKED_API enum locked_status locked_bucket_set(struct locked_object bucket,
                                                struct locked_bytes value, int64_t ttl_ms);
LOCKED_API enum locked_status locked_bucket_get_and_set(struct locked_object bucket,
                                                        struct locked_bytes value, int64_t ttl_ms,
                                                        struct locked_value *previous);
LOCKED_API enum locked_status locked_bucket_get_and_delete(struct locked_object bucket,
                                                           struct locked_value *previous);
LOCKED_API enum locked_status locked_bucket_set_if_absent(struct locked_object bucket,
                                                          struct locked_bytes value, int64_t ttl_ms,
                                                          bool *stored);

/* Stores `value` only if the bucket holds `expected`. */
LOCKED_API enum locked_status locked_bucket_compare_and_set(struct locked_object bucket,
                                                            struct locked_bytes expected,
                                                            struct locked_bytes value,
                                                            int64_t ttl_ms, bool *stored);

/* Deletes the bucket only if it holds `expected`. */
LOCKED_API enum locked_status locked_bucket_compare_and_delete(struct locked_object bucket,
                                                               struct locked_bytes expected,
                                                               bool *deleted);

/* `count` buckets of one client, on any nodes, pipelined. They are separate writes: after an outage
 * some may have been stored. */
LOCKED_API enum locked_status locked_bucket_get_all(const struct locked_object *buckets,
                                                    size_t count, struct locked_value *values);
LOCKED_API enum locked_status locked_bucket_set_all(const struct locked_object *buckets,
                                                    const struct locked_bytes *values, size_t count,
                                                    int64_t ttl_ms);

LOCKED_END_DECLS

#endif
