/* The service's routes. Ids and quantities are positive integers.
 *
 *     GET  /stock/ITEM
 *     GET  /orders/ID
 *     PUT  /orders/ID    {"customer": 7, "item": 1, "quantity": 2}
 *     POST /payments     {"order": ID}, with an Idempotency-Key header
 *
 * After a response with Retry-After, or none, the client repeats the same request. */
#ifndef API_H
#define API_H

#include "http.h"

struct response route_request(const struct request *request);

/* The value of a decimal integer from 0 to INT64_MAX, or -1 for any other text. */
int64_t parse_integer(const char *text);

#endif
