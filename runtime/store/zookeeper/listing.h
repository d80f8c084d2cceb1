/* Lists a key's children, and reconciles the claims with them. The server answers a session's
 * requests in order, so a listing reflects exactly the writes whose replies precede it. */
#ifndef LOCKED_STORE_ZOOKEEPER_LISTING_H
#define LOCKED_STORE_ZOOKEEPER_LISTING_H

#include "store/zookeeper/state.h"

/* Sends the requested listing, if any. `*has_barrier` lets several keys share one. */
void locked_zookeeper_send_listing(struct key *key, bool *has_barrier);

#endif
