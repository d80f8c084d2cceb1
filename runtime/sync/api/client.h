/* The lifetime of a client's session: first use, reconfiguration and shutdown. */
#ifndef LOCKED_SYNC_API_CLIENT_H
#define LOCKED_SYNC_API_CLIENT_H

#include <locked/client.h>

#include "sync/context/session.h"

/* Returns a reference to the session of `client` (NULL: the default one), opening it if need be. A
 * shutdown waits for locked_session_release(), and meanwhile admits only a call that `is_nested` in
 * a running one. NULL on failure. */
struct session *locked_session_join(struct locked_client *client, bool is_nested,
                                    struct error *error);

/* The same, nested if the calling thread holds a lock or has a cleanup handler. */
LOCKED_FOR_DATA struct session *locked_session_acquire(struct locked_client *client,
                                                       struct error *error);

#endif
