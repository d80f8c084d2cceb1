/* Elements by index (Redisson's RList). Index 0 is the first and -1 the last. The functions
 * of queue.h work on the same objects. */
#ifndef LOCKED_DATA_LIST_H
#define LOCKED_DATA_LIST_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

/* Append. `size` is the length afterwards. */
LOCKED_API enum locked_status locked_list_add(struct locked_object list,
                                              struct locked_bytes element, int64_t *size);
LOCKED_API enum locked_status locked_list_add_all(struct locked_object list,
                                                  const struct locked_bytes *elements, size_t count,
                                                  int64_t *size);

/* An index outside the list gives an absent value. */
LOCKED_API enum locked_status locked_list_get(struct locked_object list, int64_t index,
                                              struct locked_value *element);

/* An index outside the list is LOCKED_INVALID. */
LOCKED_API enum locked_status locked_list_set(struct locked_object list, int64_t index,
                                              struct locked_bytes element);

/* The first equal element; `index` is -1 if there is none. */
LOCKED_API enum locked_status locked_list_index_of(struct locked_object list,
                                                   struct locked_bytes element, int64_t *index);
LOCKED_API enum locked_status locked_list_remove(struct locked_object list,
                                                 struct locked_bytes element, bool *removed);

/* Keeps only the elements from `first` to `last`, both included. */
LOCKED_API enum locked_status locked_list_trim(struct locked_object list, int64_t first,
                                               int64_t last);
LOCKED_API enum locked_status locked_list_size(struct locked_object list, int64_t *size);

/* Visits, in order, the elements that the list had when the call began. The first 25,000, up to
 * about 8 MiB, are copied then. The others are read a page at a time, and the call ends LOCKED_BUSY
 * before a page whose values have changed or moved. A list of more than 1,000,000 elements or
 * 64 MiB is LOCKED_INVALID, and none is visited. */
LOCKED_API enum locked_status locked_list_each(struct locked_object list, locked_visit_fn *visit,
                                               void *context);

LOCKED_END_DECLS

#endif
