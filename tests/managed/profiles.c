/* What the vendors document about each service. Only the differences from Redis that reach a lock
 * client are mocked. */
#include "managed/mock.h"

#define POLICY_FIELDS " maxmemory maxmemory_policy "
#define REPLICA_FIELDS " connected_slaves "
#define VOLATILE_LRU "maxmemory_policy:volatile-lru\r\n"
#define MEMORY_LIMIT "maxmemory:1000000000\r\n"
#define ENTERPRISE_CROSS_SLOT "-ERR CROSSSLOT Keys in request don't hash to the same slot\r\n"
#define ENTERPRISE_TRACKING "-ERR Client tracking is not supported for RESP2\r\n"

const struct service_profile elasticache_profile = {
    .unknown_commands = " config ",
    .hidden_fields = POLICY_FIELDS " os ",
    .added_info = "os:Amazon ElastiCache\r\n" MEMORY_LIMIT VOLATILE_LRU,
};

const struct service_profile serverless_profile = {
    .unknown_commands = " config wait client ",
    .hidden_fields = POLICY_FIELDS REPLICA_FIELDS " executable run_id uptime_in_seconds ",
    .added_info = "connected_slaves:1\r\n",
    .is_cluster = true,
    .announces_replica = true,
};

const struct service_profile memorydb_profile = {
    .unknown_commands = " config ",
    .hidden_fields = " os ",
    .added_info = "os:Amazon MemoryDB\r\n",
    .is_cluster = true,
};

const struct service_profile azure_profile = {
    .unknown_commands = " config ",
    .hidden_fields = POLICY_FIELDS " executable ",
    .added_info = VOLATILE_LRU,
    .cross_slot_error = ENTERPRISE_CROSS_SLOT,
    .tracking_error = ENTERPRISE_TRACKING,
};

const struct service_profile memorystore_profile = {
    .unknown_commands = " config ",
    .hidden_fields = POLICY_FIELDS,
    .added_info = MEMORY_LIMIT VOLATILE_LRU,
    .is_cluster = true,
};

const struct service_profile redis_cloud_profile = {
    .unknown_commands = " config wait ",
    .hidden_fields = POLICY_FIELDS REPLICA_FIELDS " executable ",
    .added_info = "connected_slaves:1\r\nslave0:ip=0.0.0.0,port=0,state=online,offset=0,lag=0\r\n",
    .cross_slot_error = ENTERPRISE_CROSS_SLOT,
    .tracking_error = ENTERPRISE_TRACKING,
};

const struct service_profile upstash_profile = {
    .unknown_commands = " config client ",
    .hidden_fields = REPLICA_FIELDS " executable run_id uptime_in_seconds ",
    .added_info = "upstash_version:1.0.0\r\n",
};

const struct service_profile tair_profile = {
    .unknown_commands = " wait ",
    .hidden_fields = REPLICA_FIELDS " executable ",
    .added_info = "connected_slaves:1\r\n",
    .cross_slot_error = "-ERR eval/evalsha command keys must be in same slot\r\n",
};

const struct service_profile envoy_profile = {
    .unknown_commands = " client cluster config hello info script ssubscribe subscribe wait ",
};

const struct service_profile discovery_profile = {.is_sentinel = true};
