/* A proxy on loopback that makes a real server answer as a managed service is documented to. */
#ifndef LOCKED_MANAGED_MOCK_H
#define LOCKED_MANAGED_MOCK_H

#include <stdatomic.h>

#include "support/port.h"

/* Each list is a string of words, with a space before and after each word. */
struct service_profile {
    const char *unknown_commands; /* a list, in lower case */
    const char *closing_commands; /* a list of those that make it close the connection */
    const char *hidden_fields;    /* a list of the INFO fields to remove */
    const char *added_info;       /* lines to append to INFO */
    const char *cross_slot_error; /* the reply to a script whose keys are in several slots */
    const char *tracking_error;   /* the reply to CLIENT TRACKING */
    const char *script_info;      /* a Lua expression that replaces each script's INFO call */
    bool uses_last_hash_tag;      /* from the last `{` that has a `}` to the last `}` */
    bool is_cluster;              /* of one primary, which is the mock itself */
    bool announces_replica;       /* in CLUSTER SLOTS */
    bool is_sentinel;             /* with only the oldest subcommands */
};

extern const struct service_profile elasticache_profile, serverless_profile, memorydb_profile,
    azure_profile, memorystore_profile, redis_cloud_profile, upstash_profile, tair_profile,
    envoy_profile, discovery_profile;

struct mock_service {
    struct service_profile profile;
    int backend_port;
    struct reserved_port port, replica_port;
    int listener;
    char *url;
    atomic_int rejection_count; /* of the commands that the profile rejects */

    /* The next `script_error_count` script calls get `script_error`, which is set first. */
    const char *_Atomic script_error;
    atomic_int script_error_count;
};

/* It runs on threads of the calling process, until that exits. */
struct mock_service *start_mock_service(const struct service_profile *profile, int backend_port);

#endif
