#include "orders.h"

#include "database.h"

#include <inttypes.h>
#include <locked/locked.h>

int64_t payment_timeout_seconds = 15 * 60;

enum result find_order(int64_t id, struct order *order) {
    struct row row = query_row("SELECT customer, item, quantity, cents, charge, expired::int "
                               "FROM orders WHERE id = $1",
                               INTEGER(id), nullptr);
    *order = (struct order){.id = id,
                            .customer = row.columns[0],
                            .item = row.columns[1],
                            .quantity = row.columns[2],
                            .cents = row.columns[3],
                            .charge = row.columns[4],
                            .expired = row.columns[5]};
    return get_row_result(row, RESULT_NO_SUCH_ORDER);
}

enum result find_stock(int64_t item, struct stock *stock) {
    struct row row =
        query_row("SELECT price_cents, count FROM stock WHERE item = $1", INTEGER(item), nullptr);
    *stock = (struct stock){.price_cents = row.columns[0], .count = row.columns[1]};
    return get_row_result(row, RESULT_NO_SUCH_ITEM);
}

/* Reads the count, and makes every later write of an earlier holder fail. */
static enum result claim_stock(int64_t item, int64_t *count) {
    struct row row = query_row("UPDATE stock SET token = $2 WHERE item = $1 AND token <= $2 "
                               "RETURNING count",
                               INTEGER(item), INTEGER(locked_token()), nullptr);
    *count = row.columns[0];
    return get_row_result(row, RESULT_STALE_TOKEN);
}

/* One statement writes the count and the order, and only while the claim stands. */
static enum result insert_order(struct order *order, int64_t new_count) {
    struct row row = query_row(
        "WITH reserved AS ("
        "  UPDATE stock SET count = $3 WHERE item = $1 AND token = $2 RETURNING price_cents) "
        "INSERT INTO orders (id, customer, item, quantity, cents, deadline) "
        "SELECT $4, $5, $1, $6, $6 * price_cents, now() + make_interval(secs => $7) FROM reserved "
        "RETURNING cents",
        INTEGER(order->item), INTEGER(locked_token()), INTEGER(new_count), INTEGER(order->id),
        INTEGER(order->customer), INTEGER(order->quantity), INTEGER(payment_timeout_seconds),
        nullptr);
    order->cents = row.columns[0];
    return get_row_result(row, RESULT_STALE_TOKEN);
}

/* Replaces `order` with the stored order of that id, if it came from an equal request. */
static enum result find_equal_order(struct order *order) {
    struct order stored;
    enum result result = find_order(order->id, &stored);
    if (result != RESULT_OK)
        return result;
    if (stored.customer != order->customer || stored.item != order->item ||
        stored.quantity != order->quantity)
        return RESULT_ORDER_ID_REUSED;
    *order = stored;
    return RESULT_OK;
}

THROTTLED(keys = "orders:%" PRId64, args = (order->customer), rate = 10, per = 60 * 1000,
          fail = RESULT_REFUSED)
LOCKED(keys = "stock:%" PRId64, args = (order->item), fenced = true, wait = 1000,
       fail = RESULT_REFUSED)
enum result place_order(struct order *order) {
    int64_t count;
    enum result result = claim_stock(order->item, &count);
    if (result == RESULT_OK)
        result = find_equal_order(order);
    if (result != RESULT_NO_SUCH_ORDER)
        return result;
    if (count < order->quantity)
        return RESULT_OUT_OF_STOCK;
    return insert_order(order, count - order->quantity);
}

LOCKED(keys = "stock:%" PRId64, args = (order->item), fenced = true, wait = 1000,
       fail = RESULT_REFUSED)
enum result expire_order(const struct order *order, uint64_t worker_token) {
    int64_t count;
    enum result result = claim_stock(order->item, &count);
    if (result != RESULT_OK)
        return result;
    /* The row locks keep both claims in force until the statement commits. */
    struct row row =
        query_row("WITH closed AS ("
                  "  UPDATE orders SET expired = true"
                  "  WHERE id = $4 AND charge IS NULL AND NOT expired"
                  "  AND EXISTS (SELECT FROM worker WHERE token = $5 FOR SHARE)"
                  "  AND EXISTS (SELECT FROM stock WHERE item = $1 AND token = $2 FOR UPDATE)"
                  "  RETURNING id) "
                  "UPDATE stock SET count = $3 FROM closed WHERE item = $1 RETURNING count",
                  INTEGER(order->item), INTEGER(locked_token()), INTEGER(count + order->quantity),
                  INTEGER(order->id), INTEGER(worker_token), nullptr);
    return get_row_result(row, RESULT_STALE_TOKEN);
}
