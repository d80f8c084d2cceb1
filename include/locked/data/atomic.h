/* A 64-bit counter (Redisson's RAtomicLong). It is 0 while absent, and writes keep its TTL. */
#ifndef LOCKED_DATA_ATOMIC_H
#define LOCKED_DATA_ATOMIC_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

LOCKED_API enum locked_status locked_atomic_get(struct locked_object counter, int64_t *value);
LOCKED_API enum locked_status locked_atomic_set(struct locked_object counter, int64_t value);

/* LOCKED_INVALID if the sum would overflow. */
LOCKED_API enum locked_status locked_atomic_add(struct locked_object counter, int64_t delta,
                                                int64_t *sum);
LOCKED_API enum locked_status locked_atomic_get_and_set(struct locked_object counter, int64_t value,
                                                        int64_t *previous);
LOCKED_API enum locked_status locked_atomic_compare_and_set(struct locked_object counter,
                                                            int64_t expected, int64_t value,
                                                            bool *stored);

LOCKED_END_DECLS

#endif
