#include "api.h"

#include "orders.h"
#include "payments.h"

#include <ctype.h>
#include <errno.h>
#include <locked/locked.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int RETRY_AFTER_MS = 1000;
constexpr size_t MAX_KEY_LENGTH = 128;

static const struct failure {
    unsigned status;
    const char *code, *message;
    int64_t retry_after_ms;
} failures[] = {
    [RESULT_DATABASE_ERROR] = {503, "unavailable", "the database failed", RETRY_AFTER_MS},
    [RESULT_STALE_TOKEN] = {409, "busy", "the item's lock was lost", RETRY_AFTER_MS},
    [RESULT_NO_SUCH_ITEM] = {404, "no_such_item", "the item does not exist", 0},
    [RESULT_NO_SUCH_ORDER] = {404, "no_such_order", "the order does not exist", 0},
    [RESULT_OUT_OF_STOCK] = {409, "out_of_stock", "quantity exceeds the stock", 0},
    [RESULT_ORDER_ID_REUSED] = {422, "order_id_reused", "another order has this id", 0},
    [RESULT_ORDER_NOT_OPEN] = {409, "order_not_open", "the order is paid or expired", 0},
    [RESULT_PAYMENT_INCOMPLETE] = {409, "payment_incomplete",
                                   "the attempt was interrupted; pay with a new Idempotency-Key, "
                                   "and at most one charge is captured",
                                   0},
};

static struct response add_retry_after(struct response response, int64_t retry_after_ms) {
    response.retry_after_ms = retry_after_ms;
    return response;
}

static struct response describe_refusal() {
    const struct locked_outcome *outcome = locked_get_last_outcome();
    if (outcome->status == LOCKED_CONFLICT)
        return make_error(422, "key_reused", "this Idempotency-Key was used for another order");
    if (outcome->status != LOCKED_BUSY) {
        fprintf(stderr, "%s: %s\n", locked_status_name(outcome->status), locked_last_error());
        return add_retry_after(make_error(503, "unavailable", "the lock store is unavailable"),
                               RETRY_AFTER_MS);
    }
    if (outcome->site->annotation == LOCKED_ANNOTATION_THROTTLED)
        return add_retry_after(make_error(429, "rate_limited", "too many orders of this customer"),
                               outcome->retry_after_ms);
    return add_retry_after(make_error(409, "busy", "a conflicting request is running"),
                           RETRY_AFTER_MS);
}

static struct response describe_failure(enum result result) {
    if (result == RESULT_REFUSED)
        return describe_refusal();
    const struct failure *failure = &failures[result];
    return add_retry_after(make_error(failure->status, failure->code, "%s", failure->message),
                           failure->retry_after_ms);
}

static struct response describe_order(const struct order *order) {
    const char *state = order->expired ? "expired" : order->charge != 0 ? "paid" : "open";
    return (struct response){
        .status = 200,
        .body = json_pack("{s:I, s:I, s:I, s:I, s:I, s:s}", "id", (json_int_t)order->id, "customer",
                          (json_int_t)order->customer, "item", (json_int_t)order->item, "quantity",
                          (json_int_t)order->quantity, "cents", (json_int_t)order->cents, "state",
                          state)};
}

static struct response get_stock(int64_t item) {
    struct stock stock;
    enum result result = find_stock(item, &stock);
    if (result != RESULT_OK)
        return describe_failure(result);
    return (struct response){.status = 200,
                             .body = json_pack("{s:I, s:I}", "count", (json_int_t)stock.count,
                                               "price_cents", (json_int_t)stock.price_cents)};
}

static struct response get_order(int64_t id) {
    struct order order;
    enum result result = find_order(id, &order);
    return result == RESULT_OK ? describe_order(&order) : describe_failure(result);
}

static struct response put_order(int64_t id, json_t *body) {
    json_int_t customer, item, quantity;
    json_error_t error;
    if (json_unpack_ex(body, &error, JSON_STRICT, "{s:I, s:I, s:I}", "customer", &customer, "item",
                       &item, "quantity", &quantity) != 0)
        return make_error(400, "invalid_body", "expected integers customer, item and quantity: %s",
                          error.text);
    if (customer < 1 || item < 1 || quantity < 1)
        return make_error(400, "invalid_body", "customer, item and quantity must be positive");
    struct order order = {.id = id, .customer = customer, .item = item, .quantity = quantity};
    /* Checked before the lock, because each fenced key leaves a counter in Redis. */
    enum result result = find_stock(item, &(struct stock){});
    if (result == RESULT_OK)
        result = place_order(&order);
    return result == RESULT_OK ? describe_order(&order) : describe_failure(result);
}

static bool is_valid_key(const char *key) {
    size_t length = 0;
    while (key && isgraph((unsigned char)key[length]))
        length++;
    return length > 0 && length <= MAX_KEY_LENGTH && key[length] == '\0';
}

static struct response post_payment(const char *key, json_t *body) {
    if (!is_valid_key(key))
        return make_error(400, "invalid_key",
                          "Idempotency-Key must be 1 to %zu ASCII characters without spaces",
                          MAX_KEY_LENGTH);
    json_int_t order_id;
    json_error_t error;
    if (json_unpack_ex(body, &error, JSON_STRICT, "{s:I}", "order", &order_id) != 0)
        return make_error(400, "invalid_body", "expected the integer order: %s", error.text);
    struct payment payment = pay_order(key, order_id);
    if (payment.status != RESULT_OK)
        return describe_failure(payment.status);
    return (struct response){
        .status = 202,
        .body = json_pack("{s:I, s:I}", "order", order_id, "charge", (json_int_t)payment.charge)};
}

int64_t parse_integer(const char *text) {
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 ? value : -1;
}

/* Positive if `path` is `prefix` followed by an id. */
static int64_t parse_path_id(const char *path, const char *prefix) {
    return strncmp(path, prefix, strlen(prefix)) == 0 ? parse_integer(path + strlen(prefix)) : -1;
}

static struct response reject_method(const char *allowed_methods) {
    struct response response = make_error(405, "method_not_allowed", "use %s", allowed_methods);
    response.allowed_methods = allowed_methods;
    return response;
}

struct response route_request(const struct request *request) {
    bool is_get = strcmp(request->method, "GET") == 0;
    int64_t item = parse_path_id(request->path, "/stock/");
    if (item > 0)
        return is_get ? get_stock(item) : reject_method("GET");
    int64_t order_id = parse_path_id(request->path, "/orders/");
    if (order_id > 0 && strcmp(request->method, "PUT") == 0)
        return put_order(order_id, request->body);
    if (order_id > 0)
        return is_get ? get_order(order_id) : reject_method("GET, PUT");
    if (strcmp(request->path, "/payments") != 0)
        return make_error(404, "no_such_path",
                          "the paths are /payments, /stock/ID and /orders/ID, with a positive ID");
    if (strcmp(request->method, "POST") != 0)
        return reject_method("POST");
    return post_payment(request->idempotency_key, request->body);
}
