/* Sends the commands of data objects to Redis: validation, the session, pipelining and errors. A
 * public function that needs one command is one statement:
 *
 *     return locked_data_run(DATA_MAP, map, READ("HGET", KEY, field), locked_as_value(value));
 */
#ifndef LOCKED_DATA_COMMAND_COMMAND_H
#define LOCKED_DATA_COMMAND_COMMAND_H

#include "core/bytes.h"
#include "data/command/reply_decoder.h"
#include "sync/api/client.h"

/* The longest TTL or delay: 100 years, which in microseconds is still exact in Lua. */
#define MAX_DATA_DURATION_MS INT64_C(3155760000000)

/* What a public call operates on. It determines which stores and topologies support the call. */
enum data_type {
    DATA_ANY_OBJECT,
    DATA_ATOMIC,
    DATA_BITSET,
    DATA_BLOCKING_QUEUE,
    DATA_BLOOM_FILTER,
    DATA_BUCKET,
    DATA_CACHE,
    DATA_DELAYED_QUEUE,
    DATA_GEO,
    DATA_IDEMPOTENCY,
    DATA_LIST,
    DATA_LOCAL_MAP,
    DATA_MAP,
    DATA_QUEUE,
    DATA_SET,
    DATA_SORTED_SET,
    DATA_TOPIC,
    DATA_TRANSACTION
};

struct data_command {
    bool is_write;       /* it succeeds only once the replicas have it, and is never sent twice */
    bool is_idempotent;  /* a write that may be sent twice */
    bool skips_replicas; /* a write that succeeds without them */
    const struct redis_script *script; /* NULL: `args` is a plain command, with KEY second */
    struct locked_bytes *args;
    size_t arg_count;
    const struct locked_bytes *keys; /* a script's; NULL: just the object's name */
    size_t key_count;
    const char *refusal_reason; /* if not NULL, the call is LOCKED_INVALID with this message */
};

/* These create compound literals, which live until the end of the enclosing block. KEY is a
 * placeholder for the object's name. */
#define KEY ((struct locked_bytes){nullptr, 0})
#define LITERAL(literal) ((struct locked_bytes){literal, sizeof(literal) - 1})
#define INTEGER(value) format_signed(value, (char[DECIMAL_SIZE]){})
#define UNSIGNED(value) format_unsigned(value, (char[DECIMAL_SIZE]){})
#define DOUBLE(value) locked_format_double(value, (char[DOUBLE_TEXT_SIZE]){})
#define COMMAND(writes, lua, ...)                                        \
    ((struct data_command){.is_write = (writes),                         \
                           .script = (lua),                              \
                           .args = (struct locked_bytes[]){__VA_ARGS__}, \
                           .arg_count = COUNT_OF(((struct locked_bytes[]){__VA_ARGS__}))})
#define READ(command_name, ...) COMMAND(false, nullptr, to_bytes(command_name), __VA_ARGS__)
#define WRITE(command_name, ...) COMMAND(true, nullptr, to_bytes(command_name), __VA_ARGS__)
#define READ_SCRIPT(script, ...) COMMAND(false, &(script), __VA_ARGS__)
#define WRITE_SCRIPT(script, ...) COMMAND(true, &(script), __VA_ARGS__)

/* `command`, refused for `reason` unless `valid`. */
static inline struct data_command refuse_unless(bool valid, const char *reason,
                                                struct data_command command) {
    if (!valid)
        command.refusal_reason = reason;
    return command;
}

/* For PUBLISH, which stores nothing, and for a pop, whose reply must outlast a failed WAIT. */
static inline struct data_command skip_replicas(struct data_command command) {
    command.skips_replicas = true;
    return command;
}

struct data_step {
    struct locked_object object;
    struct data_command command;
    struct data_result result;
};

/* Implement a complete public call that consists of one command, or of several pipelined ones. */
enum locked_status locked_data_run(enum data_type type, struct locked_object object,
                                   struct data_command command, struct data_result result);
enum locked_status locked_data_run_all(enum data_type type, const struct data_step *steps,
                                       size_t count);

/* Each ends a public call: it sets the thread's last error, and returns the status. */
enum locked_status locked_data_succeed(void);
enum locked_status locked_data_refuse(struct locked_object object, const char *reason);
enum locked_status locked_data_fail_no_memory(void);
enum locked_status locked_data_fail_unexpected_reply(void);

/* The state of a public call with several steps. Zero it, and call locked_data_end() on every path.
 */
struct data_call {
    struct session *session;
    int cancel_state;
    bool uncertain;  /* the failure may have left a write applied */
    bool redirected; /* a reply came from the server that its key's slot is still moving to */
    struct error error;
};

/* Acquires the session of `client`, and disables thread cancellation until it is released. Fails
 * with LOCKED_INVALID if the client's store or topology does not support `type`. */
bool locked_data_begin(struct data_call *call, enum data_type type, struct locked_client *client);
void locked_data_release_session(struct data_call *call);

/* Releases the session if it was acquired, and copies `call->error` to the thread's last error. */
enum locked_status locked_data_end(struct data_call *call);

/* Runs the steps, pipelined, in the session of `call`. Nothing is sent unless all are
 * valid. After a failure every result is cleared. */
bool locked_data_send(struct data_call *call, const struct data_step *steps, size_t count);

/* For a caller that sends a step itself. `request` points to `key`. */
struct pending_command {
    struct redis_request request;
    struct locked_bytes key;
};

const char *locked_data_validate_step(const struct data_step *step);
void locked_data_build_request(struct pending_command *pending, const struct data_step *step);

/* The deadline of a request that is sent now. */
nanos locked_data_get_deadline(const struct data_call *call);

/* Decodes the reply to `step` and frees it, or records the request's error in `call`. */
bool locked_data_handle_reply(struct data_call *call, const struct data_step *step,
                              struct redis_request *request);

/* Fails `call` with LOCKED_INVALID, unless `reason` is NULL. */
bool locked_data_check(struct data_call *call, struct locked_object object, const char *reason);

/* Each returns an error message for an invalid argument, and otherwise NULL. */
const char *locked_data_validate_name(const char *name);
const char *locked_data_validate_bytes(struct locked_bytes bytes);
const char *locked_data_validate_array(const void *items, size_t count);
const char *locked_data_validate_ttl(int64_t ttl_ms);
const char *locked_data_validate_bucket_ttl(int64_t ttl_ms);

#endif
