#include <locked/data/delayed.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include <hiredis/hiredis.h>

#include "data/command/blocking_retry.h"
#include "data/command/shared_listener.h"
#include "data/objects/delivery_log.h"
#include "data_scripts.h"
#include "redis/protocol/hash_slot.h"

#define ID_LENGTH (sizeof(struct locked_delayed_id) - 1)
constexpr nanos MAX_POLL_INTERVAL = SECOND; /* in case a message was missed */

/* The hash, under the queue's name, and the sorted set in the same cluster slot. The second name is
 * also the channel that wakes consumers. */
struct queue_keys {
    struct locked_bytes keys[2];
    char *due_set_name;
};

static bool has_hash_tag(const char *name) {
    const char *brace = strchr(name, '{');
    return brace && brace[1] != '}' && strchr(brace, '}');
}

/* After success, free `keys->due`. The two forms differ so that "a" and "{a}" share no key. */
static bool build_keys(struct data_call *call, struct locked_object queue,
                       struct queue_keys *keys) {
    if (!locked_data_check(call, queue, locked_data_validate_name(queue.name)))
        return false;
    bool tagged = has_hash_tag(queue.name);
    size_t capacity = strlen(queue.name) + sizeof "{}:locked-due";
    char *due_set_name = malloc(capacity + MAX_SLOT_PREFIX_SIZE);
    if (due_set_name == nullptr)
        return locked_fail_no_memory(&call->error);
    size_t size = (size_t)snprintf(due_set_name, capacity,
                                   tagged ? "%s:locked_due" : "{%s}:locked-due", queue.name);
    size = locked_redis_move_to_slot(due_set_name, size, to_bytes(queue.name));
    due_set_name[size] = '\0';
    *keys = (struct queue_keys){{to_bytes(queue.name), {due_set_name, size}}, due_set_name};
    return true;
}

static bool send_script(struct data_call *call, const struct queue_keys *keys,
                        struct data_step step) {
    step.command.keys = keys->keys;
    step.command.key_count = COUNT_OF(keys->keys);
    return locked_data_send(call, &step, 1);
}

static enum locked_status run_script(struct locked_object queue, struct data_command command,
                                     struct data_result result) {
    locked_result_clear(&result);
    struct data_call call = {};
    struct queue_keys keys = {};
    if (build_keys(&call, queue, &keys) &&
        locked_data_begin(&call, DATA_DELAYED_QUEUE, queue.client))
        send_script(&call, &keys, (struct data_step){queue, command, result});
    free(keys.due_set_name);
    return locked_data_end(&call);
}

/* The kernel's generator, because a forked child would repeat the output of a user-space PRNG. */
static bool generate_id(struct locked_delayed_id *id) {
    unsigned long long words[2];
    if (getentropy(words, sizeof words) != 0)
        return false;
    snprintf(id->text, sizeof id->text, "%016llx%016llx", words[0], words[1]);
    return true;
}

enum locked_status locked_delayed_offer(struct locked_object queue, struct locked_bytes payload,
                                        int64_t delay_ms, struct locked_delayed_id *id) {
    struct locked_delayed_id new_id = {};
    struct data_command command = WRITE_SCRIPT(locked_delayed_offer_lua, {new_id.text, ID_LENGTH},
                                               payload, INTEGER(delay_ms));
    command = refuse_unless(generate_id(&new_id), "getentropy() failed, so no id can be generated",
                            command);
    command = refuse_unless(delay_ms >= 0 && delay_ms <= MAX_DATA_DURATION_MS,
                            "delay_ms must be from 0 to 100 years", command);
    enum locked_status status = run_script(queue, command, as_integer(nullptr));
    if (id)
        *id =
            status == LOCKED_OK || locked_write_uncertain() ? new_id : (struct locked_delayed_id){};
    return status;
}

/* The next two return an error message for an invalid argument, and otherwise nullptr. */
static const char *validate_id(const char *id) {
    return id && strspn(id, "0123456789abcdef") == ID_LENGTH && id[ID_LENGTH] == '\0'
               ? nullptr
               : "id is not the id of an item: expected 32 lowercase hexadecimal digits";
}

static const char *validate_redelivery_time(int64_t redeliver_ms) {
    return redeliver_ms >= 1 && redeliver_ms <= MAX_DATA_DURATION_MS
               ? nullptr
               : "redeliver_ms must be from 1 ms to 100 years";
}

/* `attempt_count` is the reply of delayed_extend.lua. */
static void check_attempt(const char *id, int64_t attempt, int64_t attempt_count,
                          struct error *error) {
    if (attempt_count < 0)
        locked_fail(error, LOCKED_LOST,
                    "item %s is not in the queue: it was already acknowledged or cancelled", id);
    else if (attempt_count == 0)
        locked_fail(error, LOCKED_INVALID, "item %s has not been taken", id);
    else if (attempt_count != attempt)
        locked_fail(error, LOCKED_LOST,
                    "item %s was already redelivered: it is at attempt %" PRId64
                    ", and the caller has attempt %" PRId64,
                    id, attempt_count, attempt);
}

enum locked_status locked_delayed_extend(struct locked_object queue, const char *id,
                                         int64_t redeliver_ms) {
    const char *reason = validate_id(id);
    if (reason != nullptr)
        return locked_data_refuse(queue, reason);
    int64_t attempt = locked_delivery_log_get_attempt(to_bytes(id)), attempt_count;
    struct data_command command = WRITE_SCRIPT(locked_delayed_extend_lua, to_bytes(id),
                                               INTEGER(attempt), INTEGER(redeliver_ms));
    command.is_idempotent = true;
    command.refusal_reason = validate_redelivery_time(redeliver_ms);
    enum locked_status status = run_script(queue, command, as_integer(&attempt_count));
    if (status != LOCKED_OK)
        return status;
    struct error error = {};
    check_attempt(id, attempt, attempt_count, &error);
    return locked_report_error(&error);
}

enum locked_status locked_delayed_cancel(struct locked_object queue, const char *id,
                                         bool *removed) {
    struct data_command command = WRITE_SCRIPT(locked_delayed_remove_lua, {id, ID_LENGTH});
    /* Ids are never reused, so repeating the removal can only make `removed` incorrectly false. */
    command.is_idempotent = removed == nullptr;
    command.refusal_reason = validate_id(id);
    enum locked_status status = run_script(queue, command, as_flag(removed));
    if (status == LOCKED_OK)
        locked_delivery_log_remove(to_bytes(id));
    return status;
}

enum locked_status locked_delayed_ack(struct locked_object queue, const char *id) {
    return locked_delayed_cancel(queue, id, nullptr);
}

enum locked_status locked_delayed_size(struct locked_object queue, int64_t *size) {
    return run_script(queue, (struct data_command){.script = &locked_delayed_manage_lua},
                      as_integer(size));
}

enum locked_status locked_delayed_delete(struct locked_object queue, bool *existed) {
    return run_script(queue, WRITE_SCRIPT(locked_delayed_manage_lua, LITERAL("unlink")),
                      as_flag(existed));
}

enum locked_status locked_delayed_expire(struct locked_object queue, int64_t ttl_ms, bool *exists) {
    struct data_command command =
        ttl_ms == LOCKED_NO_TTL
            ? WRITE_SCRIPT(locked_delayed_manage_lua, LITERAL("persist"))
            : WRITE_SCRIPT(locked_delayed_manage_lua, LITERAL("pexpire"), INTEGER(ttl_ms));
    command.refusal_reason = locked_data_validate_ttl(ttl_ms);
    return run_script(queue, command, as_flag(exists));
}

struct poll_result {
    struct locked_delivery delivery; /* valid if its `attempt` is not 0 */
    nanos due_in;
};

static bool decode_poll_result(const struct data_result *result, redisReply **reply) {
    struct poll_result *poll = result->out;
    redisReply **parts = (*reply)->element;
    poll->due_in = MAX_POLL_INTERVAL;
    if ((*reply)->type == REDIS_REPLY_INTEGER)
        poll->due_in =
            min_i64(max_i64((*reply)->integer, 0), MAX_POLL_INTERVAL / MICROSECOND) * MICROSECOND;
    if ((*reply)->type != REDIS_REPLY_ARRAY)
        return (*reply)->type == REDIS_REPLY_INTEGER || (*reply)->type == REDIS_REPLY_NIL;
    if ((*reply)->elements != 3 || parts[0]->type != REDIS_REPLY_STRING ||
        parts[0]->len != ID_LENGTH || parts[2]->integer < 1)
        return false;
    memcpy(poll->delivery.id.text, parts[0]->str, ID_LENGTH);
    poll->delivery.attempt = parts[2]->integer;
    return locked_reply_move_value(&parts[1], &poll->delivery.payload);
}

struct take_call {
    struct data_wait wait;
    struct queue_keys keys;
    int64_t redeliver_ms;
    struct poll_result poll;
    struct shared_listener *shared; /* created before the first sleep */
    uint64_t event_count;           /* of `shared`, before the latest poll */
    bool has_polled;
};

static void destroy_listener(struct shared_listener *shared) {
    free(shared);
}

static bool start_listening(struct take_call *take) {
    struct shared_listener *shared = malloc(sizeof *shared);
    if (shared)
        *shared = (struct shared_listener){.destroy = destroy_listener};
    if (!shared || !locked_listener_init(shared, take->keys.due_set_name))
        return locked_fail_no_memory(&take->wait.call.error);
    take->shared = shared;
    locked_listener_start(shared, &take->wait.call);
    return true;
}

/* Sleeps until the first item is due, or an earlier item is added. Without an active subscription,
 * sleeps for INTERRUPT_POLL_INTERVAL at most. */
static void sleep_until_due(struct take_call *take) {
    struct shared_listener *shared = take->shared;
    nanos until = min_i64(read_clock() + take->poll.due_in, take->wait.deadline);
    pthread_mutex_lock(&shared->mutex);
    while (shared->event_count == take->event_count && read_clock() < until &&
           !locked_data_is_interrupted(&take->wait)) {
        locked_listener_wait_until(shared, min_i64(until, read_clock() + INTERRUPT_POLL_INTERVAL));
        if (!shared->is_active)
            break;
    }
    take->event_count = shared->event_count;
    pthread_mutex_unlock(&shared->mutex);
}

static bool attempt_take(struct data_wait *wait) {
    struct take_call *take = CONTAINER_OF(wait, struct take_call, wait);
    if (take->has_polled) {
        if (!take->shared && !start_listening(take))
            return false;
        sleep_until_due(take);
        if (locked_data_is_interrupted(wait))
            return false;
    }
    struct data_step step = {
        wait->object,
        WRITE_SCRIPT(locked_delayed_take_lua, INTEGER(take->redeliver_ms)),
        {.out = &take->poll, .size = sizeof take->poll, .decode = decode_poll_result}};
    take->has_polled = send_script(&wait->call, &take->keys, step);
    /* An item whose reply was lost is delivered again, so the write is not reported as uncertain.
     */
    wait->call.uncertain = false;
    return take->poll.delivery.attempt != 0;
}

enum locked_status locked_delayed_take(struct locked_object queue, int64_t wait_ms,
                                       int64_t redeliver_ms, struct locked_delivery *delivery) {
    if (!delivery)
        return locked_data_refuse(queue, MESSAGE_NULL_RESULT);
    struct take_call take = {.wait = {.object = queue, .attempt = attempt_take},
                             .redeliver_ms = redeliver_ms};
    struct data_call *call = &take.wait.call;
    if (locked_data_check(call, queue, validate_redelivery_time(redeliver_ms)) &&
        build_keys(call, queue, &take.keys) &&
        locked_data_begin(call, DATA_DELAYED_QUEUE, queue.client))
        locked_data_wait(&take.wait, wait_ms);
    if (take.shared)
        locked_listener_close(take.shared);
    free(take.keys.due_set_name);
    *delivery = take.poll.delivery;
    if (delivery->attempt != 0)
        locked_delivery_log_add(locked_binary(delivery->id.text, ID_LENGTH), delivery->attempt);
    return locked_data_end(call);
}
