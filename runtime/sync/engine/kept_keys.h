/* The keys that at_least keeps locked after their release. Until that period ends, each is
 * monitored like a grant, and restored if a restart or failover loses it. They have no reference to
 * the session, so they delay neither a shutdown nor exit(). */
#ifndef LOCKED_SYNC_ENGINE_KEPT_KEYS_H
#define LOCKED_SYNC_ENGINE_KEPT_KEYS_H

#include "sync/table/grant.h"

/* Makes the store report changes to the session. Timer thread only. */
typedef void monitor_enabler(struct session *session, nanos now);

struct kept_keys {
    struct session *session;
    monitor_enabler *enable_monitor;
    struct loop_task task;
    size_t in_flight_count; /* timer thread only */

    pthread_mutex_t mutex;
    struct kept_key *by_name;
    size_t memory_size; /* of the keys in `by_name` */
    bool was_full, has_logged_limit;
    struct timer_heap by_due_time;
    struct kept_key *poll_queue; /* the untracked keys, by the time of their latest result */
    nanos poll_due;
    nanos paused_until; /* after a failure, to limit the work during an outage */
    nanos task_due;     /* NEVER if it is not scheduled; 0 once stopped */
};

void locked_kept_keys_init(struct kept_keys *keys, struct session *session,
                           monitor_enabler *enable_monitor);

/* Timer thread only. */
void locked_kept_keys_stop(struct kept_keys *keys);
void locked_kept_keys_destroy(struct kept_keys *keys);

/* For a grant whose release begins before its `keep_until`. Needs the shard's mutex. Without
 * memory, or past the limit on it, the key is not monitored. */
void locked_add_kept_key(const struct grant *grant, nanos now);

bool locked_has_kept_keys(struct kept_keys *keys);

/* For the reports of struct store_monitor. */
void locked_verify_kept_keys(struct kept_keys *keys, nanos now);
void locked_verify_kept_key(struct kept_keys *keys, struct locked_bytes name, nanos now);

#endif
