/* Pub/sub. Subscriptions follow reconnects, failovers and moved slots. */
#ifndef LOCKED_REDIS_PUBSUB_PUBSUB_H
#define LOCKED_REDIS_PUBSUB_PUBSUB_H

#include "redis/client.h"

enum listen_event {
    LISTEN_ACTIVE, /* subscribed, also after a reconnect: earlier messages may have been missed */
    LISTEN_MESSAGE,
    LISTEN_INACTIVE, /* nothing arrives until LISTEN_ACTIVE: a proxy, no rights, or no connection */
    LISTEN_CLOSED    /* the last event: the listener may be freed */
};

/* What a listener was last told. Private to the client. */
enum listener_state : unsigned char {
    LISTENER_UNREPORTED,
    LISTENER_ACTIVE,
    LISTENER_INACTIVE
};

/* Zero it and set these members. It and its channel stay valid until LISTEN_CLOSED. Any number of
 * listeners may share a channel. */
struct redis_listener {
    struct locked_bytes channel;
    bool includes_sharded; /* in a cluster, receive SPUBLISH too; a message may then arrive twice */
    /* Client tracking in place of pub/sub: `channel` is a key, and a message names a changed key
     * that starts with it. A flush is another LISTEN_ACTIVE. Each such key costs a connection. */
    bool tracks_key;
    /* If not 0, only this many leading bytes of the key must match; all of it selects the server.
     */
    size_t tracked_prefix_size;
    /* Set by the client before LISTEN_ACTIVE: that of the server which tracks the key. */
    uint64_t server_run_id;
    /* Called on the loop thread, with no mutex of this layer held. */
    void (*on_event)(struct redis_listener *listener, enum listen_event event,
                     struct locked_bytes message);

    struct listener_progress { /* private to the client */
        struct redis_listener *prev, *next, *next_changed;
        struct channel *channel;
        bool is_requested; /* by the latest call below */
        bool is_queued;    /* for the loop to apply that call */
        enum listener_state state;
    } progress;
};

/* Any thread, also with a mutex held: neither blocks, fails, or calls `on_event` itself. */
LOCKED_FOR_DATA void locked_redis_listen(struct redis *redis, struct redis_listener *listener);
LOCKED_FOR_DATA void locked_redis_unlisten(struct redis *redis, struct redis_listener *listener);

#endif
