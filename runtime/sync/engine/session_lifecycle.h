/* Creates and destroys the engine's state for one client of a store. */
#ifndef LOCKED_SYNC_ENGINE_SESSION_LIFECYCLE_H
#define LOCKED_SYNC_ENGINE_SESSION_LIFECYCLE_H

#include "sync/context/session.h"

/* The session takes all its time from `store->clock`, and owns `store` unless this fails.
 * `settings` and `usage` must outlive it. NULL if memory ran out. */
struct session *locked_session_create(struct store *store, const struct settings *settings,
                                      struct session_usage *usage, struct error *error);

/* Waits until `deadline` on the real clock for the pending writes that no lease makes redundant.
 * LOCKED_BUSY if some remain. With a `deadline` of 0, the caller may hold the lifecycle mutex. */
bool locked_session_flush(struct session *session, nanos deadline, struct error *error);

/* For an unused session that gets no further call. Ends all its work but the retries. */
void locked_session_retire(struct session *session);

/* No call may be running and nothing held. Retries have until `deadline` on the real clock, and one
 * watchdog at most. Closes the store. */
void locked_session_destroy(struct session *session, nanos deadline);

#endif
