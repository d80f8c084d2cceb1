/* An acquisition and a release are state machines. A step of one takes the current time, does no
 * I/O, reads no clock and never sleeps. It returns what its driver must do before the next step. */
#ifndef LOCKED_SYNC_ENGINE_STEP_H
#define LOCKED_SYNC_ENGINE_STEP_H

#include "store/store.h"

enum step_action {
    STEP_SEND, /* run `requests`, until all have a result or until `deadline` */
    STEP_WAIT, /* sleep until `deadline` or a wakeup; an earlier step is harmless */
    STEP_DONE
};

struct step {
    enum step_action action;
    struct store_request *requests; /* a list, which the state machine owns */
    nanos deadline;
};

#endif
