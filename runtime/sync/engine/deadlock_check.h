/* Decides when a blocking acquisition needs a deadlock detector, and which of its caller's grants
 * are edges: those that last for as long as the call waits. Only the calling thread uses it. */
#ifndef LOCKED_SYNC_ENGINE_DEADLOCK_CHECK_H
#define LOCKED_SYNC_ENGINE_DEADLOCK_CHECK_H

#include "sync/engine/acquisition_state.h"

/* Starts zeroed. */
struct deadlock_check {
    /* These two identify the current wait: the awaited key, and the call's grant before it. */
    size_t key_index;
    uint64_t previous_serial;
    nanos wait_start; /* 0 before the first wait */
    bool has_collected_edges;
    bool has_reader_block;              /* when it collected them */
    struct deadlock_detector *detector; /* NULL without edges */
};

/* For each STEP_WAIT. Returns when the next step is due at the latest. If the call is the victim of
 * a deadlock, sets its error and returns 0. */
nanos locked_check_deadlock(struct deadlock_check *check, struct acquisition *acquisition);

/* For the end of the acquisition. */
void locked_end_deadlock_check(struct deadlock_check *check);

#endif
