/* The clock of memory://: real time plus an offset that tests can increase. Its timer thread is the
 * event loop's. Thread-safe. */
#ifndef LOCKED_STORE_MEMORY_ADJUSTABLE_CLOCK_H
#define LOCKED_STORE_MEMORY_ADJUSTABLE_CLOCK_H

#include "core/injected_clock.h"

struct clock *locked_memory_get_clock(void);

/* Adds `duration` to the clock. The caller ensures that the time does not overflow. */
void locked_memory_clock_advance(nanos duration);

/* Runs the tasks that are due, and returns whether there were any. Event loop thread only. */
bool locked_memory_clock_run_due_tasks(void);

#endif
