#include "sync/engine/deadlock_detector.h"

#include "store/wait_record.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/wait_graph.h"
#include "telemetry/log.h"

#define EDGE_TTL_MS 4000
#define REFRESH_INTERVAL (500 * MILLISECOND)
#define REFRESH_INTERVAL_IN_CYCLE (100 * MILLISECOND)

/* A wait that is no victim pauses for this many times the duration of its latest search. */
#define SEARCH_PAUSE_RATIO 4

/* After its start, timer thread only, except for `is_victim` and then `report`. */
struct deadlock_detector {
    struct session *session;
    struct waker *waker;
    struct wait wait; /* points into the first of `edges` */
    nanos wait_deadline;
    struct loop_task refresh_task;
    bool is_stopped;
    bool has_logged_failure;

    struct store_request *edges;
    int64_t sequence;
    size_t pending_edge_count;
    bool has_refresh_failed;

    struct wait_graph *graph; /* of the running search, or NULL */
    size_t pending_name_count;
    bool has_search_failed;
    nanos search_start, next_search;
    enum wait_verdict verdict; /* of the latest search */

    struct wait_graph *earlier_graph; /* whose verdict was VERDICT_VICTIM, or NULL */
    bool has_baseline;                /* a search before that one had its members too */
    atomic_bool is_victim;
    struct deadlock_report report;
};

static void free_edges(struct store_request *edges) {
    for (struct command *command; (command = pop_command(&edges)) != nullptr;)
        locked_command_free(command);
}

static void free_if_idle(struct deadlock_detector *detector) {
    if (detector->pending_edge_count > 0 || detector->pending_name_count > 0)
        return;
    locked_wait_graph_free(detector->graph);
    locked_wait_graph_free(detector->earlier_graph);
    free_edges(detector->edges);
    free(detector);
}

static void submit_command(struct deadlock_detector *detector, struct command *command,
                           void (*done)(struct store_request *request), nanos now) {
    struct store *store = detector->session->store;
    command->detector = detector;
    command->request.done = done;
    store->operations->submit(store, &command->request,
                              get_timeout_deadline(detector->session, now));
}

/* Once for a wait. An outage needs no line, because detection resumes after it. */
static void log_permanent_failure(struct deadlock_detector *detector,
                                  const struct store_result *result) {
    if (!has_failed(result) || result->error.transient || detector->is_stopped ||
        detector->has_logged_failure)
        return;
    detector->has_logged_failure = true;
    locked_log(LOG_DEADLOCK, "cannot detect deadlocks of the wait for %s: %s",
               locked_quote_key(get_awaited_key(&detector->wait)).text, result->error.text);
}

static void schedule_refresh(struct deadlock_detector *detector, nanos now) {
    nanos interval =
        detector->verdict == VERDICT_NO_CYCLE ? REFRESH_INTERVAL : REFRESH_INTERVAL_IN_CYCLE;
    if (detector->pending_edge_count == 0)
        schedule_task(detector->session->clock, &detector->refresh_task, now + interval);
}

static void report_deadlock(struct deadlock_detector *detector, const struct wait_graph *graph) {
    struct deadlock_report *report = &detector->report;
    locked_wait_graph_describe(graph, report->error_text, sizeof report->error_text);
    locked_wait_graph_describe(graph, report->log_text, sizeof report->log_text);
    atomic_store(&detector->is_victim, true);
    wake(detector->waker);
}

/* Takes the next step of the proof in the header. Returns the graph that is not needed further. */
static struct wait_graph *confirm_cycle(struct deadlock_detector *detector,
                                        struct wait_graph *graph) {
    struct wait_graph *earlier = detector->earlier_graph;
    bool has_same_members = earlier != nullptr && locked_wait_graph_confirms(graph, earlier, 0);
    if (!has_same_members || !detector->has_baseline) {
        detector->has_baseline = has_same_members;
        detector->earlier_graph = graph;
        return earlier;
    }
    if (locked_wait_graph_confirms(graph, earlier, 2))
        report_deadlock(detector, graph);
    return graph;
}

static void finish_search(struct deadlock_detector *detector, nanos now) {
    struct wait_graph *graph = detector->graph;
    detector->graph = nullptr;
    detector->verdict =
        detector->has_search_failed ? VERDICT_NO_CYCLE : locked_wait_graph_analyze(graph);
    if (detector->verdict == VERDICT_VICTIM)
        graph = confirm_cycle(detector, graph);
    else
        detector->next_search = now + max_i64(REFRESH_INTERVAL / 2,
                                              SEARCH_PAUSE_RATIO * (now - detector->search_start));
    locked_wait_graph_free(graph);
    schedule_refresh(detector, now);
}

static void handle_records(struct store_request *request);

static void continue_search(struct deadlock_detector *detector, nanos now) {
    struct locked_bytes name;
    enum store_kind kind;
    while (!detector->has_search_failed &&
           locked_wait_graph_take_name(detector->graph, &name, &kind)) {
        struct command *command = locked_command_create(detector->session, STORE_LIST_WAITS, kind,
                                                        name, detector->edges->serial);
        detector->has_search_failed = command == nullptr;
        if (command == nullptr)
            break;
        command->request.parameters.limit = MAX_GRAPH_EDGES;
        detector->pending_name_count++;
        submit_command(detector, command, handle_records, now);
    }
    if (detector->pending_name_count == 0)
        finish_search(detector, now);
}

static void handle_records(struct store_request *request) {
    struct command *command = get_command(request);
    struct deadlock_detector *detector = command->detector;
    detector->pending_name_count--;
    log_permanent_failure(detector, &request->result);
    /* A partial graph could make a second member of a cycle its victim. */
    if (detector->has_search_failed || has_failed(&request->result)) {
        detector->has_search_failed = true;
        free_wait_records(&request->result.wait_records);
    } else {
        detector->has_search_failed = !locked_wait_graph_add_records(detector->graph, request->name,
                                                                     request->result.wait_records);
    }
    locked_command_free(command);
    if (detector->is_stopped)
        free_if_idle(detector);
    else
        continue_search(detector, get_session_time(detector->session));
}

static void start_search_if_due(struct deadlock_detector *detector, nanos now) {
    if (detector->graph != nullptr || now < detector->next_search ||
        atomic_load(&detector->is_victim))
        return;
    detector->graph = locked_wait_graph_create(&detector->wait);
    detector->has_search_failed = false;
    detector->search_start = now;
    if (detector->graph != nullptr)
        continue_search(detector, now);
}

static void remove_edges(const struct deadlock_detector *detector) {
    struct session *session = detector->session;
    for (const struct store_request *edge = detector->edges;
         edge != nullptr && !session->retry_queue->is_stopped; edge = edge->next) {
        struct command *command =
            locked_command_create(session, STORE_REMOVE_WAIT, edge->kind, edge->name, edge->serial);
        if (command == nullptr)
            return;
        command->request.parameters.deduplication_id = edge->parameters.deduplication_id;
        command->retry.expires_at = add_ms(get_session_time(session), edge->parameters.ttl_ms);
        locked_add_retry(command);
    }
}

static void handle_refresh_result(struct store_request *request) {
    struct deadlock_detector *detector = get_command(request)->detector;
    detector->has_refresh_failed |= has_failed(&request->result);
    log_permanent_failure(detector, &request->result);
    if (--detector->pending_edge_count > 0)
        return;
    if (detector->is_stopped) {
        remove_edges(detector); /* this refresh may have overtaken the first removal */
        free_if_idle(detector);
        return;
    }
    nanos now = get_session_time(detector->session);
    schedule_refresh(detector, now);
    if (detector->has_refresh_failed)
        return;
    detector->sequence++;
    start_search_if_due(detector, now);
}

static void refresh_edges(struct loop_task *task) {
    struct deadlock_detector *detector = CONTAINER_OF(task, struct deadlock_detector, refresh_task);
    nanos now = get_session_time(detector->session);
    int64_t ttl_ms = min_i64(EDGE_TTL_MS, (detector->wait_deadline - now) / MILLISECOND);
    /* A victim whose thread is slow to resume must not confirm another wait as a second one. */
    if (ttl_ms <= 0 || atomic_load(&detector->is_victim))
        return;
    detector->has_refresh_failed = false;
    for (struct store_request *edge = detector->edges; edge != nullptr; edge = edge->next) {
        edge->parameters.ttl_ms = ttl_ms;
        locked_set_edge_sequence(edge->parameters.record, detector->sequence);
        detector->pending_edge_count++;
        submit_command(detector, get_command(edge), handle_refresh_result, now);
    }
}

struct deadlock_detector *locked_detector_start(struct session *session,
                                                struct store_request *edges, nanos wait_deadline,
                                                struct waker *waker) {
    struct wait_edge edge;
    struct deadlock_detector *detector = locked_decode_wait_edge(edges->parameters.record, &edge)
                                             ? malloc(sizeof *detector)
                                             : nullptr;
    if (detector == nullptr) {
        free_edges(edges);
        return nullptr;
    }
    *detector = (struct deadlock_detector){.session = session,
                                           .waker = waker,
                                           .wait = edge.wait,
                                           .wait_deadline = wait_deadline,
                                           .refresh_task.run = refresh_edges,
                                           .edges = edges};
    schedule_task(session->clock, &detector->refresh_task, 0);
    return detector;
}

const struct deadlock_report *locked_detector_get_report(const struct deadlock_detector *detector) {
    return atomic_load(&detector->is_victim) ? &detector->report : nullptr;
}

static void stop_detector(void *argument) {
    struct deadlock_detector *detector = argument;
    detector->is_stopped = true;
    cancel_task(detector->session->clock, &detector->refresh_task);
    remove_edges(detector);
    free_if_idle(detector);
}

void locked_detector_stop(struct deadlock_detector *detector) {
    call_on_timer_thread(detector->session->clock, stop_detector, detector);
}
