/* Asks for a listing of a key's children. */
#ifndef LOCKED_STORE_ZOOKEEPER_LISTING_REQUEST_H
#define LOCKED_STORE_ZOOKEEPER_LISTING_REQUEST_H

#include "store/zookeeper/state.h"

/* All requests until the next unlock share one listing. */
void locked_zookeeper_request_listing(struct key *key, enum listing_flags flags);

/* Suspends the claim until a listing has arrived. */
void locked_zookeeper_await_listing(struct claim *claim, enum listing_flags flags);
void locked_zookeeper_stop_awaiting_listing(struct claim *claim);

#endif
