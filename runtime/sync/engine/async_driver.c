#include "sync/engine/async_driver.h"

#include <assert.h>

#include "sync/context/command.h"
#include "sync/engine/acquisition.h"
#include "sync/engine/release.h"
#include "sync/table/grant.h"
#include "sync/table/wakeup.h"

enum async_state : uint8_t {
    ASYNC_ACQUIRING,
    ASYNC_BEFORE_RELEASE, /* of the owner's newest call */
    ASYNC_RELEASING,
    ASYNC_DONE
};

struct async_call {
    pthread_mutex_t mutex; /* orders a cancellation and the changes of `state` */
    enum async_state state;
    struct session *session; /* a reference, until it is done */
    struct loop_task task;
    struct waker waker;
    atomic_size_t in_flight_count; /* a thread that is posting counts as one more */
    async_callback *done;
    void *context;

    struct call *call; /* NULL for a release */
    union {
        struct acquisition acquisition;
        struct {
            struct locked_owner *owner; /* NULL for a posted release */
            nanos deadline;
            struct error error;
            struct release release;
        };
    };
};

static void schedule_step(struct async_call *async) {
    schedule_task(async->session->clock, &async->task, 0);
}

static void handle_wakeup(struct waker *waker) {
    schedule_step(CONTAINER_OF(waker, struct async_call, waker));
}

static void set_state(struct async_call *async, enum async_state state) {
    pthread_mutex_lock(&async->mutex);
    async->state = state;
    pthread_mutex_unlock(&async->mutex);
}

/* Retains the session of the owner's newest call, which may differ from that of the previous. */
static void schedule_release(struct async_call *async) {
    async->session = get_grant_session(get_newest_ref(async->owner)->grant);
    retain_session(async->session);
    set_state(async, ASYNC_BEFORE_RELEASE);
    schedule_step(async);
}

static void handle_done(struct async_call *async) {
    struct session *session = async->session;
    bool has_more =
        async->call == nullptr && async->owner != nullptr && async->owner->refs != nullptr;
    set_state(async, ASYNC_DONE);
    cancel_task(session->clock, &async->task);
    if (has_more) {
        /* After an outage, the retry queue sends the rest. */
        async->deadline = async->release.has_outage ? 0 : async->deadline;
        schedule_release(async);
    }
    locked_session_release(session);
    if (!has_more)
        async->done(async->call != nullptr ? &async->call->error : &async->error, async->context);
}

static struct step take_step(struct async_call *async, nanos now) {
    assert(async->state != ASYNC_DONE);
    if (async->state == ASYNC_ACQUIRING)
        return locked_acquisition_step(&async->acquisition, now);
    if (async->state == ASYNC_BEFORE_RELEASE) {
        set_state(async, ASYNC_RELEASING);
        locked_release_init(&async->release, async->session, &async->error, async->deadline, now);
        async->release.waker = &async->waker;
        async->release.last_early_verification = &async->owner->last_early_verification;
        locked_release_add_call(&async->release, get_newest_ref(async->owner));
    }
    if (async->release.state == RELEASE_DONE) /* in the step of the thread that posted it */
        return (struct step){.action = STEP_DONE};
    return locked_release_step(&async->release, now);
}

static void advance(struct async_call *async);

static void handle_result(struct store_request *request) {
    struct async_call *async = get_command(request)->async_call;
    if (--async->in_flight_count == 0)
        advance(async);
}

static void send_requests(struct async_call *async, struct step step,
                          void (*send)(struct store *, struct store_request *, nanos)) {
    for (struct store_request *request = step.requests; request != nullptr;
         request = request->next) {
        get_command(request)->async_call = async;
        request->done = handle_result;
        async->in_flight_count++;
        send(async->session->store, request, step.deadline);
    }
}

static void advance(struct async_call *async) {
    struct step step = take_step(async, get_session_time(async->session));
    if (step.action == STEP_SEND)
        send_requests(async, step, async->session->store->operations->submit);
    else if (step.action == STEP_DONE)
        handle_done(async);
    else if (step.deadline != NEVER)
        schedule_task(async->session->clock, &async->task, step.deadline);
}

/* A wakeup while requests are in flight is not needed: their last result causes a step. */
static void run_task(struct loop_task *task) {
    struct async_call *async = CONTAINER_OF(task, struct async_call, task);
    if (async->in_flight_count == 0)
        advance(async);
}

static struct async_call *create_async_call(async_callback *done, void *context,
                                            struct error *error) {
    struct async_call *async = calloc(1, sizeof *async);
    if (async == nullptr) {
        locked_fail_no_memory(error);
        return nullptr;
    }
    pthread_mutex_init(&async->mutex, nullptr);
    async->task.run = run_task;
    async->waker.wake = handle_wakeup;
    async->done = done;
    async->context = context;
    return async;
}

struct async_call *locked_async_acquire(struct call *call, async_callback *done, void *context) {
    struct async_call *async = create_async_call(done, context, &call->error);
    if (async == nullptr || !locked_acquisition_init(&async->acquisition, call, &async->waker,
                                                     get_session_time(call->session))) {
        locked_async_free(async);
        return nullptr;
    }
    async->state = ASYNC_ACQUIRING;
    async->call = call;
    async->session = call->session;
    schedule_step(async);
    return async;
}

struct async_call *locked_async_release(struct locked_owner *owner, async_callback *done,
                                        void *context, struct error *error) {
    struct async_call *async = create_async_call(done, context, error);
    if (async == nullptr)
        return nullptr;
    async->owner = owner;
    async->deadline = NEVER;
    schedule_release(async);
    return async;
}

/* Lets local waiters send their attempts without waiting for the replies. */
static void mark_releases_posted(struct store_request *request) {
    for (; request != nullptr; request = request->next) {
        if (request->operation != STORE_RELEASE)
            continue;
        struct grant *grant = get_command(request)->grant;
        lock_shard(grant->lock->shard);
        grant->is_release_posted = true;
        locked_notify_change(grant->lock);
        locked_unlock_shard(grant->lock->shard);
    }
}

static void take_first_step(struct async_call *async) {
    async->in_flight_count = 1;
    struct step step = locked_release_step(&async->release, async->release.start_time);
    if (step.action == STEP_SEND) {
        send_requests(async, step, async->session->store->operations->post);
        mark_releases_posted(step.requests);
    }
    /* The mutex keeps the timer thread from freeing the call before its step is scheduled. */
    pthread_mutex_lock(&async->mutex);
    if (--async->in_flight_count == 0)
        schedule_step(async);
    pthread_mutex_unlock(&async->mutex);
}

bool locked_async_post_release(const struct release *release, async_callback *done, void *context,
                               struct async_call **async) {
    struct async_call *created = create_async_call(done, context, &(struct error){});
    if (created == nullptr)
        return false;
    *async = created;
    created->state = ASYNC_RELEASING;
    created->session = release->session;
    retain_session(created->session);
    created->error = *release->error;
    created->release = *release;
    created->release.error = &created->error;
    created->release.waker = &created->waker;
    take_first_step(created);
    return true;
}

void locked_async_cancel(struct async_call *async) {
    pthread_mutex_lock(&async->mutex);
    if (async->state == ASYNC_ACQUIRING) {
        atomic_store(&async->acquisition.is_cancelled, true);
        schedule_step(async);
    }
    pthread_mutex_unlock(&async->mutex);
}

void locked_async_free(struct async_call *async) {
    if (async == nullptr)
        return;
    locked_call_free(async->call);
    pthread_mutex_destroy(&async->mutex);
    free(async);
}
