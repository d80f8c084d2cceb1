/* The client side of the driver protocol, which c/driver.h describes. */
#ifndef PEERS_JOB_H
#define PEERS_JOB_H

#include "peers/c/driver.h"
#include "peers/peer.h"

struct job_result {
    uint64_t overlaps;
    uint64_t refusals;
    uint64_t calls; /* including refusals */
    uint64_t waits[WAIT_BUCKETS];
};

/* Sends `job` to `driver`. `job->counters_path` is ignored; all jobs share one file. */
void job_send(struct peer *driver, const struct job *job);

/* Reads the driver's reply, adds it to `result`, and returns its call count. */
uint64_t job_collect(struct peer *driver, struct job_result *result);

/* Returns the counter of key 0, which the drivers update while they run. */
const struct counter *get_first_counter(void);

/* Returns the wait time at quantile `fraction`, accurate to about 2%. */
double get_wait_percentile_ns(const struct job_result *result, double fraction);

#endif
