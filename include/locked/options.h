/* The options of an annotation, for the plain C calls. */
#ifndef LOCKED_OPTIONS_H
#define LOCKED_OPTIONS_H

#include <locked/base.h>

LOCKED_BEGIN_DECLS

#define LOCKED_FOREVER (-1) /* as `wait` */
#define LOCKED_RENEWED (-1) /* as `lease` */

#define LOCKED_MAX_KEY_SIZE 65536 /* bytes in one key, without the prefix */
#define LOCKED_MAX_KEYS 4096      /* keys in one call */

/* The highest `cost` of a concurrency limit: Redis stores each permit separately. */
#define LOCKED_MAX_PERMIT_COST 10000

enum locked_mode {
    LOCKED_EXCLUSIVE,
    LOCKED_FAIR,
    LOCKED_READ,
    LOCKED_WRITE
};

/* What a rate limit does when the store cannot be reached. */
enum locked_outage {
    LOCKED_OUTAGE_REFUSE,
    LOCKED_OUTAGE_RUN
};

/* Whether a call waits for the reply to its release. Without it, a loss that only that reply shows
 * reaches locked_on_lost(), the log and the metrics, but not the call's status. */
enum locked_release_mode {
    LOCKED_RELEASE_SYNC,
    LOCKED_RELEASE_ASYNC
};

/* What IDEMPOTENT does about a key whose first call began and stored no result. */
enum locked_incomplete_action {
    LOCKED_INCOMPLETE_REFUSE,
    LOCKED_INCOMPLETE_RUN
};

/* Start from LOCKED_DEFAULTS and change what differs; a NULL pointer means the defaults. Calls
 * only read the struct, and keep no pointer to it. Times are milliseconds. */
struct locked_options {
    size_t size;      /* lets a later library read this version of the struct */
    int64_t wait;     /* for the whole acquisition; 0 tries once */
    int64_t lease;    /* positive: expires then and is never renewed */
    int64_t at_least; /* keeps the key this long after entry, through a release or a crash */
    int64_t at_most;  /* the hold ends this long after entry, whatever the lease */
    enum locked_mode mode;
    bool fenced;                      /* draw a token; see locked_token() */
    bool reentrant;                   /* false: a key that the owner holds is LOCKED_BUSY at once */
    bool per_client;                  /* rate limits: count this client's calls alone */
    enum locked_outage on_outage;     /* rate limits */
    int64_t permits;                  /* concurrency limits: permits in use at one time */
    int64_t rate;                     /* rate limits: units in any window ... */
    int64_t per;                      /* ... of this length */
    int64_t ttl;                      /* caches, idempotency: how long a result is kept */
    const struct locked_codec *codec; /* the same: NULL stores the result's own bytes */
    struct locked_client *client;     /* NULL: the process's */
    struct locked_owner *owner;       /* NULL: the calling thread */
    int64_t cost;                     /* limits: permits, or units of the rate, that a call takes */
    enum locked_release_mode release; /* locks and concurrency limits */
    bool local;                       /* caches: serve hits from the process's memory */
    bool all;                         /* evictions: the key is a pattern */
    int64_t stale_ttl;                /* caches: how long after `ttl` a result may be served */
    enum locked_incomplete_action on_incomplete; /* locked_idempotent() */
};

#define LOCKED_DEFAULTS             \
    {sizeof(struct locked_options), \
     3000,                          \
     LOCKED_RENEWED,                \
     0,                             \
     0,                             \
     LOCKED_EXCLUSIVE,              \
     false,                         \
     true,                          \
     false,                         \
     LOCKED_OUTAGE_REFUSE,          \
     0,                             \
     0,                             \
     0,                             \
     0,                             \
     NULL,                          \
     NULL,                          \
     NULL,                          \
     1,                             \
     LOCKED_RELEASE_SYNC,           \
     false,                         \
     false,                         \
     0,                             \
     LOCKED_INCOMPLETE_REFUSE}

LOCKED_END_DECLS

#endif
