/* Real ZooKeeper servers on loopback, private to the test. They need Java, and the jars that the
 * target `peers_zookeeper` fetches. Servers are indexes from 0. Any error exits the process. */
#ifndef LOCKED_SUPPORT_ZOOKEEPER_H
#define LOCKED_SUPPORT_ZOOKEEPER_H

#include "support/port.h"
#include "support/proxy.h"

#include <stdio.h>
#include <sys/types.h>

enum {
    ENSEMBLE_SIZE = 3
};

struct zookeeper_options {
    bool is_replicated; /* ENSEMBLE_SIZE servers in place of one */
    /* Production settings, for benchmarks: the optimizing compiler, and fsync for each write. */
    bool uses_production_settings;
    /* 250 unless given. Sessions last from 2 ticks to 10 minutes, and expire on a tick. */
    int tick_ms;
    /* How long a server that is cut off from its quorum serves reads: 20 ticks unless given. */
    int sync_limit_ticks;
    /* How often the leader deletes empty containers: never unless given, so that a test sees what
     * the clients leave. Production settings have ZooKeeper's default, a minute. */
    int container_check_interval_ms;
    const char *config; /* more lines of zoo.cfg */
};

/* Read-only for tests. */
struct zookeeper_server {
    int port;
    pid_t pid; /* 0 while it is down */
    bool is_paused;
    struct fault_proxy *proxy; /* in front of `port` */

    char *directory;
    struct reserved_port client_port, quorum_port, election_port;
    /* How this server reaches each of the others. */
    struct fault_proxy *quorum_links[ENSEMBLE_SIZE], *election_links[ENSEMBLE_SIZE];
};

struct zookeeper_ensemble {
    char *url;         /* zookeeper://127.0.0.1:port?addr=..., for set_locked_url() */
    char *proxied_url; /* the same through each server's `proxy` */
    char *hosts;       /* 127.0.0.1:port,..., for ZooKeeper's own clients */
    int server_count;
    struct zookeeper_server servers[ENSEMBLE_SIZE];
    bool uses_production_settings;
    int container_check_interval_ms;
};

/* Returns once every server serves clients. `options` may be nullptr. */
struct zookeeper_ensemble *ensemble_start(const struct zookeeper_options *options);
void ensemble_stop(struct zookeeper_ensemble *ensemble); /* and frees it */

/* The URL of one loopback port, followed by zeros, or of ENSEMBLE_SIZE ports. Free it. */
char *format_zookeeper_url(const int ports[ENSEMBLE_SIZE]);

/* Waits until exactly one running server reports that it leads, and returns it. A leader that is
 * cut off reports so for `sync_limit_ticks`. */
int ensemble_find_leader(struct zookeeper_ensemble *ensemble);
/* False for a server that is down, paused or without a quorum. */
bool ensemble_is_serving(struct zookeeper_ensemble *ensemble, int server);
/* Waits until every server that is neither down nor paused serves clients. */
void ensemble_await_serving(struct zookeeper_ensemble *ensemble);

void ensemble_kill(struct zookeeper_ensemble *ensemble, int server);
/* With its data and ports; kills it first if it is up. Does not wait until it serves. */
void ensemble_restart(struct zookeeper_ensemble *ensemble, int server);
void ensemble_pause(struct zookeeper_ensemble *ensemble, int server);
void ensemble_resume(struct zookeeper_ensemble *ensemble, int server);
/* Discards all traffic between `server` and the other servers. Clients still reach it. */
void ensemble_isolate(struct zookeeper_ensemble *ensemble, int server);
/* Ends every isolation, and every fault of each server's `proxy`. */
void ensemble_heal(struct zookeeper_ensemble *ensemble);

/* The reply to a four-letter command such as "srvr" or "cons", or "" if there is none. Free it. */
char *ensemble_run_command(struct zookeeper_ensemble *ensemble, int server, const char *command);

/* Each of these opens and closes a session of its own, which no ACL restricts. */

/* The paths of all nodes below `path`, apart from /zookeeper, each followed by a newline. Siblings
 * are sorted, and children precede their parent. Free the text. */
char *ensemble_list_nodes(struct zookeeper_ensemble *ensemble, const char *path);
/* 0 if `path` does not exist. */
int ensemble_count_nodes(struct zookeeper_ensemble *ensemble, const char *path);
/* Deletes every node below `path`, and `path` itself unless it is "/". */
void ensemble_delete_nodes(struct zookeeper_ensemble *ensemble, const char *path);
/* One line for each node, with its type, its session and the number of changes to its children. */
void ensemble_print_nodes(struct zookeeper_ensemble *ensemble, FILE *out);
/* Waits until every ephemeral node that exists at the call is gone, for TEST_TIMEOUT_MS at most. */
void ensemble_await_ephemeral_turnover(struct zookeeper_ensemble *ensemble);
/* Deletes every node that has no children and is not ephemeral. */
void ensemble_delete_empty_nodes(struct zookeeper_ensemble *ensemble);
/* A persistent node that anyone may change. */
void ensemble_create_node(struct zookeeper_ensemble *ensemble, const char *path);
/* Gives all permissions on `path` to only these ids of the digest scheme, which end with NULL. The
 * id "anyone" gives every client the READ permission instead. */
void ensemble_set_digest_acl(struct zookeeper_ensemble *ensemble, const char *path,
                             const char *const ids[]);

#endif
