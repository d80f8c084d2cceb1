/* A retired client has the session that locked_configure() replaced, until its store has answered
 * the pending writes. They cannot pass to the next session, which has another client id and
 * possibly another store. It is in the client list, so exit() and fork() treat it like any other.
 *
 * Both functions need the lifecycle mutex, and unlock it meanwhile. */
#ifndef LOCKED_SYNC_API_RETIRED_CLIENTS_H
#define LOCKED_SYNC_API_RETIRED_CLIENTS_H

#include "sync/api/client_list.h"

/* Takes ownership of `client`, which is from malloc(), unused and not in the list. */
void locked_retire_client(struct locked_client *client);

/* Shuts every retired client down, within `deadline` and one watchdog. Those that
 * locked_session_flush() fails for stay open, and set `error`. */
void locked_close_retired_clients(nanos deadline, struct error *error);

#endif
