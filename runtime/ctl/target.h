/* The deployment that the URL names, and connections to its Redis servers. */
#ifndef LOCKED_CTL_TARGET_H
#define LOCKED_CTL_TARGET_H

#include <hiredis/hiredis.h>

#include "ctl/commands.h"
#include "redis/dedicated_connection.h"

#define GLOB_CHARACTERS "*?[\\"

struct findings;
struct key_state_list;

struct target {
    struct settings settings;
    const struct inspector *inspector;
    struct redis *redis;
    struct settings redis_settings; /* a shallow copy that accepts any eviction policy */
    struct zookeeper_connection *zookeeper;
};

/* How the commands read one type of store. They change it only through the library's public API. */
struct inspector {
    /* `target->settings` is set. Does not connect. */
    bool (*open)(struct target *target, struct error *error);
    void (*close)(struct target *target);

    /* Fills `states` with the locks and limits in use whose keys match the glob `pattern`; nullptr
     * matches all. On failure, `states` is empty. */
    bool (*scan_matching_keys)(const struct target *target, const char *pattern,
                               struct key_state_list *states, struct error *error);

    /* Fills `states` with exactly one item, whatever the type of `key`. On failure, `states` is
     * empty. */
    bool (*read_key_state)(const struct target *target, const char *key,
                           struct key_state_list *states, struct error *error);

    /* Adds the findings of `lockedctl doctor`. Returns false if no server is reachable. */
    bool (*check_deployment)(const struct target *target, struct findings *findings);
};

/* Passes the URL to locked_configure(), for the commands that acquire or release locks. Prints any
 * error, and returns an exit code. */
int configure_default_client(const struct arguments *arguments);

/* The deadline of a request that starts now, according to the `timeout` setting. */
nanos get_request_deadline(const struct target *target);

/* Returns `key` with the URL's prefix. The caller frees the result. */
char *add_prefix(const struct target *target, const char *key);

/* Returns the glob `pattern` with the prefix, whose own glob characters are escaped. The caller
 * frees the result. */
char *make_redis_glob(const struct target *target, const char *pattern);

/* Prints a hint if the user typed `key` with the prefix. `key` may be nullptr. */
void print_prefix_hint(const struct target *target, const char *key);

/* Sets `failure` for a malformed reply to `command`, and returns false. */
bool fail_unexpected_reply(const char *command, struct error *error);

/* locked_connection_call() for a command given as strings, terminated by nullptr. */
[[gnu::sentinel]] redisReply *execute_command(const struct target *target,
                                              struct redis_connection *connection,
                                              struct error *error, ...);

/* A dedicated connection to each primary. */
struct primary_connections {
    struct redis_connection **connections;
    size_t count; /* 0 with topology=proxy */
};

/* Returns false unless it connects to every primary, or to a majority with topology=quorum. The
 * caller closes `primaries` in either case. */
bool open_primary_connections(const struct target *target, struct primary_connections *primaries,
                              struct error *error);
void close_primary_connections(struct primary_connections *primaries);

#endif
