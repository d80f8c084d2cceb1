#include "orders.h"

#include <locked/data.h>
#include <locked/locked.h>
#include <stdio.h>
#include <string.h>

constexpr int REDELIVERY_DELAY_MS = 2000;

enum transition_result {
    TRANSITION_FAILED,
    TRANSITION_SKIPPED,
    TRANSITION_APPLIED
};

static const struct locked_object states = {"order-states", nullptr};
static const struct locked_object deadlines = {"order-deadlines", nullptr};

/* Sets the order's state to `to` if it is `from`. An order that was never placed is "unknown".
 * The order's lock makes the read and the write atomic. */
static enum transition_result transition_order(const char *order_id, const char *from,
                                               const char *to) {
    struct locked_value stored;
    if (locked_map_get(states, locked_text(order_id), &stored) != LOCKED_OK)
        return TRANSITION_FAILED;
    const char *state = stored.data ? stored.data : "unknown";
    enum transition_result result = TRANSITION_FAILED;
    if (strcmp(state, from) != 0) {
        printf("order %s stays %s\n", order_id, state);
        result = TRANSITION_SKIPPED;
    } else if (locked_map_put(states, locked_text(order_id), locked_text(to), nullptr) ==
               LOCKED_OK) {
        printf("order %s is %s\n", order_id, to);
        result = TRANSITION_APPLIED;
    }
    locked_value_free(&stored);
    return result;
}

/* The deadline comes first: after a crash in between, a deadline with no order is harmless. */
LOCKED(keys = "order:%s")
bool place_order(const char *order_id, int64_t payment_timeout_ms) {
    return locked_delayed_offer(deadlines, locked_text(order_id), payment_timeout_ms, nullptr) ==
               LOCKED_OK &&
           transition_order(order_id, "unknown", "open") == TRANSITION_APPLIED;
}

LOCKED(keys = "order:%s")
bool pay_order(const char *order_id) {
    return transition_order(order_id, "open", "paid") == TRANSITION_APPLIED;
}

LOCKED(keys = "order:%s", wait = 500)
static bool close_order(const char *order_id) {
    return transition_order(order_id, "open", "closed") != TRANSITION_FAILED;
}

bool close_next_unpaid_order() {
    struct locked_delivery delivery;
    if (locked_delayed_take(deadlines, LOCKED_FOREVER, REDELIVERY_DELAY_MS, &delivery) != LOCKED_OK)
        return false;
    /* If the lock was refused or lost, the item is not acknowledged, and is redelivered. */
    bool done = close_order(delivery.payload.data) && locked_last_status() == LOCKED_OK &&
                locked_delayed_ack(deadlines, delivery.id.text) == LOCKED_OK;
    locked_value_free(&delivery.payload);
    return done;
}
