/* An HTTP server on 127.0.0.1, with a thread for each connection. */
#ifndef HTTP_H
#define HTTP_H

#include <jansson.h>
#include <stdint.h>

/* Valid during the handler's call. */
struct request {
    const char *method;
    const char *path;
    const char *idempotency_key; /* nullptr if absent */
    json_t *body;                /* nullptr if empty */
};

struct response {
    unsigned status;
    json_t *body; /* the server frees it */
    int64_t retry_after_ms;
    const char *allowed_methods;
};

typedef struct response request_handler(const struct request *request);

/* A response with the body {"error": code, "message": ...}. */
[[gnu::format(printf, 3, 4)]] struct response make_error(unsigned status, const char *code,
                                                         const char *format, ...);

/* Returns the port, which the system chooses if `port` is 0. Returns 0 on an error. */
uint16_t start_http_server(uint16_t port, request_handler *handler);

/* Gives the running requests five seconds to send their responses, and closes all connections. */
void stop_http_server();

#endif
