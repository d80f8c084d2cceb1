#include "orders.h"

#include <locked/locked.h>
#include <unistd.h>

struct order *orders;

LOCKED(keys = "order:%ld", wait = 3000, lease = -1)
int take_order(long order_id, long driver_id) {
    struct order *order = &orders[order_id];
    if (order->driver_id == 0) {
        usleep(2000); /* the database's round trip between the read and the write */
        order->driver_id = driver_id;
        order->confirmation_count++;
    }
    return 0;
}
