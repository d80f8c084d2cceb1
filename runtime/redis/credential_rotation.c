#include "redis/credential_rotation.h"

#include <utlist.h>

#include "config/provider_call.h"
#include "redis/pipeline/pipeline.h"
#include "redis/transport/handshake.h"

#define POLL_PERIOD (500 * MILLISECOND)
#define REPLY_POLL_DURATION (50 * MILLISECOND)

static void log_in_again(struct pipeline *pipeline, uint64_t version) {
    if (pipeline == nullptr || pipeline->stream->login_version >= version)
        return;
    struct node_pool *pool = pipeline->queue->io->pool;
    get_dispatcher(pool)->login_until = read_clock() + REPLY_POLL_DURATION;
    if (pipeline->pending_login_version != 0 || !locked_pipeline_reserve(pipeline, 1))
        return;
    pipeline->pending_login_version =
        locked_encode_login(&pool->transport->credentials, UINT64_MAX, &pipeline->stream->out);
    locked_pipeline_expect_internal(pipeline, REPLY_LOGIN);
}

static void poll_credentials(struct job *job) {
    struct credential_rotation *rotation = CONTAINER_OF(job, struct credential_rotation, job);
    struct node_pool *pool = &rotation->dispatcher->topology.pool;
    uint64_t version = locked_credentials_refresh(&pool->transport->credentials);
    locked_context_lock(pool->context);
    struct redis_node *node;
    LL_FOREACH(pool->nodes, node)
        for (size_t i = 0; i < QUEUE_COUNT; i++)
            log_in_again(node->queues[i].pipeline, version);
    locked_dispatcher_flush(rotation->dispatcher);
    locked_loop_schedule(&rotation->task,
                         min_i64(read_clock() + POLL_PERIOD, locked_credentials_get_refresh_time(
                                                                 &pool->transport->credentials)));
    locked_job_end(pool->context);
}

static void start_poll(struct loop_task *task) {
    struct credential_rotation *rotation = CONTAINER_OF(task, struct credential_rotation, task);
    struct client_context *context = rotation->dispatcher->context;
    locked_context_lock(context);
    if (!atomic_load(&context->closing))
        locked_job_start(context, &rotation->job, poll_credentials);
    locked_context_unlock(context);
}

void locked_rotation_init(struct credential_rotation *rotation, struct dispatcher *dispatcher) {
    *rotation = (struct credential_rotation){.dispatcher = dispatcher, .task.run = start_poll};
}

void locked_rotation_start(struct credential_rotation *rotation) {
    struct node_pool *pool = &rotation->dispatcher->topology.pool;
    struct credentials_source *source = &pool->transport->credentials;
    if (rotation->is_started)
        return;
    nanos due = locked_credentials_get_refresh_time(source);
    /* twemproxy changes its password only by restarting, and a failed AUTH logs a client out. */
    rotation->is_started =
        (source->path != nullptr && pool->context->ops->has_server_connections) ||
        locked_provider_get_generation() != 0;
    if (rotation->is_started)
        locked_loop_schedule(&rotation->task, min_i64(read_clock() + POLL_PERIOD, due));
}
