/* What the state machine in state.h takes from its caller, and reports to it. */
#ifndef LOCKED_STORE_MEMORY_CONTEXT_H
#define LOCKED_STORE_MEMORY_CONTEXT_H

#include "store/store.h"

struct memory_owner {
    uint64_t client_id;
    uint64_t serial;
};

/* Tells waiters that a rejected ACQUIRE of `name` may be accepted. */
struct memory_notification {
    struct locked_bytes name; /* valid during the callback */
    /* The head of the fair queue, or all zero for the name's subscribers without a waiter_serial.
     */
    struct memory_owner waiter;
    uint64_t head_serial; /* if `waiter.serial` is STORE_ORDERED_CLIENT */
    bool is_expiry;       /* caused by a timeout, which Redis would not publish */
    bool is_probe;        /* only counts the recipients, and notifies none */
};

/* The inputs of a transition other than its request. */
struct memory_context {
    nanos now; /* must not decrease from one call on a state to the next */
    uint64_t client_id;
    int64_t deduplication_ttl_ms;
    /* May be NULL, and must not call into the state. Returns how many clients it notified, for
     * `subscriber_count`. */
    int64_t (*notify)(void *argument, const struct memory_notification *notification);
    void *argument;
};

#endif
