/* Threads that place and pay orders over HTTP, and record the responses in audit.sql's tables.
 * Each request is sent twice concurrently, and each copy is retried until it has a final response.
 */
#ifndef LOCKED_ORDERS_CLIENTS_H
#define LOCKED_ORDERS_CLIENTS_H

#include <stdint.h>

#include "orders/instances.h"

void start_clients(const struct service *service, uint32_t seed);
void stop_clients(void);

/* While false, each order is sent once and not retried, so a late insert meets no duplicate. */
void set_order_duplication(bool enabled);

/* Returns once every client has finished the order that it is working on. */
void wait_for_current_orders(void);

#endif
