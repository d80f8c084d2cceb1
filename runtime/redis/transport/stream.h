/* One socket, with or without TLS: commands go into `out`, and replies come from `parser`. For one
 * thread at a time. After any failure it can only be closed. */
#ifndef LOCKED_REDIS_TRANSPORT_STREAM_H
#define LOCKED_REDIS_TRANSPORT_STREAM_H

#include "redis/protocol/resp_reader.h"
#include "redis/transport/resolver.h"
#include "redis/transport/tls.h"

struct stream {
    int fd;
    const char *server;     /* for messages */
    uint64_t run_id;        /* as `server_run_id` of a request */
    uint64_t login_version; /* of its credentials; 0 without a login */
    SSL *tls;
    struct buffer out;
    struct buffer encrypted; /* with TLS, the ciphertext of `out` */
    size_t sent;             /* of the buffer that goes to the socket */
    const char *hint; /* appended to the error if the peer closes the connection, or nullptr */
    struct parser parser;
    char scratch[64 * 1024]; /* here, because callers' stacks may be small */
};

/* Blocks. `server` must outlive the stream, which owns `tls`, even on failure. */
struct stream *locked_stream_connect(const struct endpoints *endpoints, const char *server,
                                     SSL *tls, struct deadline deadline, struct error *error);

/* Sends `out`, and blocks until a raw reply arrives. Returns PARSE_INCOMPLETE at `deadline`. */
enum parse_result locked_stream_wait_for_reply(struct stream *stream, redisReply **reply,
                                               struct deadline deadline, struct error *error);

/* The same, but a timeout is an error. Error replies are returned like others. */
redisReply *locked_stream_read_reply(struct stream *stream, struct deadline deadline,
                                     struct error *error);

/* These never block. */
bool locked_stream_send(struct stream *stream, struct error *error);
bool locked_stream_receive(struct stream *stream, struct error *error);
enum parse_result locked_stream_parse_next(struct stream *stream, redisReply **raw,
                                           struct error *error);
size_t locked_stream_get_unsent_size(const struct stream *stream);

/* For a stream with no pending reply: false if the server has closed it or sent data. */
bool locked_stream_check_idle(struct stream *stream);

/* Ignores nullptr. */
void locked_stream_close(struct stream *stream);

/* Set `error`, and return false. */
bool locked_fail_timeout(struct error *error, const char *server);
bool locked_fail_unexpected(struct error *error, const char *server, const char *command);

#endif
