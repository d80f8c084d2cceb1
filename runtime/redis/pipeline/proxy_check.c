#include "redis/pipeline/proxy_check.h"

#include <stdlib.h>
#include <xxhash.h>

#include "redis/pipeline/info_refresh.h"
#include "redis/protocol/error_reply.h"
#include "redis/protocol/hash_slot.h"
#include "redis/transport/proxy_handshake.h"
#include "redis_lua.h"

/* The client cannot compute the server of a key, so each hash tag is checked once in each
 * INFO_PERIOD. To bound the cost, a period checks no further tags once this many have passed. They
 * miss a server with an average share of the keys with a probability of about e^-32. */
#define MIN_SAMPLE_COUNT 128
#define SAMPLES_PER_SERVER 32

/* For this long after a failed check, no tag is exempt, however small its server's share is. */
#define FULL_CHECK_PERIOD (10 * SECOND)

struct key_sample {
    uint64_t tag_hash, server_id;
    bool is_refused; /* with `key_samples.refusal` */
};

static bool check_server(const struct redis_node *node, const struct server_info *info,
                         unsigned flags, struct error *error) {
    if (info->is_replica)
        return locked_fail_outage(error, "a server behind %s is a replica", node->server.name);
    return locked_check_proxy_replicas(node->server.name, node->context->settings, info, error) &&
           locked_check_write_eviction(node, info, flags, error);
}

static uint64_t hash_key_tag(const struct redis_request *request) {
    struct locked_bytes tag = locked_redis_get_hash_tag(request->keys[0]);
    return XXH3_64bits(tag.data, tag.size);
}

static struct key_sample *find_sample(const struct key_samples *samples, uint64_t tag_hash) {
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].tag_hash == tag_hash)
            return &samples->items[i];
    return nullptr;
}

static bool has_enough_samples(const struct key_samples *samples) {
    return samples->count >= MIN_SAMPLE_COUNT &&
           samples->count >= SAMPLES_PER_SERVER * samples->server_count;
}

/* A sample that is left out only makes the next request repeat the check. */
static void record_sample(struct key_samples *samples, struct key_sample sample) {
    struct key_sample *existing = find_sample(samples, sample.tag_hash);
    if (existing != nullptr) {
        existing->is_refused = sample.is_refused;
        return;
    }
    if (has_enough_samples(samples))
        return;
    if (samples->count == samples->capacity) {
        size_t capacity = samples->capacity + MIN_SAMPLE_COUNT;
        struct key_sample *items = reallocarray(samples->items, capacity, sizeof *items);
        if (items == nullptr)
            return;
        samples->items = items;
        samples->capacity = capacity;
    }
    size_t index = 0;
    while (index < samples->count && samples->items[index].server_id != sample.server_id)
        index++;
    samples->server_count += index == samples->count;
    samples->items[samples->count++] = sample;
}

bool locked_proxy_check_encode(struct pipeline *pipeline, struct redis_request *request) {
    struct redis_node *node = pipeline->queue->node;
    if (node->context->ops->has_server_connections || request->key_count == 0 ||
        (request->flags & (REQUEST_REPLICATED | REQUEST_NEW_GRANT)) != REQUEST_REPLICATED)
        return true;
    struct key_samples *samples = &node->key_samples;
    nanos now = read_clock();
    if (now >= samples->period_end) {
        samples->period_end = now + INFO_PERIOD;
        samples->count = samples->server_count = 0;
    }
    /* A sample does not exclude eviction if allow_eviction is set, and a record must. */
    if (!(request->flags & REQUEST_NEW_RECORD)) {
        if (has_enough_samples(samples) && now >= samples->full_check_end)
            return true;
        const struct key_sample *sample = find_sample(samples, hash_key_tag(request));
        if (sample != nullptr && !sample->is_refused)
            return true;
        if (sample != nullptr && (request->flags & REQUEST_NEW_DATA)) {
            locked_request_fail(request, &samples->refusal);
            return false;
        }
    }
    request->progress.check_period_end = samples->period_end;
    locked_encode_backend_query(pipeline->stream, request->keys[0]);
    locked_pipeline_expect(pipeline, nullptr, REPLY_PROXY_CHECK, 1);
    return true;
}

void locked_proxy_check_handle_reply(struct pipeline *pipeline, const redisReply *reply) {
    struct redis_node *node = pipeline->queue->node;
    struct redis_request *request = get_pending_reply(pipeline, pipeline->head)->request;
    if (request == nullptr)
        return; /* it has timed out */
    if (reply->type == REDIS_REPLY_ERROR) {
        locked_parse_error_reply(node->server.name, reply->str, &request->error);
        return;
    }
    struct server_info info = {};
    locked_info_read(reply_text(reply), &info);
    check_server(node, &info, request->flags, &request->error);

    struct key_samples *samples = &node->key_samples;
    bool is_refused = !check_server(node, &info, REQUEST_NEW_DATA, &samples->refusal);
    if (is_refused)
        samples->full_check_end = read_clock() + FULL_CHECK_PERIOD;
    /* A delayed reply is as old as its request. */
    if (request->progress.check_period_end == samples->period_end)
        record_sample(samples, (struct key_sample){hash_key_tag(request),
                                                   locked_info_hash_run_id(info.replication_id),
                                                   is_refused});
}

void locked_proxy_check_handle_report(struct redis_node *node, struct redis_request *request,
                                      const char *report, const char *token) {
    struct server_info info = {};
    locked_info_read(report, &info);
    if (check_server(node, &info, request->flags, &request->error) && token != nullptr)
        locked_tokens_add(&node->check_tokens, token, 0, read_clock() + INFO_PERIOD);
}
