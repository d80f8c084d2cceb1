#include "config/setting_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "config/word_list.h"
#include "core/bytes.h"
#include "core/clock.h"

#define OFFSET(member) offsetof(struct settings, member)

static constexpr size_t NAME_CAPACITY = 32;
static constexpr int64_t TEXT_MAX_SIZE = 4096;

const struct setting locked_setting_table[] = {
    {"prefix", SETTING_TEXT, SCOPE_ANY, OFFSET(prefix), "lock:", 0, MAX_KEY_PREFIX_SIZE,
     "Goes before the name of every lock and synchronizer, so that none can be mistaken for data."},
    {"watchdog", SETTING_MILLISECONDS, SCOPE_ANY, OFFSET(watchdog_ms), "30000", 100, 86400000,
     "The lease duration of a renewed hold. The renewal interval is a third of it. If the holder's "
     "process terminates, the lock expires within this duration. On ZooKeeper it is the requested "
     "session timeout."},
    {"timeout", SETTING_MILLISECONDS, SCOPE_ANY, OFFSET(timeout_ms), "3000", 10, 3600000,
     "How long the store may take to connect and answer."},
    {"restart_grace", SETTING_MILLISECONDS, SCOPE_REDIS, OFFSET(restart_grace_ms), "2000", 0,
     3600000,
     "A server that started less than this long ago grants nothing new, so that holders can "
     "restore their keys first. Calls wait for it, within `timeout`."},
    {"topology", SETTING_TOPOLOGY, SCOPE_REDIS, OFFSET(topology), "single", 0, 0,
     "How the servers are arranged. `single` also follows a cluster from one of its nodes."},
    {"addr", SETTING_ADDRESS, SCOPE_SERVER, OFFSET(addresses), nullptr, 0, 0,
     "A further server, sentinel or proxy. Repeat it for each."},
    {"replicas", SETTING_NUMBER, SCOPE_REDIS, OFFSET(replicas), nullptr, 0, 1000,
     "How many replicas must acknowledge a grant or renewal. Without it, the number is found from "
     "the servers."},
    {"allow_eviction", SETTING_BOOLEAN, SCOPE_REDIS, OFFSET(allow_eviction), "false", 0, 0,
     "Accepts a server whose memory policy may delete a held lock, or is unknown."},
    {"java_peers", SETTING_BOOLEAN, SCOPE_REDIS, OFFSET(java_peers), "true", 0, 0,
     "`false` promises that no Redisson client takes fenced locks, which lets idle fencing "
     "counters expire."},
    {"db", SETTING_NUMBER, SCOPE_REDIS, OFFSET(database), "0", 0, INT32_MAX,
     "The database, where the URL's path does not give it."},
    {"user", SETTING_TEXT, SCOPE_SERVER, OFFSET(user), nullptr, 1, TEXT_MAX_SIZE,
     "The user, where none stands before the host."},
    {"password", SETTING_PASSWORD, SCOPE_SERVER, OFFSET(password), nullptr, 1, TEXT_MAX_SIZE,
     "The password, where none stands before the host."},
    {"password_file", SETTING_PASSWORD_FILE, SCOPE_SERVER, OFFSET(password), nullptr, 1,
     TEXT_MAX_SIZE, "A file whose one line is the password."},
    {"master_name", SETTING_TEXT, SCOPE_SENTINEL, OFFSET(master_name), nullptr, 1, TEXT_MAX_SIZE,
     "The name under which the sentinels know the primary."},
    {"sentinel_user", SETTING_TEXT, SCOPE_SENTINEL, OFFSET(sentinel_user), nullptr, 1,
     TEXT_MAX_SIZE, "The ACL user for the sentinels."},
    {"sentinel_password", SETTING_PASSWORD, SCOPE_SENTINEL, OFFSET(sentinel_password), nullptr, 1,
     TEXT_MAX_SIZE, "The password for the sentinels."},
    {"sentinel_password_file", SETTING_PASSWORD_FILE, SCOPE_SENTINEL, OFFSET(sentinel_password),
     nullptr, 1, TEXT_MAX_SIZE, "A file whose one line is the password for the sentinels."},
    {"tls_ca", SETTING_TEXT, SCOPE_TLS, OFFSET(tls_ca), nullptr, 1, TEXT_MAX_SIZE,
     "A PEM file of the authorities to trust, in place of the system's."},
    {"tls_cert", SETTING_TEXT, SCOPE_TLS, OFFSET(tls_cert), nullptr, 1, TEXT_MAX_SIZE,
     "A PEM file with the client's certificate chain."},
    {"tls_key", SETTING_TEXT, SCOPE_TLS, OFFSET(tls_key), nullptr, 1, TEXT_MAX_SIZE,
     "A PEM file with the key of that certificate."},
    {"tls_server_name", SETTING_TEXT, SCOPE_TLS, OFFSET(tls_server_name), nullptr, 1, 255,
     "The name that each server's certificate must have, in place of its host."},
};
const size_t locked_setting_count = COUNT_OF(locked_setting_table);

const char *locked_get_topology_name(enum topology topology) {
    static const char *const names[] = {
        [TOPOLOGY_SINGLE] = "single",     [TOPOLOGY_REPLICATED] = "replicated",
        [TOPOLOGY_SENTINEL] = "sentinel", [TOPOLOGY_CLUSTER] = "cluster",
        [TOPOLOGY_PROXY] = "proxy",       [TOPOLOGY_QUORUM] = "quorum"};
    return names[topology];
}

const struct setting *locked_find_setting(const char *name) {
    for (size_t i = 0; i < locked_setting_count; i++) {
        if (strcmp(name, locked_setting_table[i].name) == 0)
            return &locked_setting_table[i];
    }
    return nullptr;
}

bool locked_is_setting_supported(const struct setting *setting, enum store_type store_type) {
    return setting->scope == SCOPE_ANY || store_type == STORE_REDIS ||
           (setting->scope == SCOPE_SERVER && store_type == STORE_ZOOKEEPER);
}

/* Levenshtein distance, ignoring the case of `input`. */
static int64_t get_edit_distance(const char *input, const char *name) {
    int64_t row[NAME_CAPACITY];
    size_t size = strlen(name);
    for (size_t j = 0; j <= size; j++)
        row[j] = (int64_t)j;
    for (; *input != '\0'; input++) {
        int64_t diagonal = row[0]++;
        for (size_t j = 1; j <= size; j++) {
            int64_t replaced = diagonal + (tolower((unsigned char)*input) != name[j - 1]);
            diagonal = row[j];
            row[j] = min_i64(replaced, min_i64(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

static const struct setting *find_nearest_setting(const char *name) {
    const struct setting *nearest = locked_setting_table;
    for (size_t i = 1; i < locked_setting_count; i++) {
        if (get_edit_distance(name, locked_setting_table[i].name) <
            get_edit_distance(name, nearest->name))
            nearest = &locked_setting_table[i];
    }
    return nearest;
}

/* Settings of other clients, and per-call options, that users put in a URL by mistake. */
static const struct {
    const char *name, *hint;
} foreign_names[] = {
    {"ssl", "for TLS, start the URL with rediss://"},
    {"tls", "for TLS, start the URL with rediss://"},
    {"insecure", "certificates are always verified; see tls_ca and tls_server_name"},
    {"ssl_cert_reqs", "certificates are always verified; see tls_ca and tls_server_name"},
    {"ca", "did you mean tls_ca?"},
    {"cacert", "did you mean tls_ca?"},
    {"ssl_ca_certs", "did you mean tls_ca?"},
    {"database", "did you mean db?"},
    {"username", "did you mean user?"},
    {"master", "did you mean master_name?"},
    {"sentinelMasterId", "did you mean master_name?"},
    {"session_timeout", "watchdog is the session timeout on ZooKeeper"},
    {"sessionTimeout", "watchdog is the session timeout on ZooKeeper"},
    {"chroot", "the chroot is the path of a zookeeper:// URL"},
    {"wait", "that is an option of each call"},
    {"lease", "that is an option of each call; watchdog is the lease of a renewed hold"},
};

struct setting_hint locked_get_setting_hint(const char *name) {
    struct setting_hint hint = {"docs/settings.md lists the settings"};
    const char *nearest = find_nearest_setting(name)->name;
    if (2 * get_edit_distance(name, nearest) <= (int64_t)strlen(nearest))
        snprintf(hint.text, sizeof hint.text, "did you mean %s?", nearest);
    for (size_t i = 0; i < COUNT_OF(foreign_names); i++)
        if (strcasecmp(name, foreign_names[i].name) == 0)
            snprintf(hint.text, sizeof hint.text, "%s", foreign_names[i].hint);
    return hint;
}

static void list_topologies(struct setting_values *values) {
    for (enum topology topology = TOPOLOGY_SINGLE; topology <= TOPOLOGY_QUORUM; topology++)
        append_alternative(values->text, sizeof values->text, locked_get_topology_name(topology),
                           topology == TOPOLOGY_QUORUM);
}

struct setting_values locked_describe_setting_values(const struct setting *setting) {
    struct setting_values values = {};
    switch (setting->type) {
    case SETTING_BOOLEAN:
        return (struct setting_values){"true or false"};
    case SETTING_ADDRESS:
        return (struct setting_values){"host:port or the path of a socket"};
    case SETTING_TOPOLOGY:
        list_topologies(&values);
        break;
    case SETTING_NUMBER:
    case SETTING_MILLISECONDS:
        snprintf(values.text, sizeof values.text, "%s from %" PRId64 " to %" PRId64,
                 setting->type == SETTING_NUMBER ? "a number" : "milliseconds", setting->minimum,
                 setting->maximum);
        break;
    case SETTING_TEXT:
    case SETTING_PASSWORD:
    case SETTING_PASSWORD_FILE:
        snprintf(values.text, sizeof values.text, "text of %" PRId64 " to %" PRId64 " bytes",
                 setting->minimum, setting->maximum);
        break;
    }
    return values;
}
