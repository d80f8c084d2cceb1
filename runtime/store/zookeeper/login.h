/* Gives a session the identities of the URL's user, and follows its password file. A session keeps
 * every identity that it was given. */
#ifndef LOCKED_STORE_ZOOKEEPER_LOGIN_H
#define LOCKED_STORE_ZOOKEEPER_LOGIN_H

#include "store/zookeeper/state.h"

/* Reads the password file again. Releases the mutex meanwhile. */
void locked_zookeeper_refresh_credentials(struct zookeeper_store *store);

/* For a session that has no identity yet: adds the latest and the previous password. Returns
 * whether the session may send requests. */
bool locked_zookeeper_log_in(struct zookeeper_store *store);

/* Adds the new password once no request is in flight, if `is_draining`. Returns whether requests
 * may be sent. */
bool locked_zookeeper_finish_draining(struct zookeeper_store *store);

/* Reads the chroot's ACL, and then starts to drain if the password has changed. */
void locked_zookeeper_poll_access(struct zookeeper_store *store);

#endif
