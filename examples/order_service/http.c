#include "http.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

constexpr size_t MAX_BODY_SIZE = 4096;
constexpr unsigned MAX_CONNECTIONS = 256;
constexpr unsigned IDLE_TIMEOUT_SECONDS = 30;

struct upload {
    size_t size; /* may exceed MAX_BODY_SIZE; the data is then discarded */
    char data[MAX_BODY_SIZE];
};

static struct MHD_Daemon *server;
static request_handler *handle_request;
static atomic_int running_request_count;

struct response make_error(unsigned status, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *message = json_vsprintf(format, arguments);
    va_end(arguments);
    return (struct response){.status = status,
                             .body = json_pack("{s:s, s:o*}", "error", code, "message", message)};
}

static const char *get_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct response response) {
    char *text = json_dumps(response.body, 0);
    json_decref(response.body);
    struct MHD_Response *message =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : nullptr;
    free(text);
    if (!message)
        return MHD_NO;
    MHD_add_response_header(message, "Content-Type", "application/json");
    if (response.retry_after_ms > 0) {
        char seconds[24];
        snprintf(seconds, sizeof seconds, "%" PRId64, (response.retry_after_ms + 999) / 1000);
        MHD_add_response_header(message, "Retry-After", seconds);
    }
    if (response.allowed_methods)
        MHD_add_response_header(message, "Allow", response.allowed_methods);
    enum MHD_Result result = MHD_queue_response(connection, response.status, message);
    MHD_destroy_response(message);
    return result;
}

static bool is_json_type(const char *type) {
    static const char expected[] = "application/json";
    return type && strcspn(type, "; \t") == strlen(expected) &&
           strncasecmp(type, expected, strlen(expected)) == 0;
}

static struct response dispatch_request(struct MHD_Connection *connection, struct request request,
                                        const struct upload *upload) {
    if (upload->size > MAX_BODY_SIZE)
        return make_error(413, "body_too_large", "the limit is %zu bytes", MAX_BODY_SIZE);
    if (upload->size > 0) {
        if (!is_json_type(get_header(connection, "Content-Type")))
            return make_error(415, "unsupported_type", "Content-Type must be application/json");
        json_error_t error;
        request.body = json_loadb(upload->data, upload->size, JSON_REJECT_DUPLICATES, &error);
        if (!request.body)
            return make_error(400, "invalid_json", "%s", error.text);
    }
    request.idempotency_key = get_header(connection, "Idempotency-Key");
    struct response response = handle_request(&request);
    json_decref(request.body);
    return response;
}

/* Called after the headers, for each part of the body, and once more at its end. */
static enum MHD_Result receive_request(void *, struct MHD_Connection *connection, const char *path,
                                       const char *method, const char *, const char *data,
                                       size_t *size, void **state) {
    struct upload *upload = *state;
    if (!upload) {
        *state = upload = calloc(1, sizeof *upload);
        if (!upload)
            return MHD_NO;
        running_request_count++;
        const char *length = get_header(connection, "Content-Length");
        if (!length || strtoull(length, nullptr, 10) <= MAX_BODY_SIZE)
            return MHD_YES;
        upload->size = SIZE_MAX; /* refused without being read */
    } else if (*size > 0) {
        if (upload->size + *size <= MAX_BODY_SIZE)
            memcpy(upload->data + upload->size, data, *size);
        upload->size += *size;
        *size = 0;
        return MHD_YES;
    }
    struct request request = {.method = method, .path = path};
    return send_response(connection, dispatch_request(connection, request, upload));
}

static void finish_request(void *, struct MHD_Connection *, void **state,
                           enum MHD_RequestTerminationCode) {
    if (*state)
        running_request_count--;
    free(*state);
    *state = nullptr;
}

/* No path needs percent-encoding, and a decoded %00 would truncate one. */
static size_t skip_unescaping(void *, struct MHD_Connection *, char *text) {
    return strlen(text);
}

uint16_t start_http_server(uint16_t port, request_handler *handler) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    handle_request = handler;
    /* clang-format off */
    server = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ERROR_LOG,
        port, nullptr, nullptr, receive_request, nullptr,
        MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, finish_request, nullptr,
        MHD_OPTION_UNESCAPE_CALLBACK, skip_unescaping, nullptr,
        MHD_OPTION_END);
    /* clang-format on */
    return server ? MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port : 0;
}

void stop_http_server() {
    for (int i = 0; i < 500 && running_request_count > 0; i++)
        nanosleep(&(struct timespec){.tv_nsec = 10'000'000}, nullptr);
    MHD_stop_daemon(server);
}
