/* Parses RESP2 replies with hiredis's reader and limits on their size. A reply is returned either
 * raw, as a redisReply, or flat, which allocates nothing. */
#ifndef LOCKED_REDIS_PROTOCOL_RESP_READER_H
#define LOCKED_REDIS_PROTOCOL_RESP_READER_H

#include <hiredis/hiredis.h>

#include "core/error.h"
#include "redis/protocol/resp_writer.h"

/* The maximum number of requests in one merged script call. */
#define MERGE_LIMIT 64

#define SMALL_REPLY_LIMIT ((size_t)8 << 20)
#define DATA_REPLY_LIMIT ((size_t)520 << 20) /* a string in Redis has up to 512 MB */

struct scalar {
    int type;      /* REDIS_REPLY_... */
    int64_t value; /* an integer, or the offset of a string in `flat_reply.texts` */
};

/* One scalar, or an array of them. What is nested more deeply is left out. */
struct flat_reply {
    struct scalar top; /* an array's value is its length */
    struct scalar items[MERGE_LIMIT];
    struct buffer texts; /* each truncated and NUL-terminated */
};

struct parser {
    redisReader *reader;
    const redisReplyObjectFunctions *default_functions;
    size_t size_limit;     /* of a raw reply */
    size_t size, elements; /* of the reply being read */
    const char *reject_reason;
    struct flat_reply flat;
};

enum parse_result {
    PARSE_INCOMPLETE,
    PARSE_DONE,
    PARSE_FAILED
};

/* A parser must not move. False if memory ran out. */
bool locked_parser_init(struct parser *parser);
void locked_parser_free(struct parser *parser);
bool locked_parser_feed(struct parser *parser, const char *data, size_t size);
bool locked_parser_has_input(const struct parser *parser);

/* Parses the next reply into `*raw`, or into `parser->flat` if `raw` is nullptr. The choice must
 * not change until the result is PARSE_DONE. */
enum parse_result locked_parser_next(struct parser *parser, redisReply **raw, struct error *error);

static inline bool scalar_is_text(struct scalar scalar) {
    return scalar.type == REDIS_REPLY_STRING || scalar.type == REDIS_REPLY_STATUS ||
           scalar.type == REDIS_REPLY_ERROR;
}

static inline const char *scalar_text(const struct flat_reply *reply, struct scalar scalar) {
    return reply->texts.data + scalar.value;
}

/* These accept nullptr and a reply of any type, and return nullptr, "" or `fallback` for a missing
 * value. */
static inline const redisReply *reply_element(const redisReply *reply, size_t index) {
    bool present = reply != nullptr && reply->type == REDIS_REPLY_ARRAY && index < reply->elements;
    return present ? reply->element[index] : nullptr;
}

static inline const char *reply_text(const redisReply *reply) {
    return reply != nullptr && reply->str != nullptr ? reply->str : "";
}

static inline struct locked_bytes reply_bytes(const redisReply *reply) {
    return reply != nullptr && reply->str != nullptr ? (struct locked_bytes){reply->str, reply->len}
                                                     : to_bytes("");
}

static inline int64_t reply_integer(const redisReply *reply, int64_t fallback) {
    return reply != nullptr && reply->type == REDIS_REPLY_INTEGER ? reply->integer : fallback;
}

/* The text under `name` in an array of names and values. */
const char *locked_reply_field(const redisReply *reply, const char *name);

#endif
