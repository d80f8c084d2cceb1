/* The releases of release=async, whose callers have returned. Each has a reference to its session,
 * and ends within that session's timeout. What is unanswered by then goes to the retry queue. */
#ifndef LOCKED_SYNC_ENGINE_BACKGROUND_RELEASE_H
#define LOCKED_SYNC_ENGINE_BACKGROUND_RELEASE_H

#include "sync/engine/release_state.h"

/* Takes over `release`, which has had no step, and sends its requests. Returns false, and takes
 * nothing, if the store has no post(), too many are running, or memory ran out. */
bool locked_begin_background_release(const struct release *release);

/* Waits for those of one client that have begun so far, or until `deadline` on the real clock. Not
 * on the timer thread. Cancellation must be disabled. */
void locked_wait_for_background_releases(const struct session_usage *usage, nanos deadline);

#endif
