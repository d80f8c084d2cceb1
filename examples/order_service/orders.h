/* Orders, and the stock that they reserve. Thread-safe. */
#ifndef ORDERS_H
#define ORDERS_H

#include "result.h"

#include <stdint.h>

struct order {
    int64_t id;
    int64_t customer;
    int64_t item;
    int64_t quantity;
    int64_t cents;
    int64_t charge; /* 0 unless the order is paid */
    bool expired;
};

struct stock {
    int64_t price_cents;
    int64_t count;
};

/* The time from placing an order to its expiry. Set it before any thread starts. */
extern int64_t payment_timeout_seconds;

enum result find_order(int64_t id, struct order *order);
enum result find_stock(int64_t item, struct stock *stock);

/* Reserves the stock for `order`, and fills in the members after `quantity`. The client chooses the
 * id, so a repeated request finds the existing order. */
enum result place_order(struct order *order);

/* Expires `order` if it is open, and returns its stock. `worker_token` is the caller's. */
enum result expire_order(const struct order *order, uint64_t worker_token);

#endif
