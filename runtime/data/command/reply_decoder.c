#include "data/command/reply_decoder.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <hiredis/hiredis.h>

#include "core/bytes.h"

void locked_result_clear(const struct data_result *result) {
    if (result->out)
        memset(result->out, 0, result->size);
}

void locked_result_discard(const struct data_result *result) {
    if (result->out && result->discard)
        result->discard(result);
    locked_result_clear(result);
}

bool locked_result_store(const struct data_result *result, struct redis_request *request) {
    if (!result->out)
        return true;
    if (result->decode)
        return result->decode(result, &request->reply);
    if (result->size == sizeof(bool))
        *(bool *)result->out = request->integer != 0;
    else
        *(int64_t *)result->out = request->integer;
    return true;
}

/* The "C" locale is a static object in glibc, so newlocale() cannot fail and needs no freelocale().
 */
static locale_t get_c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

struct locked_bytes locked_format_double(double value, char buffer[DOUBLE_TEXT_SIZE]) {
    /* Most scores are integers, and printf is slow with doubles. */
    if (fabs(value) < 1e15 && value == (double)(int64_t)value)
        return format_signed((int64_t)value, buffer);
    locale_t previous_locale = uselocale(get_c_locale());
    snprintf(buffer, DOUBLE_TEXT_SIZE, "%.17g", value);
    uselocale(previous_locale);
    return to_bytes(buffer);
}

bool locked_reply_parse_double(const redisReply *reply, double *value) {
    if (reply->type != REDIS_REPLY_STRING)
        return false;
    char *end;
    *value = strtod_l(reply->str, &end, get_c_locale());
    return reply->len != 0 && end == reply->str + reply->len;
}

bool locked_parse_counter(struct locked_bytes text, int64_t *value) {
    char buffer[DECIMAL_SIZE];
    *value = strtoll(text.data, nullptr, 10);
    return bytes_equal(text, format_signed(*value, buffer));
}

struct locked_bytes locked_reply_get_bytes(const redisReply *string) {
    return (struct locked_bytes){string->str, string->len};
}

bool locked_reply_is_string_array(const redisReply *reply, size_t multiple_of) {
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements % multiple_of != 0)
        return false;
    for (size_t i = 0; i < reply->elements; i++)
        if (reply->element[i]->type != REDIS_REPLY_STRING)
            return false;
    return true;
}

bool locked_reply_move_value(redisReply **reply, struct locked_value *value) {
    if ((*reply)->type != REDIS_REPLY_STRING)
        return (*reply)->type == REDIS_REPLY_NIL;
    *value = (struct locked_value){(*reply)->str, (*reply)->len, *reply, freeReplyObject};
    *reply = nullptr;
    return true;
}

static bool decode_present(const struct data_result *result, redisReply **reply) {
    *(bool *)result->out = (*reply)->type != REDIS_REPLY_NIL;
    return true;
}

struct data_result locked_as_present(bool *present) {
    return (struct data_result){.out = present, .size = sizeof *present, .decode = decode_present};
}

struct data_result locked_as_nothing(void) {
    return locked_as_present(nullptr);
}

static bool decode_index(const struct data_result *result, redisReply **reply) {
    bool absent = (*reply)->type == REDIS_REPLY_NIL;
    *(int64_t *)result->out = absent ? -1 : (*reply)->integer;
    return absent || (*reply)->type == REDIS_REPLY_INTEGER;
}

struct data_result locked_as_index(int64_t *index) {
    return (struct data_result){.out = index, .size = sizeof *index, .decode = decode_index};
}

static bool decode_counter(const struct data_result *result, redisReply **reply) {
    if ((*reply)->type != REDIS_REPLY_STRING)
        return (*reply)->type == REDIS_REPLY_NIL;
    return locked_parse_counter(locked_reply_get_bytes(*reply), result->out);
}

struct data_result locked_as_counter(int64_t *value) {
    return (struct data_result){.out = value,
                                .size = sizeof *value,
                                .decode = decode_counter,
                                .mismatch_reason = MESSAGE_NOT_AN_INTEGER};
}

static bool decode_double(const struct data_result *result, redisReply **reply) {
    *(double *)result->out = NAN;
    return (*reply)->type == REDIS_REPLY_NIL || locked_reply_parse_double(*reply, result->out);
}

struct data_result locked_as_double(double *value) {
    return (struct data_result){.out = value, .size = sizeof *value, .decode = decode_double};
}

static void discard_values(const struct data_result *result) {
    struct locked_value *values = result->out;
    for (size_t i = 0; i < result->size / sizeof *values; i++)
        locked_value_free(&values[i]);
}

static bool decode_values(const struct data_result *result, redisReply **reply) {
    struct locked_value *values = result->out;
    size_t count = result->size / sizeof *values;
    bool succeeded = (*reply)->type == REDIS_REPLY_ARRAY && (*reply)->elements == count;
    for (size_t i = 0; succeeded && i < count; i++)
        succeeded = locked_reply_move_value(&(*reply)->element[i], &values[i]);
    return succeeded;
}

struct data_result locked_as_values(struct locked_value *values, size_t count) {
    return (struct data_result){.out = values,
                                .size = count <= LOCKED_MAX_BULK ? count * sizeof *values : 0,
                                .is_required = true,
                                .decode = decode_values,
                                .discard = discard_values};
}

static bool decode_value(const struct data_result *result, redisReply **reply) {
    return locked_reply_move_value(reply, result->out);
}

struct data_result locked_as_value(struct locked_value *value) {
    struct data_result result = locked_as_values(value, 1);
    result.decode = decode_value;
    return result;
}

static bool decode_array(const struct data_result *result, redisReply **reply) {
    if ((*reply)->type != REDIS_REPLY_ARRAY)
        return false;
    *(redisReply **)result->out = *reply;
    *reply = nullptr;
    return true;
}

static void discard_array(const struct data_result *result) {
    freeReplyObject(*(redisReply **)result->out);
}

struct data_result locked_as_array(redisReply **reply) {
    return (struct data_result){
        .out = reply, .size = sizeof *reply, .decode = decode_array, .discard = discard_array};
}

static bool decode_strings(const struct data_result *result, redisReply **reply) {
    return locked_reply_is_string_array(*reply, 1) && decode_array(result, reply);
}

struct data_result locked_as_strings(redisReply **reply) {
    struct data_result result = locked_as_array(reply);
    result.decode = decode_strings;
    return result;
}
