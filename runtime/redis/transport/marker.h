/* A marker is a fact about one run of a server that one client records for the others. It is a
 * trivial script in the server's script cache, which needs no further permission, is not
 * replicated, and unlike a key is not restored from a snapshot. A marker may be evicted, so its
 * absence must be safe. These functions require no mutex. */
#ifndef LOCKED_REDIS_TRANSPORT_MARKER_H
#define LOCKED_REDIS_TRANSPORT_MARKER_H

#include "redis/transport/stream.h"

struct marker {
    char script[160];
};

[[gnu::format(printf, 1, 2)]] struct marker locked_marker_format(const char *format, ...);

/* Each queues one command, whose reply is an integer if the marker is set. */
void locked_marker_encode_set(struct stream *stream, const struct marker *marker);
void locked_marker_encode_test(struct stream *stream, const struct marker *marker);

/* Records that the server has been serving for restart_grace. */
struct marker locked_marker_format_uptime(const struct settings *settings);

#endif
