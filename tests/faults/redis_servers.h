/* Starts, inspects and repairs the Redis deployment of a round. */
#ifndef LOCKED_FAULTS_REDIS_SERVERS_H
#define LOCKED_FAULTS_REDIS_SERVERS_H

#include "faults/faults.h"

#define ACL_USER "worker"

/* Members of `redis_backend`. */
void start_redis_servers(struct environment *environment);
void stop_redis_servers(struct environment *environment);
void export_redis_url(const struct environment *environment, int worker_index);
long long count_leaked_redis_keys(struct environment *environment);

/* Replaces the password of ACL_USER, in the server and in `password_path`. */
void set_new_password(struct environment *environment);

/* Returns the index of the primary for `key`, according to the running node `observer_index`. */
int get_primary_index(struct environment *environment, const char *key, int observer_index);

/* Waits until every replica is in sync with its primary and the clients have had time to detect
 * that. An earlier second failover could lose grants, which is a documented limit. */
void wait_for_replication(struct environment *environment);

#endif
