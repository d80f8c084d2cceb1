/* Memory for notifications, which must be delivered even when malloc() fails. Thread-safe, and safe
 * under any mutex. */
#ifndef LOCKED_CORE_EMERGENCY_POOL_H
#define LOCKED_CORE_EMERGENCY_POOL_H

#include <stddef.h>

/* malloc(), or else a part of a static 1 MiB pool. NULL if both are exhausted. */
void *locked_emergency_allocate(size_t size);

void locked_emergency_free(void *memory);

#endif
