#include "store/zookeeper/write_result.h"

#include "store/zookeeper/claim.h"
#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/rpc.h"
#include "store/zookeeper/write_queue.h"

/* Without a gap in the sequence numbers, no other client has created a node since the previous. */
static void inherit_listing(struct claim *claim) {
    const struct claim *previous = claim->prev;
    if (claim->write.checks_listed_node && claim != claim->id.key->queue &&
        previous->node.sequence == claim->node.sequence - 1)
        claim->listing_number = previous->listing_number;
}

static void apply_create(struct claim *claim, struct operation *operation,
                         const struct write_result *result) {
    struct key *key = claim->id.key;
    claim->created_at = result->sent_at;
    claim->creation_lease_end = get_session_lease_end(&key->store->session.lease, result->sent_at);
    locked_zookeeper_set_claim_node(claim, result->node_name);
    if (claim->state == CLAIM_WAITING) {
        inherit_listing(claim);
    } else if (operation != nullptr) {
        locked_fail_outage(get_operation_error(operation),
                           "the ZooKeeper node of %s has used up its sequence numbers, and is "
                           "recreated once it has no children",
                           locked_quote_key(key->name).text);
        locked_zookeeper_finish_operation(key->store, operation, STORE_NOT_APPLIED);
    }
}

static void apply_success(struct claim *claim, struct operation *operation,
                          const struct write_result *result) {
    struct zookeeper_store *store = get_claim_store(claim);
    enum write_type type = claim->write.type;
    if (operation != nullptr) {
        operation->lease_end = get_session_lease_end(&store->session.lease, result->sent_at);
        if (operation->request->operation == STORE_DRAW_TOKEN)
            operation->request->result.token = result->zxid;
    }
    if (type == WRITE_CREATE)
        apply_create(claim, operation, result);
    else if (type == WRITE_RENAME)
        locked_zookeeper_set_claim_node(claim, result->node_name);
    else if (type == WRITE_DELETE)
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
}

/* The claim's next step repeats the write, unless a listing must first tell whether it ran. */
static void apply_lost_reply(struct claim *claim, struct operation *operation) {
    enum write_type type = claim->write.type;
    claim->is_uncertain = type == WRITE_CREATE || type == WRITE_RENAME;
    claim->has_unwritten_records |= claim->records != nullptr || type == WRITE_SET_DATA;
    if (operation != nullptr && type != WRITE_CHECK)
        operation->was_resent = true;
}

/* For a create under a missing node. Returns ZOK to repeat it, or why that node is missing. */
static int prepare_retry(struct key *key, struct operation *operation) {
    int code = key->creation_code;
    key->may_exist = false;
    if (code == ZNONODE && operation != nullptr && !operation->has_created_chroot) {
        operation->has_created_chroot = true;
        locked_zookeeper_create_chroot(key->store);
        return ZOK;
    }
    /* With these two, another client has deleted it since. */
    return code == ZOK || code == ZNODEEXISTS || is_connection_error(code) ? ZOK : code;
}

static void fail_write(const struct key *key, struct operation *operation, int code) {
    if (code == ZNONODE)
        locked_fail(get_operation_error(operation), LOCKED_UNAVAILABLE,
                    "the ZooKeeper node %s does not exist, and this client cannot create it",
                    locked_quote_key(to_bytes(key->store->settings->chroot)).text);
    else
        locked_zookeeper_fail(get_operation_error(operation), code, key->path);
    locked_zookeeper_fail_operation(key->store, operation);
}

static void apply_refusal(struct claim *claim, struct operation *operation, int code) {
    enum write_type type = claim->write.type;
    if (operation != nullptr)
        operation->may_have_run = false;
    if (code == ZNONODE && type != WRITE_CREATE) {
        locked_zookeeper_lose_claim(claim);
        return;
    }
    if (code == ZNONODE)
        code = prepare_retry(claim->id.key, operation);
    if (code == ZOK) {
        locked_zookeeper_queue_write(&claim->write, WRITE_CREATE, operation);
        return;
    }
    /* A node that cannot be deleted ends with the session, and is a foreign one until then. */
    if (type == WRITE_CREATE || type == WRITE_DELETE)
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
    if (operation != nullptr)
        fail_write(claim->id.key, operation, code);
}

void locked_zookeeper_apply_write_result(struct claim *claim, const struct write_result *result) {
    struct operation *operation = claim->write.operation;
    claim->write.operation = nullptr;
    bool is_throttled_deletion = result->code == ZTHROTTLEDOP && claim->write.type == WRITE_DELETE;
    if (result->code == ZOK)
        apply_success(claim, operation, result);
    else if (is_connection_error(result->code) || is_throttled_deletion)
        apply_lost_reply(claim, operation);
    else
        apply_refusal(claim, operation, result->code);
    locked_zookeeper_advance_claim(claim);
}
