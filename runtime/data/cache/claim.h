/* Decides whether an IDEMPOTENT call runs its body, replays a result, waits or is refused. */
#ifndef LOCKED_DATA_CACHE_CLAIM_H
#define LOCKED_DATA_CACHE_CLAIM_H

#include "data/cache/cache_call.h"
#include "data/cache/idempotency_store.h"
#include "telemetry/metrics.h"

/* Zero it, and set the first five members. */
struct claim_attempt {
    struct idempotency_claim claim;
    struct digest format; /* of the caller's result */
    struct locked_options options;
    struct site_metrics *metrics;
    /* Whether a claim with `token` belongs to a body that is running on this thread. */
    bool (*is_own_token)(uint64_t token);

    bool is_contended; /* the caller waited for another call */
    bool is_lost;      /* the call whose result it replays ended LOCKED_LOST */
};

/* Unless it sets `call->error`, it either sets `attempt->claim.is_granted`, or fills
 * `lookup->result` and sets `lookup->hit`. Blocks for up to the `wait` option. */
void locked_claim_or_replay(struct data_call *call, struct cache_backend *backend,
                            struct claim_attempt *attempt, struct locked_lookup *lookup);

#endif
