#include "store/redis/reader_trim.h"

#include <hiredis/hiredis.h>
#include <stdlib.h>

#include "store_scripts.h"

/* read_release.lua adds it to a reply of 0 or more, and subtracts it from a negative one. */
static constexpr int64_t TRIM_FLAG = INT64_C(1) << 32;

/* Indexes into the keys and arguments of read_release.lua. */
enum {
    LOCK_KEY_INDEX = 0,
    DEADLINES_KEY_INDEX = 2,
    CHANNEL_ARGUMENT_INDEX = 1
};

static constexpr size_t FIXED_KEY_COUNT = 2;

struct trim_call {
    struct redis_request request;
    struct script_call *release;
    void (*done)(struct script_call *release);
    redisReply *lease_keys; /* owned; nullptr in the first call */
    struct locked_bytes keys[];
};

bool locked_extract_trim_flag(struct script_call *call) {
    struct redis_request *request = &call->redis_request;
    if (request->script != &locked_read_release_lua || request->error.status != LOCKED_OK ||
        llabs(request->integer) < TRIM_FLAG)
        return false;
    request->integer %= TRIM_FLAG;
    /* A quorum does not return arrays. */
    return call->store->settings->topology != TOPOLOGY_QUORUM;
}

/* Takes ownership of `lease_keys`, which may be nullptr. Returns nullptr if memory ran out. */
static struct trim_call *create_call(struct script_call *release, redisReply *lease_keys) {
    size_t key_count = FIXED_KEY_COUNT + (lease_keys != nullptr ? lease_keys->elements : 0);
    struct trim_call *call = malloc(sizeof *call + key_count * sizeof *call->keys);
    if (call == nullptr) {
        freeReplyObject(lease_keys);
        return nullptr;
    }
    *call =
        (struct trim_call){.request = {.script = &locked_read_trim_lua,
                                       .keys = call->keys,
                                       .key_count = key_count,
                                       .args = &release->redis_request.args[CHANNEL_ARGUMENT_INDEX],
                                       .arg_count = 1,
                                       .flags = REQUEST_IDEMPOTENT | REQUEST_RAW_REPLY},
                           .release = release,
                           .lease_keys = lease_keys};
    call->keys[0] = release->redis_request.keys[LOCK_KEY_INDEX];
    call->keys[1] = release->redis_request.keys[DEADLINES_KEY_INDEX];
    for (size_t i = FIXED_KEY_COUNT; i < key_count; i++) {
        const redisReply *key = lease_keys->element[i - FIXED_KEY_COUNT];
        call->keys[i] = (struct locked_bytes){key->str != nullptr ? key->str : "", key->len};
    }
    return call;
}

/* Frees the finished `call`. Returns the call that must follow it, or nullptr. */
static struct trim_call *finish_call(struct trim_call *call) {
    redisReply *reply = call->request.reply;
    struct trim_call *next_call = nullptr;
    if (call->lease_keys == nullptr && reply != nullptr && reply->elements > 0)
        next_call = create_call(call->release, reply);
    else
        freeReplyObject(reply);
    freeReplyObject(call->lease_keys);
    free(call);
    return next_call;
}

void locked_trim_readers(struct script_call *release, nanos deadline) {
    for (struct trim_call *call = create_call(release, nullptr); call != nullptr;
         call = finish_call(call))
        locked_redis_call(release->store->base.redis, &(struct redis_request *){&call->request}, 1,
                          deadline);
}

static void complete_call(struct redis_request *request);

static void submit_call(struct trim_call *call, struct script_call *release,
                        void (*done)(struct script_call *release)) {
    if (call == nullptr) {
        done(release);
        return;
    }
    call->done = done;
    call->request.done = complete_call;
    locked_redis_submit(release->store->base.redis, &call->request, release->deadline);
}

static void complete_call(struct redis_request *request) {
    struct trim_call *call = CONTAINER_OF(request, struct trim_call, request);
    struct script_call *release = call->release;
    auto done = call->done;
    submit_call(finish_call(call), release, done);
}

void locked_trim_readers_async(struct script_call *release,
                               void (*done)(struct script_call *release)) {
    submit_call(create_call(release, nullptr), release, done);
}
