/* What an acquisition does for <locked/testing.h> if its session `is_testable`. */
#ifndef LOCKED_SYNC_TESTING_HOOKS_H
#define LOCKED_SYNC_TESTING_HOOKS_H

#include "sync/context/call_context.h"

/* Before the first step. A matching injection sets `call->error`, or, if the call's body is to run
 * under a lost grant, returns the request to pass to locked_record_test_acquisition(). */
struct lock_request *locked_apply_injection(struct call *call);

/* After the commit. Adds the keys to the history, and revokes `lost_request` unless it is NULL. */
void locked_record_test_acquisition(const struct call *call,
                                    const struct lock_request *lost_request);

#endif
