/* The replicas that Sentinel may promote, and those that may acknowledge in their place. WAIT only
 * counts, so a write needs an acknowledgement from every one of both groups. The primary and
 * Sentinel each learn of changes at different times, so their lists are merged by address. */
#ifndef LOCKED_REDIS_PIPELINE_REPLICA_SET_H
#define LOCKED_REDIS_PIPELINE_REPLICA_SET_H

#include "redis/protocol/server_info.h"

struct replica_member {
    struct replica_address address;
    uint64_t run_id;          /* from Sentinel, or 0 */
    bool is_listed;           /* by Sentinel */
    nanos missing_since;      /* 0 while the primary reports that it acknowledges */
    nanos disconnected_since; /* 0 while the primary lists it, even as silent */
};

struct replica_set {
    struct replica_member members[MAX_FOLLOWERS];
    int member_count;
    int down_count;    /* LISTED_DOWN replicas in the last listing */
    bool has_promoted; /* it had a LISTED_PROMOTED one */
};

enum listed_state {
    LISTED_UNKNOWN,       /* no replica in Sentinel's last INFO of it, which may be 10 s old */
    LISTED_SYNCHRONIZING, /* for the first time, so it acknowledges nothing, possibly for minutes */
    LISTED_SYNCHRONIZED,
    LISTED_PROMOTED, /* chosen by a failover, but not yet announced as the primary */
    LISTED_DOWN
};

/* An element of the reply to SENTINEL REPLICAS. */
struct listed_replica {
    struct replica_address address;
    uint64_t run_id; /* or 0 */
    enum listed_state state;
    bool is_link_up;    /* it reports a connection to its primary */
    nanos refreshed_at; /* the time of Sentinel's last INFO of it */
};

struct replica_listing {
    const struct listed_replica *items;
    size_t count;
    bool has_quorum; /* otherwise Sentinel may be cut off, and no member is removed */
};

/* Merges the primary's list. It removes no member: a missing one may have been promoted. */
void locked_replica_set_add_followers(struct replica_set *set, struct follower_reports reports,
                                      nanos now);

void locked_replica_set_apply_listing(struct replica_set *set, struct replica_listing listing,
                                      nanos now);

int locked_replica_set_count_required(const struct replica_set *set);

#endif
