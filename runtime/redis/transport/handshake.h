/* The commands that prepare a new connection. These block, so call them without the mutex. */
#ifndef LOCKED_REDIS_TRANSPORT_HANDSHAKE_H
#define LOCKED_REDIS_TRANSPORT_HANDSHAKE_H

#include "config/credentials.h"
#include "redis/context/context.h"
#include "redis/protocol/server_info.h"
#include "redis/transport/stream.h"

/* Sends AUTH with the latest credentials, and if they are rejected, with the previous ones, and
 * then with new ones from the provider. */
bool locked_log_in(struct stream *stream, struct credentials_source *source,
                   struct deadline deadline, struct error *error);

/* The uptime below which a holder from before the server's start may still have a lease. */
int64_t locked_get_recent_start_ms(const struct settings *settings);

/* `topology_ops.handshake` for a connection that reaches one server. */
bool locked_handshake_with_server(struct stream *stream, struct client_context *context,
                                  struct server_info *info, struct deadline deadline,
                                  struct error *error);

/* Queues an AUTH with the newest credentials whose version is below `version_limit`, and returns
 * their version. Returns 0 if there are none. */
uint64_t locked_encode_login(struct credentials_source *source, uint64_t version_limit,
                             struct buffer *out);

#endif
