#include "store/zookeeper/claim_driver.h"

#include "store/zookeeper/acquisition.h"
#include "store/zookeeper/claim.h"
#include "store/zookeeper/claim_records.h"
#include "store/zookeeper/grant.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/write_queue.h"

static void begin_deletion(struct claim *claim) {
    struct operation *operation = claim->operations;
    bool is_awaited = operation != nullptr && ends_claim(operation->request->operation) &&
                      operation->may_have_run;
    locked_zookeeper_queue_write(&claim->write, WRITE_DELETE, is_awaited ? operation : nullptr);
    if (is_sequence_exhausted(claim))
        locked_zookeeper_delete_key_node(claim->id.key);
}

/* A waiter that sends an attempt is alive, and the attempt sets its next expiry. */
static bool has_expired(const struct claim *claim, nanos now) {
    bool is_attempting = claim->state != CLAIM_GRANTED && claim->operations != nullptr &&
                         claim->operations->request->operation == STORE_ACQUIRE;
    return (is_in_queue(claim) || claim->state == CLAIM_DEFERRED) && !is_attempting &&
           now >= claim->expires_at;
}

/* False if there is nothing to do. */
static bool take_step(struct claim *claim, nanos now) {
    struct operation *operation = claim->operations;
    if (claim->is_uncertain)
        locked_zookeeper_await_listing(claim, LISTING_SYNCHRONIZED);
    else if (has_expired(claim, now))
        locked_zookeeper_set_claim_state(claim, is_in_queue(claim) ? CLAIM_DELETING : CLAIM_ABSENT);
    else if (claim->state == CLAIM_DELETING)
        begin_deletion(claim);
    else if (claim->state == CLAIM_WAITING && claim->listing_number == 0)
        locked_zookeeper_await_listing(claim, LISTING_REQUESTED);
    else if (operation != nullptr && operation->request->operation == STORE_ACQUIRE)
        locked_zookeeper_advance_acquisition(claim, operation, now);
    else if (operation != nullptr)
        locked_zookeeper_advance_grant_operation(claim, operation, now);
    else if (is_in_queue(claim) && locked_zookeeper_expire_claim_records(claim, now))
        locked_zookeeper_queue_write(&claim->write, WRITE_SET_DATA, nullptr);
    else
        return false;
    return true;
}

void locked_zookeeper_advance_claim(struct claim *claim) {
    nanos now = read_clock();
    while (claim->write.state == WRITE_IDLE && claim->listing_prev == nullptr) {
        if (take_step(claim, now))
            continue;
        if (claim->state == CLAIM_ABSENT)
            locked_zookeeper_free_claim(claim);
        else
            locked_heap_insert(
                &get_claim_store(claim)->claim_timers, &claim->timer,
                min_i64(claim->expires_at, locked_zookeeper_get_record_expiry(claim)));
        return;
    }
}

bool locked_zookeeper_add_to_claim(struct zookeeper_store *store, struct operation *operation) {
    struct claim *claim = locked_zookeeper_get_claim(store, operation->request);
    if (claim == nullptr)
        return false;
    operation->claim = claim;
    DL_APPEND(claim->operations, operation);
    locked_zookeeper_advance_claim(claim);
    return true;
}

void locked_zookeeper_reset_claims(struct zookeeper_store *store) {
    struct claim *claim, *next;
    HASH_ITER(hh, store->claims, claim, next) {
        struct operation *operation = claim->operations;
        if (operation != nullptr) {
            operation->was_resent |= claim->write.state == WRITE_SENT;
            operation->lease_end = 0;
        }
        claim->write = (struct write){.key = claim->id.key, .claim = claim};
        locked_zookeeper_stop_awaiting_listing(claim);
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
    }
    HASH_ITER(hh, store->claims, claim, next)
        locked_zookeeper_advance_claim(claim);
}

void locked_zookeeper_expire_claims(struct zookeeper_store *store) {
    struct claim *claim, *next;
    HASH_ITER(hh, store->claims, claim, next) {
        claim->expires_at = 0;
        locked_zookeeper_advance_claim(claim);
    }
}
