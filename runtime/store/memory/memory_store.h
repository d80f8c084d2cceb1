/* memory://: store.h on one state machine that all clients of the process share. Thread-safe.
 *
 * call() never blocks on anything but the store's mutex, so unlike that of other stores it may also
 * run on the timer thread, and with a mutex of the engine held. */
#ifndef LOCKED_STORE_MEMORY_MEMORY_STORE_H
#define LOCKED_STORE_MEMORY_MEMORY_STORE_H

#include "store/store.h"

/* Fails in a forked child. */
bool locked_memory_check_process(struct error *error);

/* NULL on failure, which includes that check. */
struct store *locked_memory_store_open(const struct settings *settings, struct error *error);

/* The rest need an open store. */

/* For inspection. The caller frees the copy; NULL if memory ran out. */
struct memory_state *locked_memory_store_copy_state(void);

/* Advances the clock. Waiters keep their queue positions, and all else expires as usual. */
void locked_memory_store_advance_clock(nanos duration);

/* Removes every name, and notifies every subscription. */
void locked_memory_store_reset(void);

/* How often the store has been reset. The cache in liblocked-data clears itself when it changes. */
LOCKED_FOR_DATA uint64_t locked_memory_get_reset_count(void);

#endif
