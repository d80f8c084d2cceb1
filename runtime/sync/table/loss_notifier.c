#include "sync/table/loss_notifier.h"

#include <locked/lock.h>
#include <utlist.h>

#include "core/bytes.h"
#include "core/emergency_pool.h"
#include "core/module.h"
#include "core/thread.h"
#include "core/thread_pool.h"
#include "sync/context/call_context.h"
#include "telemetry/log.h"

struct loss {
    struct loss *next;
    struct job job;
    struct site_metrics *metrics;
    enum loss_cause cause;
    size_t key_size;
    char key[];
};

struct listener {
    locked_lost_fn *callback;
    void *context;
};

static const char *const cause_descriptions[] = {
    [LOSS_EXPIRED] = "its lease expired",
    [LOSS_REMOVED] = "it was removed from the store",
    [LOSS_SERVER_REPLACED] = "the server restarted or failed over without it",
    [LOSS_NO_MAJORITY] = "too few of the quorum's reachable servers had it",
    [LOSS_FORCE_UNLOCKED] = "it was unlocked by force"};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct listener listener;

HOLD_ACROSS_FORK(mutex, nullptr)

void locked_on_lost(locked_lost_fn *callback, void *context) {
    locked_pin_module((uintptr_t)callback);
    pthread_mutex_lock(&mutex);
    listener = (struct listener){callback, context};
    pthread_mutex_unlock(&mutex);
}

static struct listener get_listener(void) {
    pthread_mutex_lock(&mutex);
    struct listener current = listener;
    pthread_mutex_unlock(&mutex);
    return current;
}

static void run_callback(struct job *job) {
    struct loss *loss = CONTAINER_OF(job, struct loss, job);
    struct listener current = get_listener();
    if (current.callback != nullptr)
        current.callback(loss->key, loss->key_size, current.context);
    locked_emergency_free(loss);
}

void locked_add_loss(struct loss **losses, struct locked_bytes key, struct site_metrics *metrics,
                     enum loss_cause cause) {
    /* exit() removes this process's owner ids from the store while its threads still run. */
    if (cause == LOSS_REMOVED && locked_is_exiting())
        return;
    struct loss *loss = locked_emergency_allocate(sizeof *loss + key.size + 1);
    if (loss == nullptr)
        return; /* the call's status still reports it */
    *loss = (struct loss){
        .job.run = run_callback, .metrics = metrics, .cause = cause, .key_size = key.size};
    memcpy(loss->key, key.data, key.size);
    loss->key[key.size] = '\0';
    LL_PREPEND(*losses, loss);
}

void locked_report_losses(struct loss *losses) {
    while (losses != nullptr) {
        struct loss *loss = losses;
        losses = loss->next;
        struct locked_bytes key = {loss->key, loss->key_size};
        locked_record_loss(loss->metrics, key);
        locked_log(LOG_LOSS, "lost %s: %s", locked_quote_key(key).text,
                   cause_descriptions[loss->cause]);
        if (get_listener().callback != nullptr)
            locked_thread_pool_submit(POOL_CALLBACK, &loss->job);
        else
            locked_emergency_free(loss);
    }
}
