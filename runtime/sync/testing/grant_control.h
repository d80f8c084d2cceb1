/* Changes a grant in the lock table and in the store in one step. Only for sessions on memory://,
 * whose call() may run with a shard's mutex held. */
#ifndef LOCKED_SYNC_TESTING_GRANT_CONTROL_H
#define LOCKED_SYNC_TESTING_GRANT_CONTROL_H

#include "sync/table/grant.h"

/* Marks the grant lost, and removes it from the store. Needs the shard's mutex. */
void locked_revoke_grant(struct grant *grant);

/* The two halves of that, for the grants of a key that a call is using. A caller that does the
 * first on every session before the second cannot revoke a waiter that the second lets in. Each
 * returns the number of grants. */
size_t locked_mark_key_lost(struct session *session, const struct lock_key *key);
size_t locked_remove_lost_grants(struct session *session, const struct lock_key *key);

/* The first half for every key. */
void locked_mark_all_keys_lost(struct session *session);

/* Extends each renewed grant to what renewal would have made of it `step_ms` from now. */
void locked_renew_ahead(struct session *session, int64_t step_ms);

#endif
