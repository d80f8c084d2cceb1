/* The order of a key's nodes: which claims are blocked, and whom to watch or notify. */
#ifndef LOCKED_STORE_ZOOKEEPER_QUEUE_H
#define LOCKED_STORE_ZOOKEEPER_QUEUE_H

#include "store/zookeeper/state.h"

/* Bounds the size of a listing, which each waiting client reads when the key changes hands. */
constexpr size_t MAX_FAIR_NODE_COUNT = 256;

static inline bool must_defer_fair_claim(const struct key *key) {
    return key->deferred_claims != nullptr || key->fair_count >= MAX_FAIR_NODE_COUNT;
}

/* By the latest listing. An absent claim counts as the last. A claim of this client that is being
 * deleted blocks nothing, because no body runs under it. */
bool locked_zookeeper_is_claim_blocked(const struct claim *claim);

/* Whether a waiter of this client blocks the claim, so that no listing could unblock it. */
bool locked_zookeeper_follows_local_waiter(const struct claim *claim);

/* Whether an earlier node is of a Curator class that misplaces the claim's name. That client would
 * wait for the claim, and the claim for it. */
bool locked_zookeeper_follows_other_style(const struct claim *claim);

bool locked_zookeeper_is_held_by_readers(const struct key *key);

/* How many more permits like the claim's fit in its limit. */
int64_t locked_zookeeper_count_available(const struct claim *claim);

/* Notifies the waiters that are unblocked, watches what blocks the next, and gives nodes to
 * deferred claims. The store is connected. */
void locked_zookeeper_update_waiters(struct key *key);

#endif
