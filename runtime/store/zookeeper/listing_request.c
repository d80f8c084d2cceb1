#include "store/zookeeper/listing_request.h"

#include "store/zookeeper/key.h"

void locked_zookeeper_request_listing(struct key *key, enum listing_flags flags) {
    key->next_listing |= flags | LISTING_REQUESTED;
    locked_zookeeper_mark_key_pending(key);
}

void locked_zookeeper_await_listing(struct claim *claim, enum listing_flags flags) {
    struct key *key = claim->id.key;
    claim->needs_synchronized_listing = flags == LISTING_SYNCHRONIZED;
    bool shares_listing =
        !claim->needs_synchronized_listing && key->finished_listing_count < key->sent_listing_count;
    claim->awaited_listing_number =
        (shares_listing ? key->finished_listing_count : key->sent_listing_count) + 1;
    DL_APPEND2(key->listing_waiters, claim, listing_prev, listing_next);
    if (!shares_listing)
        locked_zookeeper_request_listing(key, flags);
}

void locked_zookeeper_stop_awaiting_listing(struct claim *claim) {
    if (claim->listing_prev != nullptr)
        DL_DELETE2(claim->id.key->listing_waiters, claim, listing_prev, listing_next);
    claim->listing_prev = nullptr;
}
