#include "redis/protocol/server_info.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define MAX_UPTIME_SECONDS INT64_C(1000000000)

/* `label` has the form "\nname:". */
static const char *find_value(const char *text, const char *label) {
    const char *line = strstr(text, label);
    return line == nullptr ? nullptr : line + strlen(label);
}

static int64_t get_number(const char *text, const char *label) {
    const char *value = find_value(text, label);
    return value == nullptr ? 0 : max_i64(strtoll(value, nullptr, 10), 0);
}

/* Returns -1 if the field is absent. */
static int64_t get_optional_number(const char *text, const char *label) {
    return find_value(text, label) != nullptr ? get_number(text, label) : -1;
}

static void copy_word(const char *text, const char *label, char *word, size_t size) {
    const char *value = find_value(text, label);
    if (value != nullptr)
        (void)snprintf(word, size, "%.*s",
                       (int)strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789-"), value);
}

struct info_field locked_info_get_field(const char *text, const char *name) {
    struct info_field field;
    (void)snprintf(field.text, sizeof field.text, "\n%s:", name);
    const char *value = find_value(text, field.text);
    if (value == nullptr)
        value = "";
    (void)snprintf(field.text, sizeof field.text, "%.*s", (int)strcspn(value, "\r\n"), value);
    return field;
}

bool locked_info_parse_next_replica(const char **cursor, struct replica_info *replica) {
    static const char not_a_replica[] = ",port=0,state=online,offset=0,";
    for (const char *start; (start = find_value(*cursor, ":ip=")) != nullptr;) {
        *cursor = start;
        char line[400];
        (void)snprintf(line, sizeof line, "%.*s", (int)strcspn(start, "\n"), start);
        /* Redis Software hides the address and the offset of a real replica. */
        if (strstr(line, not_a_replica) != nullptr && strstr(line, "0.0.0.0,") != line)
            continue;
        int64_t port = get_number(line, ",port=");
        *replica = (struct replica_info){
            .port = port <= UINT16_MAX ? (int)port : 0,
            .is_online =
                strstr(line, ",state=online") != nullptr || strstr(line, ",state=") == nullptr,
            .lag_seconds = (int)min_i64(get_number(line, ",lag="), MAX_UPTIME_SECONDS)};
        (void)snprintf(replica->host, sizeof replica->host, "%.*s", (int)strcspn(line, ","), line);
        return true;
    }
    return false;
}

struct replica_address locked_info_make_address(const char *host, int port) {
    struct in6_addr binary = {};
    bool is_numeric =
        inet_pton(strchr(host, ':') != nullptr ? AF_INET6 : AF_INET, host, &binary) > 0;
    enum address_form form = is_numeric ? ADDRESS_NUMERIC : ADDRESS_HOST_NAME;
    /* An IPv6 address has several spellings. */
    uint32_t id = is_numeric ? XXH32(&binary, sizeof binary, (uint32_t)port)
                             : XXH32(host, strlen(host), (uint32_t)port);
    return (struct replica_address){id, port == 0 ? ADDRESS_HIDDEN : form};
}

bool locked_info_remove_follower(struct follower_reports *reports, uint32_t id, int *lag_seconds) {
    int index = -1;
    for (int i = 0; i < reports->count; i++)
        if (reports->items[i].address.id == id &&
            (index < 0 || reports->items[i].lag_seconds < reports->items[index].lag_seconds))
            index = i;
    if (index < 0)
        return false;
    *lag_seconds = reports->items[index].lag_seconds;
    reports->items[index] = reports->items[--reports->count];
    return true;
}

static void read_followers(const char *text, struct server_info *info) {
    struct follower_reports *followers = &info->followers;
    info->replicas = followers->count = 0;
    info->connected_replicas =
        (int)min_i64(get_optional_number(text, "\nconnected_slaves:"), INT32_MAX);
    info->has_replica_count = info->connected_replicas == 0 || find_value(text, ":ip=") != nullptr;
    for (struct replica_info replica; locked_info_parse_next_replica(&text, &replica);) {
        if (!replica.is_online)
            continue;
        info->replicas++;
        if (followers->count == MAX_FOLLOWERS)
            continue;
        followers->items[followers->count].address =
            locked_info_make_address(replica.host, replica.port);
        followers->items[followers->count++].lag_seconds = replica.lag_seconds;
    }
}

/* Redis 7 also keeps the former id when a primary restarts from a snapshot. */
static bool was_promoted(const char *text, const char *previous_replication_id) {
    static const char received[] = "\ntotal_net_repl_input_bytes:";
    return previous_replication_id[strspn(previous_replication_id, "0")] != '\0' &&
           (find_value(text, received) == nullptr || get_number(text, received) > 0);
}

/* uptime_in_seconds is the difference of two timestamps that were each truncated to seconds. */
static nanos get_max_uptime(const char *text) {
    int64_t seconds = min_i64(get_number(text, "\nuptime_in_seconds:"), MAX_UPTIME_SECONDS);
    nanos fraction = get_number(text, "\nserver_time_usec:") % 1000000 * MICROSECOND;
    return seconds * SECOND + fraction;
}

uint64_t locked_info_hash_run_id(const char *run_id) {
    char digits[13]; /* few enough for a Lua number */
    (void)snprintf(digits, sizeof digits, "%.12s", run_id);
    return digits[0] == '\0' ? 0 : strtoull(digits, nullptr, 16) + 1;
}

/* Redis 6 does not report how many keys it loaded, so there any key counts. Reading a key that
 * has expired takes time too. */
static bool may_have_loaded_data(const char *text) {
    static const char loaded_keys[] = "\nrdb_last_load_keys_loaded:";
    if (get_number(text, "\naof_enabled:") > 0 ||
        get_number(text, "\nrdb_last_load_keys_expired:") > 0)
        return true;
    return find_value(text, loaded_keys) != nullptr ? get_number(text, loaded_keys) > 0
                                                    : find_value(text, ":keys=") != nullptr;
}

void locked_info_set_eviction(struct server_info *info, const char *policy, int64_t max_memory) {
    (void)snprintf(info->policy, sizeof info->policy, "%s", policy);
    if (max_memory == 0 || strcmp(policy, "noeviction") == 0)
        info->eviction = EVICTION_NEVER;
    else
        info->eviction = policy[0] != '\0' ? EVICTION_POSSIBLE : EVICTION_UNKNOWN;
}

int64_t locked_info_get_sync_count(const char *text) {
    return min_i64(get_number(text, "\nsync_full:"), INT32_MAX) +
           min_i64(get_number(text, "\nsync_partial_ok:"), INT32_MAX);
}

void locked_info_read(const char *text, struct server_info *info) {
    if (strstr(text, "\nrole:") != nullptr) {
        info->has_info = true;
        info->is_replica = strstr(text, "\nrole:slave") != nullptr;
        read_followers(text, info);
    }
    if (strstr(text, "\ncluster_enabled:1") != nullptr)
        info->is_cluster = true;
    if (get_number(text, "\nredis_version:") >= 7)
        info->is_version_7_or_newer = true;
    info->started = read_clock() - max_i64(get_max_uptime(text) - SECOND, 0);
    info->has_uptime = find_value(text, "\nuptime_in_seconds:") != nullptr;
    info->is_plain_server =
        find_value(text, "\nexecutable:") != nullptr && find_value(text, "\nmaxmemory:") != nullptr;
    info->is_loading = get_number(text, "\nloading:") > 0;
    info->may_have_loaded_data = may_have_loaded_data(text);
    info->started_earliest = read_clock() - get_max_uptime(text);
    copy_word(text, "\nrun_id:", info->run_id, sizeof info->run_id);
    copy_word(text, "\nmaster_replid:", info->replication_id, sizeof info->replication_id);
    copy_word(text, "\nmaster_replid2:", info->previous_replication_id,
              sizeof info->previous_replication_id);
    info->sync_count = locked_info_get_sync_count(text);
    if (!was_promoted(text, info->previous_replication_id))
        info->previous_replication_id[0] = '\0';
    char policy[sizeof info->policy] = "";
    copy_word(text, "\nmaxmemory_policy:", policy, sizeof policy);
    locked_info_set_eviction(info, policy, get_optional_number(text, "\nmaxmemory:"));
}
