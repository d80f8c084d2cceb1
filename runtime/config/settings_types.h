/* The configuration that a URL specifies. The table in setting_table.c defines every setting. */
#ifndef LOCKED_CONFIG_SETTINGS_TYPES_H
#define LOCKED_CONFIG_SETTINGS_TYPES_H

#include "config/scheme.h"

constexpr size_t MAX_KEY_PREFIX_SIZE = 1024; /* of the `prefix` setting */

enum topology {
    TOPOLOGY_SINGLE, /* also a plain URL to a cluster node */
    TOPOLOGY_REPLICATED,
    TOPOLOGY_SENTINEL,
    TOPOLOGY_CLUSTER,
    TOPOLOGY_PROXY,
    TOPOLOGY_QUORUM
};

struct address {
    char *host; /* a name, an IP address without brackets, or a socket's path */
    int port;   /* 0 for a Unix socket */
};

/* Strings are owned, and NULL if unspecified. Password files have already been read. */
struct settings {
    enum store_type store_type;
    struct address *addresses; /* the URL's host, then each `addr`; none for memory:// */
    size_t address_count;
    enum topology topology;
    char *user;
    char *password;
    char *password_path; /* absolute; NULL unless the password can be read again */
    int64_t database;
    char *chroot;        /* ZooKeeper only: "" or "/a/b" */
    char *prefix;        /* never NULL */
    int64_t watchdog_ms; /* the lease of a renewed hold; on ZooKeeper, the session timeout */
    int64_t timeout_ms;
    int64_t restart_grace_ms;
    int64_t replicas;    /* acknowledgements that a write needs; -1: queried from the servers */
    bool allow_eviction; /* accept a server that may evict keys */
    bool java_peers;     /* false lets fencing counters expire */
    char *master_name;
    char *sentinel_user;
    char *sentinel_password;
    char *sentinel_password_path;
    bool tls;
    char *tls_ca;
    char *tls_cert;
    char *tls_key;
    char *tls_server_name;
};

const char *locked_get_topology_name(enum topology topology);

#endif
