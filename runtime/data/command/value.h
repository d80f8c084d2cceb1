/* Values that own a heap copy of their bytes. */
#ifndef LOCKED_DATA_COMMAND_VALUE_H
#define LOCKED_DATA_COMMAND_VALUE_H

#include <locked/data/object.h>

/* Sets `*copy` to `bytes` and a NUL, in one malloc() block, which is `copy->storage`. Returns
 * false, and leaves `*copy` unchanged, if allocation fails. */
bool locked_value_copy(struct locked_bytes bytes, struct locked_value *copy);

#endif
