/* Parses the reply to INFO. */
#ifndef LOCKED_REDIS_PROTOCOL_SERVER_INFO_H
#define LOCKED_REDIS_PROTOCOL_SERVER_INFO_H

#include "core/clock.h"
#include "core/error.h"

#define SERVER_ID_SIZE 41

#define MAX_FOLLOWERS 32

/* A replica acknowledges once a second, and the lag is a difference of whole seconds. */
#define SILENT_LAG_SECONDS 2

enum address_form {
    ADDRESS_HIDDEN,
    ADDRESS_NUMERIC,
    ADDRESS_HOST_NAME,
    ADDRESS_FORM_COUNT
};

struct replica_address {
    uint32_t id; /* a hash of the host and port */
    enum address_form form;
};

/* The online replicas, without clients such as `redis-cli --rdb`. */
struct follower_reports {
    int count;
    struct {
        struct replica_address address;
        int lag_seconds;
    } items[MAX_FOLLOWERS];
};

enum eviction {
    EVICTION_UNKNOWN, /* the server does not report its policy */
    EVICTION_NEVER,
    EVICTION_POSSIBLE
};

/* What a managed service or a proxy may lack. A set of these is a bit mask. */
enum capability : unsigned {
    CAPABILITY_WAIT = 1 << 0,
    CAPABILITY_CROSS_SLOT_SCRIPTS = 1 << 1,
    CAPABILITY_PUBSUB = 1 << 2,
    CAPABILITY_TRACKING = 1 << 3
};

struct server_info {
    bool
        has_info; /* false if INFO is denied; the handshake then sets what it can learn otherwise */
    nanos requested_at; /* when the handshake sent INFO, or 0 */
    bool is_replica, is_cluster;
    bool is_version_7_or_newer; /* it has sharded pub/sub, and its scripts can check the ACL */
    int replicas;               /* that are online */
    struct follower_reports followers;
    int64_t sync_count;     /* how often a replica has attached in this run */
    bool has_replica_count; /* false if neither INFO nor WAIT gave `replicas` */
    int connected_replicas; /* INFO's own count, or -1; it includes other replication clients */
    bool has_uptime;
    bool is_plain_server; /* INFO describes one process, as opposed to a service's endpoint */
    bool checks_uptime_per_grant; /* it is an endpoint whose scripts may read the uptime */
    unsigned missing_capabilities;
    bool is_wait_denied; /* CAPABILITY_WAIT is missing only by the ACL, which may change */
    enum eviction eviction;
    char policy[24];
    nanos started; /* the latest time at which the process can have started */
    nanos started_earliest;
    bool is_loading;           /* it is reading a snapshot or append-only file */
    bool may_have_loaded_data; /* so it may have begun to serve long after `started` */
    nanos serving_since;       /* restart_grace counts from here */
    bool needs_uptime_marker;  /* `serving_since` is only this client's first contact */
    bool has_uptime_marker;    /* another client has waited out restart_grace on this run */
    char run_id[SERVER_ID_SIZE];
    char replication_id[SERVER_ID_SIZE];
    char previous_replication_id[SERVER_ID_SIZE]; /* of the primary that this server replaced, or ""
                                                   */
};

/* The value of the field `name` in an INFO reply: truncated to fit, and "" if it is absent. */
struct info_field {
    char text[64];
};
struct info_field locked_info_get_field(const char *text, const char *name);

/* A line of INFO such as "slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0". */
struct replica_info {
    char host[256];
    int port; /* 0 if the replica announced none, or an invalid one */
    bool is_online;
    int lag_seconds;
};

/* Parses the first replica line at or after `*cursor`, a position in an INFO reply, and advances
 * `*cursor`. Skips clients such as `redis-cli --rdb`. Returns false if no line remains. */
bool locked_info_parse_next_replica(const char **cursor, struct replica_info *replica);

struct replica_address locked_info_make_address(const char *host, int port);

/* Removes the report about follower `id` that has the least lag: the primary may still list a
 * former connection of it. False if there is none. */
bool locked_info_remove_follower(struct follower_reports *reports, uint32_t id, int *lag_seconds);

/* Updates `info` from the INFO reply `text`. */
void locked_info_read(const char *text, struct server_info *info);

/* `server_info.sync_count` from the section "stats". */
int64_t locked_info_get_sync_count(const char *text);

/* Sets `info->eviction` and `info->policy`. `policy` is "" and `max_memory` is -1 if unknown. */
void locked_info_set_eviction(struct server_info *info, const char *policy, int64_t max_memory);

/* The start of a `run_id` as a number, which is 0 only for an empty one. */
uint64_t locked_info_hash_run_id(const char *run_id);

#endif
