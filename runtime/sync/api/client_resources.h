/* What a client owns: its settings, its session, and a share of the background threads. */
#ifndef LOCKED_SYNC_API_CLIENT_RESOURCES_H
#define LOCKED_SYNC_API_CLIENT_RESOURCES_H

#include "sync/api/client_list.h"

/* For settings from malloc(). Ignores NULL. */
void locked_free_settings(struct settings *settings);

/* Each session has one reference. */
bool locked_retain_background_threads(struct error *error);
void locked_release_background_threads(void);

/* Takes the session and settings of a client that nothing uses, and frees them. `deadline` is that
 * of locked_session_destroy(). Needs the lifecycle mutex, and unlocks it meanwhile. */
void locked_free_client_resources(struct locked_client *client, nanos deadline);

#endif
