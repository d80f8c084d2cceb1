/* Publishes the edges of one long wait, and searches the store for a cycle through it. It runs on
 * the timer thread, so it never delays the waiting call.
 *
 * No read of several names is atomic, and a record may outlive its wait or its process. So the
 * victim needs three searches with the same members. The first shows that every wait has begun. The
 * second reads each wait's sequence. A later one finds every sequence higher by 2, which only a
 * request that was created after the second can have written. All waits therefore existed at the
 * end of the first search, and a grant that is still there was held then. */
#ifndef LOCKED_SYNC_ENGINE_DEADLOCK_DETECTOR_H
#define LOCKED_SYNC_ENGINE_DEADLOCK_DETECTOR_H

#include "sync/context/command.h"
#include "sync/context/waker.h"
#include "sync/engine/wait_edge.h"

#define DEADLOCK_LOG_SIZE 704

struct deadlock_report {
    char error_text[ERROR_TEXT_SIZE];
    char log_text[DEADLOCK_LOG_SIZE];
};

/* `edges` is a non-empty list of STORE_PUT_WAIT commands of one wait, of which the detector takes
 * ownership. It wakes `waker` if that wait is a victim. NULL if memory ran out. */
struct deadlock_detector *locked_detector_start(struct session *session,
                                                struct store_request *edges, nanos wait_deadline,
                                                struct waker *waker);

/* NULL unless the wait is a victim. Valid until the detector stops. Any thread. */
const struct deadlock_report *locked_detector_get_report(const struct deadlock_detector *detector);

/* Removes the edges in the background, and frees the detector. Waits for the timer thread, but for
 * no I/O. The caller has a reference to the session. */
void locked_detector_stop(struct deadlock_detector *detector);

#endif
