#include "data/command/pop.h"

#include <hiredis/hiredis.h>

#include "data_scripts.h"
#include "telemetry/log.h"

/* A failover can deliver an unacknowledged pop's element again. So for this long after a failed
 * WAIT, pops first check the replicas, and remove nothing while those do not acknowledge. */
constexpr nanos CHECK_DURATION = 60 * SECOND;

/* A command without effect, whose WAIT covers the earlier writes of its connection. A pop cannot
 * have the WAIT itself, because a failed request has no reply. */
struct barrier {
    struct redis_request request;
    struct locked_bytes args[2];
};

/* Sends `preceding`, unless it is nullptr, and the barrier. Only a command with a key follows ASK.
 */
static void send_barrier(const struct data_call *call, const struct pop *pop,
                         struct redis_request *preceding, bool follows_ask,
                         struct barrier *barrier) {
    barrier->args[0] = follows_ask ? LITERAL("EXISTS") : LITERAL("PING");
    barrier->args[1] = to_bytes(pop->step.object.name);
    barrier->request =
        (struct redis_request){.keys = &barrier->args[1],
                               .key_count = 1,
                               .args = barrier->args,
                               .arg_count = follows_ask ? 2 : 1,
                               .flags = REQUEST_REPLICATED | REQUEST_RAW_REPLY | REQUEST_DATA};
    struct redis_request *requests[] = {preceding, &barrier->request};
    size_t first_index = preceding == nullptr;
    locked_redis_call(locked_session_get_redis(call->session), requests + first_index,
                      COUNT_OF(requests) - first_index, locked_data_get_deadline(call));
    freeReplyObject(barrier->request.reply);
}

static bool may_need_replicas(const struct data_call *call, const struct pop *pop) {
    return locked_redis_may_need_replicas(locked_session_get_redis(call->session),
                                          to_bytes(pop->step.object.name));
}

/* Without replicas it only had to count them, which works even if the ACL denies its command. */
static bool has_passed(const struct data_call *call, const struct pop *pop,
                       const struct redis_request *barrier) {
    return barrier->error.status == LOCKED_OK ||
           (!barrier->error.transient && !may_need_replicas(call, pop));
}

/* Also updates the count of replicas, which only a request on a shared connection does. */
static bool check_replicas(const struct data_call *call, const struct pop *pop,
                           struct error *error) {
    if (!may_need_replicas(call, pop))
        return true;
    struct barrier barrier;
    send_barrier(call, pop, nullptr, false, &barrier);
    *error = barrier.request.error;
    return has_passed(call, pop, &barrier.request);
}

static void report_unacknowledged(struct data_call *call, const struct pop *pop,
                                  const struct error *cause) {
    call->session->pop_check_end = read_clock() + CHECK_DURATION;
    call->uncertain = true;
    locked_log(LOG_LOSS, "a failover may deliver an element of %s again: %s",
               locked_quote_key(to_bytes(pop->step.object.name)).text, cause->text);
}

bool locked_data_check_before_pop(struct data_call *call, const struct pop *pop) {
    nanos check_end = call->session->pop_check_end;
    struct error error;
    if (check_end == 0 || read_clock() >= check_end || check_replicas(call, pop, &error))
        return true;
    call->session->pop_check_end = read_clock() + CHECK_DURATION;
    return locked_data_handle_reply(call, &pop->step, &(struct redis_request){.error = error});
}

/* For a pop that returned an element, and the finished barrier that followed it. */
static void confirm_request(struct data_call *call, const struct pop *pop,
                            const struct redis_request *request, struct redis_request *barrier) {
    if (barrier->error.status == LOCKED_OK && barrier->server_run_id != request->server_run_id)
        locked_fail_outage(&barrier->error, "the primary changed during the call");
    if (!has_passed(call, pop, barrier))
        report_unacknowledged(call, pop, &barrier->error);
}

/* Pipelines `step` with a barrier, if there may be replicas. */
static bool send_pop(struct data_call *call, const struct pop *pop, const struct data_step *step) {
    struct pending_command command;
    struct redis_request *request = &command.request;
    struct barrier barrier;
    locked_data_build_request(&command, step);
    bool has_barrier = may_need_replicas(call, pop);
    if (has_barrier)
        send_barrier(call, pop, request, false, &barrier);
    else
        locked_redis_call(locked_session_get_redis(call->session), &request, 1,
                          locked_data_get_deadline(call));
    if (!locked_data_handle_reply(call, step, request)) {
        locked_result_discard(&step->result);
        return false;
    }
    if (pop->element->data == nullptr || !(has_barrier || request_was_retried(request)))
        return true;
    if (request_was_retried(request)) /* the server that answered got no barrier */
        send_barrier(call, pop, nullptr, request_was_redirected(request), &barrier);
    confirm_request(call, pop, request, &barrier.request);
    return true;
}

bool locked_data_pop(struct data_call *call, const struct pop *pop) {
    struct data_step step = pop->step;
    step.command = skip_replicas(step.command);
    locked_result_clear(&step.result);
    return locked_data_check(call, step.object, locked_data_validate_step(&step)) &&
           locked_data_check_before_pop(call, pop) && send_pop(call, pop, &step);
}

/* WAIT does not cover a command that blocked, only a later write of its connection. */
static bool touch_list(const struct data_call *call, const struct pop *pop,
                       struct redis_connection *connection, struct error *error) {
    struct locked_bytes args[] = {LITERAL("EVAL"),
                                  locked_list_touch_lua.text,
                                  LITERAL("1"),
                                  to_bytes(pop->step.object.name),
                                  to_bytes(pop->push_command),
                                  pop->step.command.args[0]};
    redisReply *reply = locked_connection_call(connection, args, COUNT_OF(args),
                                               locked_data_get_deadline(call), error);
    bool succeeded = reply != nullptr;
    freeReplyObject(reply);
    return succeeded;
}

void locked_data_confirm_blocking_pop(struct data_call *call, const struct pop *pop,
                                      struct redis_node *node,
                                      struct redis_connection *connection) {
    struct error error;
    if (!check_replicas(call, pop, &error) ||
        (locked_node_needs_replicas(node) && !touch_list(call, pop, connection, &error)) ||
        !locked_connection_wait_for_replicas(connection, locked_data_get_deadline(call), &error))
        report_unacknowledged(call, pop, &error);
}

enum locked_status locked_data_run_pop(enum data_type type, const struct pop *pop) {
    struct data_call call = {};
    locked_result_clear(&pop->step.result);
    if (locked_data_begin(&call, type, pop->step.object.client))
        locked_data_pop(&call, pop);
    return locked_data_end(&call);
}
