/* The order table. Shared memory simulates a database. */
#ifndef ORDERS_H
#define ORDERS_H

#include <stdatomic.h>

constexpr int ORDER_COUNT = 100;

struct order {
    atomic_long driver_id;         /* 0 while the order is open */
    atomic_int confirmation_count; /* drivers that the order was assigned to */
};

extern struct order *orders;

/* Assigns the order to the driver if it is still open. Returns -1 if the lock was refused. */
int take_order(long order_id, long driver_id);

#endif
