#include "payments.h"

#include "cards.h"
#include "orders.h"

#include <locked/locked.h>

/* An attempt that did not reach the processor leaves no record, so its key can be used again. */
IDEMPOTENT(keys = "payment:%s", ttl = 24 * 3600 * 1000, wait = 1000,
           unless = result.status != RESULT_OK && result.status != RESULT_PAYMENT_INCOMPLETE,
           fail = (struct payment){.status = RESULT_REFUSED})
static struct payment charge_order(const char *key, int64_t order_id) {
    struct order order;
    enum result result = find_order(order_id, &order);
    if (result != RESULT_OK)
        return (struct payment){.status = result};
    if (order.charge != 0 || order.expired)
        return (struct payment){.status = RESULT_ORDER_NOT_OPEN};
    int64_t charge = authorize_charge(key, order_id, order.cents);
    return (struct payment){charge != 0 ? RESULT_OK : RESULT_PAYMENT_INCOMPLETE, charge};
}

struct payment pay_order(const char *key, int64_t order_id) {
    struct payment payment = charge_order(key, order_id);
    if (locked_last_status() != LOCKED_INCOMPLETE && payment.status != RESULT_PAYMENT_INCOMPLETE)
        return payment;
    /* The first attempt has no known result. Query the processor, and never charge again. */
    int64_t charge = find_charge(key, order_id);
    if (charge < 0)
        return (struct payment){.status = RESULT_DATABASE_ERROR};
    return (struct payment){charge != 0 ? RESULT_OK : RESULT_PAYMENT_INCOMPLETE, charge};
}
