#include "redis/protocol/resp_reader.h"

#define DEPTH_LIMIT 6
#define ELEMENT_LIMIT ((size_t)1 << 24)
#define TEXT_LIMIT 400
#define MAX_RETAINED_INPUT ((size_t)1 << 20)

#if HIREDIS_MAJOR >= 1
typedef size_t element_count;
#else
typedef int element_count;
#endif

static void *reject_reply(const redisReadTask *task, const char *reject_reason) {
    struct parser *parser = task->privdata;
    parser->reject_reason = reject_reason;
    return nullptr;
}

static bool check_text(const redisReadTask *task) {
    return scalar_is_text((struct scalar){.type = task->type}) ||
           reject_reply(task, "it is not RESP2");
}

static bool check_array(const redisReadTask *task, element_count count) {
    struct parser *parser = task->privdata;
    size_t depth = 0;
    for (const redisReadTask *outer = task->parent; outer != nullptr; outer = outer->parent)
        depth++;
    if (task->type != REDIS_REPLY_ARRAY)
        return reject_reply(task, "it is not RESP2");
    if (depth >= DEPTH_LIMIT)
        return reject_reply(task, "it is nested too deeply");
    if ((size_t)count > ELEMENT_LIMIT - parser->elements)
        return reject_reply(task, "it has too many elements");
    parser->elements += (size_t)count;
    return true;
}

#if HIREDIS_MAJOR >= 1
/* NOLINTNEXTLINE(readability-non-const-parameter): hiredis's signature */
static void *reject_double(const redisReadTask *task, double value, char *text, size_t size) {
    (void)value, (void)text, (void)size;
    return reject_reply(task, "it is not RESP2");
}

static void *reject_bool(const redisReadTask *task, int value) {
    (void)value;
    return reject_reply(task, "it is not RESP2");
}
#define REJECT_RESP3 .createDouble = reject_double, .createBool = reject_bool,
#else
#define REJECT_RESP3
#endif

static const redisReplyObjectFunctions *get_default_functions(const redisReadTask *task) {
    const struct parser *parser = task->privdata;
    return parser->default_functions;
}

static void *create_raw_text(const redisReadTask *task, char *text, size_t size) {
    return check_text(task) ? get_default_functions(task)->createString(task, text, size) : nullptr;
}

static void *create_raw_array(const redisReadTask *task, element_count count) {
    return check_array(task, count) ? get_default_functions(task)->createArray(task, count)
                                    : nullptr;
}

static void *create_raw_integer(const redisReadTask *task, long long value) {
    return get_default_functions(task)->createInteger(task, value);
}

static void *create_raw_nil(const redisReadTask *task) {
    return get_default_functions(task)->createNil(task);
}

static redisReplyObjectFunctions raw_functions = {.createString = create_raw_text,
                                                  .createArray = create_raw_array,
                                                  .createInteger = create_raw_integer,
                                                  .createNil = create_raw_nil,
                                                  REJECT_RESP3.freeObject = freeReplyObject};

static struct scalar *get_scalar_slot(const redisReadTask *task) {
    struct parser *parser = task->privdata;
    if (task->parent == nullptr) {
        locked_buffer_clear(&parser->flat.texts);
        return &parser->flat.top;
    }
    bool kept = task->parent->parent == nullptr && task->idx < MERGE_LIMIT;
    return kept ? &parser->flat.items[task->idx] : nullptr;
}

static void *store_scalar(const redisReadTask *task, int type, int64_t value) {
    struct scalar *slot = get_scalar_slot(task);
    if (slot != nullptr)
        *slot = (struct scalar){type, value};
    return task->privdata;
}

static void *store_flat_text(const redisReadTask *task, char *text, size_t size) {
    if (!check_text(task))
        return nullptr;
    struct parser *parser = task->privdata;
    struct scalar *slot = get_scalar_slot(task);
    if (slot == nullptr)
        return parser;
    struct buffer *texts = &parser->flat.texts;
    *slot = (struct scalar){task->type, (int64_t)texts->size};
    locked_buffer_append(texts, text, size < TEXT_LIMIT ? size : TEXT_LIMIT);
    locked_buffer_append(texts, "", 1);
    return texts->failed ? nullptr : parser;
}

static void *store_flat_array(const redisReadTask *task, element_count count) {
    return check_array(task, count) ? store_scalar(task, REDIS_REPLY_ARRAY, (int64_t)count)
                                    : nullptr;
}

static void *store_flat_integer(const redisReadTask *task, long long value) {
    return store_scalar(task, REDIS_REPLY_INTEGER, value);
}

static void *store_flat_nil(const redisReadTask *task) {
    return store_scalar(task, REDIS_REPLY_NIL, 0);
}

static void free_nothing(void *object) {
    (void)object;
}

static redisReplyObjectFunctions flat_functions = {.createString = store_flat_text,
                                                   .createArray = store_flat_array,
                                                   .createInteger = store_flat_integer,
                                                   .createNil = store_flat_nil,
                                                   REJECT_RESP3.freeObject = free_nothing};

bool locked_parser_init(struct parser *parser) {
    *parser = (struct parser){.reader = redisReaderCreate(), .size_limit = SMALL_REPLY_LIMIT};
    if (parser->reader == nullptr)
        return false;
    parser->default_functions = parser->reader->fn;
    parser->reader->privdata = parser;
    parser->reader->maxbuf = MAX_RETAINED_INPUT;
    return true;
}

void locked_parser_free(struct parser *parser) {
    if (parser->reader != nullptr)
        redisReaderFree(parser->reader);
    locked_buffer_free(&parser->flat.texts);
}

bool locked_parser_feed(struct parser *parser, const char *data, size_t size) {
    parser->size += size;
    return redisReaderFeed(parser->reader, data, size) == REDIS_OK;
}

bool locked_parser_has_input(const struct parser *parser) {
    return parser->size > 0;
}

static enum parse_result fail_parse(const char *reject_reason, struct error *error) {
    locked_fail_outage(error, "an unreadable reply (%s)", reject_reason);
    return PARSE_FAILED;
}

enum parse_result locked_parser_next(struct parser *parser, redisReply **raw, struct error *error) {
    redisReader *reader = parser->reader;
    void *reply = nullptr;
    if (parser->size == 0)
        return PARSE_INCOMPLETE;
    reader->fn = raw != nullptr ? &raw_functions : &flat_functions;
    if (redisReaderGetReply(reader, &reply) != REDIS_OK)
        return fail_parse(parser->reject_reason != nullptr ? parser->reject_reason : reader->errstr,
                          error);
    if (reply == nullptr) {
        size_t limit = raw != nullptr ? parser->size_limit : SMALL_REPLY_LIMIT;
        return parser->size > limit ? fail_parse("it is too large", error) : PARSE_INCOMPLETE;
    }
    parser->size = reader->len - reader->pos;
    parser->elements = 0;
    if (raw != nullptr)
        *raw = reply;
    return PARSE_DONE;
}

const char *locked_reply_field(const redisReply *reply, const char *name) {
    for (size_t i = 0; reply_element(reply, i) != nullptr; i += 2)
        if (strcmp(reply_text(reply_element(reply, i)), name) == 0)
            return reply_text(reply_element(reply, i + 1));
    return "";
}
