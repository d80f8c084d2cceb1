#include "sync/engine/retry_queue.h"

#include <assert.h>

#include "core/abandoned_mutex.h"
#include "core/backoff.h"
#include "telemetry/log.h"

static constexpr struct backoff_policy retry_backoff = {10 * MILLISECOND, 500 * MILLISECOND};

/* Linux retransmits the data of a closed socket for up to about 100 s. */
#define SWEEP_DURATION (120 * SECOND)
#define MIN_SWEEP_INTERVAL (250 * MILLISECOND)

/* Each send costs a credit. Time adds few, which limits the work during an outage and that of
 * sweeps. An answered retry adds two, so a backlog drains as fast as the server replies. */
#define REFILL_INTERVAL (50 * MILLISECOND)
#define CREDITS_PER_REFILL 32
#define MAX_IN_FLIGHT 256

/* Needs the mutex. */
static void enqueue_command(struct retry_queue *queue, struct timer_heap *heap,
                            struct command *command, nanos due) {
    locked_heap_insert(heap, &command->retry.node, due);
    schedule_task(queue->session->clock, &queue->task, due);
}

/* Needs the mutex. */
static void enqueue_sweep(struct retry_queue *queue, struct command *command, nanos now) {
    struct retry_state *retry = &command->retry;
    nanos interval = max_i64((now - retry->sweep_start) / 8, MIN_SWEEP_INTERVAL);
    retry->is_sweeping = true;
    retry->expires_at = retry->sweep_start + SWEEP_DURATION;
    enqueue_command(queue, &queue->sweeps, command, now + interval);
}

/* Needs the mutex. */
static void count_answered(struct retry_queue *queue, const struct command *command) {
    assert(queue->unanswered_count > 0);
    queue->permit_return_count -= command->retry.returns_permits;
    if (--queue->unanswered_count == 0)
        pthread_cond_broadcast(&queue->became_empty);
}

/* Not with the mutex held: the callback locks a shard's. */
static void report_first_result(struct command *command) {
    if (command->on_first_result != nullptr)
        command->on_first_result(command);
    command->on_first_result = nullptr;
    command->grant = nullptr;
}

/* Without the store's record of a copy that may have run, a retry would add the permits twice. */
static void limit_retries(struct command *command) {
    const struct store_request *request = &command->request;
    if (request->operation == STORE_COUNTER_ADD && request->result.outcome == STORE_UNKNOWN)
        command->retry.expires_at =
            min_i64(command->retry.expires_at,
                    add_ms(get_session_time(command->session), STORE_SEMAPHORE_RECORD_TTL_MS / 2));
}

static void drop_command(struct retry_queue *queue, struct command *command) {
    const struct store_request *request = &command->request;
    if (request->operation == STORE_COUNTER_ADD && has_failed(&request->result))
        locked_log(LOG_LOSS, "released permits of %s may stay taken: %s",
                   locked_quote_key(request->name).text, request->result.error.text);
    locked_fail_outage(&command->request.result.error, "the request was not sent");
    mark_not_applied(&command->request.result);
    report_first_result(command);
    pthread_mutex_lock(&queue->mutex);
    queue->command_count--;
    if (!command->retry.is_sweeping)
        count_answered(queue, command);
    pthread_mutex_unlock(&queue->mutex);
    locked_command_free(command);
}

static void add_credits(struct retry_queue *queue, int64_t count) {
    queue->send_credits = min_i64(queue->send_credits + count, MAX_IN_FLIGHT);
}

/* Needs the mutex. False if the command is finished. */
static bool requeue_command(struct retry_queue *queue, struct command *command, nanos now) {
    const struct store_result *result = &command->request.result;
    struct retry_state *retry = &command->retry;
    if (queue->is_stopped)
        return false;
    if (retry->is_sweeping) {
        enqueue_sweep(queue, command, now);
    } else if (has_failed(result) && result->error.transient) {
        limit_retries(command);
        retry->delay = get_backoff_delay(retry_backoff, retry->delay);
        enqueue_command(queue, &queue->retries, command, now + retry->delay);
    } else if (retry->sweep_start != 0) {
        count_answered(queue, command);
        retry->sweep_start = now; /* a server that was frozen reads the stray request only now */
        enqueue_sweep(queue, command, now);
    } else {
        return false;
    }
    return true;
}

static void handle_result(struct store_request *request) {
    struct command *command = get_command(request);
    struct retry_queue *queue = command->session->retry_queue;
    report_first_result(command);
    queue->in_flight_count--;
    if (!has_failed(&request->result) && !command->retry.is_sweeping)
        add_credits(queue, queue->in_flight_count < MAX_IN_FLIGHT ? 2 : 1);
    pthread_mutex_lock(&queue->mutex);
    locked_heap_remove(&queue->sent, &command->retry.node);
    bool is_requeued = requeue_command(queue, command, get_session_time(queue->session));
    if (!queue->is_stopped && queue->retries.first != nullptr)
        schedule_task(queue->session->clock, &queue->task, queue->retries.first->due);
    pthread_mutex_unlock(&queue->mutex);
    if (!is_requeued)
        drop_command(queue, command);
}

static nanos get_first_due(const struct timer_heap *heap) {
    return heap->first != nullptr ? heap->first->due : NEVER;
}

static struct command *pop_if_due(struct timer_heap *heap, nanos now) {
    struct heap_node *node = heap->first;
    if (node == nullptr || node->due > now)
        return nullptr;
    locked_heap_remove(heap, node);
    return CONTAINER_OF(node, struct command, retry.node);
}

/* The next command that is due at `now`, or NULL. Retries go before sweeps. */
static struct command *pop_due_command(struct retry_queue *queue, nanos now) {
    pthread_mutex_lock(&queue->mutex);
    struct command *command = pop_if_due(&queue->retries, now);
    if (command == nullptr)
        command = pop_if_due(&queue->sweeps, now);
    if (command != nullptr && !queue->is_stopped && now < command->retry.expires_at)
        locked_heap_insert(&queue->sent, &command->retry.node, 0);
    pthread_mutex_unlock(&queue->mutex);
    return command;
}

static void send_command(struct retry_queue *queue, struct command *command, nanos now) {
    struct store *store = queue->session->store;
    queue->send_credits--;
    queue->in_flight_count++;
    command->request.done = handle_result;
    store->operations->submit(store, &command->request, get_timeout_deadline(queue->session, now));
}

static void send_due_commands(struct loop_task *task) {
    struct retry_queue *queue = CONTAINER_OF(task, struct retry_queue, task);
    nanos now = get_session_time(queue->session);
    if (now >= queue->refilled_at + REFILL_INTERVAL) {
        queue->refilled_at = now;
        add_credits(queue, CREDITS_PER_REFILL);
    }
    for (int i = 0; i < MAX_IN_FLIGHT && queue->send_credits > 0; i++) {
        struct command *command = pop_due_command(queue, now);
        if (command == nullptr)
            break;
        if (now < command->retry.expires_at)
            send_command(queue, command, now);
        else
            drop_command(queue, command);
    }
    pthread_mutex_lock(&queue->mutex);
    nanos due = min_i64(get_first_due(&queue->retries), get_first_due(&queue->sweeps));
    if (queue->send_credits == 0)
        due = max_i64(due, queue->refilled_at + REFILL_INTERVAL);
    if (due != NEVER)
        schedule_task(queue->session->clock, task, due);
    pthread_mutex_unlock(&queue->mutex);
}

void locked_retry_queue_init(struct retry_queue *queue, struct session *session) {
    *queue = (struct retry_queue){
        .session = session, .task.run = send_due_commands, .send_credits = MAX_IN_FLIGHT};
    pthread_mutex_init(&queue->mutex, nullptr);
    pthread_cond_init(&queue->became_empty, nullptr);
}

void locked_retry_queue_destroy(struct retry_queue *queue) {
    assert(queue->unanswered_count == 0 && queue->in_flight_count == 0);
    pthread_cond_destroy(&queue->became_empty);
    pthread_mutex_destroy(&queue->mutex);
}

void locked_add_retry(struct command *command) {
    struct retry_queue *queue = command->session->retry_queue;
    if (command->on_first_result == nullptr)
        command->grant = nullptr; /* the command has no reference to it */
    limit_retries(command);
    pthread_mutex_lock(&queue->mutex);
    queue->command_count++;
    queue->unanswered_count++;
    queue->permit_return_count += command->retry.returns_permits;
    enqueue_command(queue, &queue->retries, command, 0);
    pthread_mutex_unlock(&queue->mutex);
}

void locked_add_sweep(struct command *command, nanos not_before) {
    struct retry_queue *queue = command->session->retry_queue;
    command->retry.sweep_start = not_before;
    pthread_mutex_lock(&queue->mutex);
    bool is_stopped = queue->is_stopped;
    if (!is_stopped) {
        queue->command_count++;
        enqueue_sweep(queue, command, not_before);
    }
    pthread_mutex_unlock(&queue->mutex);
    if (is_stopped)
        locked_command_free(command);
}

void locked_retry_queue_flush(struct retry_queue *queue, nanos deadline) {
    struct timespec until = to_monotonic_deadline(deadline);
    pthread_mutex_lock(&queue->mutex);
    struct timer_heap delayed = queue->retries;
    queue->retries = (struct timer_heap){};
    for (struct command *command; (command = pop_if_due(&delayed, NEVER)) != nullptr;) {
        command->retry.delay = 0;
        enqueue_command(queue, &queue->retries, command, 0);
    }
    while (queue->unanswered_count > 0 && read_clock() < deadline)
        pthread_cond_clockwait(&queue->became_empty, &queue->mutex, CLOCK_MONOTONIC, &until);
    pthread_mutex_unlock(&queue->mutex);
}

static void visit_heap(struct timer_heap *heap, retry_visitor *visit, void *argument) {
    struct timer_heap unvisited = *heap;
    heap->first = nullptr;
    for (struct command *command; (command = pop_if_due(&unvisited, NEVER)) != nullptr;) {
        locked_heap_insert(heap, &command->retry.node, command->retry.node.due);
        visit(&command->request, argument);
    }
}

void locked_retry_queue_visit(struct retry_queue *queue, retry_visitor *visit, void *argument) {
    if (!try_lock_until(&queue->mutex, read_clock() + ABANDONMENT_TIMEOUT))
        return;
    visit_heap(&queue->retries, visit, argument);
    visit_heap(&queue->sent, visit, argument);
    pthread_mutex_unlock(&queue->mutex);
}

bool locked_retry_queue_has_permits(struct retry_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    bool has_permits = queue->permit_return_count > 0;
    pthread_mutex_unlock(&queue->mutex);
    return has_permits;
}

bool locked_retry_queue_is_empty(struct retry_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    bool is_empty = queue->command_count == 0;
    pthread_mutex_unlock(&queue->mutex);
    return is_empty;
}

void locked_retry_queue_stop(struct retry_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    queue->is_stopped = true;
    pthread_mutex_unlock(&queue->mutex);
    cancel_task(queue->session->clock, &queue->task);
    for (struct command *command; (command = pop_due_command(queue, NEVER)) != nullptr;)
        drop_command(queue, command);
}
