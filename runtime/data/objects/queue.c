#include <locked/data/queue.h>

#include <hiredis/hiredis.h>

#include "data/command/blocking_retry.h"
#include "data/command/pop.h"

enum locked_status locked_queue_offer(struct locked_object queue, struct locked_bytes element) {
    return locked_data_run(DATA_QUEUE, queue, WRITE("RPUSH", KEY, element), as_integer(nullptr));
}

enum locked_status locked_deque_offer_first(struct locked_object deque,
                                            struct locked_bytes element) {
    return locked_data_run(DATA_QUEUE, deque, WRITE("LPUSH", KEY, element), as_integer(nullptr));
}

/* The commands for one end of a list. */
struct list_end {
    const char *pop, *blocking_pop, *push;
};

static const struct list_end front = {"LPOP", "BLPOP", "LPUSH"}, back = {"RPOP", "BRPOP", "RPUSH"};

/* A compound literal, like those of command.h. */
#define LIST_POP(list, end, value)                                                 \
    (&(struct pop){.step = {list, WRITE((end)->pop, KEY), locked_as_value(value)}, \
                   .push_command = (end)->push,                                    \
                   .element = (value)})

enum locked_status locked_queue_poll(struct locked_object queue, struct locked_value *element) {
    return locked_data_run_pop(DATA_QUEUE, LIST_POP(queue, &front, element));
}

enum locked_status locked_deque_poll_last(struct locked_object deque,
                                          struct locked_value *element) {
    return locked_data_run_pop(DATA_QUEUE, LIST_POP(deque, &back, element));
}

enum locked_status locked_queue_peek(struct locked_object queue, struct locked_value *element) {
    return locked_data_run(DATA_QUEUE, queue, READ("LINDEX", KEY, LITERAL("0")),
                           locked_as_value(element));
}

enum locked_status locked_deque_peek_last(struct locked_object deque,
                                          struct locked_value *element) {
    return locked_data_run(DATA_QUEUE, deque, READ("LINDEX", KEY, LITERAL("-1")),
                           locked_as_value(element));
}

struct take_call {
    struct data_wait wait;
    const struct list_end *end;
    const struct pop *pop;
    struct locked_value *element;
    bool found_empty; /* the previous attempt found no element, so the next one blocks */
    struct redis_node *node;
    struct redis_connection *connection;
};

static bool connect_to_queue(struct take_call *take) {
    struct data_call *call = &take->wait.call;
    nanos deadline = locked_data_get_deadline(call);
    struct redis_node *node =
        locked_redis_find_node(locked_session_get_redis(call->session),
                               to_bytes(take->wait.object.name), deadline, &call->error);
    if (!node)
        return false;
    if (take->connection && node == take->node && locked_connection_is_usable(take->connection))
        return true;
    locked_connection_close(take->connection);
    take->node = node;
    take->connection = locked_connection_open(node, deadline, &call->error);
    return take->connection != nullptr;
}

static bool decode_blocking_pop(const struct data_result *result, redisReply **reply) {
    if ((*reply)->type != REDIS_REPLY_ARRAY)
        return (*reply)->type == REDIS_REPLY_NIL;
    return (*reply)->elements == 2 && locked_reply_move_value(&(*reply)->element[1], result->out);
}

/* Blocks in the server for INTERRUPT_POLL_INTERVAL at most. Interrupting a long BLPOP by closing
 * the connection could lose an element whose reply is in transit. */
static bool pop_blocking(struct take_call *take) {
    struct data_call *call = &take->wait.call;
    if (!connect_to_queue(take) || !locked_data_check_before_pop(call, take->pop))
        return false;
    /* Redis rounds down to milliseconds, and 0 would mean no timeout. */
    nanos block_time = max_i64(min_i64(take->wait.deadline - read_clock(), INTERRUPT_POLL_INTERVAL),
                               2 * MILLISECOND);
    struct data_step step = {take->wait.object,
                             WRITE(take->end->blocking_pop, to_bytes(take->wait.object.name),
                                   DOUBLE((double)block_time / SECOND)),
                             locked_as_value(take->element)};
    step.result.decode = decode_blocking_pop;
    /* An idle server notices that BLPOP has timed out only at its next timer tick, at worst a
     * second later. */
    nanos deadline = locked_data_get_deadline(call) + block_time + SECOND;
    struct redis_request request = {};
    request.reply = locked_connection_call(take->connection, step.command.args,
                                           step.command.arg_count, deadline, &request.error);
    request.uncertain = !request.reply && !locked_connection_has_answered(take->connection);
    if (!locked_data_handle_reply(call, &step, &request))
        return false;
    if (take->element->data)
        locked_data_confirm_blocking_pop(call, take->pop, take->node, take->connection);
    return true;
}

/* Whether the blocking pop got a transient error reply, such as a redirection, which does not say
 * that the server is unavailable. */
static bool has_error_reply(const struct take_call *take) {
    return take->wait.call.error.transient && take->connection != nullptr &&
           locked_connection_has_answered(take->connection);
}

/* The shared connection is faster while there are elements, and follows redirections. */
static bool attempt_take(struct data_wait *wait) {
    struct take_call *take = CONTAINER_OF(wait, struct take_call, wait);
    bool succeeded =
        take->found_empty ? pop_blocking(take) : locked_data_pop(&wait->call, take->pop);
    wait->needs_retry = take->found_empty && !succeeded && has_error_reply(take);
    take->found_empty = succeeded;
    return succeeded && take->element->data;
}

static enum locked_status take_element(struct locked_object queue, const struct list_end *end,
                                       int64_t wait_ms, struct locked_value *element) {
    if (element)
        *element = (struct locked_value){};
    struct take_call take = {.wait = {.object = queue, .attempt = attempt_take},
                             .end = end,
                             .pop = LIST_POP(queue, end, element),
                             .element = element};
    if (locked_data_begin(&take.wait.call, DATA_BLOCKING_QUEUE, queue.client))
        locked_data_wait(&take.wait, wait_ms);
    if (take.connection)
        locked_connection_release(take.connection);
    return locked_data_end(&take.wait.call);
}

enum locked_status locked_queue_take(struct locked_object queue, int64_t wait_ms,
                                     struct locked_value *element) {
    return take_element(queue, &front, wait_ms, element);
}

enum locked_status locked_deque_take_last(struct locked_object deque, int64_t wait_ms,
                                          struct locked_value *element) {
    return take_element(deque, &back, wait_ms, element);
}
