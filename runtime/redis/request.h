/* A command or script call for the Redis client, and its results. */
#ifndef LOCKED_REDIS_REQUEST_H
#define LOCKED_REDIS_REQUEST_H

#include "core/clock.h"
#include "core/error.h"
#include "core/timer_heap.h"
#include "redis/protocol/script.h"

struct redisReply;

enum request_flag {
    /* Running it twice is harmless, so it is sent again after a broken connection. */
    REQUEST_IDEMPOTENT = 1 << 0,
    /* A result of 0 or more counts only once the replicas have acknowledged it. */
    REQUEST_REPLICATED = 1 << 1,
    /* With REQUEST_REPLICATED: a negative result is no refusal, and waits for the replicas too. */
    REQUEST_SIGNED_RESULT = 1 << 8,
    /* The reply is returned as it is, in `reply`. Otherwise it must be an integer. */
    REQUEST_RAW_REPLY = 1 << 2,
    /* A server that started less than restart_grace ago does not run it. It then fails as transient
     * and not `uncertain` (unless `resent`), with `not_before` set. Needs a script that merges. */
    REQUEST_NEW_GRANT = 1 << 3,
    /* After a result of 0 or more, the monitor reports the next change of its first key. Only for
     * locked_redis_submit(). A write to the key without this flag ends the tracking unreported.
     * In a quorum it waits for the servers that have lately said no to such a request after its
     * majority, so that they appear in `rejecting_servers`. */
    REQUEST_TRACKED = 1 << 4,
    /* It uses the data connection even if it is small, so that one round trip batches the reads
     * and writes of data objects. */
    REQUEST_DATA = 1 << 5,
    /* With REQUEST_RAW_REPLY: only an integer reply reports a write. Any other counts as -1. The
     * write fails as `uncertain` on a server that is known to evict, even with allow_eviction. */
    REQUEST_NEW_RECORD = 1 << 9,
    /* With REQUEST_REPLICATED: it fails on a server that may evict, as a handshake would. Not for
     * renewals and releases, which must still succeed there. */
    REQUEST_NEW_DATA = 1 << 10
};

/* See locked_request_set_state() for the transitions. */
enum request_state : uint8_t {
    REQUEST_STATE_ROUTING,            /* no server is chosen yet */
    REQUEST_STATE_AWAITING_DISCOVERY, /* its server is unknown or unverified */
    REQUEST_STATE_AWAITING_QUORUM,    /* a copy of it goes to each server */
    REQUEST_STATE_QUEUED,             /* in a send queue */
    REQUEST_STATE_SENT,               /* encoded on a pipeline */
    REQUEST_STATE_AWAITING_REPLICAS,  /* it has its result, and needs a WAIT to succeed */
    REQUEST_STATE_FINISHED
};

/* Private to the client. It needs no initial value. */
struct request_progress {
    struct redis_request *prev, *next, **list;
    struct io_context *io;
    void (*on_finished)(struct redis_request *request); /* called with the mutex held */
    struct caller *caller;                 /* the thread that is blocked on it, if any */
    struct quorum_request *quorum_request; /* that decides its result, or that it is a part of */
    struct redis_node *target;             /* overrides routing: in a quorum, and after ASK */
    struct pipeline *pipeline;             /* the connection that it was encoded on */
    size_t position;                       /* among the pending replies of `pipeline` */
    struct heap_node timer;                /* `due` is the deadline */
    nanos check_period_end;                /* the period in which proxy_check.c encoded its check */
    uint16_t slot;
    uint8_t retries;
    enum request_state state;
    bool is_unmergeable, needs_script_text, needs_script; /* set by recovery from an error */
    bool is_node_request; /* the copy of a quorum request for one server */
    bool is_late;         /* such a copy, once the majority has decided */
    bool carries_data;    /* it uses the connection for data values */
    bool tracking_requested, refused_by_grace;
};

/* A cheaper equivalent of the request's script: `command`, followed by publishing `message` on
 * `channel`. If `command` replies 1, the result is the number of subscribers that received the
 * message. If it replies 0, the result is -1. After any other reply it must have changed nothing,
 * and the script runs. The message is always published. Not for REQUEST_REPLICATED. */
struct fast_path {
    struct locked_bytes command[3];
    struct locked_bytes channel, message;
};

/* The caller owns a request and all that it points to, until it is done.
 *
 * In a quorum a request goes to every server, and its integer is a vote: 0 or more is yes. It is
 * done once the result is certain: a yes if a majority said so, a no if a majority answered but
 * cannot say yes, and otherwise an outage. A yes has the smallest integer among the yeses, a no the
 * one closest to zero. Raw replies are refused there. */
struct redis_request {
    const struct redis_script
        *script; /* nullptr: `args` is a whole command, and `keys` only routes */
    const struct locked_bytes *keys;
    size_t key_count;
    const struct locked_bytes *args;
    size_t arg_count;
    const struct fast_path *fast_path; /* may be nullptr */
    unsigned flags;
    int64_t min_uptime_ms; /* in a quorum, a server that started more recently has no vote */
    /* In a quorum, sets with a bit for each of the first 32 servers. */
    uint32_t target_servers;  /* unless 0, it goes only to these, and needs a yes from each */
    uint32_t ignored_servers; /* their yes counts as a no */

    /* Results. An error reply is a failure; WRONGTYPE and a script's own "INVALID text" are
     * LOCKED_INVALID. */
    int64_t integer;
    struct redisReply *reply;                      /* the caller frees it with freeReplyObject() */
    uint32_t accepting_servers, rejecting_servers; /* of a quorum; those that answered in time */
    bool is_minority_rejection; /* a quorum said no, but the other servers could be a majority */
    bool uncertain; /* it failed or a quorum said no, yet a server may have run it with effect */
    bool resent;    /* an earlier copy may have run before the one that answered */
    bool tracked;   /* REQUEST_TRACKED took effect; never behind a proxy or in a quorum */
    /* With `reply`: a proxy or a service's endpoint sent it, so the server that ran the request
     * may not be that of `server_run_id`. */
    bool is_server_hidden;
    /* Differs after a restart or failover, and between cluster nodes. In a quorum, it differs
     * after a restart of any server. 0 if unknown, as for a user without INFO. Behind a proxy,
     * known for new grants and submitted scripts. */
    uint64_t server_run_id;
    /* After a failure: when the server's restart_grace ends, if that refused it. After a result:
     * not 0 only if it certainly ran within that period, before any new grant by this run. */
    nanos not_before;
    struct error error;

    void (*done)(struct redis_request *request); /* for locked_redis_submit() */

    struct request_progress progress;
};

static inline size_t get_payload_size(const struct redis_request *request) {
    size_t size = 0;
    for (size_t i = 0; i < request->key_count; i++)
        size += request->keys[i].size;
    for (size_t i = 0; i < request->arg_count; i++)
        size += request->args[i].size;
    return size;
}

/* For a finished request outside a quorum: whether it followed an ASK to the node that its slot is
 * migrating to. */
static inline bool request_was_redirected(const struct redis_request *request) {
    return request->progress.target != nullptr;
}

/* For a finished request: whether an error reply, such as a redirection, made the client send it
 * again. */
static inline bool request_was_retried(const struct redis_request *request) {
    return request->progress.retries > 0;
}

#endif
