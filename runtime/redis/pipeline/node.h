/* The servers that a client knows, their send queues, and the callbacks through which this layer
 * reports to the layers above it. */
#ifndef LOCKED_REDIS_PIPELINE_NODE_H
#define LOCKED_REDIS_PIPELINE_NODE_H

#include <assert.h>

#include "redis/pipeline/check_tokens.h"
#include "redis/pipeline/replica_set.h"
#include "redis/request.h"
#include "redis/transport/connector.h"

/* Each server has shared connections of each kind, so that callers never delay lease renewals. */
enum io_kind {
    IO_CALLERS, /* threads in locked_redis_call() */
    IO_LOOP,    /* locked_redis_submit() */
    IO_KIND_COUNT
};

/* A node has a send queue for each io_kind, and a further one of IO_CALLERS for data values, which
 * may be large enough to delay the requests behind them. */
enum {
    DATA_QUEUE_INDEX = IO_KIND_COUNT,
    QUEUE_COUNT
};

/* The connections of one kind. */
struct io_context {
    struct node_pool *pool;
    enum io_kind kind;
    int epoll;
    struct send_queue *dirty_queues; /* to be visited by the next flush */
    size_t queued;                   /* requests since the last flush */
    unsigned batches;                /* the number of the next batch */
};

/* The unsent requests for one server in one io_context, and the connections that serve them. */
struct send_queue {
    struct io_context *io;
    struct redis_node *node;
    struct pipeline *pipeline;  /* the connection for new requests, or nullptr */
    struct pipeline *pipelines; /* that one, and the retired ones that are draining */
    struct redis_request *requests;
    struct send_queue *next_dirty;
    bool is_dirty;
    bool is_unhealthy;         /* the last connection stalled, or could not be opened */
    unsigned batch;            /* the number of the batch in `requests` */
    size_t late_request_count; /* unfinished requests with `is_late` */
    struct connector connector;
    uint64_t pipeline_serial; /* how many connections it has had */
    nanos fallback_at;        /* see fallback.h; 0 while connected */
};

/* One replica of a server, with `topology_ops.tracks_each_replica`. */
struct follower {
    uint32_t id;
    bool is_down; /* the primary still lists it, but its acknowledgement is not required */
    nanos present_since;
    nanos missing_since; /* 0 while it acknowledges */
};

/* How often a replica has attached to a server, and how often one has left it. */
struct sync_sample {
    int64_t sync_count, disconnect_count;
    nanos taken_at; /* or 0 */
};

/* See replica_count.h. */
struct replica_count {
    int needed;    /* acknowledgements of a write */
    int online;    /* as the primary last reported */
    int connected; /* the same, with those that still synchronize */
    int down;      /* as the cluster last reported */
    nanos counted_at;
    nanos verify_until; /* until then each INFO starts discovery, in case of a failover */
    struct follower followers[MAX_FOLLOWERS];
    int follower_count;
    nanos observed_at; /* when `followers` was last updated, or 0 */

    /* With `topology_ops.lists_replicas`. */
    struct replica_set set;

    /* See locked_replicas_observe_sync_count(). */
    struct sync_sample sync_sample;
    bool is_unverified;
    nanos unverified_at; /* when `is_unverified` was last set */
};

/* The keys whose servers behind a proxy were checked in the current period; see proxy_check.c. */
struct key_samples {
    struct key_sample *items;
    size_t count, capacity;
    size_t server_count; /* that they have reached */
    nanos period_end;
    nanos full_check_end;
    struct error refusal; /* of the latest check that failed */
};

/* See set_node_state() for the transitions. */
enum node_state {
    NODE_INACTIVE,  /* a replica, a Sentinel, a former primary, or unknown */
    NODE_PRIMARY,   /* it takes writes, as far as is known */
    NODE_UNVERIFIED /* a primary that gets no new connection until discovery has finished */
};

/* The role of a node in the cluster's latest slot map. */
enum cluster_role {
    CLUSTER_UNLISTED,
    CLUSTER_REPLICA,
    CLUSTER_PRIMARY
};

/* Valid until the client is closed. */
struct redis_node {
    struct server server;
    struct client_context *context;
    struct node_pool *pool;
    struct redis_node *next;
    enum node_state state;
    struct send_queue queues[QUEUE_COUNT];
    struct replica_count replicas;

    /* From the latest handshake. */
    bool has_connected;
    struct server_info info;
    nanos connect_duration;
    _Atomic uint64_t run_id, login_version;

    /* Capabilities that this run of the server has rejected since; see lacks_capability(). */
    unsigned rejected_capabilities;

    struct check_tokens check_tokens; /* of the servers behind a proxy or an endpoint */
    struct key_samples key_samples;

    /* For discovery. */
    bool configured; /* the settings list it */
    enum cluster_role cluster_role;
    nanos refusing_since; /* 0 unless it refuses connections; only the discovery job accesses it */

    /* For the monitor. */
    bool has_granted;
    bool needs_tracking;     /* it has had a REQUEST_TRACKED request */
    nanos tracking_retry_at; /* after tracking failed */

    struct redis_connection *idle_connections; /* dedicated connections, kept for reuse */
    size_t idle_connection_count;
    atomic_bool is_preconnected; /* a new dedicated connection may be impossible */
};

/* All callbacks are called with the mutex held. */
struct router_callbacks {
    /* Chooses a server for a request in REQUEST_STATE_ROUTING. */
    void (*route)(struct redis_request *request);
    /* Routes the request again after the next discovery. */
    void (*park)(struct redis_request *request);
    /* Retries or fails the request. `merged`: the error answered a call for several requests. */
    void (*handle_error)(struct redis_request *request, struct redis_node *node, const char *text,
                         bool merged);
    /* A request with a fast path has run its script on the node named by an ASK. */
    void (*on_redirected_result)(const struct redis_request *request);
};

/* See topology/discovery.h. */
struct discovery_callbacks {
    void (*start)(struct node_pool *pool);
    void (*request_refresh)(struct node_pool *pool);
    void (*mark_unverified)(struct redis_node *node);
    void (*retire_connections)(struct redis_node *node);
};

struct observer_callbacks {
    /* Keys may have been lost without notice. */
    void (*on_keys_unverified)(struct node_pool *pool);
    /* The dedicated and pub/sub connections to `node` must be replaced. */
    void (*on_connections_outdated)(struct redis_node *node);
};

struct node_pool {
    struct client_context *context;
    struct transport *transport;
    const struct router_callbacks *router;
    const struct discovery_callbacks *discovery;
    const struct observer_callbacks *observer;

    struct redis_node *nodes; /* the configured ones first; none is ever removed */
    struct io_context io_contexts[IO_KIND_COUNT];
    bool uses_sharded_pubsub;
    nanos fallback_due; /* the earliest `fallback_at` in the future, or 0 */
};

/* Adds the configured nodes. Call the destroy function also after a failure. No mutex is required.
 */
bool locked_pool_init(struct node_pool *pool, struct transport *transport, struct error *error);
void locked_pool_destroy(struct node_pool *pool);

/* Finds or adds a node. Returns nullptr if memory ran out. */
struct redis_node *locked_pool_get_node(struct node_pool *pool, struct locked_bytes host, int port);

/* Records that `node` has accepted the credentials of `stream`. */
void locked_node_record_login(struct redis_node *node, const struct stream *stream);

static inline void set_node_state(struct redis_node *node, enum node_state state) {
    assert(state != NODE_UNVERIFIED || node->state != NODE_INACTIVE);
    node->state = state;
}

static inline bool lacks_capability(const struct redis_node *node, enum capability capability) {
    return ((node->info.missing_capabilities | node->rejected_capabilities) & capability) != 0;
}

/* Whether a connection to `node` may outlive the server, so that only a script can identify it. */
static inline bool is_identified_by_script(const struct redis_node *node) {
    return !node->context->ops->has_server_connections || node->info.checks_uptime_per_grant;
}

static inline bool is_node_primary(const struct redis_node *node) {
    return node->state != NODE_INACTIVE;
}

static inline bool is_node_unverified(const struct redis_node *node) {
    return node->state == NODE_UNVERIFIED;
}

/* Makes `node` a primary. An unverified primary stays unverified. */
static inline void activate_node(struct redis_node *node) {
    if (node->state == NODE_INACTIVE)
        set_node_state(node, NODE_PRIMARY);
}

static inline struct redis_node *get_connector_node(const struct connector *connector) {
    return CONTAINER_OF(connector->server, struct redis_node, server);
}

/* Whether `stream` leads to a replaced server, or has superseded credentials. Requires no mutex. */
static inline bool is_stream_outdated(const struct redis_node *node, const struct stream *stream) {
    return stream->run_id != node->run_id || stream->login_version < node->login_version;
}

static inline struct send_queue *get_request_queue(struct redis_node *node,
                                                   const struct redis_request *request) {
    size_t index = request->progress.io->kind;
    return &node->queues[request->progress.carries_data ? DATA_QUEUE_INDEX : index];
}

/* Makes the next flush of its io_context visit `queue`. */
static inline void mark_queue_dirty(struct send_queue *queue) {
    if (queue->is_dirty)
        return;
    queue->is_dirty = true;
    queue->next_dirty = queue->io->dirty_queues;
    queue->io->dirty_queues = queue;
}

#endif
