/* An order is open until it is paid, or closed at its payment deadline. */
#ifndef ORDERS_H
#define ORDERS_H

#include <stdint.h>

/* Each prints the order's resulting state, and returns true only if it changed that state. */
bool place_order(const char *order_id, int64_t payment_timeout_ms);
bool pay_order(const char *order_id);

/* Waits for the next order whose payment deadline has passed, and closes it unless it was paid. */
bool close_next_unpaid_order();

#endif
