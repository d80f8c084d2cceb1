/* Distinct members (Redisson's RSet). */
#ifndef LOCKED_DATA_SET_H
#define LOCKED_DATA_SET_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

LOCKED_API enum locked_status locked_set_add(struct locked_object set, struct locked_bytes member,
                                             bool *added);
LOCKED_API enum locked_status locked_set_remove(struct locked_object set,
                                                struct locked_bytes member, bool *removed);
LOCKED_API enum locked_status locked_set_contains(struct locked_object set,
                                                  struct locked_bytes member, bool *found);
LOCKED_API enum locked_status locked_set_size(struct locked_object set, int64_t *size);

/* Removes a random member. */
LOCKED_API enum locked_status locked_set_pop(struct locked_object set, struct locked_value *member);

/* Each is one atomic command. */
LOCKED_API enum locked_status locked_set_add_all(struct locked_object set,
                                                 const struct locked_bytes *members, size_t count,
                                                 int64_t *added);
LOCKED_API enum locked_status locked_set_remove_all(struct locked_object set,
                                                    const struct locked_bytes *members,
                                                    size_t count, int64_t *removed);

/* As locked_map_each(). */
LOCKED_API enum locked_status locked_set_each(struct locked_object set, locked_visit_fn *visit,
                                              void *context);

LOCKED_END_DECLS

#endif
