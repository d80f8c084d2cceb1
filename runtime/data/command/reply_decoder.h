/* Decodes Redis replies into the output parameters of public calls. */
#ifndef LOCKED_DATA_COMMAND_REPLY_DECODER_H
#define LOCKED_DATA_COMMAND_REPLY_DECODER_H

#include <locked/data/object.h>

#include "redis/client.h"

#define DOUBLE_TEXT_SIZE 32 /* any double, as text */
#define MESSAGE_NULL_CALLBACK "the callback is NULL"
#define MESSAGE_WRONG_TYPE "the name holds another kind of object (WRONGTYPE)"
#define MESSAGE_OVERFLOW "the sum would overflow"
#define MESSAGE_NULL_RESULT "the pointer for the result is NULL"
#define MESSAGE_UNEXPECTED_REPLY "Redis sent a reply of an unexpected form"
#define MESSAGE_NOT_AN_INTEGER "the stored value is not a 64-bit integer"

struct data_result {
    void *out;        /* NULL: the reply is discarded */
    size_t size;      /* of `*out` */
    bool is_required; /* a NULL `out` is LOCKED_INVALID */
    /* NULL if the reply is an integer, for a bool or an int64_t. May take ownership of `*reply` or
     * its elements, and then sets those pointers to NULL. False if the reply has an unexpected
     * type. */
    bool (*decode)(const struct data_result *result, struct redisReply **reply);
    void (*discard)(const struct data_result *result); /* frees what `decode` stored */
    const char *mismatch_reason; /* if set, a failed `decode` is LOCKED_INVALID with this message */
};

/* Zeroes a result that holds nothing yet. */
void locked_result_clear(const struct data_result *result);

/* Frees and zeroes a result that was cleared or stored. */
void locked_result_discard(const struct data_result *result);
bool locked_result_store(const struct data_result *result, struct redis_request *request);

/* For an integer reply: whether it is not 0, or the number itself. */
static inline struct data_result as_flag(bool *flag) {
    return (struct data_result){.out = flag, .size = sizeof *flag};
}

static inline struct data_result as_integer(int64_t *integer) {
    return (struct data_result){.out = integer, .size = sizeof *integer};
}

/* Discards any reply. */
struct data_result locked_as_nothing(void);

/* Whether the reply is not nil. */
struct data_result locked_as_present(bool *present);

/* An index; nil is -1. */
struct data_result locked_as_index(int64_t *index);

/* A counter's text; nil is 0. */
struct data_result locked_as_counter(int64_t *value);

/* A double's text; nil is NaN. */
struct data_result locked_as_double(double *value);

/* A string or nil, or an array of `count` of them. The bytes are not copied. */
struct data_result locked_as_value(struct locked_value *value);
struct data_result locked_as_values(struct locked_value *values, size_t count);

/* The reply itself, which the caller frees. It must be an array, or an array of strings. */
struct data_result locked_as_array(struct redisReply **reply);
struct data_result locked_as_strings(struct redisReply **reply);

/* Helpers for decoders. Those that return bool return false for a reply of another type. */
bool locked_reply_is_string_array(const struct redisReply *reply, size_t multiple_of);
struct locked_bytes locked_reply_get_bytes(const struct redisReply *string);
bool locked_reply_parse_double(const struct redisReply *reply, double *value);
bool locked_reply_move_value(struct redisReply **reply, struct locked_value *value);

/* Convert decimal text in Redis's format, independently of the locale. `text` is followed by a NUL.
 */
bool locked_parse_counter(struct locked_bytes text, int64_t *value);
struct locked_bytes locked_format_double(double value, char buffer[DOUBLE_TEXT_SIZE]);

#endif
