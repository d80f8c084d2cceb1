#include "redis/pipeline/fallback.h"

#define MAX_DELAY (200 * MILLISECOND)
#define DELAYS_PER_WATCHDOG 10

static bool has_fallback(const struct send_queue *queue) {
    return queue->io->kind == IO_LOOP && queue->node->queues[IO_CALLERS].pipeline != nullptr;
}

bool locked_fallback_is_active(struct send_queue *queue) {
    if (!has_fallback(queue))
        return false;
    struct node_pool *pool = queue->io->pool;
    struct client_context *context = pool->context;
    nanos now = read_clock();
    if (queue->fallback_at == 0) {
        nanos watchdog = context->settings->watchdog_ms * MILLISECOND;
        queue->fallback_at = now + min_i64(watchdog / DELAYS_PER_WATCHDOG, MAX_DELAY);
    }
    if (now >= queue->fallback_at)
        return true;
    if (pool->fallback_due == 0 || queue->fallback_at < pool->fallback_due)
        pool->fallback_due = queue->fallback_at;
    locked_context_schedule_tick(context, queue->fallback_at);
    return false;
}

bool locked_fallback_activate(struct send_queue *queue) {
    queue->fallback_at = read_clock();
    return has_fallback(queue);
}
