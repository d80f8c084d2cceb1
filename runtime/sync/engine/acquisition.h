/* The state machine that acquires a call's keys, for every kind. It acquires them in sorted order,
 * and waits only while it has no key after the one that it waits for, so it cannot deadlock. */
#ifndef LOCKED_SYNC_ENGINE_ACQUISITION_H
#define LOCKED_SYNC_ENGINE_ACQUISITION_H

#include "sync/engine/acquisition_state.h"
#include "sync/engine/step.h"

/* Prepares to acquire `call->keys`, unless the call has failed already. After a failure the call
 * holds nothing and takes no step. */
bool locked_acquisition_init(struct acquisition *acquisition, struct call *call,
                             struct waker *waker, nanos now);

/* After STEP_DONE the outcome is `call->error`. After STEP_WAIT, a driver may set that error to end
 * the acquisition. */
struct step locked_acquisition_step(struct acquisition *acquisition, nanos now);

#endif
