/* Chooses a claim's next step. */
#ifndef LOCKED_STORE_ZOOKEEPER_CLAIM_DRIVER_H
#define LOCKED_STORE_ZOOKEEPER_CLAIM_DRIVER_H

#include "store/zookeeper/state.h"

/* Adds the operation to the claim of its owner id, and advances that. False if memory ran out. */
bool locked_zookeeper_add_to_claim(struct zookeeper_store *store, struct operation *operation);

/* Takes every step that needs no reply. May free the claim. */
void locked_zookeeper_advance_claim(struct claim *claim);

/* Makes every claim absent, for a session that has ended. */
void locked_zookeeper_reset_claims(struct zookeeper_store *store);

/* Begins to delete every node. */
void locked_zookeeper_expire_claims(struct zookeeper_store *store);

#endif
