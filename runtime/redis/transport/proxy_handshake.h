/* `topology_ops.handshake` for topology=proxy. It blocks, so call it without the mutex. */
#ifndef LOCKED_REDIS_TRANSPORT_PROXY_HANDSHAKE_H
#define LOCKED_REDIS_TRANSPORT_PROXY_HANDSHAKE_H

#include "redis/context/context.h"
#include "redis/protocol/server_info.h"
#include "redis/transport/stream.h"

bool locked_handshake_with_proxy(struct stream *stream, struct client_context *context,
                                 struct server_info *info, struct deadline deadline,
                                 struct error *error);

/* Encodes backend_info.lua for the server that has `key`. It does not block. */
void locked_encode_backend_query(struct stream *stream, struct locked_bytes key);

/* Returns false if `info`, of a server behind the proxy, may have replicas that `settings` require.
 * It does not block. */
bool locked_check_proxy_replicas(const char *proxy_name, const struct settings *settings,
                                 const struct server_info *info, struct error *error);

#endif
