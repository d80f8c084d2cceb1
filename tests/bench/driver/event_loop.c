/* One thread with many acquisitions in flight. The library's callback only queues a completion,
 * and the loop's thread handles it, as in the Java driver. */
#include <pthread.h>
#include <stdlib.h>

#include "operations.h"

/* One key, which alternates between acquisition and release. */
struct slot {
    long key;
    struct locked_owner *owner;
    struct locked_pending *pending;
    bool is_acquiring;
    int64_t start_ns;
    struct slot *next;
};

static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_not_empty = PTHREAD_COND_INITIALIZER;
static struct slot *queue_head;
static struct slot **queue_tail = &queue_head;

static void enqueue_completion(struct locked_pending *, void *context) {
    struct slot *slot = context;
    pthread_mutex_lock(&queue_mutex);
    slot->next = nullptr;
    *queue_tail = slot;
    queue_tail = &slot->next;
    pthread_mutex_unlock(&queue_mutex);
    pthread_cond_signal(&queue_not_empty);
}

/* Waits for a completion, and returns the list of all that are queued. */
static struct slot *dequeue_completions(void) {
    pthread_mutex_lock(&queue_mutex);
    while (!queue_head)
        pthread_cond_wait(&queue_not_empty, &queue_mutex);
    struct slot *completed = queue_head;
    queue_head = nullptr;
    queue_tail = &queue_head;
    pthread_mutex_unlock(&queue_mutex);
    return completed;
}

/* Returns false, and starts nothing, once `deadline_ns` has passed. */
static bool start_acquisition(struct worker *worker, struct slot *slot, int64_t deadline_ns) {
    slot->start_ns = driver_get_time_ns();
    if (slot->start_ns >= deadline_ns)
        return false;
    char key[JOB_TEXT_SIZE];
    worker->key = slot->key;
    format_key(worker, key);
    struct locked_options options = LOCKED_DEFAULTS;
    options.wait = LOCKED_FOREVER;
    options.owner = slot->owner;
    slot->is_acquiring = true;
    check_status(locked_lock_async(&(const char *){key}, 1, &options, enqueue_completion, slot,
                                   &slot->pending));
    return true;
}

/* Returns whether `slot` has another operation in flight. */
static bool handle_completion(struct worker *worker, struct slot *slot, int64_t deadline_ns) {
    check_status(locked_finish(slot->pending));
    if (!slot->is_acquiring)
        return start_acquisition(worker, slot, deadline_ns);
    worker->key = slot->key;
    driver_body(worker);
    driver_record_wait(worker, worker->entered_ns - slot->start_ns);
    slot->is_acquiring = false;
    check_status(locked_release_async(slot->owner, enqueue_completion, slot, &slot->pending));
    return true;
}

void run_event_loop(struct worker *worker) {
    long slot_count = worker->job->in_flight;
    struct slot *slots = calloc((size_t)slot_count, sizeof *slots);
    if (!slots)
        driver_fail("calloc", "out of memory");
    for (long i = 0; i < slot_count; i++) {
        slots[i] = (struct slot){.key = i, .owner = locked_owner_new()};
        if (!slots[i].owner)
            driver_fail("locked_owner_new", "out of memory");
    }

    int64_t deadline_ns = driver_start_sample(worker);
    long active_count = 0;
    for (long i = 0; i < slot_count; i++)
        active_count += start_acquisition(worker, &slots[i], deadline_ns);
    while (active_count > 0)
        for (struct slot *slot = dequeue_completions(), *next; slot; slot = next) {
            next = slot->next;
            active_count -= !handle_completion(worker, slot, deadline_ns);
        }

    for (long i = 0; i < slot_count; i++)
        check_status(locked_owner_free(slots[i].owner));
    free(slots);
}
