#include "ctl/inspect/inspect.h"

#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/inspect/inspect_reply.h"
#include "ctl/output.h"
#include "ctl_scripts.h"
#include "redis/protocol/resp_reader.h"
#include "redis/slot_routing.h"
#include "store/redis/key_layout.h"

static constexpr int MAX_BATCH_SIZE = 128;

/* The permits come first, because their key may also route the call. */
static const char *const auxiliary_key_patterns[] = {
    HELD_PERMITS_TEMPLATE, FAIR_QUEUE_TEMPLATE,     READER_DEADLINES_TEMPLATE,
    RATE_GRANTS_TEMPLATE,  HOLDER_RECORDS_TEMPLATE, RATE_AVAILABLE_TEMPLATE,
    COUNTED_QUEUE_TEMPLATE};
static const char *const channel_patterns[] = {LOCK_CHANNEL_TEMPLATE, READ_WRITE_CHANNEL_TEMPLATE,
                                               SEMAPHORE_CHANNEL_TEMPLATE, LATCH_CHANNEL_TEMPLATE};

/* The key that routes the call, the name, and the auxiliary keys. */
static constexpr size_t FIXED_KEY_COUNT = 2 + COUNT_OF(auxiliary_key_patterns);

/* `argv` holds EVAL, the script and the key count, then the keys and one argument. */
static constexpr size_t KEY_INDEX = 3;

struct inspection {
    struct redis_request request;
    const struct key_state *state;
    bool has_slots;
    bool is_routed_by_permits;
    redisReply *lease_keys;    /* owned: the reply that listed them from index 1 on, or nullptr */
    struct locked_bytes *argv; /* owned */
    char *buffer;              /* owned: the text of the auxiliary keys */
    char key_count_text[DECIMAL_SIZE];
};

static size_t get_batch_size(size_t remaining) {
    return remaining < MAX_BATCH_SIZE ? remaining : MAX_BATCH_SIZE;
}

/* Expands each of `patterns` into `names`. Returns the buffer that `names` point into, which the
 * caller frees. */
static char *expand_patterns(const char *const *patterns, size_t count,
                             const struct template_arguments *arguments,
                             struct locked_bytes *names) {
    size_t name_capacity = arguments->name.size + MAX_TEMPLATE_OVERHEAD;
    char *buffer = check_allocation(malloc(count * name_capacity));
    for (size_t i = 0; i < count; i++)
        names[i] = locked_expand_template(patterns[i], arguments, buffer + i * name_capacity);
    return buffer;
}

static void prepare_request(struct inspection *inspection) {
    const struct key_state *state = inspection->state;
    const redisReply *lease_keys = inspection->lease_keys;
    size_t key_count = FIXED_KEY_COUNT + (lease_keys != nullptr ? lease_keys->elements - 1 : 0);
    struct locked_bytes *argv = inspection->argv =
        check_allocation(reallocarray(inspection->argv, KEY_INDEX + key_count + 1, sizeof *argv));
    struct locked_bytes *keys = argv + KEY_INDEX;
    argv[0] = to_bytes("EVAL");
    argv[1] = locked_inspect_lua.text;
    argv[2] = format_unsigned(key_count, inspection->key_count_text);
    keys[1] = state->name;
    struct template_arguments arguments = {.name = state->name,
                                           .needs_same_slot = inspection->has_slots};
    free(inspection->buffer);
    inspection->buffer = expand_patterns(auxiliary_key_patterns, COUNT_OF(auxiliary_key_patterns),
                                         &arguments, &keys[2]);
    keys[0] = keys[inspection->is_routed_by_permits ? 2 : 1];
    for (size_t i = FIXED_KEY_COUNT; i < key_count; i++) {
        const redisReply *key = lease_keys->element[1 + i - FIXED_KEY_COUNT];
        keys[i] = (struct locked_bytes){reply_text(key), key->len};
    }
    keys[key_count] = to_bytes(state->key.size < state->name.size ? "1" : "0");
    inspection->request = (struct redis_request){.script = &locked_inspect_lua,
                                                 .keys = keys,
                                                 .key_count = key_count,
                                                 .args = &keys[key_count],
                                                 .arg_count = 1,
                                                 .flags = REQUEST_IDEMPOTENT | REQUEST_RAW_REPLY};
}

static void execute_requests(const struct target *target, struct redis_connection *server,
                             struct inspection *const *pending, size_t count) {
    nanos deadline = get_request_deadline(target);
    struct redis_request *requests[MAX_BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        prepare_request(pending[i]);
        requests[i] = &pending[i]->request;
    }
    if (target->settings.topology != TOPOLOGY_QUORUM) {
        locked_redis_call(target->redis, requests, count, deadline);
        return;
    }
    for (size_t i = 0; i < count; i++)
        locked_connection_send(server, pending[i]->argv, KEY_INDEX + requests[i]->key_count + 1);
    for (size_t i = 0; i < count; i++)
        requests[i]->reply = locked_connection_receive(server, deadline, &requests[i]->error);
}

static bool starts_with_text(const redisReply *reply, const char *text) {
    return reply != nullptr && reply->elements > 0 &&
           strcmp(reply_text(reply->element[0]), text) == 0;
}

/* Whether the finished inspection must be repeated with other keys, which it then records. */
static bool update_keys(const struct target *target, struct inspection *inspection) {
    redisReply *reply = inspection->request.reply;
    if (!inspection->has_slots && was_rejected_as_cross_slot(&inspection->request)) {
        inspection->has_slots = true;
        return true;
    }
    /* A proxy routes LIMITED by its permits, which a stray brace puts on another server. */
    if (target->settings.topology == TOPOLOGY_PROXY && !inspection->is_routed_by_permits &&
        starts_with_text(reply, "free")) {
        freeReplyObject(reply);
        inspection->is_routed_by_permits = true;
        return true;
    }
    if (inspection->lease_keys != nullptr || !starts_with_text(reply, "undeclared"))
        return false;
    inspection->lease_keys = reply;
    return true;
}

static void execute_batch(const struct target *target, struct redis_connection *server,
                          struct inspection *batch, size_t count) {
    struct inspection *pending[MAX_BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        pending[i] = &batch[i];
    while (count > 0) {
        execute_requests(target, server, pending, count);
        size_t repeated_count = 0;
        for (size_t i = 0; i < count; i++)
            if (update_keys(target, pending[i]))
                pending[repeated_count++] = pending[i];
        count = repeated_count;
    }
}

static bool handle_reply(struct key_state *state, const struct redis_request *request,
                         struct error *error) {
    if (request->reply == nullptr) {
        *error = request->error;
        return false;
    }
    return parse_key_state(state, request->reply) || fail_unexpected_reply("EVAL", error);
}

bool inspect_holders(const struct target *target, struct redis_connection *server,
                     struct key_state *states, size_t count, struct error *error) {
    struct inspection batch[MAX_BATCH_SIZE];
    bool succeeded = true;
    for (size_t first = 0; succeeded && first < count; first += MAX_BATCH_SIZE) {
        size_t size = get_batch_size(count - first);
        for (size_t i = 0; i < size; i++)
            batch[i] = (struct inspection){.state = &states[first + i]};
        execute_batch(target, server, batch, size);
        for (size_t i = 0; i < size; i++) {
            succeeded = handle_reply(&states[first + i], &batch[i].request, error) && succeeded;
            freeReplyObject(batch[i].request.reply);
            free(batch[i].buffer);
            free(batch[i].argv);
            freeReplyObject(batch[i].lease_keys);
        }
    }
    return succeeded;
}

static void send_subscriber_query(struct redis_connection *server, const char *subcommand,
                                  const struct key_state *state) {
    struct locked_bytes argv[2 + COUNT_OF(channel_patterns)] = {to_bytes("PUBSUB"),
                                                                to_bytes(subcommand)};
    char *buffer = expand_patterns(channel_patterns, COUNT_OF(channel_patterns),
                                   &(struct template_arguments){.name = state->name}, &argv[2]);
    locked_connection_send(server, argv, COUNT_OF(argv));
    free(buffer);
}

/* Returns the highest subscriber count among the channels, not the sum, because one waiter may
 * subscribe to several. Returns -1 on an error. */
static int64_t receive_subscriber_count(struct redis_connection *server, nanos deadline,
                                        struct error *error) {
    redisReply *reply = locked_connection_receive(server, deadline, error);
    int64_t max_count = reply != nullptr ? 0 : -1;
    for (size_t i = 1; reply != nullptr && i < reply->elements; i += 2)
        max_count = max_i64(max_count, reply->element[i]->integer);
    freeReplyObject(reply);
    return max_count;
}

/* Adds the subscriber counts on `server` to `totals`. `subcommand` is NUMSUB or SHARDNUMSUB; a
 * server that lacks or denies it adds nothing. In a quorum a waiter subscribes on every server, so
 * the maximum is taken. */
static bool add_subscriber_counts(const struct target *target, struct redis_connection *server,
                                  const char *subcommand, const struct key_state *batch,
                                  size_t size, int64_t *totals, struct error *error) {
    nanos deadline = get_request_deadline(target);
    bool is_quorum = target->settings.topology == TOPOLOGY_QUORUM;
    for (size_t i = 0; i < size; i++)
        send_subscriber_query(server, subcommand, &batch[i]);
    for (size_t i = 0; i < size; i++) {
        int64_t subscriber_count = receive_subscriber_count(server, deadline, error);
        if (subscriber_count < 0 && error->transient)
            return false;
        if (subscriber_count > 0)
            totals[i] =
                is_quorum ? max_i64(totals[i], subscriber_count) : totals[i] + subscriber_count;
    }
    return true;
}

static bool count_batch_waiters(const struct target *target,
                                const struct primary_connections *primaries, const char *subcommand,
                                struct key_state *batch, size_t size, struct error *error) {
    int64_t totals[MAX_BATCH_SIZE] = {};
    for (size_t i = 0; i < primaries->count; i++) {
        if (!add_subscriber_counts(target, primaries->connections[i], subcommand, batch, size,
                                   totals, error))
            return false;
    }
    for (size_t i = 0; i < size; i++)
        batch[i].waiter_count = max_i64(batch[i].waiter_count, totals[i]);
    return true;
}

bool inspect_waiters(const struct target *target, const struct primary_connections *primaries,
                     struct key_state *states, size_t count, struct error *error) {
    for (size_t first = 0; first < count; first += MAX_BATCH_SIZE) {
        size_t size = get_batch_size(count - first);
        if (!count_batch_waiters(target, primaries, "NUMSUB", states + first, size, error) ||
            !count_batch_waiters(target, primaries, "SHARDNUMSUB", states + first, size, error))
            return false;
    }
    return true;
}
