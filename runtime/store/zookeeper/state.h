/* The state of one ZooKeeper store. Its mutex guards all of it, and every function in this
 * directory that takes a part of it needs that mutex unless a comment says otherwise. */
#ifndef LOCKED_STORE_ZOOKEEPER_STATE_H
#define LOCKED_STORE_ZOOKEEPER_STATE_H

#include <pthread.h>
#include <semaphore.h>
#include <uthash.h>
#include <utlist.h>

#include "config/credentials.h"
#include "store/client_id.h"
#include "store/store.h"
#include "store/zookeeper/client_socket.h"
#include "store/zookeeper/handle.h"
#include "store/zookeeper/node_data.h"
#include "store/zookeeper/node_name.h"
#include "store/zookeeper/session_closer.h"
#include "store/zookeeper/session_lease.h"
#include "telemetry/store_health.h"

/* A thread in call(). */
struct caller {
    struct caller *next; /* among the finished callers */
    size_t pending_count;
    sem_t finished;
};

/* A store request in progress, in its scratch area. */
struct operation {
    struct operation *prev, *next; /* in its claim, and then among the finished operations */
    struct store_request *request;
    struct caller *caller; /* NULL if the request has a `done` callback */
    struct claim *claim;   /* at most one of these two is set */
    struct query *query;
    struct heap_node timer;
    nanos deadline;
    nanos lease_end;     /* 0 until a write for it has been committed */
    bool may_have_run;   /* a write for it was sent */
    bool was_resent;     /* and its reply was lost */
    bool has_listing;    /* the key's children were listed for it */
    bool is_withdrawing; /* an ACQUIRE that is rejected once its node is deleted */
    bool has_created_chroot;
};

enum write_type : uint8_t {
    WRITE_CREATE,
    WRITE_CHECK, /* changes nothing, but passes through the quorum */
    WRITE_SET_DATA,
    WRITE_RENAME, /* to STYLE_BOTH, with the claim's `new_role` */
    WRITE_DELETE,
    WRITE_DELETE_KEY
};

enum write_state : uint8_t {
    WRITE_IDLE,
    WRITE_QUEUED,
    WRITE_SENT
};

/* A change to one node, embedded in its claim or key. */
struct write {
    struct write *prev, *next; /* while it is queued */
    struct key *key;
    struct claim *claim;         /* NULL for WRITE_DELETE_KEY */
    struct operation *operation; /* that waits for it, or NULL */
    enum write_type type;
    enum write_state state;
    bool is_unbatched; /* it gets a transaction of its own */
    /* A create whose transaction also checks a listed claim's node, in place of a listing. */
    bool checks_listed_node;
};

enum claim_state : uint8_t {
    CLAIM_ABSENT,   /* it has no node */
    CLAIM_DEFERRED, /* a fair waiter that gets its node once earlier ones have left */
    CLAIM_CREATING,
    CLAIM_WAITING, /* in these three states it is in its key's `queue` */
    CLAIM_GRANTED,
    CLAIM_KEPT, /* released with keep_ms */
    CLAIM_DELETING
};

struct claim_record {
    struct claim_record *next;
    uint64_t id; /* the deduplication_id of a wait record */
    nanos expires_at;
    struct node_record record;
    char bytes[];
};

/* One owner id's node under one key. It runs its operations in order, with one write or listing
 * at a time. */
struct claim {
    struct claim_id {
        struct key *key;
        uint64_t serial;
    } id;
    UT_hash_handle hh;
    struct claim *prev, *next;                 /* in the key's `queue` or `deferred_claims` */
    struct claim *listing_prev, *listing_next; /* in its `listing_waiters`, if the first is set */
    struct operation *operations;
    struct claim_record *records;
    struct write write;
    struct heap_node timer;
    nanos expires_at; /* the end of its lease or of its waiter TTL */
    int64_t waiter_ttl_ms;
    nanos created_at, creation_lease_end; /* when its create was sent, and what that proved */
    /* The latest of the key's listings that had its node. 0 while the nodes before it are unknown.
     */
    uint64_t listing_number;
    uint64_t awaited_listing_number;
    uint64_t acl_version; /* that its node has */
    struct node_info node;
    enum node_role new_role;
    enum claim_state state;
    bool is_fair;
    bool is_uncertain; /* a create or rename lost its reply; a synchronized listing settles it */
    bool needs_synchronized_listing;
    bool has_unwritten_records;
    bool is_notified; /* that it may be unblocked */
    char node_name[NODE_NAME_SIZE];
};

/* What the next listing of a key does besides listing. */
enum listing_flags : uint8_t {
    LISTING_NONE = 0,
    LISTING_REQUESTED = 1,
    LISTING_SYNCHRONIZED = 2, /* reflects every write that the quorum had before it was sent */
    LISTING_WATCHED = 4
};

/* A name with claims or subscribers, or whose node is yet to be deleted. */
struct key {
    UT_hash_handle hh; /* by `path` */
    struct zookeeper_store *store;
    struct key *prev, *next;                 /* among the idle keys, if the first is set */
    struct key *pending_prev, *pending_next; /* among the pending keys, likewise */
    struct claim *queue;                     /* by sequence number */
    struct claim *deferred_claims;
    struct claim *listing_waiters;
    struct subscriber *subscribers;
    /* The children of other clients in the latest listing, or NULL. A node that precedes a listed
     * claim can only disappear or become a reader, so an outdated list never grants too early. */
    struct child_list *foreign_nodes;
    struct node_load queue_load;
    size_t reference_count; /* claims, subscribers and listings in flight */
    size_t waiting_count;   /* claims in CLAIM_WAITING */
    size_t fair_count;      /* fair claims that are neither absent nor deferred */
    uint64_t sent_listing_count, finished_listing_count;
    uint64_t acl_version; /* that this client last gave its node */
    nanos idle_since;
    struct write write;
    int creation_code; /* of the latest request that created its node */
    enum listing_flags next_listing;
    bool may_exist;      /* its node, as far as this client has seen */
    bool needs_deletion; /* of its node once it is idle, because this client has used that node */
    bool is_limit;
    bool is_contended; /* its latest acquisition was rejected */
    bool is_tracked;   /* the monitor is told when its children change */
    struct locked_bytes name;
    size_t path_length;
    char path[];
};

enum session_state : uint8_t {
    SESSION_UNUSED,       /* no request has needed one */
    SESSION_DISCONNECTED, /* also before its first connection */
    SESSION_CONNECTED,
    SESSION_ENDED /* the connector closes the handle, and opens the next */
};

/* The server whose connection was interrupted last. */
struct silent_server {
    struct server_address address;
    uint64_t error_count;     /* the session's at that time; it rises once the socket is closed */
    nanos check_time;         /* of the client's next socket */
    int remaining_skip_count; /* 0 unless the client may be about to try that server again */
};

struct node_acl {
    struct ACL_vector inherited; /* empty until the session has read the chroot's ACL */
    uint64_t version;            /* grows whenever existing nodes need an update */
};

struct zookeeper_session {
    enum session_state state;
    zhandle_t *handle; /* NULL until it is open, and once it has ended */
    /* Each session has its own, so that no node of an earlier one is taken for a claim's. */
    struct client_id client_id;
    struct session_lease lease;
    struct rpc *rpcs;     /* in flight */
    uint64_t error_count; /* of requests that a lost connection ended */
    nanos disconnected_at, last_sent_at;
    nanos silent_since;      /* the time of the latest completion, connection or interruption */
    struct error open_error; /* why there is no connection, if that is known */
    struct silent_server silent_server;
    struct node_acl acl;
    uint64_t login_version; /* of the latest credentials that it was given */
    pthread_t connector;
    struct server_list servers;
    clientid_t id;       /* the server's id and password for it, once it is established */
    bool is_established; /* the server has accepted it */
    bool is_authenticated;
    bool is_draining; /* new requests wait, so that an identity can be added */
};

struct zookeeper_store {
    struct store base;
    const struct settings *settings;
    struct client_id client_id; /* constant, unlike that of the session */
    pthread_mutex_t mutex;
    void (*unlock)(struct zookeeper_store *store); /* dispatch.h, for the modules below it */
    pthread_cond_t changed;                        /* for the connector and for close() */
    struct zookeeper_session session;
    struct session_closer closer; /* has its own mutex */
    struct store_health health;
    struct credentials_source credentials; /* has its own mutex */
    uint64_t credentials_version;          /* at the latest refresh */

    struct key *keys, *idle_keys;
    struct key *pending_keys; /* whose waiters and listing are handled before the next unlock */
    struct claim *claims;
    struct query *queries;
    struct watch *watches;
    size_t node_bytes, watch_bytes; /* the sizes of their paths */
    int32_t max_sequence;           /* above it, a key's node is recreated */

    struct write *write_queue;
    size_t queued_write_count, sent_batch_count;

    /* For the event loop, or in the case of callers for the next unlock. */
    struct caller *finished_callers;
    struct operation *finished_operations;
    struct subscriber *notified_subscribers;
    struct changed_name *changed_names;
    struct store_monitor *monitor; /* event loop only */
    bool needs_full_verification;

    struct timer_heap operation_timers, claim_timers;
    struct loop_task task;
    nanos task_due;
    bool is_closing, is_closed;
};

static inline bool is_connected(const struct zookeeper_store *store) {
    return store->session.state == SESSION_CONNECTED;
}

static inline struct zookeeper_store *get_claim_store(const struct claim *claim) {
    return claim->id.key->store;
}

static inline bool is_in_queue(const struct claim *claim) {
    return claim->state >= CLAIM_WAITING && claim->state <= CLAIM_KEPT;
}

#endif
