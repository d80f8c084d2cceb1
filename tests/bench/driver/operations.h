/* The operations that the Locked driver can time, one table per interface. */
#ifndef BENCH_DRIVER_OPERATIONS_H
#define BENCH_DRIVER_OPERATIONS_H

#include <locked/locked.h>

#include "peers/c/driver.h"

extern const struct operation annotated_operations[];
extern const struct operation api_operations[];
extern const struct operation cached_operations[];
extern const struct operation data_operations[];

/* Exits unless `status` is LOCKED_OK: a refusal or a loss would invalidate the measurement. */
static inline void check_status(enum locked_status status) {
    if (status != LOCKED_OK)
        driver_fail(locked_status_name(status), locked_last_error());
}

/* Returns whether `status` is a grant. Counts LOCKED_BUSY as a refusal, and exits on any other. */
static inline bool check_timed_status(struct worker *worker, enum locked_status status) {
    if (status == LOCKED_BUSY)
        worker->refusal_count++;
    else
        check_status(status);
    return status == LOCKED_OK;
}

/* Keeps the job's `in_flight` acquisitions running from the calling thread. */
void run_event_loop(struct worker *worker);

void format_key(const struct worker *worker, char key[static JOB_TEXT_SIZE]);

#define THROTTLE_RATE 1000000 /* higher than any measured rate, so that every call is granted */
#define THROTTLE_PER_MS 100

#endif
