/* The timer task of each shard that renews, verifies and restores its grants in batches, and marks
 * those whose lease has ended as lost. */
#ifndef LOCKED_SYNC_ENGINE_LEASE_RENEWAL_H
#define LOCKED_SYNC_ENGINE_LEASE_RENEWAL_H

#include "core/event_loop.h"

/* The `run` function of `shard->renewal_task`. */
void locked_run_renewal_task(struct loop_task *task);

#endif
