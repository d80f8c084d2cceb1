/* Reads the replies to the commands that prepare a connection. These functions block, so call them
 * without the mutex. */
#ifndef LOCKED_REDIS_TRANSPORT_SETUP_REPLY_H
#define LOCKED_REDIS_TRANSPORT_SETUP_REPLY_H

#include "redis/transport/stream.h"

/* As locked_stream_read_reply(), but an error reply sets `error` and returns nullptr. */
redisReply *locked_read_success_reply(struct stream *stream, struct deadline deadline,
                                      struct error *error);

/* For a command that may be denied or unknown: such an error reply is returned. An outage or a
 * missing login sets `error` and returns nullptr. */
redisReply *locked_read_optional_reply(struct stream *stream, struct deadline deadline,
                                       struct error *error);

/* The same test for a `reply` that has been read. */
bool locked_check_optional_reply(const struct stream *stream, const redisReply *reply,
                                 struct error *error);

#endif
