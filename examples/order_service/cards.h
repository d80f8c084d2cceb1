/* A simulated card processor. Like a remote one, it shares no transaction with the service, and
 * does not deduplicate requests. A charge is authorized first, and then captured or voided. */
#ifndef CARDS_H
#define CARDS_H

#include <stdint.h>

struct charge {
    int64_t id;
    int64_t order_id;
};

/* Each call creates a new charge, and returns its id. After 0, the charge may or may not exist. */
int64_t authorize_charge(const char *reference, int64_t order_id, int64_t cents);

/* The id of the charge, 0 if there is none, or -1 on an error. */
int64_t find_charge(const char *reference, int64_t order_id);

/* The oldest charge that is neither captured nor voided. */
bool find_authorized_charge(struct charge *charge);

/* Captures or voids an authorized charge. Idempotent. */
bool finish_charge(int64_t id, bool capture);

#endif
