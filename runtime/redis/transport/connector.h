/* Opens connections that are ready for use: name lookup, TLS, login, handshake, and checks on the
 * server. */
#ifndef LOCKED_REDIS_TRANSPORT_CONNECTOR_H
#define LOCKED_REDIS_TRANSPORT_CONNECTOR_H

#include "config/credentials.h"
#include "redis/context/context.h"
#include "redis/protocol/server_info.h"
#include "redis/transport/stream.h"

/* Where Redis publishes the invalidations of client tracking in RESP2. */
#define INVALIDATION_CHANNEL "__redis__:invalidate"

struct connector;

/* What all connections of one client share. */
struct transport {
    struct client_context *context;
    struct tls_context tls;
    struct credentials_source credentials, sentinel_credentials;
    /* Called with the mutex held when an attempt ends, and must call `connector->done`. `info` is
     * valid if `connector->stream` is set. */
    void (*on_attempt_finished)(struct connector *connector, const struct server_info *info);
};

/* The address of one server. Immutable. */
struct server {
    struct transport *transport;
    struct address address;
    char *name; /* for messages */
    struct resolver *resolver;
};

/* These four require no mutex. An init function returns false if memory ran out; call the destroy
 * function either way. */
bool locked_transport_init(struct transport *transport, struct client_context *context);
void locked_transport_destroy(struct transport *transport);
bool locked_server_init(struct server *server, struct transport *transport,
                        struct locked_bytes host, int port);
void locked_server_destroy(struct server *server);

/* These block, so call them without the mutex. They return nullptr on failure. The first accepts a
 * data server of any role, and the last only one that can hold locks. */
struct stream *locked_connect_server(struct server *server, struct server_info *info,
                                     struct deadline deadline, struct error *error);
struct stream *locked_connect_sentinel(struct server *server, struct deadline deadline,
                                       struct error *error);
struct stream *locked_connect_primary(struct server *server, struct server_info *info,
                                      struct deadline deadline, struct error *error);

/* Returns false if the server may evict locks, or does not say, and the settings do not allow
 * that. Requires no
 * mutex. */
bool locked_check_eviction(const struct server *server, const struct server_info *info,
                           struct error *error);

/* Runs locked_connect_primary() on a worker thread. Zero it and set the first group of members. */
struct connector {
    struct server *server;
    /* Optional further blocking steps on `stream`, without the mutex. */
    bool (*prepare)(struct connector *connector, struct deadline deadline);
    /* Called with the mutex held. Takes ownership of `stream`, which is nullptr after a failure. */
    void (*done)(struct connector *connector);
    nanos timeout; /* 0 for the timeout setting */
    bool optional; /* a failure does not start discovery */

    struct stream *stream;
    struct error error;
    bool is_unsupported; /* the server lacks a command of `prepare` */
    bool is_running;
    nanos retry_delay; /* between the end of a failed attempt and the next */
    nanos started, ended;
    nanos duration; /* of the last attempt, without the retry delay */
    struct job job;
};

/* Does nothing while an attempt is running, or once the client is closing. */
void locked_connector_start(struct connector *connector);

/* For `prepare`: reads one reply. `*integer` is 0 if the reply is of another type. */
bool locked_connector_read_integer(struct connector *connector, struct deadline deadline,
                                   int64_t *integer);

#endif
