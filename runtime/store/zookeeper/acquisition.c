#include "store/zookeeper/acquisition.h"

#include "store/zookeeper/claim.h"
#include "store/zookeeper/grant.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/queue.h"
#include "store/zookeeper/write_queue.h"

static bool will_wait(const struct operation *operation) {
    return operation->request->parameters.waiter_ttl_ms != 0;
}

static struct node_info describe_node(const struct store_request *request) {
    struct node_info node = {.serial = request->serial, .sequence = INT32_MAX};
    if (request->kind == STORE_LIMIT) {
        node.role = ROLE_PERMIT;
        node.cost = (int32_t)get_amount(request);
        node.limit = (int32_t)request->parameters.limit;
    } else {
        node.role = request->kind == STORE_READ ? ROLE_READER : ROLE_WRITER;
        node.style = request->kind <= STORE_FAIR ? STYLE_MUTEX : STYLE_READ_WRITE;
    }
    return node;
}

static void reject(struct claim *claim, struct operation *operation) {
    struct key *key = claim->id.key;
    struct store_result *result = &operation->request->result;
    key->is_contended = true;
    result->retry_after_ms = STORE_FOREVER_MS;
    result->is_blocked_by_readers =
        claim->node.role == ROLE_WRITER && locked_zookeeper_is_held_by_readers(key);
    locked_zookeeper_finish_operation(key->store, operation, STORE_REJECTED);
}

/* A fair waiter expires only once it is unblocked, so that it need not refresh its position. */
static void keep_waiting(struct claim *claim, struct operation *operation, nanos now) {
    claim->waiter_ttl_ms = operation->request->parameters.waiter_ttl_ms;
    claim->expires_at = claim->is_fair ? NEVER : add_ms(now, claim->waiter_ttl_ms);
    claim->is_notified = false;
    reject(claim, operation);
}

static void withdraw(struct claim *claim, struct operation *operation) {
    operation->is_withdrawing = true;
    locked_zookeeper_set_claim_state(claim, is_in_queue(claim) ? CLAIM_DELETING : CLAIM_ABSENT);
}

/* The node of an attempt that fails blocks others until it is deleted, so a stream of them could
 * keep a free key from everyone. On a contended key, one that cannot wait reads first. */
static void begin_attempt(struct claim *claim, struct operation *operation) {
    struct key *key = claim->id.key;
    claim->node = describe_node(operation->request);
    claim->is_fair = operation->request->kind == STORE_FAIR;
    claim->expires_at = 0; /* its node is deleted if the operation times out */
    bool reads_first = !will_wait(operation) && key->is_contended;
    if (claim->is_fair && must_defer_fair_claim(key)) {
        locked_zookeeper_set_claim_state(claim, CLAIM_DEFERRED);
    } else if (reads_first && !operation->has_listing) {
        locked_zookeeper_await_listing(claim, LISTING_SYNCHRONIZED);
    } else if (reads_first && locked_zookeeper_is_claim_blocked(claim)) {
        reject(claim, operation);
    } else if (!locked_zookeeper_check_node_budget(key, get_operation_error(operation))) {
        locked_zookeeper_fail_operation(key->store, operation);
    } else {
        operation->has_listing = false;
        operation->lease_end = 0;
        locked_zookeeper_begin_create(claim, operation);
    }
}

static void accept_attempt(struct claim *claim, struct operation *operation, nanos now) {
    struct key *key = claim->id.key;
    if (claim->state != CLAIM_GRANTED) {
        claim->expires_at = 0;
        key->is_contended = false;
        locked_zookeeper_set_claim_state(claim, CLAIM_GRANTED);
    }
    if (claim->node.role == ROLE_PERMIT)
        operation->request->result.available_count = locked_zookeeper_count_available(claim);
    locked_zookeeper_extend_lease(claim, operation, now);
    locked_zookeeper_finish_operation(key->store, operation, STORE_ACCEPTED);
}

static void advance_blocked_attempt(struct claim *claim, struct operation *operation, nanos now) {
    if (!operation->has_listing && !locked_zookeeper_follows_local_waiter(claim)) {
        locked_zookeeper_await_listing(claim, will_wait(operation) ? LISTING_REQUESTED
                                                                   : LISTING_SYNCHRONIZED);
    } else if (!will_wait(operation)) {
        withdraw(claim, operation);
    } else if (locked_zookeeper_follows_other_style(claim)) {
        claim->new_role = claim->node.role;
        locked_zookeeper_queue_write(&claim->write, WRITE_RENAME, operation);
    } else {
        keep_waiting(claim, operation, now);
    }
}

/* A grant needs proof of its node and of the session. A listing for this attempt had the node with
 * nothing that blocks it, so even if that was stale, any deletion follows the grant. Only a write
 * proves the session, and the create serves while little of its lease has elapsed. */
static void confirm_attempt(struct claim *claim, struct operation *operation, nanos now) {
    nanos max_age = get_claim_store(claim)->session.lease.timeout / 64;
    if (claim->state == CLAIM_WAITING && operation->has_listing &&
        claim->creation_lease_end > now && now - claim->created_at <= max_age)
        operation->lease_end = claim->creation_lease_end;
    else
        locked_zookeeper_queue_write(&claim->write, WRITE_CHECK, operation);
}

void locked_zookeeper_advance_acquisition(struct claim *claim, struct operation *operation,
                                          nanos now) {
    if (operation->is_withdrawing)
        reject(claim, operation);
    else if (claim->state == CLAIM_ABSENT)
        begin_attempt(claim, operation);
    else if (claim->state == CLAIM_DEFERRED && will_wait(operation))
        keep_waiting(claim, operation, now);
    else if (claim->state == CLAIM_DEFERRED)
        withdraw(claim, operation);
    else if (claim->state == CLAIM_WAITING && locked_zookeeper_is_claim_blocked(claim))
        advance_blocked_attempt(claim, operation, now);
    else if (operation->lease_end == 0)
        confirm_attempt(claim, operation, now);
    else
        accept_attempt(claim, operation, now);
}
