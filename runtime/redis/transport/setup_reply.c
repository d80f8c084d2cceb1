#include "redis/transport/setup_reply.h"

#include "redis/protocol/error_reply.h"

redisReply *locked_read_success_reply(struct stream *stream, struct deadline deadline,
                                      struct error *error) {
    redisReply *reply = locked_stream_read_reply(stream, deadline, error);
    if (reply == nullptr || reply->type != REDIS_REPLY_ERROR)
        return reply;
    locked_parse_error_reply(stream->server, reply->str, error);
    freeReplyObject(reply);
    return nullptr;
}

bool locked_check_optional_reply(const struct stream *stream, const redisReply *reply,
                                 struct error *error) {
    if (reply->type != REDIS_REPLY_ERROR)
        return true;
    struct error cause;
    enum error_meaning meaning =
        locked_parse_error_reply(stream->server, reply->str, &cause).meaning;
    if (meaning == MEANING_LOGIN_REQUIRED)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "authentication failed at %s: the server needs a password (NOAUTH)",
                           stream->server);
    if (!cause.transient && meaning != MEANING_PROTECTED_MODE)
        return true;
    *error = cause;
    return false;
}

redisReply *locked_read_optional_reply(struct stream *stream, struct deadline deadline,
                                       struct error *error) {
    redisReply *reply = locked_stream_read_reply(stream, deadline, error);
    if (reply == nullptr || locked_check_optional_reply(stream, reply, error))
        return reply;
    freeReplyObject(reply);
    return nullptr;
}
