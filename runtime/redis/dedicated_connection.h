/* The servers of a deployment, and dedicated connections to them: for commands that block, keep
 * state on their connection, or address one server. These functions block until `deadline` at most,
 * so they are not for the loop thread. */
#ifndef LOCKED_REDIS_DEDICATED_CONNECTION_H
#define LOCKED_REDIS_DEDICATED_CONNECTION_H

#include "redis/client.h"
#include "redis/protocol/hash_slot.h"
#include "redis/protocol/server_info.h"

/* One server. Valid until locked_redis_close(). */
struct redis_node;

/* "host:port", or a socket's path. */
LOCKED_FOR_DATA const char *locked_node_get_name(const struct redis_node *node);

/* Whether writes to `node` need acknowledgements from replicas. Thread-safe. */
LOCKED_FOR_DATA bool locked_node_needs_replicas(struct redis_node *node);

/* Whether that answer may miss a new replica. A REQUEST_REPLICATED request to `node` updates it.
 * Thread-safe. */
LOCKED_FOR_DATA bool locked_node_is_replica_count_outdated(struct redis_node *node);

/* False if a write to `key` is known to wait for no replica. Thread-safe; does not block. */
LOCKED_FOR_DATA bool locked_redis_may_need_replicas(struct redis *redis, struct locked_bytes key);

/* What the latest handshake with `node` found. Thread-safe. */
struct server_info locked_node_get_info(struct redis_node *node);

/* Connects if it must, because a plain URL may turn out to name a cluster node. Thread-safe. */
LOCKED_FOR_DATA bool locked_redis_is_cluster(struct redis *redis, bool *cluster, nanos deadline,
                                             struct error *error);

/* What is known about the server that has `key`, including the capabilities that it has rejected.
 * All zero if that server is unknown. Thread-safe; does not block. */
LOCKED_FOR_DATA struct server_info locked_redis_get_server_info(struct redis *redis,
                                                                struct locked_bytes key);

/* The servers that take writes now: one, a cluster's primaries, or all of a quorum. The list ends
 * with nullptr, and the caller frees it with free(). nullptr on failure. Thread-safe. */
LOCKED_FOR_DATA struct redis_node **locked_redis_list_primaries(struct redis *redis, nanos deadline,
                                                                struct error *error);

/* The server that has `key` now, or nullptr on failure. Refused in a quorum. Thread-safe, and costs
 * no round trip while the deployment is healthy: ask again before reusing a connection. */
LOCKED_FOR_DATA struct redis_node *locked_redis_find_node(struct redis *redis,
                                                          struct locked_bytes key, nanos deadline,
                                                          struct error *error);

/* Whether the server or Sentinel at `address` could serve when the one in use has failed. */
bool locked_redis_check_standby(struct redis *redis, const struct address *address,
                                bool is_sentinel, struct error *error);

/* For one thread at a time. Close it before its `struct redis`. */
struct redis_connection;

/* Logged in and with the database selected, or nullptr. Refused by name through a proxy. */
LOCKED_FOR_DATA struct redis_connection *
locked_connection_open(struct redis_node *node, nanos deadline, struct error *error);

/* The same for reads: an idle connection may lead to a former primary, which rejects only writes.
 * So this reuses one only after locked_redis_preconnect(). */
LOCKED_FOR_DATA struct redis_connection *
locked_connection_open_new(struct redis_node *node, nanos deadline, struct error *error);

/* A connection to the server at `address`, which may have any role. Never release the result. */
struct redis_connection *locked_connection_open_standby(struct redis *redis,
                                                        const struct address *address,
                                                        struct error *error);

/* Ignores nullptr. */
LOCKED_FOR_DATA void locked_connection_close(struct redis_connection *connection);

/* As closing, but a usable connection with no reply due may be kept for a later open. It must have
 * no state of its own, such as a WATCH. Ignores nullptr. */
LOCKED_FOR_DATA void locked_connection_release(struct redis_connection *connection);

/* Whether the last receive failed with an error reply, as opposed to a timeout or a broken
 * connection. */
LOCKED_FOR_DATA bool locked_connection_has_answered(const struct redis_connection *connection);

/* False once it has timed out, broken, been closed by the server while idle, been redirected, or
 * has a superseded password. Then close it, find the key's node again, and open another. */
LOCKED_FOR_DATA bool locked_connection_is_usable(struct redis_connection *connection);

/* Queues a command. The next wait or receive sends it, and reports any failure. */
LOCKED_FOR_DATA void locked_connection_send(struct redis_connection *connection,
                                            const struct locked_bytes *args, size_t count);

/* Returns true once a receive would not block, and false at `until`. The connection stays usable.
 */
LOCKED_FOR_DATA bool locked_connection_wait(struct redis_connection *connection, nanos until);

/* The next reply, which the caller frees with freeReplyObject(), or nullptr. An error reply is a
 * failure as for locked_redis_call(), and later replies can still be received; redirections are
 * transient failures. Errors inside an array, as from EXEC, are left there. */
LOCKED_FOR_DATA struct redisReply *locked_connection_receive(struct redis_connection *connection,
                                                             nanos deadline, struct error *error);

/* One send and one receive. */
LOCKED_FOR_DATA struct redisReply *locked_connection_call(struct redis_connection *connection,
                                                          const struct locked_bytes *args,
                                                          size_t count, nanos deadline,
                                                          struct error *error);

/* As `server_run_id` of a request. */
LOCKED_FOR_DATA uint64_t locked_connection_get_run_id(const struct redis_connection *connection);

/* Whether the replicas acknowledge the connection's writes, other than one that blocked. Without
 * replicas it sends nothing; see locked_node_is_replica_count_outdated(). */
LOCKED_FOR_DATA bool locked_connection_wait_for_replicas(struct redis_connection *connection,
                                                         nanos deadline, struct error *error);

#endif
