/* The thread of a worker that calls an IDEMPOTENT function. */
#ifndef LOCKED_FAULTS_IDEMPOTENT_CALLER_H
#define LOCKED_FAULTS_IDEMPOTENT_CALLER_H

#include "faults/worker.h"

/* A task that runs until PHASE_WORK ends. `argument` is the struct shared_state. */
int run_idempotent_caller(void *argument, int worker_number);

#endif
