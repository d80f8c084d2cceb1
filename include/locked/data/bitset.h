/* Bits numbered from 0 to 2^32 - 1 (Redisson's RBitSet). Redis stores all up to the highest
 * one written. */
#ifndef LOCKED_DATA_BITSET_H
#define LOCKED_DATA_BITSET_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* As locked_visit_fn. */
typedef bool locked_bit_fn(int64_t index, void *context);

LOCKED_API enum locked_status locked_bitset_get(struct locked_object bits, int64_t index,
                                                bool *value);
LOCKED_API enum locked_status locked_bitset_set(struct locked_object bits, int64_t index,
                                                bool value, bool *previous);

/* One atomic command. */
LOCKED_API enum locked_status
locked_bitset_set_all(struct locked_object bits, const int64_t *indexes, size_t count, bool value);

/* How many bits are set. */
LOCKED_API enum locked_status locked_bitset_count(struct locked_object bits, int64_t *count);

/* Visits the bits that are set, in order, a page at a time. */
LOCKED_API enum locked_status locked_bitset_each(struct locked_object bits, locked_bit_fn *visit,
                                                 void *context);

LOCKED_END_DECLS

#endif
