/* Locks on a deployment into which the test injects faults. */
#ifndef LOCKED_TOPOLOGY_FIXTURE_H
#define LOCKED_TOPOLOGY_FIXTURE_H

#include "integration/fixture/actors.h"

/* For holds that must be renewed in time on a busy machine. */
#define LONG_WATCHDOG "watchdog=2400"
enum {
    LONG_WATCHDOG_MS = 2400
};

/* Points the process's client, peer_a and peer_b at `url`. */
void reconnect_clients(const char *url, const char *settings);

/* Replaces the fixture's server, and reconnects the clients to the new one. */
void deploy(enum deployment_kind kind, struct deployment_options options, const char *settings);

/* Whether a node has the lock on `key`, whatever its role. */
bool has_lock(int node, const char *key);

/* Deploys three proxied servers, and waits until they have been up for `watchdog_ms`. */
void deploy_quorum(const char *settings, int64_t watchdog_ms);
int count_copies(const char *key);

/* For a proxied pair. The first cuts replication and makes the replica a primary. The second makes
 * the old primary a replica that never catches up. */
void promote_replica(void);
void demote_primary(void);

#endif
