/* The contenders' driver processes. Each workload starts new ones, except that each Java library's
 * JVM is reused to keep its JIT-compiled code. */
#ifndef BENCH_DRIVERS_H
#define BENCH_DRIVERS_H

#include "peers/peer.h"
#include "workloads.h"

/* Sets the program of the baseline contenders. `path` must stay valid. */
void set_baseline_driver(const char *path);

/* Whether the baseline driver of `contender` has `operation`. Starts the driver. */
bool is_operation_supported(enum contender contender, const char *operation);

/* Whether the driver program of `contender` exists. */
bool is_contender_built(enum contender contender);

/* Returns an array of `count` running drivers. Sets `*started` if any had to be started. */
struct peer *get_drivers(enum contender contender, int count, bool *started);

/* Stops every driver except the JVMs. */
void stop_workload_drivers(void);

/* Closes the JVMs' clients. Call it before stopping the servers. */
void disconnect_jvms(void);

void stop_jvms(void);

#endif
