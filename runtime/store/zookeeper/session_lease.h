/* Computes until when a session certainly lasts on the server.
 *
 * The leader expires a session one timeout after the latest activity that it knows of. A follower
 * reports activity only when the leader pings it, every half tick, and by default a server accepts
 * no timeout below two ticks. So a committed write proves only that the activity up to a quarter of
 * the timeout before it was reported. A read proves nothing, because a follower that is cut off
 * still answers. */
#ifndef LOCKED_STORE_ZOOKEEPER_SESSION_LEASE_H
#define LOCKED_STORE_ZOOKEEPER_SESSION_LEASE_H

#include "core/clock.h"

/* Together they span at least the timeout. */
constexpr size_t ACTIVITY_SAMPLE_COUNT = 32;

/* The server received a request between these times. */
struct activity_sample {
    nanos sent_at, answered_at;
};

struct session_lease {
    nanos timeout;                                         /* as negotiated */
    nanos last_activity;                                   /* the next handshake is later */
    nanos earliest_handshake;                              /* of the current connection */
    struct activity_sample samples[ACTIVITY_SAMPLE_COUNT]; /* a ring, for the current connection */
    size_t sample_index;                                   /* of the latest */
};

static inline nanos get_heartbeat_interval(const struct session_lease *lease) {
    return lease->timeout / 16;
}

/* For a time before the next handshake: that of a request that failed, or of a new handle. */
static inline void record_disconnection(struct session_lease *lease, nanos sent_at) {
    lease->last_activity = max_i64(lease->last_activity, sent_at);
}

/* The leader itself records a handshake, but its reply may have been delayed for any time. */
static inline void record_connection(struct session_lease *lease, nanos timeout) {
    *lease = (struct session_lease){.timeout = timeout,
                                    .last_activity = lease->last_activity,
                                    .earliest_handshake = lease->last_activity};
}

static inline void record_activity(struct session_lease *lease, nanos sent_at, nanos now) {
    lease->last_activity = max_i64(lease->last_activity, sent_at);
    nanos min_interval = lease->timeout / (nanos)ACTIVITY_SAMPLE_COUNT;
    if (now - lease->samples[lease->sample_index].answered_at < min_interval)
        return;
    lease->sample_index = (lease->sample_index + 1) % ACTIVITY_SAMPLE_COUNT;
    lease->samples[lease->sample_index] = (struct activity_sample){sent_at, now};
}

/* For a committed write. Only an answer proves that earlier activity had reached the server: a
 * stalled connection delivers it together with the write. Allows for 1% of clock drift. */
static inline nanos get_session_lease_end(const struct session_lease *lease, nanos sent_at) {
    nanos reported = lease->earliest_handshake;
    for (size_t i = 0; i < ACTIVITY_SAMPLE_COUNT; i++)
        if (lease->samples[i].answered_at <= sent_at - lease->timeout / 4)
            reported = max_i64(reported, lease->samples[i].sent_at);
    /* The margin is for a ping that is late. */
    reported = min_i64(reported, sent_at - lease->timeout / 3);
    return reported + lease->timeout - lease->timeout / 100;
}

#endif
