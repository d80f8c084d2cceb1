/* One shared connection, with the FIFO of the replies that are pending on it. It is active while it
 * is `queue->pipeline`. Once retired it takes no new requests, and closes when it has drained. */
#ifndef LOCKED_REDIS_PIPELINE_PIPELINE_H
#define LOCKED_REDIS_PIPELINE_PIPELINE_H

#include "redis/pipeline/request_state.h"

enum reply_kind {
    REPLY_SINGLE,
    REPLY_RAW,
    REPLY_MERGED, /* an array with a result for each request */
    REPLY_SHARED, /* no reply of its own: a further request of a merged call */
    REPLY_FAST_PATH,
    REPLY_SPUBLISH, /* of a fast path's message */
    REPLY_PUBLISH,  /* the same, and the last reply of a fast path */
    REPLY_IGNORED,
    REPLY_WAIT,
    REPLY_REPLICATION_INFO,
    REPLY_STATS_INFO,
    REPLY_MEMORY_INFO,
    REPLY_PROXY_CHECK, /* for the request of the next reply */
    REPLY_LOGIN,
    REPLY_TRACKING_ENABLED,
    REPLY_TRACKING_OPT_IN,
    REPLY_TRACKED_KEYS
};

enum tracking_state {
    TRACKING_OFF,
    TRACKING_REQUESTED,
    TRACKING_ON
};

struct pending_reply {
    struct redis_request *request; /* nullptr for an internal command, and after a timeout */
    enum reply_kind kind;
    unsigned count; /* how many entries this reply completes, including this one */
};

struct pipeline {
    struct send_queue *queue;
    struct pipeline *prev, *next;
    struct stream *stream;
    bool wants_output;

    struct pending_reply *replies; /* a ring buffer; `capacity` is a power of 2 */
    size_t capacity, head, tail;
    size_t request_count; /* entries that have a request */
    nanos active_at;      /* when it last received, or began to expect, a reply */
    nanos drain_deadline; /* once retired, how long to wait for replies that have no request */

    struct redis_request *unacknowledged; /* answered, but not yet acknowledged by the replicas */
    unsigned pending_wait_count;
    /* Pending WAITs up to the last one that only polls for the end of discovery. */
    unsigned polling_wait_count;
    unsigned pending_info_count;
    nanos info_sent_at; /* of the latest INFO */

    nanos grants_from;     /* the end of the server's restart_grace; 0 once it has passed */
    nanos exclusive_until; /* the earliest time at which another client may consider it ended */

    uint64_t pending_login_version; /* of an AUTH in progress, or 0 */

    enum tracking_state tracking;
    int64_t tracked_key_count; /* that the next REPLY_TRACKED_KEYS must find */

    const struct redis_script *scripts[64]; /* a hash set of the scripts whose text was sent */
};

/* Makes `stream` the active connection of `queue`. Owns `stream`, even on failure. */
bool locked_pipeline_open(struct send_queue *queue, struct stream *stream, struct error *error);

/* Reserves capacity for `count` calls of locked_pipeline_expect(). */
bool locked_pipeline_reserve(struct pipeline *pipeline, size_t count);
void locked_pipeline_expect(struct pipeline *pipeline, struct redis_request *request,
                            enum reply_kind kind, unsigned count);

/* Encodes an internal command from a nullptr-terminated list. The next flush sends it. */
bool locked_pipeline_queue_command(struct pipeline *pipeline, enum reply_kind kind,
                                   const char *const *arguments);

/* The same for a command that is already encoded. Requires capacity for one reply. */
void locked_pipeline_expect_internal(struct pipeline *pipeline, enum reply_kind kind);

/* Assigns the next pending reply to `request`, which has just received one. */
void locked_pipeline_assign_next_reply(struct pipeline *pipeline, struct redis_request *request);

static inline bool is_pipeline_idle(const struct pipeline *pipeline) {
    return pipeline->head == pipeline->tail;
}

/* Removes and returns the request of the pending reply at the head, which may be nullptr. */
struct redis_request *locked_pipeline_pop_request(struct pipeline *pipeline);

static inline struct pending_reply *get_pending_reply(const struct pipeline *pipeline,
                                                      size_t position) {
    return &pipeline->replies[position & (pipeline->capacity - 1)];
}

/* Writes as much as the socket takes. May free `pipeline`. */
void locked_pipeline_send(struct pipeline *pipeline);

/* Ends client tracking, and reports the keys that it covered as unverified. */
void locked_pipeline_stop_tracking(struct pipeline *pipeline);

/* Retires a pipeline that does not answer in time. */
void locked_pipeline_mark_stalled(struct pipeline *pipeline);

/* As locked_pipeline_fail(), for an I/O or protocol error, which a new connection may not have. */
void locked_pipeline_fail_transient(struct pipeline *pipeline, struct error *cause);

/* Stops using `pipeline` for new requests. */
void locked_pipeline_retire(struct pipeline *pipeline);

/* Fails `request`, which has timed out, and retires `pipeline`. May free `pipeline`. */
void locked_pipeline_expire_request(struct pipeline *pipeline, struct redis_request *request);

/* Frees `pipeline`. Its idempotent requests are resent if `cause` is transient. The others fail. */
void locked_pipeline_fail(struct pipeline *pipeline, const struct error *cause);

#endif
