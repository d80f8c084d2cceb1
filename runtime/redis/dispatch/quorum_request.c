#include "redis/dispatch/quorum_request.h"

#include <stdlib.h>
#include <utlist.h>

#include "redis/dispatch/caller.h"
#include "redis/pipeline/send_queue.h"

/* A split vote on a grant does not wait for a server that has been silent this long. */
#define MAX_SILENCE (100 * MILLISECOND)

/* A server with this many late requests counts as stalled. */
#define MAX_LATE_REQUESTS 8192

/* For how long a server is awaited after a late no. It spans the interval of polling. */
#define AWAIT_DURATION SECOND

/* For how long one request awaits a server. A grant sends no verification or renewal meanwhile. */
#define AWAIT_TIMEOUT (400 * MILLISECOND)

#define MAX_FREE_REQUESTS 1024

/* It outlives `request` while node requests are in progress, so it has a copy of the keys and
 * arguments. */
struct quorum_request {
    struct quorum *quorum;
    struct quorum_request *prev, *next;
    struct redis_request *request; /* nullptr once decided */
    nanos started_at;
    size_t reference_count; /* one for each unfinished node request, and one while they are being
                               queued */
    struct buffer copy;
    struct redis_request node_requests[];
};

struct vote_count {
    size_t yes, no, pending, responsive, permanent;
    size_t rejection_count; /* `no` without the ignored servers that said yes */
    uint32_t accepting_servers, rejecting_servers, pending_servers;
    int64_t min_yes, max_no;
    bool resent, uncertain;
    nanos not_before;
    const struct error *error;
};

static void free_quorum_request(struct quorum_request *quorum_request) {
    locked_buffer_free(&quorum_request->copy);
    free(quorum_request);
}

static struct send_queue *get_node_queue(const struct redis_request *node_request) {
    return &node_request->progress.target->queues[node_request->progress.io->kind];
}

static size_t get_server_index(const struct redis_request *node_request) {
    return (size_t)(node_request - node_request->progress.quorum_request->node_requests);
}

static uint32_t get_server_bit(const struct redis_request *node_request) {
    size_t index = get_server_index(node_request);
    return index < MAX_SERVER_SET_SIZE ? UINT32_C(1) << index : 0;
}

/* As opposed to a release or a query. */
static bool is_grant(const struct redis_request *request) {
    return request->min_uptime_ms > 0 || (request->flags & REQUEST_REPLICATED);
}

/* Whether the vote of an unfinished `node_request` is worth waiting for. Only an acquisition gives
 * up early, since it can be retried. */
static bool is_responsive(const struct redis_request *node_request, nanos now) {
    const struct pipeline *pipeline = node_request->progress.pipeline;
    nanos since = pipeline != nullptr ? pipeline->active_at
                                      : node_request->progress.quorum_request->started_at;
    return node_request->progress.io->kind == IO_LOOP || !is_grant(node_request) ||
           now - since < MAX_SILENCE;
}

static void add_failure(struct vote_count *votes, const struct error *error) {
    votes->permanent += !error->transient;
    if (votes->error == nullptr || (votes->error->transient && !error->transient))
        votes->error = error;
}

static void add_vote(struct vote_count *votes, const struct redis_request *node_request) {
    uint32_t server = get_server_bit(node_request);
    int64_t vote = node_request->integer;
    votes->rejection_count += vote < 0;
    *(vote >= 0 ? &votes->accepting_servers : &votes->rejecting_servers) |= server;
    if (vote >= 0 && !(node_request->ignored_servers & server)) {
        votes->yes++;
        votes->min_yes = min_i64(votes->min_yes, vote);
    } else {
        votes->no++;
        votes->max_no = max_i64(votes->max_no, min_i64(vote, -1));
    }
}

static struct vote_count count_votes(const struct quorum_request *quorum_request) {
    struct vote_count votes = {.min_yes = INT64_MAX, .max_no = INT64_MIN};
    nanos now = read_clock();
    for (size_t i = 0; i < quorum_request->quorum->size; i++) {
        const struct redis_request *node_request = &quorum_request->node_requests[i];
        votes.resent |= node_request->resent;
        votes.uncertain |= node_request->uncertain;
        if (node_request->progress.state != REQUEST_STATE_FINISHED) {
            votes.pending++;
            votes.pending_servers |= get_server_bit(node_request);
            votes.responsive += is_responsive(node_request, now);
        } else if (node_request->error.status != LOCKED_OK) {
            add_failure(&votes, &node_request->error);
            votes.not_before = max_i64(votes.not_before, node_request->not_before);
        } else {
            add_vote(&votes, node_request);
        }
    }
    return votes;
}

static bool is_certain(const struct quorum *quorum, const struct vote_count *votes) {
    if (votes->yes >= quorum->majority || votes->pending == 0)
        return true;
    if (votes->yes + votes->no >= quorum->majority)
        return votes->yes + votes->responsive < quorum->majority;
    if (votes->yes + votes->no + votes->pending >= quorum->majority)
        return false;
    /* No majority can answer. The rest may still show that the cause is permanent. */
    size_t blocking_count = quorum->size - quorum->majority + 1;
    return votes->permanent == 0 || votes->permanent >= blocking_count ||
           votes->permanent + votes->responsive < blocking_count;
}

/* The servers whose votes the request waits for, even if its result is certain. */
static uint32_t get_awaited_servers(const struct quorum_request *quorum_request) {
    const struct quorum *quorum = quorum_request->quorum;
    const struct redis_request *request = quorum_request->request;
    if (request->target_servers != 0)
        return request->target_servers;
    return (request->flags & REQUEST_TRACKED) && quorum_request->started_at < quorum->awaited_until
               ? quorum->awaited_servers
               : 0;
}

static void set_no_majority_error(const struct quorum *quorum, const struct vote_count *votes,
                                  struct error *error) {
    if (votes->permanent > quorum->size - quorum->majority)
        *error = *votes->error;
    else
        locked_fail_outage(error, "no majority of the %zu servers in the quorum has voted: %s",
                           quorum->size,
                           votes->error != nullptr ? votes->error->text : "timed out");
}

/* Whether a server has restarted since its vote, which the result then predates. */
static bool has_outdated_vote(const struct quorum_request *quorum_request,
                              const struct vote_count *votes) {
    const struct quorum *quorum = quorum_request->quorum;
    for (size_t i = 0; i < quorum->size && i < MAX_SERVER_SET_SIZE; i++)
        if ((votes->accepting_servers >> i & 1) &&
            quorum_request->node_requests[i].server_run_id != quorum->run_ids[i])
            return true;
    return false;
}

static void finish_with_votes(struct quorum_request *quorum_request,
                              const struct vote_count *votes) {
    struct quorum *quorum = quorum_request->quorum;
    struct redis_request *request = quorum_request->request;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head without `next` is its own tail */
    DL_DELETE(quorum->undecided, quorum_request);
    quorum_request->request = nullptr;
    for (size_t i = 0; i < quorum->size; i++) {
        struct redis_request *node_request = &quorum_request->node_requests[i];
        node_request->progress.is_late = node_request->progress.state != REQUEST_STATE_FINISHED;
        get_node_queue(node_request)->late_request_count += node_request->progress.is_late;
    }

    size_t required_count = request->target_servers != 0
                                ? (size_t)__builtin_popcount(request->target_servers)
                                : quorum->majority;
    bool yes = votes->yes >= required_count &&
               quorum->dispatcher->topology.duplicate_error.status == LOCKED_OK;
    request->accepting_servers = votes->accepting_servers;
    request->rejecting_servers = votes->rejecting_servers;
    request->is_minority_rejection =
        !yes && quorum->size - votes->rejection_count >= quorum->majority;
    request->server_run_id =
        1 + quorum->restart_count - (yes && has_outdated_vote(quorum_request, votes));
    request->resent = votes->resent;
    request->uncertain =
        !yes && (votes->uncertain || votes->resent || votes->yes + votes->pending > 0);
    if (quorum->dispatcher->topology.duplicate_error.status != LOCKED_OK)
        request->error = quorum->dispatcher->topology.duplicate_error;
    else if (votes->yes + votes->no >= required_count)
        request->integer = yes ? votes->min_yes : votes->max_no;
    else
        set_no_majority_error(quorum, votes, &request->error);
    if (request->error.status != LOCKED_OK && request->error.transient) {
        request->not_before = votes->not_before;
        request->progress.refused_by_grace = true;
    }
    locked_request_finish(request);
}

static void finish_if_certain(struct quorum_request *quorum_request) {
    if (quorum_request->request == nullptr)
        return;
    struct vote_count votes = count_votes(quorum_request);
    if (is_certain(quorum_request->quorum, &votes) &&
        (!(votes.pending_servers & get_awaited_servers(quorum_request)) ||
         read_clock() - quorum_request->started_at >= AWAIT_TIMEOUT))
        finish_with_votes(quorum_request, &votes);
}

void locked_quorum_expire(struct quorum_request *quorum_request) {
    struct vote_count votes = count_votes(quorum_request);
    finish_with_votes(quorum_request, &votes);
}

void locked_quorum_check_undecided(struct quorum *quorum) {
    struct quorum_request *quorum_request, *next_item;
    DL_FOREACH_SAFE(quorum->undecided, quorum_request, next_item)
        finish_if_certain(quorum_request);
}

static void release_quorum_request(struct quorum *quorum, struct quorum_request *quorum_request) {
    quorum->running--;
    if (quorum->free_count == MAX_FREE_REQUESTS) {
        free_quorum_request(quorum_request);
        return;
    }
    locked_buffer_clear(&quorum_request->copy);
    LL_PREPEND(quorum->free_list, quorum_request);
    quorum->free_count++;
}

static void drop_reference(struct quorum_request *quorum_request) {
    finish_if_certain(quorum_request);
    if (--quorum_request->reference_count == 0)
        release_quorum_request(quorum_request->quorum, quorum_request);
}

/* A restarted server has lost the locks that it granted, so it has no vote until they would have
 * expired. */
static bool check_min_uptime(struct redis_request *node_request) {
    const struct redis_node *node = node_request->progress.target;
    return node_request->min_uptime_ms <= 0 ||
           add_ms(node->info.started, node_request->min_uptime_ms) <=
               node_request->progress.quorum_request->started_at ||
           locked_fail_outage(
               &node_request->error,
               "Redis at %s has no vote until it has been up for one lease (%lld ms)",
               node->server.name, (long long)node_request->min_uptime_ms);
}

static void note_reply(struct quorum *quorum, const struct redis_request *node_request) {
    uint32_t server = get_server_bit(node_request);
    if (server == 0)
        return;
    uint64_t *run_id = &quorum->run_ids[get_server_index(node_request)];
    quorum->restart_count += *run_id != 0 && *run_id != node_request->server_run_id;
    *run_id = node_request->server_run_id;
    if (node_request->progress.is_late && node_request->integer < 0 &&
        (node_request->flags & REQUEST_TRACKED)) {
        nanos now = read_clock();
        quorum->awaited_servers =
            server | (now < quorum->awaited_until ? quorum->awaited_servers : 0);
        quorum->awaited_until = now + AWAIT_DURATION;
    }
}

static void count_node_result(struct redis_request *node_request) {
    struct quorum *quorum = node_request->progress.quorum_request->quorum;
    locked_heap_remove(&quorum->dispatcher->deadlines, &node_request->progress.timer);
    if (node_request->error.status == LOCKED_OK)
        note_reply(quorum, node_request);
    else if (node_request->target_servers == 0)
        quorum->awaited_servers &= ~get_server_bit(node_request);
    if (node_request->progress.is_late)
        get_node_queue(node_request)->late_request_count--;
    else if (node_request->error.status == LOCKED_OK && !check_min_uptime(node_request))
        node_request->uncertain = true;
    drop_reference(node_request->progress.quorum_request);
}

/* Returns a copy of the keys followed by the arguments. */
static const struct locked_bytes *copy_arguments(struct buffer *copy,
                                                 const struct redis_request *request) {
    size_t count = request->key_count + request->arg_count;
    size_t size = count * sizeof(struct locked_bytes);
    for (size_t i = 0; i < count; i++)
        size += i < request->key_count ? request->keys[i].size
                                       : request->args[i - request->key_count].size;
    struct locked_bytes *arguments = (void *)locked_buffer_reserve(copy, size);
    if (arguments == nullptr)
        return nullptr;
    copy->size = count * sizeof *arguments;
    for (size_t i = 0; i < count; i++) {
        struct locked_bytes argument =
            i < request->key_count ? request->keys[i] : request->args[i - request->key_count];
        arguments[i] = (struct locked_bytes){copy->data + copy->size, argument.size};
        locked_buffer_append(copy, argument.data, argument.size);
    }
    return arguments;
}

static struct quorum_request *allocate_quorum_request(struct quorum *quorum) {
    struct quorum_request *quorum_request = quorum->free_list;
    if (quorum_request != nullptr) {
        quorum->free_list = quorum_request->next;
        quorum->free_count--;
    } else {
        quorum_request = calloc(1, sizeof *quorum_request +
                                       quorum->size * sizeof *quorum_request->node_requests);
    }
    quorum->running += quorum_request != nullptr;
    return quorum_request;
}

static struct quorum_request *create_quorum_request(struct quorum *quorum,
                                                    struct redis_request *request) {
    struct quorum_request *quorum_request = allocate_quorum_request(quorum);
    if (quorum_request == nullptr)
        return nullptr;
    const struct locked_bytes *arguments = copy_arguments(&quorum_request->copy, request);
    if (arguments == nullptr) {
        release_quorum_request(quorum, quorum_request);
        return nullptr;
    }
    quorum_request->quorum = quorum;
    quorum_request->request = request;
    quorum_request->started_at = read_clock();
    quorum_request->reference_count = quorum->size + 1;
    struct redis_node *node = quorum->dispatcher->topology.pool.nodes;
    for (size_t i = 0; i < quorum->size; i++, node = node->next) {
        struct redis_request *node_request = &quorum_request->node_requests[i];
        *node_request = *request;
        node_request->keys = arguments;
        node_request->args = arguments + request->key_count;
        locked_request_prepare(node_request, request->progress.io, request->progress.timer.due,
                               count_node_result);
        node_request->progress.is_node_request = true;
        node_request->progress.quorum_request = quorum_request;
        node_request->progress.target = node;
    }
    request->progress.quorum_request = quorum_request;
    locked_request_set_state(request, REQUEST_STATE_AWAITING_QUORUM, nullptr);
    DL_APPEND(quorum->undecided, quorum_request);
    return quorum_request;
}

static size_t count_healthy_nodes(const struct quorum *quorum, enum io_kind io) {
    size_t count = 0;
    const struct redis_node *node;
    LL_FOREACH(quorum->dispatcher->topology.pool.nodes, node)
        count += !node->queues[io].is_unhealthy;
    return count;
}

/* An unhealthy server is skipped while the others can form a majority. But it may have recovered
 * since the last attempt to connect, and have the key, so a release awaits a new connection. */
static bool is_skipped(const struct redis_request *node_request) {
    const struct quorum *quorum = node_request->progress.quorum_request->quorum;
    const struct send_queue *queue = get_node_queue(node_request);
    return queue->is_unhealthy && (is_grant(node_request) || queue->pipelines != nullptr) &&
           count_healthy_nodes(quorum, queue->io->kind) >= quorum->majority;
}

/* Returns false with the error of `node_request` set. */
static bool should_send(struct redis_request *node_request) {
    struct send_queue *queue = get_node_queue(node_request);
    if (node_request->target_servers != 0 &&
        !(node_request->target_servers & get_server_bit(node_request)))
        return locked_fail_outage(&node_request->error, "the request is not for Redis at %s",
                                  queue->node->server.name);
    bool is_overloaded = queue->late_request_count >= MAX_LATE_REQUESTS;
    if (is_overloaded && queue->pipeline != nullptr &&
        read_clock() - queue->pipeline->active_at >= MAX_SILENCE)
        locked_pipeline_mark_stalled(queue->pipeline);
    if (!is_overloaded && !is_skipped(node_request))
        return queue->pipeline == nullptr || check_min_uptime(node_request);
    locked_send_queue_connect(queue);
    if (!is_grant(node_request))
        node_request->uncertain = locked_send_queue_send_and_ignore(queue, node_request);
    return locked_fail_outage(&node_request->error, "Redis at %s does not answer",
                              queue->node->server.name);
}

void locked_quorum_start(struct redis_request *request) {
    struct dispatcher *dispatcher = get_dispatcher(request->progress.io->pool);
    struct quorum *quorum = &dispatcher->quorum;
    if (dispatcher->topology.duplicate_error.status != LOCKED_OK) {
        locked_request_fail(request, &dispatcher->topology.duplicate_error);
        return;
    }
    struct quorum_request *quorum_request = create_quorum_request(quorum, request);
    if (quorum_request == nullptr) {
        locked_fail_no_memory(&request->error);
        locked_request_finish(request);
        return;
    }
    for (size_t i = 0; i < quorum->size; i++) {
        struct redis_request *node_request = &quorum_request->node_requests[i];
        if (should_send(node_request)) {
            locked_dispatcher_add_timer(dispatcher, node_request);
            locked_dispatcher_enqueue(get_node_queue(node_request), node_request);
            if (quorum_request->request != nullptr)
                locked_caller_set_batch(request, get_node_queue(node_request));
        } else {
            locked_request_finish(node_request);
        }
    }
    locked_dispatcher_schedule_poll(dispatcher);
    drop_reference(quorum_request);
}

void locked_quorum_init(struct quorum *quorum, struct dispatcher *dispatcher, size_t size) {
    *quorum = (struct quorum){.dispatcher = dispatcher, .size = size, .majority = size / 2 + 1};
}

void locked_quorum_destroy(struct quorum *quorum) {
    assert(quorum->running == 0);
    struct quorum_request *quorum_request, *next_item;
    LL_FOREACH_SAFE(quorum->free_list, quorum_request, next_item)
        free_quorum_request(quorum_request);
}
