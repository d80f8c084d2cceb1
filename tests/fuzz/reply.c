/* Any bytes from a server parse to replies or an error. The result is the same for one buffer
 * parsed to reply trees and for chunks parsed to flat replies. The first byte selects the chunk
 * size. */
#include "fuzz.h"
#include "redis/protocol/error_reply.h"
#include "redis/protocol/resp_reader.h"
#include "redis/protocol/server_info.h"

struct chunked_input {
    struct parser parser;
    const char *next, *end;
    size_t chunk_size;
};

static enum parse_result parse_next_flat(struct chunked_input *input, struct error *error) {
    enum parse_result result;
    while ((result = locked_parser_next(&input->parser, nullptr, error)) == PARSE_INCOMPLETE &&
           input->next < input->end) {
        size_t remaining = (size_t)(input->end - input->next);
        size_t size = remaining < input->chunk_size ? remaining : input->chunk_size;
        FUZZ_ASSERT(locked_parser_feed(&input->parser, input->next, size));
        input->next += size;
    }
    return result;
}

static void assert_replies_equal(const redisReply *tree, const struct flat_reply *flat,
                                 struct scalar scalar) {
    FUZZ_ASSERT(tree->type == scalar.type);
    if (scalar.type == REDIS_REPLY_INTEGER)
        FUZZ_ASSERT(tree->integer == scalar.value);
    if (scalar.type == REDIS_REPLY_ARRAY)
        FUZZ_ASSERT(tree->elements == (size_t)scalar.value);
    if (scalar_is_text(scalar)) {
        const char *start = scalar_text(flat, scalar);
        FUZZ_ASSERT(strncmp(tree->str, start, strlen(start)) == 0);
    }
}

static void interpret_reply(const redisReply *reply) {
    struct error error;
    struct server_info info = {};
    if (reply->type == REDIS_REPLY_ERROR) {
        locked_parse_error_reply("server", reply->str, &error);
        FUZZ_ASSERT(error.status != LOCKED_OK);
    }
    locked_info_read(reply_text(reply), &info);
    locked_info_read(locked_reply_field(reply, "info"), &info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    const char *bytes = (const char *)data;
    struct chunked_input input = {
        .next = bytes + 1, .end = bytes + size, .chunk_size = data[0] % 16U + 1};
    struct parser parser;
    FUZZ_ASSERT(locked_parser_init(&parser) && locked_parser_init(&input.parser));
    FUZZ_ASSERT(locked_parser_feed(&parser, bytes + 1, size - 1));

    struct error error = {.status = LOCKED_OK};
    redisReply *reply = nullptr;
    enum parse_result result;
    while ((result = locked_parser_next(&parser, &reply, &error)) == PARSE_DONE) {
        const struct flat_reply *flat = &input.parser.flat;
        FUZZ_ASSERT(parse_next_flat(&input, &error) == PARSE_DONE);
        assert_replies_equal(reply, flat, flat->top);
        for (size_t i = 0; i < MERGE_LIMIT && reply_element(reply, i); i++)
            assert_replies_equal(reply_element(reply, i), flat, flat->items[i]);
        interpret_reply(reply);
        freeReplyObject(reply);
    }
    FUZZ_ASSERT((result == PARSE_FAILED) == (error.status == LOCKED_UNAVAILABLE));
    FUZZ_ASSERT(parse_next_flat(&input, &error) == result);
    locked_parser_free(&input.parser);
    locked_parser_free(&parser);
    return 0;
}
