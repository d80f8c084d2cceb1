#include "sync/engine/young_permits.h"

#include <utlist.h>
#include <xxhash.h>

#include "sync/engine/holder_publication.h"
#include "sync/table/lock_request.h"

#define MAX_IN_FLIGHT 256

struct young_permit {
    struct heap_node node;            /* due NEVER while its request is in flight */
    struct young_permit *prev, *next; /* in its bucket */
    struct label *label;
    uint64_t serial;
    nanos acquired_at;
    size_t allocation_size, name_size;
    char id[STORE_PERMIT_ID_SIZE];
    char name[];
};

static struct young_permit **get_bucket(struct young_permits *permits, const char *id) {
    uint64_t hash = XXH3_64bits(id, strnlen(id, STORE_PERMIT_ID_SIZE));
    return &permits->buckets[hash % YOUNG_PERMIT_BUCKET_COUNT];
}

/* The next four need the mutex. */

static struct young_permit *find_permit(struct young_permits *permits, const char *id) {
    struct young_permit *permit = *get_bucket(permits, id);
    while (permit != nullptr && strncmp(permit->id, id, sizeof permit->id) != 0)
        permit = permit->next;
    return permit;
}

static struct young_permit *get_first_permit(const struct young_permits *permits) {
    struct heap_node *node = permits->by_due_time.first;
    return node != nullptr ? CONTAINER_OF(node, struct young_permit, node) : nullptr;
}

static void schedule_publication(struct young_permits *permits) {
    const struct young_permit *first = get_first_permit(permits);
    if (first != nullptr && first->node.due < permits->task_due) {
        permits->task_due = first->node.due;
        schedule_task(permits->session->clock, &permits->task, permits->task_due);
    }
}

static void remove_permit(struct young_permits *permits, struct young_permit *permit) {
    locked_heap_remove(&permits->by_due_time, &permit->node);
    DL_DELETE(*get_bucket(permits, permit->id), permit);
    release_label(permit->label);
    free_list_release(&permits->free_permits, permit, permit->allocation_size);
}

static void handle_result(struct store_request *request) {
    struct command *command = get_command(request);
    struct young_permits *permits = command->session->young_permits;
    permits->in_flight_count--;
    nanos retry_time = get_session_time(command->session) + PUBLICATION_RETRY_DELAY;
    pthread_mutex_lock(&permits->mutex);
    struct young_permit *permit = find_permit(permits, command->permit_id); /* NULL if released */
    if (permit != nullptr && has_failed(&request->result) && request->result.error.transient)
        locked_heap_insert(&permits->by_due_time, &permit->node, retry_time);
    else if (permit != nullptr)
        remove_permit(permits, permit);
    schedule_publication(permits);
    pthread_mutex_unlock(&permits->mutex);
    locked_command_free(command);
}

static void publish_permit(struct young_permits *permits, struct young_permit *permit, nanos now) {
    struct session *session = permits->session;
    struct command *command = locked_create_holder_command(
        session, STORE_PERMIT, (struct locked_bytes){permit->name, permit->name_size},
        permit->serial, nullptr, permit->label, now - permit->acquired_at);
    locked_heap_insert(&permits->by_due_time, &permit->node,
                       command != nullptr ? NEVER : now + PUBLICATION_RETRY_DELAY);
    if (command == nullptr)
        return;
    memcpy(command->permit_id, permit->id, sizeof permit->id);
    permits->in_flight_count++;
    command->request.done = handle_result;
    session->store->operations->submit(session->store, &command->request,
                                       get_timeout_deadline(session, now));
}

static void publish_due_permits(struct loop_task *task) {
    struct young_permits *permits = CONTAINER_OF(task, struct young_permits, task);
    nanos now = get_session_time(permits->session);
    pthread_mutex_lock(&permits->mutex);
    permits->task_due = NEVER;
    struct young_permit *permit;
    while (permits->in_flight_count < MAX_IN_FLIGHT &&
           (permit = get_first_permit(permits)) != nullptr && permit->node.due <= now)
        publish_permit(permits, permit, now);
    if (permits->in_flight_count < MAX_IN_FLIGHT) /* otherwise the next result does it */
        schedule_publication(permits);
    pthread_mutex_unlock(&permits->mutex);
}

void locked_young_permits_init(struct young_permits *permits, struct session *session) {
    *permits = (struct young_permits){
        .session = session, .task.run = publish_due_permits, .task_due = NEVER};
    pthread_mutex_init(&permits->mutex, nullptr);
}

void locked_young_permits_stop(struct young_permits *permits) {
    pthread_mutex_lock(&permits->mutex);
    permits->task_due = 0;
    pthread_mutex_unlock(&permits->mutex);
    cancel_task(permits->session->clock, &permits->task);
}

void locked_young_permits_destroy(struct young_permits *permits) {
    for (struct young_permit *permit; (permit = get_first_permit(permits)) != nullptr;)
        remove_permit(permits, permit);
    free_list_destroy(&permits->free_permits);
    pthread_mutex_destroy(&permits->mutex);
}

void locked_add_young_permit(const struct call *call, const char *id) {
    struct young_permits *permits = call->session->young_permits;
    if (!call->session->store->keeps_holder_records)
        return;
    struct locked_bytes name = get_store_name(call->keys.ids);
    size_t size = sizeof(struct young_permit) + (name.size | 63);
    nanos now = get_session_time(call->session);
    pthread_mutex_lock(&permits->mutex);
    struct young_permit *permit = free_list_allocate(&permits->free_permits, &size);
    if (permit != nullptr) {
        *permit = (struct young_permit){.label = retain_label(call->label),
                                        .serial = call->requests[0].serial,
                                        .acquired_at = now,
                                        .allocation_size = size,
                                        .name_size = name.size};
        memcpy(permit->id, id, sizeof permit->id);
        memcpy(permit->name, name.data, name.size);
        DL_PREPEND(*get_bucket(permits, id), permit);
        locked_heap_insert(&permits->by_due_time, &permit->node, get_first_publication_time(now));
        schedule_publication(permits);
    }
    pthread_mutex_unlock(&permits->mutex);
}

bool locked_remove_young_permit(struct session *session, const char *id) {
    struct young_permits *permits = session->young_permits;
    pthread_mutex_lock(&permits->mutex);
    struct young_permit *permit = find_permit(permits, id);
    bool is_unpublished =
        permit != nullptr && permit->node.due == get_first_publication_time(permit->acquired_at);
    if (permit != nullptr)
        remove_permit(permits, permit);
    pthread_mutex_unlock(&permits->mutex);
    return is_unpublished;
}
