/* Keeps a session open from the first request on, and replaces one that has ended. */
#ifndef LOCKED_STORE_ZOOKEEPER_SESSION_H
#define LOCKED_STORE_ZOOKEEPER_SESSION_H

#include "store/zookeeper/state.h"

/* Starts the thread that opens and closes handles, unless it runs. */
bool locked_zookeeper_start_session(struct zookeeper_store *store, struct error *error);

/* Closes the session and joins that thread. Without the mutex. */
void locked_zookeeper_stop_session(struct zookeeper_store *store);

/* Sends a heartbeat, or ends a session that cannot reconnect, at the time that the second returns.
 */
void locked_zookeeper_maintain_session(struct zookeeper_store *store, nanos now);
nanos locked_zookeeper_get_maintenance_time(const struct zookeeper_store *store);

#endif
