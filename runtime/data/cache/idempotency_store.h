/* The storage under IDEMPOTENT. A key has at most one record:
 *
 *     ABSENT --claim--> RUNNING --store--> COMPLETED --ttl--> ABSENT
 *                          |--remove, cancel--> ABSENT
 *                          '--abandon, or the lease expires--> INCOMPLETE
 *
 * Only a completed record expires. Each claim has a token, which makes every request safe to
 * repeat. */
#ifndef LOCKED_DATA_CACHE_IDEMPOTENCY_STORE_H
#define LOCKED_DATA_CACHE_IDEMPOTENCY_STORE_H

#include "data/cache/backend.h"
#include "data/cache/fingerprint.h"

/* Between the `prefix` setting and the user's key. */
#define IDEMPOTENCY_NAMESPACE "idempotent:"

/* The scripts use the same numbers. */
enum idempotency_state {
    IDEMPOTENCY_ABSENT,
    IDEMPOTENCY_RUNNING,
    IDEMPOTENCY_INCOMPLETE,
    IDEMPOTENCY_COMPLETED
};

/* A copy of a record. The caller zeroes it, and frees `result`. */
struct idempotency_record {
    enum idempotency_state state;
    uint64_t token;
    struct digest fingerprint;
    char function[64]; /* that claimed it, possibly truncated; "" for locked_idempotent() */
    int64_t age_ms;    /* since the claim */

    /* Of a completed record. */
    int64_t ttl_ms;
    struct digest format;
    struct locked_value result;
    bool is_lost; /* as in struct claim_release */
};

/* One call's claim of a key. Zero it, and set the first four members. */
struct idempotency_claim {
    const struct key_list *keys; /* exactly one key */
    struct digest fingerprint;
    const char *function;
    bool replaces_incomplete; /* a record with the same fingerprint */

    struct cache_registration registration; /* the token; the lease once it is granted */
    bool is_granted;
    /* A request without a reply may have created the record, or may still do so. */
    bool has_unanswered_request;
};

enum claim_ending {
    CLAIM_STORE,  /* the body ran, and has a result */
    CLAIM_REMOVE, /* the body ran, and may run again */
    CLAIM_CANCEL, /* the body did not run; an incomplete record that the claim replaced returns */
    CLAIM_ABANDON /* the body began, and has no result */
};

struct claim_release {
    enum claim_ending ending;

    /* For CLAIM_STORE. */
    struct digest format;
    struct locked_bytes result;
    int64_t ttl_ms;
    bool is_lost; /* another annotation makes the call end LOCKED_LOST */
};

/* As struct cache_operations. A write succeeds only once the replicas have it. */
struct idempotency_operations {
    /* Sets `claim->is_granted`, or else fills `record`. May be repeated until it is granted. */
    bool (*claim)(struct cache_backend *backend, struct idempotency_claim *claim,
                  struct idempotency_record *record, struct error *error);

    /* Ends a granted claim, and retries a failed request in the background. LOCKED_LOST if another
     * claim has the record, or if CLAIM_STORE finds none; a remote store then creates one. */
    bool (*release)(struct cache_backend *backend, const struct idempotency_claim *claim,
                    const struct claim_release *release, struct error *error);

    /* Cancels, in the background, a claim that is not granted and `has_unanswered_request`. May be
     * nullptr if the store answers every request. */
    void (*roll_back)(struct cache_backend *backend, const struct idempotency_claim *claim);

    bool (*read)(struct cache_backend *backend, struct locked_bytes name,
                 struct idempotency_record *record, struct error *error);

    /* Removes the record, unless its token or state differs from `expected`: LOCKED_BUSY. */
    bool (*clear)(struct cache_backend *backend, struct locked_bytes name,
                  const struct idempotency_record *expected, struct error *error);
};

#define MESSAGE_RECORD_LOST "its record was cleared, replaced or lost while the body ran"
#define MESSAGE_RECORD_CHANGED "the record changed after it was read, so it was not cleared"

#endif
