/* Distinct members in the order of their scores, then of their bytes (Redisson's
 * RScoredSortedSet). A score may be infinite, but not NaN. */
#ifndef LOCKED_DATA_SORTED_H
#define LOCKED_DATA_SORTED_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

struct locked_scored {
    struct locked_bytes member;
    double score;
};

/* As locked_visit_fn. */
typedef bool locked_scored_fn(struct locked_scored scored, void *context);

/* Adds the member, or changes its score. */
LOCKED_API enum locked_status
locked_sorted_add(struct locked_object set, struct locked_bytes member, double score, bool *added);

/* One atomic command. */
LOCKED_API enum locked_status locked_sorted_add_all(struct locked_object set,
                                                    const struct locked_scored *members,
                                                    size_t count, int64_t *added);
LOCKED_API enum locked_status locked_sorted_add_score(struct locked_object set,
                                                      struct locked_bytes member, double delta,
                                                      double *score);
LOCKED_API enum locked_status locked_sorted_remove(struct locked_object set,
                                                   struct locked_bytes member, bool *removed);

/* NaN for an absent member. */
LOCKED_API enum locked_status locked_sorted_score(struct locked_object set,
                                                  struct locked_bytes member, double *score);

/* 0 for the lowest member, -1 for an absent one. */
LOCKED_API enum locked_status locked_sorted_rank(struct locked_object set,
                                                 struct locked_bytes member, int64_t *rank);
LOCKED_API enum locked_status locked_sorted_size(struct locked_object set, int64_t *size);

/* Remove the lowest or the highest member. */
LOCKED_API enum locked_status locked_sorted_pop_first(struct locked_object set,
                                                      struct locked_value *member, double *score);
LOCKED_API enum locked_status locked_sorted_pop_last(struct locked_object set,
                                                     struct locked_value *member, double *score);

/* The rest take the members with `min` <= score <= `max`. */
LOCKED_API enum locked_status locked_sorted_count(struct locked_object set, double min, double max,
                                                  int64_t *count);
LOCKED_API enum locked_status locked_sorted_remove_range(struct locked_object set, double min,
                                                         double max, int64_t *removed);

/* Visit in ascending or descending order, a page at a time. A member that keeps its score for the
 * whole iteration is visited exactly once. */
LOCKED_API enum locked_status locked_sorted_each(struct locked_object set, double min, double max,
                                                 locked_scored_fn *visit, void *context);
LOCKED_API enum locked_status locked_sorted_each_reversed(struct locked_object set, double min,
                                                          double max, locked_scored_fn *visit,
                                                          void *context);

LOCKED_END_DECLS

#endif
