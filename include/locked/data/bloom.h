/* A Bloom filter: a set with false positives, but no false negatives. Redisson's RBloomFilter
 * hashes differently, and is refused. */
#ifndef LOCKED_DATA_BLOOM_H
#define LOCKED_DATA_BLOOM_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* Filled by create or open. It borrows the object's name, and needs no freeing. If the filter is
 * deleted, expires or is recreated with another size, calls are LOCKED_INVALID. */
struct locked_bloom {
    struct locked_object object;
    uint32_t bits;
    uint32_t hashes;
};

/* Creates a filter whose false positives stay near `error_rate` (between 0 and 1) for up to
 * `insertions` elements, or opens it if it exists with that size. Another size is LOCKED_INVALID.
 */
LOCKED_API LOCKED_MUST_CHECK enum locked_status locked_bloom_create(struct locked_object object,
                                                                    int64_t insertions,
                                                                    double error_rate,
                                                                    struct locked_bloom *filter);

/* Opens an existing filter of any size. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status locked_bloom_open(struct locked_object object,
                                                                  struct locked_bloom *filter);

/* `added` is true if the element was certainly new. */
LOCKED_API enum locked_status locked_bloom_add(const struct locked_bloom *filter,
                                               struct locked_bytes element, bool *added);
LOCKED_API enum locked_status locked_bloom_contains(const struct locked_bloom *filter,
                                                    struct locked_bytes element, bool *found);

/* Pipelined, with one flag for each element. After a failure some may have been added. */
LOCKED_API enum locked_status locked_bloom_add_all(const struct locked_bloom *filter,
                                                   const struct locked_bytes *elements,
                                                   size_t count, bool *added);
LOCKED_API enum locked_status locked_bloom_contains_all(const struct locked_bloom *filter,
                                                        const struct locked_bytes *elements,
                                                        size_t count, bool *found);

/* Estimates how many distinct elements were added. */
LOCKED_API enum locked_status locked_bloom_count(const struct locked_bloom *filter, int64_t *count);

LOCKED_END_DECLS

#endif
