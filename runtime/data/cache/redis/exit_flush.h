/* Delays exit() while evictions are pending. Every function is thread-safe. */
#ifndef LOCKED_DATA_CACHE_REDIS_EXIT_FLUSH_H
#define LOCKED_DATA_CACHE_REDIS_EXIT_FLUSH_H

#include <stdint.h>

/* Until the matching call below, exit() waits for up to `timeout_ms`. */
void locked_cache_begin_exit_delay(int64_t timeout_ms);
void locked_cache_end_exit_delay(void);

#endif
