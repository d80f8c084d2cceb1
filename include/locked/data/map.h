/* Fields and their values (Redisson's RMap). */
#ifndef LOCKED_DATA_MAP_H
#define LOCKED_DATA_MAP_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

struct locked_entry {
    struct locked_bytes field;
    struct locked_bytes value;
};

/* As locked_visit_fn. */
typedef bool locked_entry_fn(struct locked_entry entry, void *context);

LOCKED_API enum locked_status locked_map_get(struct locked_object map, struct locked_bytes field,
                                             struct locked_value *value);

/* `added` is whether the field is new. */
LOCKED_API enum locked_status locked_map_put(struct locked_object map, struct locked_bytes field,
                                             struct locked_bytes value, bool *added);
LOCKED_API enum locked_status locked_map_put_if_absent(struct locked_object map,
                                                       struct locked_bytes field,
                                                       struct locked_bytes value, bool *added);

/* Stores `value` only if the field holds `expected`. */
LOCKED_API enum locked_status locked_map_compare_and_set(struct locked_object map,
                                                         struct locked_bytes field,
                                                         struct locked_bytes expected,
                                                         struct locked_bytes value, bool *stored);

/* Adds to a field that is absent or holds an integer. */
LOCKED_API enum locked_status locked_map_add(struct locked_object map, struct locked_bytes field,
                                             int64_t delta, int64_t *sum);
LOCKED_API enum locked_status locked_map_remove(struct locked_object map, struct locked_bytes field,
                                                bool *removed);
LOCKED_API enum locked_status locked_map_contains(struct locked_object map,
                                                  struct locked_bytes field, bool *found);
LOCKED_API enum locked_status locked_map_size(struct locked_object map, int64_t *size);

/* Each is one atomic command. */
LOCKED_API enum locked_status locked_map_get_all(struct locked_object map,
                                                 const struct locked_bytes *fields, size_t count,
                                                 struct locked_value *values);
LOCKED_API enum locked_status locked_map_put_all(struct locked_object map,
                                                 const struct locked_entry *entries, size_t count);
LOCKED_API enum locked_status locked_map_remove_all(struct locked_object map,
                                                    const struct locked_bytes *fields, size_t count,
                                                    int64_t *removed);

/* Visits, a page at a time and in no order, every entry that exists for the whole iteration. If the
 * map shrinks meanwhile, one may be visited twice. */
LOCKED_API enum locked_status locked_map_each(struct locked_object map, locked_entry_fn *visit,
                                              void *context);

LOCKED_END_DECLS

#endif
