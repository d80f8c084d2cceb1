/* Requests and replies in transit. An exchange is one request of the engine. Each copy of it that
 * is sent is a message, which may outlive the exchange's deadline. */
#include "core/bytes.h"
#include "simulation/endpoint.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "store/wait_record.h"
#include "support/require.h"

#include <assert.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    FAULT_PERCENT = 12 /* of each kind of fault, on a lossy link */
};

struct exchange {
    struct exchange *prev, *next;
    struct endpoint *endpoint;
    struct store_request *request;
    struct message *message; /* the copy whose reply counts, or nullptr */
    int copy_count;          /* that were sent */
    bool is_done;
    int *pending_count; /* of call(); nullptr for submit() */
    nanos deadline;
    struct loop_task timeout;
    struct loop_task completion; /* on the timer thread */
};

struct message {
    struct loop_task arrival;
    struct endpoint *endpoint;
    struct exchange *exchange; /* nullptr once nothing waits for the reply */
    struct store_request request;
    uint64_t server_run_id; /* of the server that its connection leads to */
    char record[];          /* a copy of the request's */
};

static void abandon_message(struct exchange *exchange) {
    if (exchange->message != nullptr)
        exchange->message->exchange = nullptr;
    exchange->message = nullptr;
}

static void free_message(struct message *message) {
    if (message->exchange != nullptr)
        abandon_message(message->exchange);
    free_wait_records(&message->request.result.wait_records);
    free(message);
}

static void free_exchange(struct exchange *exchange) {
    DL_DELETE(exchange->endpoint->exchanges, exchange);
    free(exchange);
}

static void run_completion(struct loop_task *task) {
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, completion);
    struct store_request *request = exchange->request;
    free_exchange(exchange);
    request->done(request);
}

static void finish_exchange(struct exchange *exchange) {
    struct store_result *result = &exchange->request->result;
    result->was_resent = exchange->copy_count > 1;
    if (result->was_resent && has_failed(result))
        result->outcome = STORE_UNKNOWN;
    exchange->is_done = true;
    abandon_message(exchange);
    cancel_event(&exchange->timeout);
    if (exchange->pending_count == nullptr) {
        schedule_task(exchange->endpoint->store.clock, &exchange->completion, 0);
        return;
    }
    if (--*exchange->pending_count == 0)
        wake_threads(exchange->pending_count);
    free_exchange(exchange);
}

static void fail_exchange(struct loop_task *task) {
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, timeout);
    TRACE("client %d: %s fails", exchange->endpoint->index, describe_request(exchange->request));
    exchange->request->result = (struct store_result){
        .outcome = exchange->copy_count > 0 ? STORE_UNKNOWN : STORE_NOT_APPLIED,
        .error = {.status = LOCKED_UNAVAILABLE,
                  .transient = exchange->endpoint->link_state != LINK_CLOSED,
                  .text = "no reply"}};
    finish_exchange(exchange);
}

static bool draw_fault(const struct endpoint *endpoint) {
    return endpoint->link_state == LINK_LOSSY && draw_percent(FAULT_PERCENT);
}

static nanos draw_long_delay(const struct endpoint *endpoint) {
    nanos max_delay =
        draw_percent(50) ? 10 * MILLISECOND : MAX_DELAY_IN_TIMEOUTS * endpoint->timeout;
    return draw_between(MICROSECOND, max_delay);
}

static void schedule_arrival(struct message *message, void (*run)(struct loop_task *task),
                             bool is_late) {
    nanos delay = (is_late ? draw_long_delay : draw_latency)(message->endpoint);
    message->arrival.run = run;
    schedule_event(&message->arrival, get_virtual_time() + delay);
}

static void send_copy(struct exchange *exchange);

/* The client finds that the message's connection broke, and sends the request again. */
static void resend_message(struct message *message) {
    struct exchange *exchange = message->exchange;
    if (exchange == nullptr)
        return;
    TRACE("client %d: resends %s", exchange->endpoint->index, describe_request(exchange->request));
    abandon_message(exchange);
    send_copy(exchange);
}

static void deliver_reply(struct loop_task *task) {
    struct message *message = CONTAINER_OF(task, struct message, arrival);
    struct exchange *exchange = message->exchange;
    if (exchange != nullptr && draw_fault(message->endpoint)) {
        resend_message(message);
    } else if (exchange != nullptr) {
        exchange->request->result = message->request.result;
        message->request.result.wait_records = nullptr;
        finish_exchange(exchange);
    }
    free_message(message);
}

/* As the Redis client does, it tracks the name after a rejection too, for the client's other
 * grants.
 */
static void start_tracking(struct endpoint *endpoint, struct store_request *request) {
    bool is_tracking = request->parameters.requests_tracking && endpoint->config->has_tracking;
    request->result.is_tracked = is_tracking && request->result.outcome == STORE_ACCEPTED;
    if (is_tracking)
        endpoint->tracked_names |= 1U << get_name_index(request->name);
}

static void deliver_request(struct loop_task *task) {
    struct message *message = CONTAINER_OF(task, struct message, arrival);
    struct endpoint *endpoint = message->endpoint;
    if (!is_server_running() || message->server_run_id != get_server_run_id()) {
        resend_message(message);
        free_message(message);
        return;
    }
    if (message->request.parameters.requests_tracking) /* its own change is not reported */
        endpoint->tracked_names &= ~(1U << get_name_index(message->request.name));
    execute_request(endpoint->index, &message->request);
    start_tracking(endpoint, &message->request);
    if (!is_connected(endpoint) || draw_fault(endpoint)) {
        TRACE("network: drops the reply");
        free_message(message);
    } else {
        schedule_arrival(message, deliver_reply, draw_fault(endpoint));
    }
}

static void send_copy(struct exchange *exchange) {
    struct endpoint *endpoint = exchange->endpoint;
    if (endpoint->link_state >= LINK_REFUSES || !is_server_running() ||
        exchange->deadline <= get_virtual_time()) {
        schedule_event(&exchange->timeout,
                       min_i64(exchange->deadline, get_virtual_time() + draw_latency(endpoint)));
        return;
    }
    exchange->copy_count++;
    if (endpoint->link_state == LINK_DROPS_ALL || draw_fault(endpoint))
        return;
    struct locked_bytes record = exchange->request->parameters.record;
    struct message *message = allocate_zeroed(sizeof *message + record.size);
    message->endpoint = endpoint;
    message->exchange = exchange;
    message->server_run_id = get_server_run_id();
    message->request = *exchange->request;
    message->request.result.wait_records = nullptr;
    if (record.size > 0)
        message->request.parameters.record.data = memcpy(message->record, record.data, record.size);
    message->request.name = intern_name(exchange->request->name, exchange->request->kind);
    exchange->message = message;
    bool is_overtaken = endpoint->next_request_delay != 0 || draw_fault(endpoint);
    schedule_arrival(message, deliver_request, is_overtaken || draw_fault(endpoint));
    if (endpoint->next_request_delay != 0)
        schedule_event(&message->arrival, get_virtual_time() + endpoint->next_request_delay);
    endpoint->next_request_delay = 0;
    if (is_overtaken)
        resend_message(message);
}

static void start_exchange(struct store *store, struct store_request *request, nanos deadline,
                           int *pending_count) {
    struct endpoint *endpoint = CONTAINER_OF(store, struct endpoint, store);
    assert(request->serial != 0 && is_on_timer_thread() == (pending_count == nullptr));
    struct exchange *exchange = allocate_zeroed(sizeof *exchange);
    exchange->endpoint = endpoint;
    exchange->request = request;
    exchange->pending_count = pending_count;
    exchange->deadline = deadline;
    exchange->timeout.run = fail_exchange;
    exchange->completion.run = run_completion;
    DL_APPEND(endpoint->exchanges, exchange);
    schedule_event(&exchange->timeout, deadline);
    send_copy(exchange);
}

void call_requests(struct store *store, struct store_request *requests, nanos deadline) {
    int pending_count = 0;
    for (struct store_request *request = requests; request != nullptr; request = request->next) {
        pending_count++;
        start_exchange(store, request, deadline, &pending_count);
    }
    while (pending_count > 0)
        block_thread(&pending_count, NEVER);
}

void submit_request(struct store *store, struct store_request *request, nanos deadline) {
    start_exchange(store, request, deadline, nullptr);
}

void fail_exchanges(struct endpoint *endpoint) {
    while (endpoint->exchanges != nullptr) {
        struct exchange *exchange = endpoint->exchanges;
        assert(exchange->pending_count == nullptr);
        if (!exchange->is_done)
            fail_exchange(&exchange->timeout);
        cancel_task(endpoint->store.clock, &exchange->completion);
        run_completion(&exchange->completion);
    }
}
