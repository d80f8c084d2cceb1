#include "store/zookeeper/claim.h"

#include <stdio.h>

#include "store/zookeeper/claim_records.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/write_queue.h"

/* The transaction that ends a session lists all its nodes. A server cannot read one of more than
 * twice its packet limit, and then fails to follow its leader or to restart. */
constexpr size_t MAX_NODE_BYTES = 2'000'000;

/* The name of a lock's node with a serial of 12 digits, its slash and its length field. */
constexpr size_t TYPICAL_NODE_NAME_BYTES = 60;

struct claim *locked_zookeeper_find_claim(struct key *key, uint64_t serial) {
    struct claim_id id = {key, serial};
    struct claim *claim;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `id` has no padding
    HASH_FIND(hh, key->store->claims, &id, sizeof id, claim);
    return claim;
}

/* Takes over a reference to `key`, also on failure. */
static struct claim *create_claim(struct key *key, uint64_t serial) {
    struct claim *claim = malloc(sizeof *claim);
    if (claim != nullptr) {
        *claim = (struct claim){.id = {key, serial}, .write = {.key = key, .claim = claim}};
        HASH_ADD(hh, key->store->claims, id, sizeof claim->id, claim);
        if (claim->hh.tbl != nullptr)
            return claim;
    }
    free(claim);
    locked_zookeeper_release_key(key);
    return nullptr;
}

struct claim *locked_zookeeper_get_claim(struct zookeeper_store *store,
                                         const struct store_request *request) {
    struct key *key = locked_zookeeper_retain_key(store, request->kind, request->name);
    if (key == nullptr)
        return nullptr;
    struct claim *claim = locked_zookeeper_find_claim(key, request->serial);
    if (claim == nullptr)
        return create_claim(key, request->serial);
    locked_zookeeper_release_key(key);
    return claim;
}

void locked_zookeeper_free_claim(struct claim *claim) {
    struct zookeeper_store *store = get_claim_store(claim);
    locked_zookeeper_stop_awaiting_listing(claim);
    locked_heap_remove(&store->claim_timers, &claim->timer);
    HASH_DEL(store->claims, claim);
    locked_zookeeper_release_key(claim->id.key);
    free(claim);
}

/* An operation that times out takes a write with it that nothing else needs. */
static void detach_write(struct claim *claim) {
    struct write *write = &claim->write;
    write->operation = nullptr;
    if (write->state != WRITE_QUEUED || write->type > WRITE_CHECK)
        return;
    locked_zookeeper_dequeue_write(write);
    if (claim->state == CLAIM_CREATING)
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
}

void locked_zookeeper_remove_from_claim(struct operation *operation) {
    struct claim *claim = operation->claim;
    if (claim->operations == operation && claim->state == CLAIM_ABSENT)
        locked_zookeeper_stop_awaiting_listing(claim);
    DL_DELETE(claim->operations, operation);
    operation->claim = nullptr;
    if (claim->write.operation == operation)
        detach_write(claim);
    if (claim->state == CLAIM_WAITING)
        locked_zookeeper_mark_key_pending(claim->id.key);
}

static size_t get_node_bytes(const struct key *key) {
    return key->path_length + TYPICAL_NODE_NAME_BYTES;
}

bool locked_zookeeper_check_node_budget(const struct key *key, struct error *error) {
    return key->store->node_bytes + get_node_bytes(key) <= MAX_NODE_BYTES ||
           locked_fail(error, LOCKED_UNAVAILABLE,
                       "the paths of this client's holds and waiters would exceed %zu bytes, the "
                       "limit of one ZooKeeper session",
                       MAX_NODE_BYTES);
}

static void insert_into_queue(struct claim *claim) {
    struct claim **queue = &claim->id.key->queue;
    struct claim *previous = *queue != nullptr ? (*queue)->prev : nullptr;
    while (previous != nullptr && previous->node.sequence > claim->node.sequence)
        previous = previous != *queue ? previous->prev : nullptr;
    DL_APPEND_ELEM(*queue, previous, claim); /* prepends if `previous` is NULL */
}

/* Adds the claim to the counters of its state, or with a `sign` of -1 removes it. */
static void count_claim(const struct claim *claim, int sign) {
    struct key *key = claim->id.key;
    if (claim->state >= CLAIM_CREATING) {
        key->store->node_bytes += (size_t)sign * get_node_bytes(key);
        key->fair_count += (size_t)sign * claim->is_fair;
    }
    if (is_in_queue(claim))
        add_node_load(&key->queue_load, &claim->node, sign);
    if (claim->state == CLAIM_WAITING)
        key->waiting_count += (size_t)sign;
}

void locked_zookeeper_set_claim_state(struct claim *claim, enum claim_state state) {
    struct key *key = claim->id.key;
    bool was_in_queue = is_in_queue(claim);
    count_claim(claim, -1);
    if (claim->state == CLAIM_DEFERRED)
        DL_DELETE(key->deferred_claims, claim);
    claim->state = state;
    count_claim(claim, 1);
    if (was_in_queue && !is_in_queue(claim))
        DL_DELETE(key->queue, claim);
    else if (!was_in_queue && is_in_queue(claim))
        insert_into_queue(claim);
    if (state == CLAIM_DEFERRED)
        DL_APPEND(key->deferred_claims, claim);
    if (state == CLAIM_ABSENT) {
        claim->is_uncertain = claim->is_notified = false;
        claim->listing_number = 0;
        claim->creation_lease_end = 0;
        locked_zookeeper_clear_claim_records(claim);
    }
    if (key->waiting_count > 0 || key->deferred_claims != nullptr)
        locked_zookeeper_mark_key_pending(key);
}

void locked_zookeeper_set_claim_node(struct claim *claim, const char *node_name) {
    count_claim(claim, -1);
    claim->node = locked_zookeeper_parse_node(node_name);
    count_claim(claim, 1);
    (void)snprintf(claim->node_name, sizeof claim->node_name, "%s", node_name);
    if (claim->state == CLAIM_CREATING)
        locked_zookeeper_set_claim_state(claim, is_sequence_exhausted(claim) ? CLAIM_DELETING
                                                                             : CLAIM_WAITING);
    else if (claim->id.key->waiting_count > 0)
        locked_zookeeper_mark_key_pending(claim->id.key);
}

void locked_zookeeper_begin_create(struct claim *claim, struct operation *operation) {
    locked_zookeeper_set_claim_state(claim, CLAIM_CREATING);
    locked_zookeeper_queue_write(&claim->write, WRITE_CREATE, operation);
}

void locked_zookeeper_lose_claim(struct claim *claim) {
    if (claim->state == CLAIM_GRANTED)
        locked_zookeeper_notify_monitor(claim->id.key);
    else if (claim->state == CLAIM_WAITING)
        locked_zookeeper_notify_waiter(claim);
    locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
}
