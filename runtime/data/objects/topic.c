#include <locked/data/topic.h>

#include <sched.h>
#include <stdlib.h>

#include <utlist.h>

#include "core/module.h"
#include "core/thread.h"
#include "core/thread_pool.h"
#include "data/command/shared_listener.h"
#include "telemetry/log.h"

/* After this many callbacks the job is requeued, so that a busy topic cannot starve other jobs. */
#define MAX_CALLBACKS_PER_JOB 256

/* While messages arrive at shorter intervals than this, the worker spins instead of sleeping. */
constexpr nanos MAX_SPIN_TIME = 75 * MICROSECOND;

struct message {
    struct message *prev, *next;
    bool follows_gap;
    size_t size;
    char data[];
};

struct locked_subscription {
    struct shared_listener shared;
    struct locked_subscriber subscriber;
    struct job job;
    struct message *backlog;
    size_t backlog_bytes;
    nanos last_message_at, spin_deadline;
    bool was_confirmed; /* by Redis, at least once */
    bool has_gap;       /* messages were lost after the backlog's last one */
    bool is_subscribed; /* from subscribing to unsubscribing */
    bool is_scheduled;  /* the job has a reference */
    bool is_in_callback;
    pthread_t callback_thread;
};

enum locked_status locked_topic_publish(struct locked_object topic, struct locked_bytes message,
                                        int64_t *receivers) {
    struct data_call call = {};
    struct data_step step = {topic, skip_replicas(WRITE("PUBLISH", KEY, message)),
                             as_integer(receivers)};
    locked_result_clear(&step.result);
    if (locked_data_begin(&call, DATA_TOPIC, topic.client))
        locked_data_send(&call, &step, 1);
    return locked_data_end(&call);
}

/* Removes the next message from the backlog. Returns NULL if a gap must be reported first. */
static struct message *pop_delivery(struct locked_subscription *subscription) {
    struct message *message = subscription->backlog;
    if (!message) {
        subscription->has_gap = false;
        return nullptr;
    }
    if (message->follows_gap) {
        message->follows_gap = false;
        return nullptr;
    }
    DL_DELETE(subscription->backlog, message);
    subscription->backlog_bytes -= sizeof *message + message->size;
    return message;
}

static void run_callback(const struct locked_subscription *subscription, struct message *message) {
    const struct locked_subscriber *subscriber = &subscription->subscriber;
    if (message)
        subscriber->message(locked_binary(message->data, message->size), subscriber->context);
    else if (subscriber->gap)
        subscriber->gap(subscriber->context);
    else
        locked_log(LOG_OUTAGE, "messages on topic %s may have been missed",
                   locked_quote_key(to_bytes(subscription->shared.name)).text);
    free(message);
}

static bool has_deliveries(const struct locked_subscription *subscription) {
    return subscription->is_subscribed && (subscription->backlog || subscription->has_gap);
}

/* Whether there is something to deliver. Spins until `spin_deadline` for the next message, which is
 * cheaper than a thread wakeup. */
static bool spin_for_delivery(struct locked_subscription *subscription) {
    while (!has_deliveries(subscription) && read_clock() < subscription->spin_deadline) {
        pthread_mutex_unlock(&subscription->shared.mutex);
        sched_yield();
        pthread_mutex_lock(&subscription->shared.mutex);
    }
    return has_deliveries(subscription);
}

static void deliver_messages(struct job *job) {
    struct locked_subscription *subscription = CONTAINER_OF(job, struct locked_subscription, job);
    struct shared_listener *shared = &subscription->shared;
    pthread_mutex_lock(&shared->mutex);
    subscription->is_in_callback = true;
    subscription->callback_thread = pthread_self();
    for (int i = 0; i < MAX_CALLBACKS_PER_JOB && spin_for_delivery(subscription); i++) {
        struct message *message = pop_delivery(subscription);
        pthread_mutex_unlock(&shared->mutex);
        run_callback(subscription, message);
        pthread_mutex_lock(&shared->mutex);
    }
    subscription->is_in_callback = false;
    pthread_cond_broadcast(&shared->changed);
    if (has_deliveries(subscription)) {
        locked_thread_pool_submit(POOL_MESSAGE, job);
        pthread_mutex_unlock(&shared->mutex);
    } else {
        subscription->is_scheduled = false;
        locked_listener_unlock_and_release(shared);
    }
}

static void schedule_delivery(struct locked_subscription *subscription) {
    if (subscription->is_scheduled || !has_deliveries(subscription))
        return;
    subscription->is_scheduled = true;
    subscription->shared.reference_count++;
    locked_thread_pool_submit(POOL_MESSAGE, &subscription->job);
}

static void enqueue_message(struct locked_subscription *subscription, struct locked_bytes bytes) {
    struct message *message = nullptr;
    if (subscription->backlog_bytes < LOCKED_TOPIC_BACKLOG)
        message = malloc(sizeof *message + bytes.size + 1);
    if (message) {
        message->follows_gap = subscription->has_gap;
        message->size = bytes.size;
        memcpy(message->data, bytes.data, bytes.size);
        message->data[bytes.size] = '\0';
        DL_APPEND(subscription->backlog, message);
        subscription->backlog_bytes += sizeof *message + bytes.size;
    }
    subscription->has_gap = !message;
}

static void on_event(struct shared_listener *shared, enum listen_event event,
                     struct locked_bytes message) {
    struct locked_subscription *subscription =
        CONTAINER_OF(shared, struct locked_subscription, shared);
    if (event == LISTEN_MESSAGE) {
        enqueue_message(subscription, message);
        nanos now = read_clock();
        subscription->spin_deadline =
            now - subscription->last_message_at < MAX_SPIN_TIME ? now + MAX_SPIN_TIME : 0;
        subscription->last_message_at = now;
    } else if (event == LISTEN_ACTIVE) {
        subscription->has_gap |= subscription->was_confirmed;
        subscription->was_confirmed = true;
    }
    schedule_delivery(subscription);
}

static void destroy_subscription(struct shared_listener *shared) {
    struct locked_subscription *subscription =
        CONTAINER_OF(shared, struct locked_subscription, shared);
    struct message *message, *next;
    DL_FOREACH_SAFE(subscription->backlog, message, next)
        free(message);
    free(subscription);
}

enum locked_status locked_topic_subscribe(struct locked_object topic,
                                          struct locked_subscriber subscriber,
                                          struct locked_subscription **subscription) {
    if (!subscription)
        return locked_data_refuse(topic, MESSAGE_NULL_RESULT);
    *subscription = nullptr;
    const char *reason =
        subscriber.message ? locked_data_validate_name(topic.name) : MESSAGE_NULL_CALLBACK;
    if (reason)
        return locked_data_refuse(topic, reason);
    locked_pin_module((uintptr_t)subscriber.message);
    locked_pin_module((uintptr_t)subscriber.gap);
    struct locked_subscription *created = malloc(sizeof *created);
    if (!created)
        return locked_data_fail_no_memory();
    *created = (struct locked_subscription){
        .shared = {.on_event = on_event, .destroy = destroy_subscription},
        .subscriber = subscriber,
        .job.run = deliver_messages};
    if (!locked_listener_init(&created->shared, topic.name))
        return locked_data_fail_no_memory();
    struct data_call call = {};
    if (locked_data_begin(&call, DATA_TOPIC, topic.client) &&
        locked_listener_start_and_wait(
            &created->shared, &call,
            "Redis did not confirm the subscription; the ACL must allow this channel")) {
        /* Only now may a callback run, which might use `*subscription` to unsubscribe. */
        *subscription = created;
        pthread_mutex_lock(&created->shared.mutex);
        created->is_subscribed = true;
        schedule_delivery(created);
        pthread_mutex_unlock(&created->shared.mutex);
    } else {
        locked_listener_close(&created->shared);
    }
    return locked_data_end(&call);
}

void locked_topic_unsubscribe(struct locked_subscription *subscription) {
    if (!subscription || locked_listener_is_inherited(&subscription->shared))
        return;
    struct shared_listener *shared = &subscription->shared;
    int cancel_state = disable_cancellation();
    pthread_mutex_lock(&shared->mutex);
    subscription->is_subscribed = false;
    while (subscription->is_in_callback &&
           !pthread_equal(subscription->callback_thread, pthread_self()))
        pthread_cond_wait(&shared->changed, &shared->mutex);
    locked_listener_unlock_and_close(shared);
    restore_cancellation(cancel_state);
}
