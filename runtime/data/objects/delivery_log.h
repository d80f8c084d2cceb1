/* Which attempt of each item of a delayed queue this process has taken. An item has the same id in
 * every delivery, so this identifies the delivery that a caller means. Thread-safe. */
#ifndef LOCKED_DATA_OBJECTS_DELIVERY_LOG_H
#define LOCKED_DATA_OBJECTS_DELIVERY_LOG_H

#include <locked/base.h>

/* Records that the calling thread has taken the item. Past a memory limit, the least recently used
 * items are removed. */
void locked_delivery_log_add(struct locked_bytes id, int64_t attempt);

/* The latest attempt of the calling thread, else that of the process, else 1. */
int64_t locked_delivery_log_get_attempt(struct locked_bytes id);

void locked_delivery_log_remove(struct locked_bytes id);

#endif
