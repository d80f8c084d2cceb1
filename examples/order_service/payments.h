/* Card payments. Thread-safe. */
#ifndef PAYMENTS_H
#define PAYMENTS_H

#include "result.h"

#include <stdint.h>

struct payment {
    enum result status;
    int64_t charge;
};

/* Authorizes at most one charge for each idempotency `key`. The worker then captures one charge for
 * each order that is still open, and voids any other. */
struct payment pay_order(const char *key, int64_t order_id);

#endif
