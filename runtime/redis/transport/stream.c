#include "redis/transport/stream.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>

#include "core/fd_registry.h"

#define KEEPALIVE_SECONDS 15

bool locked_fail_timeout(struct error *error, const char *server) {
    return locked_fail_outage(error, "Redis at %s timed out", server);
}

bool locked_fail_unexpected(struct error *error, const char *server, const char *command) {
    return locked_fail_outage(error, "Redis at %s sent an unexpected reply to %s", server, command);
}

static bool fail_broken(const struct stream *stream, int error_number, struct error *error) {
    return locked_fail_outage(error, "lost the connection to Redis at %s: %s%s", stream->server,
                              error_number == 0 ? "closed by the server"
                                                : strerrordesc_np(error_number),
                              stream->hint != nullptr ? stream->hint : "");
}

/* Returns false if `deadline` passed. */
static bool wait_for_events(int fd, short events, struct deadline deadline) {
    for (nanos slice; (slice = get_next_wait_slice(deadline)) > 0;) {
        struct timespec timeout = to_timespec(slice);
        if (ppoll(&(struct pollfd){.fd = fd, .events = events}, 1, &timeout, nullptr) > 0)
            return true;
    }
    return false;
}

static void set_option(int fd, int level, int name, int value) {
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

/* Returns 0 or an errno. */
static int connect_endpoint(struct stream *stream, const struct endpoint *endpoint,
                            struct deadline deadline) {
    int family = endpoint->address.ss_family;
    locked_fd_close(stream->fd);
    stream->fd = locked_fd_register(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (stream->fd < 0)
        return errno;
    if (family != AF_UNIX) {
        set_option(stream->fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(stream->fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(stream->fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
        set_option(stream->fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS / 3);
        set_option(stream->fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
    }
    if (connect(stream->fd, (const struct sockaddr *)&endpoint->address, endpoint->size) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    if (!wait_for_events(stream->fd, POLLOUT, deadline))
        return ETIMEDOUT;
    int error_number = 0;
    socklen_t size = sizeof error_number;
    return getsockopt(stream->fd, SOL_SOCKET, SO_ERROR, &error_number, &size) == 0 ? error_number
                                                                                   : errno;
}

static bool connect_any(struct stream *stream, const struct endpoints *endpoints,
                        struct deadline deadline, struct error *error) {
    int error_number = EADDRNOTAVAIL;
    for (size_t i = 0; i < endpoints->count && error_number != 0; i++) {
        nanos now = read_clock();
        struct deadline share = deadline;
        share.expires_at = now + (deadline.expires_at - now) / (nanos)(endpoints->count - i);
        error_number = connect_endpoint(stream, &endpoints->items[i], share);
    }
    if (error_number == 0 && stream->fd >= 0)
        return true;
    locked_fail_outage(error, "cannot connect to Redis at %s: %s", stream->server,
                       strerrordesc_np(error_number));
    if (error_number == ECONNREFUSED || error_number == ENOENT)
        error->code = ERROR_CONNECTION_REFUSED;
    return false;
}

size_t locked_stream_get_unsent_size(const struct stream *stream) {
    return stream->out.size + stream->encrypted.size - stream->sent;
}

static bool encrypt_output(struct stream *stream, struct error *error) {
    size_t size = 0;
    if (stream->out.size > 0 &&
        SSL_write_ex(stream->tls, stream->out.data, stream->out.size, &size) != 1)
        return locked_tls_fail(stream->tls, stream->server, error);
    locked_buffer_clear(&stream->out);
    BIO *output = SSL_get_wbio(stream->tls);
    size = BIO_ctrl_pending(output);
    char *end = locked_buffer_reserve(&stream->encrypted, size);
    if (end == nullptr)
        return locked_fail_no_memory(error);
    if (size > 0 && BIO_read_ex(output, end, size, &size) == 1)
        stream->encrypted.size += size;
    return true;
}

static bool encrypt_guarded(struct stream *stream, struct error *error) {
    if (!locked_tls_enter(error))
        return false;
    bool encrypted = encrypt_output(stream, error);
    locked_tls_leave();
    return encrypted;
}

/* Discards the sent bytes once they are most of `buffer`, so that it does not grow under load. */
static void discard_sent(struct stream *stream, struct buffer *buffer) {
    size_t left = buffer->size - stream->sent;
    if (left > stream->sent)
        return;
    if (left == 0)
        locked_buffer_clear(buffer);
    else
        memmove(buffer->data, buffer->data + stream->sent, left);
    buffer->size = left;
    stream->sent = 0;
}

bool locked_stream_send(struct stream *stream, struct error *error) {
    if (stream->out.failed)
        return locked_fail_no_memory(error);
    if (stream->tls != nullptr && !encrypt_guarded(stream, error))
        return false;
    struct buffer *buffer = stream->tls != nullptr ? &stream->encrypted : &stream->out;
    if (buffer->size == 0)
        return true;
    ssize_t sent =
        send(stream->fd, buffer->data + stream->sent, buffer->size - stream->sent, MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || fail_broken(stream, errno, error);
    stream->sent += (size_t)sent;
    discard_sent(stream, buffer);
    return true;
}

static bool feed(struct stream *stream, size_t size, struct error *error) {
    return locked_parser_feed(&stream->parser, stream->scratch, size) ||
           locked_fail_no_memory(error);
}

/* Reading also advances the handshake. */
static bool decrypt_input(struct stream *stream, size_t size, struct error *error) {
    BIO *input = SSL_get_rbio(stream->tls);
    if (BIO_write_ex(input, stream->scratch, size, &size) != 1)
        return locked_fail_no_memory(error);
    while (SSL_read_ex(stream->tls, stream->scratch, sizeof stream->scratch, &size) == 1) {
        if (!feed(stream, size, error))
            return false;
        if (BIO_ctrl_pending(input) == 0 && !SSL_has_pending(stream->tls))
            return true;
    }
    if (SSL_want_read(stream->tls))
        return true;
    if (SSL_get_error(stream->tls, 0) == SSL_ERROR_ZERO_RETURN)
        return fail_broken(stream, 0, error);
    return locked_tls_fail(stream->tls, stream->server, error);
}

static bool decrypt_guarded(struct stream *stream, size_t size, struct error *error) {
    if (!locked_tls_enter(error))
        return false;
    bool open = decrypt_input(stream, size, error);
    locked_tls_leave();
    return open;
}

bool locked_stream_receive(struct stream *stream, struct error *error) {
    ssize_t size = recv(stream->fd, stream->scratch, sizeof stream->scratch, 0);
    if (size < 0)
        return errno == EAGAIN || fail_broken(stream, errno, error);
    if (size == 0)
        return fail_broken(stream, 0, error);
    return stream->tls != nullptr ? decrypt_guarded(stream, (size_t)size, error)
                                  : feed(stream, (size_t)size, error);
}

bool locked_stream_check_idle(struct stream *stream) {
    struct error error;
    return locked_stream_receive(stream, &error) && !locked_parser_has_input(&stream->parser);
}

enum parse_result locked_stream_parse_next(struct stream *stream, redisReply **raw,
                                           struct error *error) {
    struct error cause;
    enum parse_result result = locked_parser_next(&stream->parser, raw, &cause);
    if (result == PARSE_FAILED)
        locked_fail_outage(error, "Redis at %s sent %s", stream->server, cause.text);
    return result;
}

/* One round of blocking I/O. Returns PARSE_INCOMPLETE if `deadline` passed. */
static enum parse_result exchange_once(struct stream *stream, struct deadline deadline,
                                       struct error *error) {
    if (!locked_stream_send(stream, error)) {
        /* A server that rejects the client's certificate sends an alert before it closes. */
        struct error reason;
        if (stream->tls != nullptr && !locked_stream_receive(stream, &reason) && !reason.transient)
            *error = reason;
        return PARSE_FAILED;
    }
    if (!wait_for_events(stream->fd,
                         locked_stream_get_unsent_size(stream) > 0 ? POLLIN | POLLOUT : POLLIN,
                         deadline))
        return PARSE_INCOMPLETE;
    return locked_stream_receive(stream, error) ? PARSE_DONE : PARSE_FAILED;
}

static bool run_tls_handshake(struct stream *stream, struct deadline deadline,
                              struct error *error) {
    if (!locked_tls_enter(error))
        return false;
    bool begun = SSL_do_handshake(stream->tls) == 1 || SSL_want_read(stream->tls) ||
                 locked_tls_fail(stream->tls, stream->server, error);
    locked_tls_leave();
    if (!begun)
        return false;
    while (!SSL_is_init_finished(stream->tls)) {
        enum parse_result result = exchange_once(stream, deadline, error);
        if (result == PARSE_INCOMPLETE)
            locked_fail_outage(
                error,
                "the TLS handshake with Redis at %s timed out; a port without TLS needs redis://",
                stream->server);
        if (result != PARSE_DONE)
            return false;
    }
    return true;
}

struct stream *locked_stream_connect(const struct endpoints *endpoints, const char *server,
                                     SSL *tls, struct deadline deadline, struct error *error) {
    struct stream *stream = malloc(sizeof *stream);
    if (stream == nullptr) {
        locked_tls_free(tls);
        locked_fail_no_memory(error);
        return nullptr;
    }
    memset(stream, 0, offsetof(struct stream, scratch));
    stream->fd = -1;
    stream->server = server;
    stream->tls = tls;
    if ((locked_parser_init(&stream->parser) || locked_fail_no_memory(error)) &&
        connect_any(stream, endpoints, deadline, error) &&
        (tls == nullptr || run_tls_handshake(stream, deadline, error)))
        return stream;
    locked_stream_close(stream);
    return nullptr;
}

enum parse_result locked_stream_wait_for_reply(struct stream *stream, redisReply **reply,
                                               struct deadline deadline, struct error *error) {
    enum parse_result result;
    while ((result = locked_stream_parse_next(stream, reply, error)) == PARSE_INCOMPLETE &&
           (result = exchange_once(stream, deadline, error)) == PARSE_DONE)
        continue;
    return result;
}

redisReply *locked_stream_read_reply(struct stream *stream, struct deadline deadline,
                                     struct error *error) {
    redisReply *reply = nullptr;
    if (locked_stream_wait_for_reply(stream, &reply, deadline, error) == PARSE_INCOMPLETE)
        locked_fail_timeout(error, stream->server);
    return reply;
}

void locked_stream_close(struct stream *stream) {
    if (stream == nullptr)
        return;
    locked_fd_close(stream->fd);
    locked_tls_free(stream->tls);
    locked_parser_free(&stream->parser);
    locked_buffer_free(&stream->out);
    locked_buffer_free(&stream->encrypted);
    free(stream);
}
