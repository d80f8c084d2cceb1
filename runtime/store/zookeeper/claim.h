/* The table of claims, and their transitions:
 *
 *     ABSENT --> [DEFERRED] --> CREATING --> WAITING --> GRANTED --> [KEPT] --> DELETING --> ABSENT
 *                                               '----------------------------------'
 *
 * A claim whose node has disappeared becomes ABSENT from any state. */
#ifndef LOCKED_STORE_ZOOKEEPER_CLAIM_H
#define LOCKED_STORE_ZOOKEEPER_CLAIM_H

#include "store/zookeeper/state.h"

struct claim *locked_zookeeper_find_claim(struct key *key, uint64_t serial);

/* Finds or adds the claim of the request's owner id. NULL if memory ran out. */
struct claim *locked_zookeeper_get_claim(struct zookeeper_store *store,
                                         const struct store_request *request);

/* It is absent, and has no operation or write. */
void locked_zookeeper_free_claim(struct claim *claim);

void locked_zookeeper_remove_from_claim(struct operation *operation);

void locked_zookeeper_set_claim_state(struct claim *claim, enum claim_state state);

/* Records the name that the claim's node has on the server. */
void locked_zookeeper_set_claim_node(struct claim *claim, const char *node_name);

/* Begins to create its node. `operation` may be NULL. */
void locked_zookeeper_begin_create(struct claim *claim, struct operation *operation);

/* Whether the session can have one more node of `key`. */
bool locked_zookeeper_check_node_budget(const struct key *key, struct error *error);

/* For a claim whose node is gone. */
void locked_zookeeper_lose_claim(struct claim *claim);

/* The server's counter stops at INT32_MAX, after which nodes share a sequence number. */
static inline bool is_sequence_exhausted(const struct claim *claim) {
    return claim->node.sequence < 0 || claim->node.sequence > get_claim_store(claim)->max_sequence;
}

#endif
