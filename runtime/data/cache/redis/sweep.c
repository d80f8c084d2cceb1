#include "data/cache/redis/sweep.h"

#include <hiredis/hiredis.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "data/cache/backend.h"
#include "data/command/command.h"
#include "data/command/key_pattern.h"
#include "data_scripts.h"
#include "redis/dedicated_connection.h"

#define SCAN_COUNT LITERAL("1000")
#define BATCH_SIZE 64

/* A proxy does not list its servers, so this many keys are routed through it. The probability of
 * missing a server that has 1% of the keys is 1e-18. */
#define ROUTING_KEY_COUNT 4096

struct sweep {
    struct cache_context *context;
    struct locked_bytes pattern;
    struct locked_bytes glob; /* selects the names that start as `pattern` does */
    size_t key_offset;        /* in a name */
    struct error *error;
};

/* The iteration of one server. */
struct scan {
    struct redis_connection *connection; /* nullptr behind a proxy, which uses the next two */
    struct locked_bytes routing_key;
    struct locked_bytes run_id;
    char cursor[DECIMAL_SIZE + 1];
};

static bool check_not_closed(struct sweep *sweep) {
    return !sweep->context->is_closed || locked_fail_outage(sweep->error, "the client was closed");
}

static bool evict_batch(struct sweep *sweep, const struct locked_bytes *keys, size_t count) {
    struct locked_bytes args[] = {LITERAL(""), LITERAL("0")};
    struct redis_request requests[BATCH_SIZE], *pointers[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        requests[i] = (struct redis_request){.script = &locked_cache_evict_lua,
                                             .keys = &keys[i],
                                             .key_count = 1,
                                             .args = args,
                                             .arg_count = COUNT_OF(args),
                                             .flags = REQUEST_IDEMPOTENT | REQUEST_REPLICATED};
        pointers[i] = &requests[i];
    }
    locked_redis_call(sweep->context->redis, pointers, count, get_request_deadline(sweep->context));
    for (size_t i = 0; i < count; i++)
        if (!is_eviction_complete(&requests[i].error))
            return locked_fail_for_key(sweep->error, keys[i], &requests[i].error);
    return true;
}

static bool matches_name(const struct sweep *sweep, struct locked_bytes name) {
    return name.size >= sweep->key_offset &&
           locked_pattern_matches(sweep->pattern,
                                  locked_binary((const char *)name.data + sweep->key_offset,
                                                name.size - sweep->key_offset));
}

static bool evict_page(struct sweep *sweep, struct scan *scan, const redisReply *cursor,
                       redisReply *const *names, size_t count) {
    if (cursor->type != REDIS_REPLY_STRING || cursor->len >= sizeof scan->cursor)
        return locked_fail(sweep->error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    memcpy(scan->cursor, cursor->str, cursor->len + 1);
    struct locked_bytes batch[BATCH_SIZE];
    size_t batch_size = 0;
    for (size_t i = 0; i < count; i++) {
        batch[batch_size] = locked_reply_get_bytes(names[i]);
        batch_size += matches_name(sweep, batch[batch_size]);
        if (batch_size == BATCH_SIZE && !evict_batch(sweep, batch, batch_size))
            return false;
        batch_size %= BATCH_SIZE;
    }
    return batch_size == 0 || evict_batch(sweep, batch, batch_size);
}

static bool is_array(const redisReply *reply, size_t min_size) {
    return reply->type == REDIS_REPLY_ARRAY && reply->elements >= min_size;
}

static bool sweep_direct_page(struct sweep *sweep, struct scan *scan) {
    struct locked_bytes args[] = {LITERAL("SCAN"), to_bytes(scan->cursor), LITERAL("MATCH"),
                                  sweep->glob,     LITERAL("COUNT"),       SCAN_COUNT,
                                  LITERAL("TYPE"), LITERAL("hash")};
    redisReply *reply = locked_connection_call(scan->connection, args, COUNT_OF(args),
                                               get_request_deadline(sweep->context), sweep->error);
    if (reply == nullptr)
        return false;
    bool succeeded = is_array(reply, 2) && is_array(reply->element[1], 0)
                         ? evict_page(sweep, scan, reply->element[0], reply->element[1]->element,
                                      reply->element[1]->elements)
                         : locked_fail(sweep->error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    freeReplyObject(reply);
    return succeeded;
}

static struct redis_request make_scan_request(const struct locked_bytes *routing_key) {
    return (struct redis_request){.script = &locked_cache_scan_lua,
                                  .keys = routing_key,
                                  .key_count = 1,
                                  .flags = REQUEST_IDEMPOTENT | REQUEST_RAW_REPLY};
}

static bool check_scan_reply(struct sweep *sweep, const struct redis_request *request,
                             size_t min_size) {
    if (request->error.status != LOCKED_OK)
        return locked_fail_for_key(sweep->error, *request->keys, &request->error);
    return is_array(request->reply, min_size) ||
           locked_fail(sweep->error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
}

static bool sweep_proxied_page(struct sweep *sweep, struct scan *scan) {
    struct locked_bytes args[] = {to_bytes(scan->cursor), sweep->glob, SCAN_COUNT};
    struct redis_request request = make_scan_request(&scan->routing_key);
    request.args = args;
    request.arg_count = COUNT_OF(args);
    locked_redis_call(sweep->context->redis, &(struct redis_request *){&request}, 1,
                      get_request_deadline(sweep->context));
    redisReply *reply = request.reply;
    bool succeeded =
        check_scan_reply(sweep, &request, 2) &&
        (bytes_equal(locked_reply_get_bytes(reply->element[0]), scan->run_id) ||
         locked_fail_outage(sweep->error, "a server behind the proxy changed during SCAN")) &&
        evict_page(sweep, scan, reply->element[1], reply->element + 2, reply->elements - 2);
    freeReplyObject(reply);
    return succeeded;
}

static bool sweep_server(struct sweep *sweep, struct scan scan) {
    auto sweep_page = scan.connection != nullptr ? sweep_direct_page : sweep_proxied_page;
    strcpy(scan.cursor, "0");
    do {
        if (!check_not_closed(sweep) || !sweep_page(sweep, &scan))
            return false;
    } while (strcmp(scan.cursor, "0") != 0);
    return true;
}

static bool sweep_node(struct sweep *sweep, struct redis_node *node) {
    if (!check_not_closed(sweep))
        return false;
    /* A dedicated connection, because a cursor is valid only for the process that returned it. */
    struct redis_connection *connection =
        locked_connection_open_new(node, get_request_deadline(sweep->context), sweep->error);
    bool succeeded =
        connection != nullptr && sweep_server(sweep, (struct scan){.connection = connection});
    locked_connection_release(connection);
    return succeeded;
}

static bool sweep_primaries(struct sweep *sweep) {
    /* A key that migrates to a node that was scanned earlier is found by the second pass. */
    size_t node_count = 0;
    bool succeeded = true;
    for (int pass = 0; succeeded && pass < (node_count > 1 ? 2 : 1); pass++) {
        struct redis_node **nodes = locked_redis_list_primaries(
            sweep->context->redis, get_request_deadline(sweep->context), sweep->error);
        succeeded = nodes != nullptr;
        /* Other processes read the other nodes meanwhile, so one failure does not end the pass. */
        for (node_count = 0; nodes != nullptr && nodes[node_count] != nullptr; node_count++)
            succeeded = sweep_node(sweep, nodes[node_count]) && succeeded;
        free(nodes);
    }
    return succeeded;
}

/* The hashed run ids of the servers that have been swept. */
struct server_set {
    uint64_t ids[ROUTING_KEY_COUNT];
    size_t count;
};

static bool sweep_if_new(struct sweep *sweep, const struct redis_request *request,
                         struct server_set *swept) {
    struct locked_bytes run_id = locked_reply_get_bytes(request->reply->element[0]);
    uint64_t id = XXH3_64bits(run_id.data, run_id.size);
    for (size_t i = 0; i < swept->count; i++)
        if (swept->ids[i] == id)
            return true;
    swept->ids[swept->count++] = id;
    return sweep_server(sweep, (struct scan){.routing_key = *request->keys, .run_id = run_id});
}

static bool sweep_routing_keys(struct sweep *sweep, size_t first_index, struct server_set *swept) {
    char names[BATCH_SIZE][128];
    struct locked_bytes keys[BATCH_SIZE];
    struct redis_request requests[BATCH_SIZE], *pointers[BATCH_SIZE];
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        /* Hashed, because a proxy's own hash may send similar names to the same server. */
        uint64_t index = first_index + i;
        (void)snprintf(names[i], sizeof names[i], "%.100s%016" PRIx64,
                       sweep->context->settings->prefix, XXH3_64bits(&index, sizeof index));
        keys[i] = to_bytes(names[i]);
        requests[i] = make_scan_request(&keys[i]);
        pointers[i] = &requests[i];
    }
    locked_redis_call(sweep->context->redis, pointers, BATCH_SIZE,
                      get_request_deadline(sweep->context));
    bool succeeded = true;
    for (size_t i = 0; i < BATCH_SIZE; i++) {
        succeeded = succeeded && check_scan_reply(sweep, &requests[i], 1) &&
                    sweep_if_new(sweep, &requests[i], swept);
        freeReplyObject(requests[i].reply);
    }
    return succeeded;
}

static bool sweep_through_proxy(struct sweep *sweep) {
    struct server_set swept = {};
    for (size_t i = 0; i < ROUTING_KEY_COUNT; i += BATCH_SIZE)
        if (!check_not_closed(sweep) || !sweep_routing_keys(sweep, i, &swept))
            return false;
    return true;
}

/* Escapes every byte, so none is a wildcard. Returns the end of the output. */
static char *append_glob_literal(char *output, struct locked_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        *output++ = '\\';
        *output++ = ((const char *)text.data)[i];
    }
    return output;
}

bool locked_cache_sweep(struct cache_context *context, struct locked_bytes pattern,
                        struct error *error) {
    struct locked_bytes key_prefix = locked_pattern_get_prefix(pattern);
    struct locked_bytes prefix = to_bytes(context->settings->prefix);
    char *glob = malloc(2 * (prefix.size + strlen(CACHE_NAMESPACE) + key_prefix.size) + 1);
    if (glob == nullptr)
        return locked_fail_no_memory(error);
    char *end = append_glob_literal(glob, prefix);
    end = append_glob_literal(end, LITERAL(CACHE_NAMESPACE));
    end = append_glob_literal(end, key_prefix);
    *end++ = '*';
    struct sweep sweep = {context,
                          pattern,
                          {glob, (size_t)(end - glob)},
                          prefix.size + strlen(CACHE_NAMESPACE),
                          error};
    bool succeeded = context->settings->topology == TOPOLOGY_PROXY ? sweep_through_proxy(&sweep)
                                                                   : sweep_primaries(&sweep);
    free(glob);
    return succeeded;
}
