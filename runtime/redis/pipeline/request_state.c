#include "redis/pipeline/request_state.h"

#include <utlist.h>

#include "redis/protocol/hash_slot.h"

#define RETRY_LIMIT 8

void locked_request_prepare(struct redis_request *request, struct io_context *io, nanos deadline,
                            void (*on_finished)(struct redis_request *request)) {
    request->integer = 0;
    request->reply = nullptr;
    request->uncertain = request->resent = request->tracked = false;
    request->server_run_id = 0;
    request->not_before = 0;
    request->error.status = LOCKED_OK;
    request->progress = (struct request_progress){
        .io = io, .on_finished = on_finished, .timer.due = deadline, .slot = SLOT_COUNT};
}

[[maybe_unused]] static bool is_valid_transition(enum request_state from, enum request_state to) {
    switch (to) {
    case REQUEST_STATE_ROUTING:
        return from != REQUEST_STATE_FINISHED && from != REQUEST_STATE_AWAITING_QUORUM;
    case REQUEST_STATE_AWAITING_DISCOVERY:
        return from == REQUEST_STATE_ROUTING || from == REQUEST_STATE_AWAITING_REPLICAS;
    case REQUEST_STATE_AWAITING_QUORUM:
        return from == REQUEST_STATE_ROUTING;
    case REQUEST_STATE_QUEUED:
        return from == REQUEST_STATE_ROUTING || from == REQUEST_STATE_QUEUED;
    case REQUEST_STATE_SENT:
        return from == REQUEST_STATE_QUEUED;
    case REQUEST_STATE_AWAITING_REPLICAS:
        return from == REQUEST_STATE_SENT;
    case REQUEST_STATE_FINISHED:
        return from != REQUEST_STATE_FINISHED;
    }
    return false;
}

void locked_request_set_state(struct redis_request *request, enum request_state state,
                              struct redis_request **list) {
    struct request_progress *progress = &request->progress;
    assert(is_valid_transition(progress->state, state));
    if (progress->list != nullptr)
        DL_DELETE2(*progress->list, request, progress.prev, progress.next);
    if (list != nullptr)
        DL_APPEND2(*list, request, progress.prev, progress.next);
    progress->list = list;
    progress->state = state;
    if (state != REQUEST_STATE_SENT && state != REQUEST_STATE_AWAITING_REPLICAS)
        progress->pipeline = nullptr;
}

void locked_request_clear_attempt(struct redis_request *request) {
    request->progress.tracking_requested = false;
    request->server_run_id = 0;
    request->not_before = 0;
    request->error.status = LOCKED_OK;
    freeReplyObject(request->reply);
    request->reply = nullptr;
}

void locked_request_reroute(struct redis_request *request) {
    locked_request_set_state(request, REQUEST_STATE_ROUTING, nullptr);
    request->progress.io->pool->router->route(request);
}

void locked_request_route_all(struct redis_request **list) {
    /* The list is emptied first, because they may come straight back. */
    struct redis_request *taken = *list, *request, *next_item;
    *list = nullptr;
    DL_FOREACH_SAFE2(taken, request, next_item, progress.next) {
        request->progress.list = nullptr;
        locked_request_reroute(request);
    }
}

bool locked_request_retry(struct redis_request *request) {
    if (request->progress.retries >= RETRY_LIMIT)
        return false;
    request->progress.retries++;
    locked_request_clear_attempt(request);
    locked_request_reroute(request);
    return true;
}

bool locked_request_mark_resent(struct redis_request *request) {
    if (!(request->flags & REQUEST_IDEMPOTENT) || request->resent)
        return false;
    request->resent = true;
    return true;
}

void locked_request_finish(struct redis_request *request) {
    struct request_progress *progress = &request->progress;
    locked_request_set_state(request, REQUEST_STATE_FINISHED, nullptr);
    if (request->error.status != LOCKED_OK) {
        request->uncertain |= request->resent;
        request->tracked = false;
        if (!progress->refused_by_grace)
            request->not_before = 0;
        freeReplyObject(request->reply);
        request->reply = nullptr;
    }
    if (!progress->is_node_request)
        set_store_reachable(&progress->io->pool->context->health,
                            request->error.status != LOCKED_UNAVAILABLE ||
                                progress->refused_by_grace);
    progress->on_finished(request);
}

void locked_request_fail(struct redis_request *request, const struct error *error) {
    request->error = *error;
    locked_request_finish(request);
}

void locked_request_fail_all(struct redis_request **list, const struct error *error) {
    while (*list != nullptr)
        locked_request_fail(*list, error);
}

void locked_request_fail_uncertain(struct redis_request *request, const struct error *error) {
    request->uncertain = true;
    locked_request_fail(request, error);
}
