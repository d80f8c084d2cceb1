/* The part of a handshake that probes for what INFO leaves open. A plain server without replicas
 * gets no probe. */
#ifndef LOCKED_REDIS_TRANSPORT_CAPABILITIES_H
#define LOCKED_REDIS_TRANSPORT_CAPABILITIES_H

#include "redis/protocol/server_info.h"
#include "redis/transport/stream.h"

/* For a primary: tests WAIT, scripts across slots and INFO in scripts, and counts replicas that
 * INFO omits. Blocks, so call it without the mutex. Returns false only if the connection is
 * unusable. */
bool locked_probe_capabilities(struct stream *stream, const struct settings *settings,
                               struct server_info *info, struct deadline deadline,
                               struct error *error);

#endif
