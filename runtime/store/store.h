/* The interface between the lock engine and a lock store. An implementation includes this header
 * and lower layers, and nothing of sync/.
 *
 * One `struct store` is one client of the store, with an identity of its own. An owner id is that
 * identity and a serial number. Every callback runs on the timer thread of `store->clock`, with no
 * mutex of the store held, and never from within a function of this interface other than close().
 * Callers disable thread cancellation. A forked child abandons its parent's stores without a call.
 */
#ifndef LOCKED_STORE_STORE_H
#define LOCKED_STORE_STORE_H

#include "config/settings.h"
#include "core/injected_clock.h"

/* The four lock kinds exclude each other on one name. */
enum store_kind : uint8_t {
    STORE_EXCLUSIVE,
    STORE_FAIR,
    STORE_READ,
    STORE_WRITE,
    STORE_LIMIT,     /* LIMITED: `amount` leased permits, out of each request's `limit` */
    STORE_RATE,      /* THROTTLED: `limit` units in any window of `window_ms` */
    STORE_SEMAPHORE, /* a counter from which ACQUIRE takes `amount` */
    STORE_PERMIT,    /* the same counter, from which ACQUIRE takes one permit for `ttl_ms` */
    STORE_LATCH,     /* ACQUIRE is accepted, and changes nothing, once the counter is absent */
    STORE_KIND_COUNT
};

/* What the engine puts between the prefix and the key in the names of these kinds. */
#define STORE_LIMIT_NAMESPACE "limited:"
#define STORE_RATE_NAMESPACE "throttled:"

static inline bool is_lock_kind(enum store_kind kind) {
    return kind <= STORE_WRITE;
}

/* For messages. */
static inline const char *get_kind_description(enum store_kind kind) {
    static const char *const descriptions[STORE_KIND_COUNT] = {
        [STORE_EXCLUSIVE] = "an exclusive lock",
        [STORE_FAIR] = "a fair lock",
        [STORE_READ] = "a read lock",
        [STORE_WRITE] = "a write lock",
        [STORE_LIMIT] = "a concurrency limit",
        [STORE_RATE] = "a rate limit",
        [STORE_SEMAPHORE] = "a semaphore",
        [STORE_PERMIT] = "a permit-expirable semaphore",
        [STORE_LATCH] = "a latch"};
    return descriptions[kind];
}

/* Each comment names the parameters that the operation reads, and after "->" the result members
 * that it sets. Except for STORE_FORCE_UNLOCK, running a request twice equals running it once. */
enum store_operation : uint8_t {
    /* Any kind. Grants the name to the owner id, or extends the grant that it has.
     * ttl_ms, waiter_ttl_ms, blocks_readers, limit, amount, window_ms, is_per_client,
     * deduplication_id -> available_count, handle, lease_end; if rejected: retry_after_ms,
     * is_blocked_by_readers, is_partial. */
    STORE_ACQUIRE,
    /* Locks and STORE_LIMIT. Ends a grant; rejected if the owner id has none.
     * With blocks_readers, which excludes keep_ms, it also removes what a rejected RESTORE left.
     * keep_ms, successor_ttl_ms -> subscriber_count, successor_serial, handle, lease_end. */
    STORE_RELEASE,
    /* Any kind but STORE_LATCH. Removes whatever ACQUIRE or RESTORE left under the owner id: a
     * grant, a queue entry, a block on readers. Rejected if there was no grant. With a
     * deduplication_id, a copy of the ACQUIRE that arrives later is rejected. Has the parameters of
     * the ACQUIRE, except that those of a lock or STORE_LIMIT, other than `amount`, may be 0. */
    STORE_ROLL_BACK,
    /* Locks and STORE_LIMIT: makes the lease last at least ttl_ms; rejected if the grant is gone.
     * -> lease_end. STORE_RATE: repeats ACQUIRE, so that the grant counts from now. */
    STORE_RENEW,
    /* Locks and STORE_LIMIT. Changes nothing; rejected if the grant is gone. For STORE_READ, a
     * grant whose DOWNGRADE has yet to run counts too. With keep_ms, so does a lock that its
     * RELEASE keeps. */
    STORE_VERIFY,
    /* Locks and STORE_LIMIT. ACQUIRE of a grant that the store lost, ignoring restart_grace,
     * queues, reservations and blocks on readers. Permits count even above `limit`. A lock is
     * rejected if another holder conflicts; the name then stays locked, and closed to new readers,
     * for waiter_ttl_ms, even if that holder releases it. With keep_ms, it restores a lock that its
     * RELEASE kept. ttl_ms, waiter_ttl_ms, keep_ms, limit, amount -> lease_end. */
    STORE_RESTORE,
    /* `kind` is STORE_READ. Turns the owner id's grant of any other lock kind into a read grant
     * with the same lease; rejected if it is gone. A later RENEW or RELEASE implies it. */
    STORE_DOWNGRADE,
    /* Locks. Draws a fencing token above every earlier one; rejected unless the owner id holds the
     * name. A repeat draws another. -> token. */
    STORE_DRAW_TOKEN,
    /* Locks. Makes later tokens exceed `token`; rejected as DRAW_TOKEN. -> token (the same). */
    STORE_RAISE_TOKEN,
    /* Locks, of any owner. Rejected if the name is free. -> remaining_ms. */
    STORE_GET_REMAINING,
    /* Locks, of any owner. Rejected if the name is free. The store never resends it. */
    STORE_FORCE_UNLOCK,

    /* Optional records about the grants of locks, STORE_LIMIT and STORE_PERMIT; see `struct store`.
     * They change nothing that another operation sees, and none is returned once its grant is gone.
     * A removal is never rejected. */

    /* Describes the owner id's grant until the name's current lease ends; rejected if the grant is
     * gone. record (holder_record.h), age_ms. STORE_PERMIT_RENEW extends the record. */
    STORE_PUT_HOLDER,
    STORE_REMOVE_HOLDER,
    STORE_GET_HOLDER, /* of any of those kinds; sets `*holder`, also for a free name */
    /* Attaches `record` to the owner id's grant for ttl_ms; rejected if the grant is gone. With
     * blocks_readers it needs no grant. deduplication_id names it among the client's. */
    STORE_PUT_WAIT,
    STORE_REMOVE_WAIT, /* deduplication_id */
    STORE_LIST_WAITS,  /* -> wait_records: those of all clients, or none if they exceed `limit` */

    /* The rest are for STORE_SEMAPHORE, STORE_PERMIT and STORE_LATCH, with a deduplication_id. */

    STORE_COUNTER_CREATE,    /* amount; rejected if the counter exists */
    STORE_COUNTER_GET,       /* -> count, which is 0 for an absent counter; never rejected */
    STORE_COUNTER_ADD,       /* STORE_SEMAPHORE: amount */
    STORE_COUNTER_DECREMENT, /* STORE_LATCH: deletes the counter when it reaches 0 */
    STORE_COUNTER_DELETE,    /* rejected if the counter is absent */
    /* permit_id, of any client; rejected if it has expired or was released. An id that the store
     * cannot parse is LOCKED_INVALID. */
    STORE_PERMIT_RELEASE,
    STORE_PERMIT_RENEW /* the same, and ttl_ms */
};

static inline bool is_record_operation(enum store_operation operation) {
    return operation >= STORE_PUT_HOLDER && operation <= STORE_LIST_WAITS;
}

/* Members that an operation does not read may have any value. */
struct store_parameters {
    int64_t ttl_ms; /* the lease; for STORE_PERMIT, -1 is one that never ends */
    /* If rejected, the owner id counts as a waiter for this long. 0: it does not wait. */
    int64_t waiter_ttl_ms;
    int64_t keep_ms; /* if not 0, the name stays locked for exactly this long */
    /* If not 0, and the head of the store's queue is a waiter of this client with an even serial,
     * the release grants to it with this lease. An odd serial marks a waiter with other options. */
    int64_t successor_ttl_ms;
    int64_t limit;
    /* Of STORE_LIMIT and STORE_RATE: the cost, the same in every request of the owner id. */
    int64_t amount;
    int64_t window_ms;
    uint64_t token;
    uint64_t handle; /* from the result that granted the owner id; 0 if there was none */
    /* STORE_SEMAPHORE, STORE_PERMIT and STORE_LATCH. Names a record of the highest serial that took
     * effect, so that a repeated or overtaken request has none. The record is private to the client
     * and the name, and lasts for get_record_ttl_ms(). */
    uint64_t deduplication_id;
    /* ACQUIRE of STORE_LATCH, in a store that can lose data. A rejection with this or with
     * waiter_ttl_ms writes the client's marker, which lasts for get_deduplication_ttl_ms() and
     * holds the highest of this and the rejected serials. An acceptance looks for a marker of at
     * least this value, unless it is 0. */
    uint64_t marker_serial;
    /* In a quorum, sets of its servers as in the result. Otherwise 0. */
    uint32_t target_servers;  /* RESTORE: unless 0, it runs only on these */
    uint32_t ignored_servers; /* of any operation: they count as not having the grant */
    const char *permit_id;
    struct locked_bytes record;
    int64_t age_ms;
    struct locked_holder *holder;
    bool is_per_client; /* each client has a rate limit of its own */
    /* Set after is_blocked_by_readers. While the owner id is a waiter, new readers are rejected. */
    bool blocks_readers;
    /* ACQUIRE of an ordered kind: the client has an active STORE_ORDERED_CLIENT subscription, and
     * keeps it while the owner id waits. Its end then ends the queue entry and the block on
     * readers. With `uses_client_queue`, the end of a STORE_QUEUED_CLIENT subscription ends that
     * block. */
    bool is_client_subscribed;
    /* For the kinds in `queued_kinds`. The store serves waiting clients in order of arrival.
     * ACQUIRE: claims the client's reservation, if there is one. Otherwise, with waiter_ttl_ms, it
     * is rejected unless it is the client's turn, and enqueues the client.
     * RELEASE without keep_ms: reserves the lock for the first client that has a
     * subscription with STORE_QUEUED_CLIENT, for STORE_RESERVATION_MS, and notifies only that
     * subscription. Waiters that do not use the queue share one turn in each round, and
     * those without any subscription get one periodically.
     * ROLL_BACK: the same, with `leaves_client_queue`.
     * A reservation is not a grant: only an accepted ACQUIRE makes one.
     * A store whose queue is unavailable clears this member, and runs the request without it. */
    bool uses_client_queue;
    /* The counted kinds reserve nothing. Instead every ACQUIRE leaves the amounts of the clients
     * before it free, and a client is notified once its own fits. It loses its position unless it
     * acquires within STORE_RESERVATION_MS. Nothing is left free for an amount above that with
     * which a counting semaphore was created. This makes an ACQUIRE ignore the queue. */
    bool overtakes_waiters;
    /* ACQUIRE of STORE_SEMAPHORE: until the client's next attempt, nothing is left free for its
     * entry unless it fits. */
    bool withholds_nothing;
    bool has_no_holder_record; /* PERMIT_RELEASE: none was written, so none needs removal */
    bool leaves_client_queue;  /* RELEASE: first removes the client's entry and reservation */
    /* RENEW, VERIFY and RESTORE through submit(): report the name's next change to the monitor. */
    bool requests_tracking;
    bool skips_replication; /* RENEW and RESTORE: do not wait for replicas */
};

enum store_outcome : uint8_t {
    STORE_ACCEPTED,
    STORE_REJECTED,    /* the store answered no */
    STORE_NOT_APPLIED, /* `error` is set; no copy of the request had or will have an effect */
    STORE_UNKNOWN      /* `error` is set; a copy may have run, or may still run */
};

#define STORE_FOREVER_MS INT64_C(1000000000000)
#define STORE_RESERVATION_MS 200

/* The store sets every member before `error`, to 0 where it does not apply. */
struct store_result {
    enum store_outcome outcome;
    bool was_resent; /* another copy may have run before this one, or may still run */
    /* Rejected, but some servers granted it. The owner id must be rolled back, and not reused. */
    bool is_partial;
    /* Rejected by too few servers of a quorum to rule out a majority; the others did not vote. */
    bool is_minority_rejection;
    bool is_blocked_by_readers; /* a lock with one holder should retry with blocks_readers */
    /* Rejected, and enqueued behind a waiter whose release notifies STORE_ORDERED_CLIENT. */
    bool follows_subscribed_waiter;
    bool is_reserved; /* RELEASE reserved the name for a client in the queue */
    bool has_marker;  /* it was written or found; see `marker_serial` */
    bool is_tracked;  /* requests_tracking took effect; otherwise the engine polls */

    /* How many more such requests would be accepted, as far as known. For STORE_RATE it is the
     * units that are free, also after a rejection. */
    int64_t available_count;
    /* At least 1: when a retry may succeed although no subscription reported a change. Exact for
     * STORE_RATE. STORE_FOREVER_MS if nothing expires. */
    int64_t retry_after_ms;
    int64_t subscriber_count;  /* clients that were notified of the release, this one included */
    uint64_t successor_serial; /* the waiter that the release granted to; 0 if none */
    /* In a quorum, a bit for each server that is known to have answered so, whatever the outcome.
     */
    uint32_t accepting_servers, rejecting_servers;
    uint64_t token;
    int64_t remaining_ms; /* at least 1; STORE_FOREVER_MS for a lock without a lease */
    int64_t count;
    struct wait_record *wait_records; /* the caller frees them; see wait_record.h */
    uint64_t handle;                  /* the store's own reference to the grant, if it needs one */
    /* In a session-based store, until when the session certainly lasts; the grant ends then or
     * after its `ttl_ms`, whichever is earlier. Otherwise 0. */
    nanos lease_end;
    /* Of the server that answered. It differs after any restart or failover that may have lost
     * grants, and only then does the engine restore one. 0 if unknown. */
    uint64_t server_run_id;
    /* After a failure of ACQUIRE because of restart_grace: when that period ends. */
    nanos grace_end;

    /* Its status is LOCKED_OK unless the request failed. Its text is ready for the user. */
    struct error error;
};

/* The caller owns a request and all that it points to. It may send it again once it is done. */
struct store_request {
    struct store_request *next; /* in the list for call(); the store does not change it */
    enum store_operation operation;
    enum store_kind kind;
    struct locked_bytes name; /* prefix, namespace and key */
    uint64_t serial;          /* of the owner id; never 0 */
    struct store_parameters parameters;
    void (*done)(struct store_request *request); /* for submit() and post() */
    /* The store's, while it has the request: get_scratch_size() uninitialized bytes, aligned for
     * any type. */
    void *scratch;
    struct store_result result;
};

static inline bool uses_client_queue(const struct store_request *request) {
    return request->parameters.uses_client_queue &&
           (request->operation == STORE_ACQUIRE || request->operation == STORE_ROLL_BACK ||
            (request->operation == STORE_RELEASE && request->parameters.keep_ms == 0));
}

static inline bool leaves_client_queue(const struct store_request *request) {
    return uses_client_queue(request) &&
           (request->operation == STORE_ROLL_BACK || request->parameters.leaves_client_queue);
}

/* Such a request leaves free only the amounts of the waiters that fit. */
static inline bool is_last_semaphore_attempt(const struct store_request *request) {
    return request->kind == STORE_SEMAPHORE && request->operation == STORE_ACQUIRE &&
           request->parameters.waiter_ttl_ms == 0;
}

/* The permits, or units of a rate, that a request of a counted kind takes. */
static inline int64_t get_amount(const struct store_request *request) {
    return request->kind == STORE_PERMIT ? 1 : max_i64(request->parameters.amount, 1);
}

static inline bool has_failed(const struct store_result *result) {
    return result->outcome >= STORE_NOT_APPLIED;
}

/* Sets all of `result`, after `result->error` was set for a request that was never sent. */
static inline void mark_not_applied(struct store_result *result) {
    *result = (struct store_result){.outcome = STORE_NOT_APPLIED, .error = result->error};
}

static inline int64_t get_deduplication_ttl_ms(const struct settings *settings) {
    return max_i64(settings->watchdog_ms, 4 * settings->timeout_ms);
}

/* A counter stays right through an outage for as long as the record of a change lasts. */
#define STORE_SEMAPHORE_RECORD_TTL_MS INT64_C(3600000)

/* How long the record of a request lasts. `min_ttl_ms` is get_deduplication_ttl_ms(). */
static inline int64_t get_record_ttl_ms(enum store_operation operation, int64_t min_ttl_ms) {
    bool changes_count = operation == STORE_ACQUIRE || operation == STORE_COUNTER_ADD;
    return max_i64(min_ttl_ms, changes_count ? STORE_SEMAPHORE_RECORD_TTL_MS : 0);
}

enum store_event_type : uint8_t {
    STORE_EVENT_ACTIVE,   /* changes are reported from now on; earlier ones may have been missed */
    STORE_EVENT_INACTIVE, /* none is reported until STORE_EVENT_ACTIVE, so waiters poll */
    STORE_EVENT_CHANGED,  /* an ACQUIRE that was rejected may be accepted now; may be spurious */
    STORE_EVENT_CLOSED    /* the last event, after unsubscribe(): the subscription may be freed */
};

struct store_event {
    enum store_event_type type;
    uint64_t head_serial; /* of the waiter that a STORE_ORDERED_CLIENT event concerns, or 0 */
};

/* The `waiter_serial` of a subscription that reports the turns of this client in a name's queue. */
#define STORE_QUEUED_CLIENT UINT64_MAX

/* The `waiter_serial` of a subscription that serves all of this client's waiters of an ordered
 * kind. It gets their notifications in place of their own subscriptions, except from clients of
 * another library or release. Of several undelivered events, only the latest need arrive. */
#define STORE_ORDERED_CLIENT (UINT64_MAX - 1)

/* The caller sets all but `handle`, and keeps it and its name valid until STORE_EVENT_CLOSED. It
 * starts inactive. STORE_RATE has only that of STORE_QUEUED_CLIENT.
 *
 * With `waiter_serial` 0 it reports releases of the name, by any lock kind if `kind` is one. For
 * locks and latches it also reports, within about a second, a name that is absent for any other
 * reason. Otherwise it reports that this waiter of an ordered kind is the head of the queue. */
struct store_subscription {
    enum store_kind kind;
    struct locked_bytes name;
    uint64_t waiter_serial;
    void (*on_event)(struct store_subscription *subscription, const struct store_event *event);
    void *handle; /* the store's */
};

/* Told of grants that may be lost. The callbacks may call submit() and set_monitor(). */
struct store_monitor {
    /* Any grant may be gone, and tracking may have ended for all names. */
    void (*verify_all)(struct store_monitor *monitor);
    /* A tracked name may have changed, or its tracking has ended for any other reason, such as a
     * request of this client. `kind` is STORE_LIMIT or any lock kind. May be spurious. */
    void (*verify_name)(struct store_monitor *monitor, enum store_kind kind,
                        struct locked_bytes name);
};

/* With its NUL. */
#define STORE_PERMIT_ID_SIZE 33

struct store;

/* Thread-safe unless a comment names a thread. */
struct store_operations {
    /* No call() is running. Before it returns, submitted requests fail and subscriptions get
     * STORE_EVENT_CLOSED. Frees the store. Not on the event loop's thread. */
    void (*close)(struct store *store);

    /* May be NULL. Ends the subscriptions of data objects, as close() does. Every subscribe() has
     * had its unsubscribe(). Not on the event loop's thread. */
    void (*close_listeners)(struct store *store);

    /* exit() has released its own thread's grants. Makes the others end soon after the process, and
     * not before. NULL if their leases do that. It may run in a signal handler, so it neither
     * allocates nor waits for a mutex that a request uses. */
    void (*prepare_exit)(struct store *store);

    /* Fails with LOCKED_INVALID, naming the feature, if the store cannot provide it safely. Runs at
     * the start of every call, and does no I/O. */
    bool (*check_support)(struct store *store, enum store_kind kind, bool is_fenced,
                          struct error *error);

    size_t (*get_scratch_size)(const struct store *store, size_t name_size);

    /* Runs a list of requests in as few round trips as it can and in any order, and returns by
     * `deadline` with each result set. It does not wait out an outage, which is a transient error.
     * Does not allocate in the steady state. Not on the timer thread. */
    void (*call)(struct store *store, struct store_request *requests, nanos deadline);

    /* The same for one request, without blocking; `next` is ignored. Calls `done` once, by
     * `deadline`. Timer thread only, also with a mutex of the engine held. */
    void (*submit)(struct store *store, struct store_request *request, nanos deadline);

    /* submit() for a thread that may use call(). The request is sent before this returns, and
     * barring a retry it runs before those of a later call(). `done` may run before this returns.
     * NULL if the store has no round trip to save. */
    void (*post)(struct store *store, struct store_request *request, nanos deadline);

    /* Neither blocks, and a mutex of the engine is held. subscribe() returns false, and no event
     * follows, if memory ran out. */
    bool (*subscribe)(struct store *store, struct store_subscription *subscription);
    void (*unsubscribe)(struct store *store, struct store_subscription *subscription);

    /* Starts reporting to `monitor`, or stops if it is NULL. Earlier events are not reported. May
     * be repeated. Timer thread only, also with a mutex of the engine held. */
    void (*set_monitor)(struct store *store, struct store_monitor *monitor);

    /* Writes the id of the STORE_PERMIT that was granted to `serial`: 32 hexadecimal digits. */
    void (*format_permit_id)(const struct store *store, uint64_t serial,
                             char id[STORE_PERMIT_ID_SIZE]);
};

#define STORE_QUEUED_KINDS                                                              \
    (1U << STORE_EXCLUSIVE | 1U << STORE_WRITE | 1U << STORE_LIMIT | 1U << STORE_RATE | \
     1U << STORE_SEMAPHORE | 1U << STORE_PERMIT)

/* Embedded in its implementation. Constant while the store is open. */
struct store {
    const struct store_operations *operations;
    const char *name;    /* for messages, such as "Redis" */
    struct clock *clock; /* of every time in this interface and in the engine; NULL: the real one */
    /* Bit `1 << kind` is set if the store queues the waiters of that kind. Each of them then sends
     * its own ACQUIRE and has its own subscription. Otherwise they queue in the process. */
    unsigned ordered_kinds;
    unsigned queued_kinds; /* likewise, for the kinds that support `uses_client_queue` */
    /* Unless 0, an ACQUIRE or RENEW guarantees exclusion for at most this long, whatever its
     * `ttl_ms`. */
    int64_t max_lease_ms;
    /* An expired waiter keeps its position until it is the head, so it can refresh it later. */
    bool expires_only_queue_head;
    /* Its grants and waiters end with the client's session, which the engine confirms by RENEW.
     * - A rejected ACQUIRE of any kind with waiter_ttl_ms keeps its position, and blocks later ones
     *   until ROLL_BACK. A subscription reports only what may unblock such a waiter.
     * - Only the holder's client knows a lease, so keep_ms does not outlast the client, and
     *   retry_after_ms and remaining_ms are STORE_FOREVER_MS.
     * - PUT_WAIT with blocks_readers is rejected unless the owner id is a waiter.
     * - It has no RESTORE, successor, subscriber_count or overtakes_waiters.
     * - All names share one sequence of tokens, so RAISE_TOKEN takes only a token that was drawn.
     */
    bool is_session_based;
    bool keeps_holder_records; /* it has STORE_PUT_HOLDER and STORE_REMOVE_HOLDER */
    bool reads_records;        /* it has the other record operations too */
    struct redis *redis;       /* for liblocked-data; NULL in any other store */
};

/* Opens the stores of one type. */
struct store_driver {
    enum store_type store_type;
    /* Does no I/O. `settings` outlives the store. NULL on failure. */
    struct store *(*open)(const struct settings *settings, struct error *error);
    struct store_driver *next; /* the registry's */
};

static inline bool is_queued_kind(const struct store *store, enum store_kind kind) {
    return (store->queued_kinds >> kind & 1) != 0;
}

#endif
