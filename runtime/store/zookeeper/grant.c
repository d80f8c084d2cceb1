#include "store/zookeeper/grant.h"

#include "store/zookeeper/claim.h"
#include "store/zookeeper/claim_records.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/watch.h"
#include "store/zookeeper/write_queue.h"

void locked_zookeeper_extend_lease(struct claim *claim, struct operation *operation, nanos now) {
    claim->expires_at =
        max_i64(claim->expires_at, add_ms(now, operation->request->parameters.ttl_ms));
    operation->request->result.lease_end = operation->lease_end;
}

static void finish(struct claim *claim, struct operation *operation, bool is_accepted) {
    locked_zookeeper_finish_operation(get_claim_store(claim), operation,
                                      is_accepted ? STORE_ACCEPTED : STORE_REJECTED);
}

/* The deletion goes on if the operation times out. Only a grant's deletion is the operation's own
 * write, and so can make it accepted. */
static void advance_removal(struct claim *claim, struct operation *operation) {
    if (is_in_queue(claim)) {
        operation->may_have_run = claim->state != CLAIM_WAITING;
        locked_zookeeper_set_claim_state(claim, CLAIM_DELETING);
    } else if (claim->state == CLAIM_DEFERRED) {
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
    } else {
        finish(claim, operation, operation->lease_end != 0);
    }
}

/* A body may still run under such a grant, as at exit(). */
static bool keeps_grant(const struct claim *claim, const struct store_request *request) {
    return request->operation == STORE_RELEASE && request->parameters.keep_ms != 0 &&
           (claim->state == CLAIM_GRANTED || claim->state == CLAIM_KEPT);
}

static bool needs_downgrade(const struct claim *claim, const struct store_request *request) {
    return request->kind == STORE_READ && claim->node.role == ROLE_WRITER &&
           (request->operation == STORE_DOWNGRADE || request->operation == STORE_RENEW);
}

/* A token is the zxid of a write, which exceeds that of every earlier write to any node. So
 * STORE_RAISE_TOKEN, whose token was drawn for another key, only has to check. */
static void begin_write(struct claim *claim, struct operation *operation) {
    const struct store_request *request = operation->request;
    enum write_type type = request->operation == STORE_DRAW_TOKEN ? WRITE_SET_DATA : WRITE_CHECK;
    if (needs_downgrade(claim, request)) {
        claim->new_role = ROLE_READER;
        type = WRITE_RENAME;
    }
    locked_zookeeper_queue_write(&claim->write, type, operation);
}

static void accept_checked(struct claim *claim, struct operation *operation, nanos now) {
    struct store_request *request = operation->request;
    enum store_operation type = request->operation;
    if (type == STORE_RENEW)
        locked_zookeeper_extend_lease(claim, operation, now);
    if (type == STORE_RELEASE) {
        claim->expires_at = add_ms(now, request->parameters.keep_ms);
        locked_zookeeper_set_claim_state(claim, CLAIM_KEPT);
    }
    if (type == STORE_RAISE_TOKEN)
        request->result.token = request->parameters.token;
    if ((type == STORE_RENEW || type == STORE_VERIFY) && request->parameters.requests_tracking)
        request->result.is_tracked = locked_zookeeper_track_key(claim->id.key);
    finish(claim, operation, true);
}

static void advance_record_change(struct claim *claim, struct operation *operation, nanos now) {
    const struct store_request *request = operation->request;
    bool is_removal =
        request->operation == STORE_REMOVE_HOLDER || request->operation == STORE_REMOVE_WAIT;
    bool allows_waiter =
        is_removal || (request->operation == STORE_PUT_WAIT && request->parameters.blocks_readers);
    if (operation->lease_end != 0) {
        finish(claim, operation, true);
    } else if (claim->state != CLAIM_GRANTED && !(claim->state == CLAIM_WAITING && allows_waiter)) {
        finish(claim, operation, is_removal);
    } else if (locked_zookeeper_change_claim_records(claim, request, now,
                                                     get_operation_error(operation))) {
        operation->may_have_run = true;
        locked_zookeeper_queue_write(&claim->write, WRITE_SET_DATA, operation);
    } else {
        locked_zookeeper_fail_operation(get_claim_store(claim), operation);
    }
}

void locked_zookeeper_advance_grant_operation(struct claim *claim, struct operation *operation,
                                              nanos now) {
    enum store_operation type = operation->request->operation;
    bool is_kept = keeps_grant(claim, operation->request);
    if (ends_claim(type) && !is_kept)
        advance_removal(claim, operation);
    else if (is_record_operation(type))
        advance_record_change(claim, operation, now);
    else if (claim->state != CLAIM_GRANTED && !is_kept)
        finish(claim, operation, false);
    else if (operation->lease_end == 0)
        begin_write(claim, operation);
    else
        accept_checked(claim, operation, now);
}
