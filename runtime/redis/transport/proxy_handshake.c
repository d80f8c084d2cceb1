/* twemproxy closes the connection on INFO, but forwards scripts, so the handshake runs INFO inside
 * scripts whose keys reach its servers. */
#include "redis/transport/proxy_handshake.h"

#include <stdio.h>

#include "redis/transport/setup_reply.h"
#include "redis_lua.h"

#define SAMPLE_COUNT 128

/* A proxy also queues the requests of connections that timed out. The other samples follow the
 * replies to this many, so that retries do not keep a server overloaded. */
#define FIRST_SAMPLE_COUNT 4

/* For this long after a full sampling, connections send only its `sufficient_count` samples. */
#define FULL_SAMPLING_PERIOD (60 * SECOND)

struct sampling {
    int count;
    int sufficient_count; /* the first samples, which reach every server that all of them reach */
    uint64_t server_ids[SAMPLE_COUNT];
};

void locked_encode_backend_query(struct stream *stream, struct locked_bytes key) {
    struct locked_bytes arguments[] = {to_bytes("EVAL"), locked_backend_info_lua.text,
                                       to_bytes("1"), key};
    locked_encode_start(&stream->out, COUNT_OF(arguments));
    locked_encode_arguments(&stream->out, arguments, COUNT_OF(arguments));
}

static void encode_sample(struct stream *stream, const char *prefix, int64_t sample) {
    char key[128];
    (void)snprintf(key, sizeof key, "%.100s%lld", prefix, (long long)sample * 7919);
    locked_encode_backend_query(stream, to_bytes(key));
}

/* Adds one sample to `info`, which keeps the least safe state of any server. Returns an id of
 * the server, or 0 if it reports none. */
static uint64_t merge_backend_info(const redisReply *reply, struct server_info *info) {
    struct server_info backend = {};
    if (reply->type == REDIS_REPLY_STRING)
        locked_info_read(reply->str, &backend);
    if (backend.eviction != EVICTION_NEVER && info->eviction != EVICTION_POSSIBLE)
        locked_info_set_eviction(info, backend.policy, -1);
    info->has_replica_count &= backend.has_replica_count;
    info->replicas = (int)max_i64(info->replicas, backend.replicas);
    return locked_info_hash_run_id(backend.replication_id);
}

static void record_server(struct sampling *sampling, int index, uint64_t server_id) {
    sampling->server_ids[index] = server_id;
    for (int i = 0; server_id != 0 && i < index; i++)
        if (sampling->server_ids[i] == server_id)
            return;
    sampling->sufficient_count = index + 1;
}

/* A server that is down is skipped, unless all are. */
static bool sample_backends(struct stream *stream, const char *prefix, struct sampling *sampling,
                            struct server_info *info, struct deadline deadline,
                            struct error *error) {
    bool has_sample = false;
    for (int i = 0, sent_count = 0; i < sampling->count; i++) {
        int send_limit = i < FIRST_SAMPLE_COUNT ? FIRST_SAMPLE_COUNT : SAMPLE_COUNT;
        while (sent_count < min_i64(send_limit, sampling->count))
            encode_sample(stream, prefix, sent_count++);
        redisReply *reply = locked_stream_read_reply(stream, deadline, error);
        if (reply == nullptr)
            return false;
        bool is_answer = locked_check_optional_reply(stream, reply, error);
        record_server(sampling, i, is_answer ? merge_backend_info(reply, info) : 0);
        freeReplyObject(reply);
        if (!is_answer && !error->transient)
            return false;
        has_sample |= is_answer;
    }
    if (has_sample)
        error->status = LOCKED_OK;
    return has_sample;
}

bool locked_handshake_with_proxy(struct stream *stream, struct client_context *context,
                                 struct server_info *info, struct deadline deadline,
                                 struct error *error) {
    const struct settings *settings = context->settings;
    *info = (struct server_info){.eviction = EVICTION_NEVER, .has_replica_count = true};
    nanos now = read_clock();
    bool is_full = now >= context->proxy_samples_valid_until;
    struct sampling sampling = {.count = is_full ? SAMPLE_COUNT : context->proxy_sample_count};
    if (!sample_backends(stream, settings->prefix, &sampling, info, deadline, error))
        return false;
    if (is_full) {
        context->proxy_sample_count = sampling.sufficient_count;
        context->proxy_samples_valid_until = now + FULL_SAMPLING_PERIOD;
    }
    return locked_check_proxy_replicas(stream->server, settings, info, error);
}

bool locked_check_proxy_replicas(const char *proxy_name, const struct settings *settings,
                                 const struct server_info *info, struct error *error) {
    return (info->has_replica_count && info->replicas == 0) || settings->replicas == 0 ||
           locked_fail(error, LOCKED_UNAVAILABLE,
                       "a server behind %s has %s, and topology=proxy cannot wait for them; "
                       "set replicas=0 to accept that a failover may lose a lock",
                       proxy_name,
                       info->replicas > 0 ? "replicas" : "an unknown number of replicas");
}
