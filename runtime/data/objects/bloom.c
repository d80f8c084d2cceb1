#include <locked/data/bloom.h>

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <hiredis/hiredis.h>
#include <xxhash.h>

#include "data/command/command.h"
#include "data_scripts.h"

/* The header, the hashing and the order of bits are a stored format: see docs/data.md. */
#define MAGIC "LKBLOOM1"

struct header {
    char magic[8];
    uint32_t bits, hashes; /* big-endian */
};

#define HEADER_BITS (8 * sizeof(struct header))
#define MAX_BITS (UINT32_MAX - HEADER_BITS) /* a Redis string ends at 2^32 bits */
#define MAX_HASHES 64
#define MAX_BATCH_SIZE 128
#define MESSAGE_NOT_OPENED "the Bloom filter was not opened"

static struct header make_header(const struct locked_bloom *filter) {
    struct header header = {.bits = htobe32(filter->bits), .hashes = htobe32(filter->hashes)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

static bool is_valid_filter(const struct locked_bloom *filter) {
    return filter && filter->bits >= 1 && filter->bits <= MAX_BITS && filter->hashes >= 1 &&
           filter->hashes <= MAX_HASHES;
}

/* Redisson stores a filter's size in a separate key, and creates the filter's own key on first use.
 */
static bool check_not_redisson_filter(struct data_call *call, struct locked_object object) {
    char *name;
    if (asprintf(&name, strchr(object.name, '{') ? "%s:config" : "{%s}:config", object.name) < 0)
        return locked_fail_no_memory(&call->error);
    bool found;
    struct data_step step = {{name, object.client},
                             READ_SCRIPT(locked_hash_has_field_lua, LITERAL("hashIterations")),
                             as_flag(&found)};
    bool sent = locked_data_send(call, &step, 1);
    free(name);
    return sent &&
           locked_data_check(call, object,
                             found ? "this Bloom filter was created by Redisson, which hashes "
                                     "differently; use another name"
                                   : nullptr);
}

static const char *parse_header(const struct locked_value *text, struct locked_bloom *filter) {
    struct header header;
    if (text->size == 0)
        return "there is no such Bloom filter";
    if (text->size != sizeof header || memcmp(text->data, MAGIC, sizeof header.magic) != 0)
        return "the name holds something other than a Bloom filter of this library";
    memcpy(&header, text->data, sizeof header);
    filter->bits = be32toh(header.bits);
    filter->hashes = be32toh(header.hashes);
    return is_valid_filter(filter) ? nullptr : "the Bloom filter's header is corrupt";
}

/* Reads the filter's size. If `requested` is not NULL and the key is absent, creates it first. */
static bool load_filter(struct data_call *call, const struct locked_bloom *requested,
                        struct locked_bloom *filter) {
    struct header header = make_header(requested ? requested : filter);
    struct locked_value text;
    struct data_step steps[] = {
        {filter->object, WRITE("SETNX", KEY, {&header, sizeof header}), as_flag(nullptr)},
        {filter->object, READ("GETRANGE", KEY, LITERAL("0"), INTEGER(sizeof header - 1)),
         locked_as_value(&text)},
    };
    if ((requested && !locked_data_send(call, &steps[0], 1)) ||
        !locked_data_send(call, &steps[1], 1))
        return false;
    const char *reason = parse_header(&text, filter);
    locked_value_free(&text);
    if (!reason && requested &&
        (filter->bits != requested->bits || filter->hashes != requested->hashes))
        reason = "the Bloom filter exists with another size; open it, or delete it first";
    return locked_data_check(call, filter->object, reason);
}

static enum locked_status open_filter(struct locked_object object,
                                      const struct locked_bloom *requested,
                                      const char *refusal_reason, struct locked_bloom *filter) {
    if (!filter)
        return locked_data_refuse(object, MESSAGE_NULL_RESULT);
    struct data_call call = {};
    struct locked_bloom found = {.object = object};
    bool succeeded = locked_data_check(&call, object,
                                       refusal_reason ? refusal_reason
                                                      : locked_data_validate_name(object.name)) &&
                     locked_data_begin(&call, DATA_BLOOM_FILTER, object.client) &&
                     check_not_redisson_filter(&call, object) &&
                     load_filter(&call, requested, &found);
    *filter = succeeded ? found : (struct locked_bloom){};
    return locked_data_end(&call);
}

static const char *compute_size(int64_t insertions, double error_rate,
                                struct locked_bloom *filter) {
    if (insertions < 1)
        return "insertions must be positive";
    if (!(error_rate >= 1e-18 && error_rate < 1))
        return "error_rate must be at least 1e-18 and below 1";
    /* The usual formula for the bits assumes a fractional number of hashes, and is inaccurate for
     * high error rates.
     */
    double hashes = fmax(1, round(-log2(error_rate)));
    double bits = ceil(-hashes * (double)insertions / log1p(-pow(error_rate, 1 / hashes)));
    if (bits > (double)MAX_BITS)
        return "the Bloom filter would be larger than Redis's 512 MB; split it, or raise "
               "error_rate";
    filter->bits = (uint32_t)bits;
    filter->hashes = (uint32_t)hashes;
    return nullptr;
}

enum locked_status locked_bloom_create(struct locked_object object, int64_t insertions,
                                       double error_rate, struct locked_bloom *filter) {
    struct locked_bloom requested = {};
    return open_filter(object, &requested, compute_size(insertions, error_rate, &requested),
                       filter);
}

enum locked_status locked_bloom_open(struct locked_object object, struct locked_bloom *filter) {
    return open_filter(object, nullptr, nullptr, filter);
}

/* The arguments and the result of the command for one element. */
struct element_request {
    struct locked_bytes args[8 + 4 * MAX_HASHES];
    char offsets[MAX_HASHES][DECIMAL_SIZE];
    struct header header;
    bool result_flag;
};

/* Appends a BITFIELD operation for each of the element's bits, and returns the new count. */
static size_t encode_bits(struct element_request *request, size_t count,
                          const struct locked_bloom *filter, struct locked_bytes element,
                          bool sets_bits) {
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(element.data, element.size));
    for (uint32_t i = 0; i < filter->hashes; i++) {
        uint64_t bit = XXH3_64bits_withSeed(&digest, sizeof digest, i) % filter->bits;
        request->args[count++] = sets_bits ? LITERAL("SET") : LITERAL("GET");
        request->args[count++] = LITERAL("u1");
        request->args[count++] = format_unsigned(HEADER_BITS + bit, request->offsets[i]);
        if (sets_bits)
            request->args[count++] = LITERAL("1");
    }
    return count;
}

static struct data_step make_add_step(struct element_request *request,
                                      const struct locked_bloom *filter,
                                      struct locked_bytes element) {
    request->args[0] = locked_binary(&request->header, sizeof request->header);
    struct data_command command = {.is_write = true,
                                   .script = &locked_bloom_add_lua,
                                   .args = request->args,
                                   .arg_count = encode_bits(request, 1, filter, element, true)};
    return (struct data_step){filter->object, command, as_flag(&request->result_flag)};
}

static bool decode_lookup(const struct data_result *result, redisReply **reply) {
    struct element_request *request =
        CONTAINER_OF(result->out, struct element_request, result_flag);
    redisReply **fields = (*reply)->element;
    if ((*reply)->type != REDIS_REPLY_ARRAY ||
        (*reply)->elements != 2 + be32toh(request->header.hashes))
        return false;
    request->result_flag = true;
    for (size_t i = 2; i < (*reply)->elements; i++)
        request->result_flag &= fields[i]->integer == 1;
    uint64_t header[] = {htobe64((uint64_t)fields[0]->integer),
                         htobe64((uint64_t)fields[1]->integer)};
    return memcmp(header, &request->header, sizeof header) == 0;
}

/* One plain command reads the header along with the bits. */
static struct data_step make_lookup_step(struct element_request *request,
                                         const struct locked_bloom *filter,
                                         struct locked_bytes element) {
    struct locked_bytes start[] = {LITERAL("BITFIELD"), KEY,          LITERAL("GET"),
                                   LITERAL("i64"),      LITERAL("0"), LITERAL("GET"),
                                   LITERAL("i64"),      LITERAL("64")};
    memcpy(request->args, start, sizeof start);
    struct data_command command = {
        .args = request->args,
        .arg_count = encode_bits(request, COUNT_OF(start), filter, element, false)};
    struct data_result result = as_flag(&request->result_flag);
    result.decode = decode_lookup;
    result.mismatch_reason = "the Bloom filter was deleted, has expired, or now has another size";
    return (struct data_step){filter->object, command, result};
}

typedef struct data_step step_fn(struct element_request *request, const struct locked_bloom *filter,
                                 struct locked_bytes element);

static bool check_elements(struct data_call *call, const struct locked_bloom *filter,
                           const struct locked_bytes *elements, size_t count) {
    if (!is_valid_filter(filter))
        return locked_data_check(call, locked_named(nullptr), MESSAGE_NOT_OPENED);
    const char *reason = locked_data_validate_array(elements, count);
    for (size_t i = 0; !reason && i < count; i++)
        reason = locked_data_validate_bytes(elements[i]);
    return locked_data_check(call, filter->object, reason);
}

static bool send_elements(struct data_call *call, step_fn *make_step,
                          const struct locked_bloom *filter, const struct locked_bytes *elements,
                          size_t count, bool *results) {
    size_t batch_capacity = count < MAX_BATCH_SIZE ? count : MAX_BATCH_SIZE;
    struct data_step *steps =
        malloc(batch_capacity * (sizeof *steps + sizeof(struct element_request)));
    if (!steps)
        return locked_fail_no_memory(&call->error);
    struct element_request *requests = (struct element_request *)(steps + batch_capacity);
    bool succeeded = true;
    for (size_t sent_count = 0; succeeded && sent_count < count; sent_count += batch_capacity) {
        size_t batch_size =
            count - sent_count < batch_capacity ? count - sent_count : batch_capacity;
        for (size_t i = 0; i < batch_size; i++) {
            requests[i].header = make_header(filter);
            steps[i] = make_step(&requests[i], filter, elements[sent_count + i]);
        }
        succeeded = locked_data_send(call, steps, batch_size);
        call->uncertain |= !succeeded && sent_count > 0 && steps[0].command.is_write;
        for (size_t i = 0; results && i < batch_size; i++)
            results[sent_count + i] = requests[i].result_flag;
    }
    free(steps);
    return succeeded;
}

static enum locked_status run_elements(step_fn *make_step, const struct locked_bloom *filter,
                                       const struct locked_bytes *elements, size_t count,
                                       bool *results) {
    struct data_call call = {};
    bool succeeded =
        check_elements(&call, filter, elements, count) &&
        locked_data_begin(&call, DATA_BLOOM_FILTER, filter->object.client) &&
        (count == 0 || send_elements(&call, make_step, filter, elements, count, results));
    if (!succeeded && results && count <= LOCKED_MAX_BULK)
        memset(results, 0, count * sizeof *results);
    return locked_data_end(&call);
}

enum locked_status locked_bloom_add_all(const struct locked_bloom *filter,
                                        const struct locked_bytes *elements, size_t count,
                                        bool *added) {
    return run_elements(make_add_step, filter, elements, count, added);
}

enum locked_status locked_bloom_contains_all(const struct locked_bloom *filter,
                                             const struct locked_bytes *elements, size_t count,
                                             bool *found) {
    return run_elements(make_lookup_step, filter, elements, count, found);
}

enum locked_status locked_bloom_add(const struct locked_bloom *filter, struct locked_bytes element,
                                    bool *added) {
    return locked_bloom_add_all(filter, &element, 1, added);
}

enum locked_status locked_bloom_contains(const struct locked_bloom *filter,
                                         struct locked_bytes element, bool *found) {
    return locked_bloom_contains_all(filter, &element, 1, found);
}

enum locked_status locked_bloom_count(const struct locked_bloom *filter, int64_t *count) {
    if (count)
        *count = 0;
    if (!is_valid_filter(filter))
        return locked_data_refuse(locked_named(nullptr), MESSAGE_NOT_OPENED);
    struct header header = make_header(filter);
    int64_t set_bit_count;
    enum locked_status status = locked_data_run(
        DATA_BLOOM_FILTER, filter->object,
        READ_SCRIPT(locked_bloom_count_lua, {&header, sizeof header}), as_integer(&set_bit_count));
    /* Limiting the fill ratio to below 1 keeps the estimate finite. */
    double bits = filter->bits, fill_ratio = fmin((double)set_bit_count, bits - 0.5) / bits;
    if (count)
        *count = llround(-bits / filter->hashes * log1p(-fill_ratio));
    return status;
}
