#include "redis/post.h"

#include "redis/client_private.h"
#include "redis/dispatch/async_call.h"

void locked_redis_post(struct redis *redis, struct redis_request *request, nanos deadline) {
    locked_dispatcher_post(&redis->dispatcher, request, deadline);
}
