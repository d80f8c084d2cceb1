#include "store/memory/client_queue.h"

#define QUEUE_ENTRY_TTL_MS 4000
#define OPEN_TURN_MS 10

/* Open turns for clients that only poll. */
#define TURN_INTERVAL_MS 500
#define LONG_TURN_INTERVAL_MS 10000
#define LONG_TURN_MS 140

/* No client has this id. */
#define UNQUEUED_ID UINT64_MAX

/* A transition whose owner is the client as a whole. */
static struct transition select_client(const struct transition *transition, uint64_t client_id) {
    struct transition selected = *transition;
    selected.owner = (struct memory_owner){client_id, STORE_QUEUED_CLIENT};
    return selected;
}

static struct record *get_head(const struct transition *transition) {
    return transition->entry->records[RECORD_QUEUED_CLIENT];
}

static bool remove_client_record(const struct transition *transition, enum record_type type) {
    struct transition client = select_client(transition, transition->owner.client_id);
    return locked_memory_remove_own_record(&client, type);
}

/* False if the client has no subscription. */
static bool notify_client(const struct transition *transition, uint64_t client_id) {
    const struct memory_context *context = transition->context;
    struct memory_notification notification = {.name = get_entry_name(transition->entry),
                                               .waiter = {client_id, STORE_QUEUED_CLIENT}};
    return context->notify != nullptr && client_id != UNQUEUED_ID &&
           context->notify(context->argument, &notification) > 0;
}

/* Creates or refreshes it. NULL if memory ran out. */
static struct record *put_schedule(const struct transition *transition) {
    bool is_new = transition->entry->records[RECORD_TURN_SCHEDULE] == nullptr;
    struct transition unqueued = select_client(transition, UNQUEUED_ID);
    struct record *schedule =
        locked_memory_put_record(&unqueued, RECORD_TURN_SCHEDULE, QUEUE_ENTRY_TTL_MS);
    if (schedule != nullptr && is_new) {
        schedule->value.turn_time = add_ms(transition->context->now, TURN_INTERVAL_MS);
        schedule->value.long_turn_time = add_ms(transition->context->now, LONG_TURN_INTERVAL_MS);
    }
    return schedule;
}

static void begin_open_turn(const struct transition *transition) {
    struct record *schedule = put_schedule(transition);
    if (schedule == nullptr)
        return;
    nanos now = transition->context->now;
    int64_t turn_ms = OPEN_TURN_MS;
    if (schedule->value.long_turn_time <= now) {
        schedule->value.long_turn_time = add_ms(now, LONG_TURN_INTERVAL_MS);
        turn_ms = LONG_TURN_MS;
    }
    schedule->value.turn_time = add_ms(now, turn_ms + TURN_INTERVAL_MS);
    struct transition unqueued = select_client(transition, UNQUEUED_ID);
    locked_memory_put_record(&unqueued, RECORD_OPEN_TURN, turn_ms);
}

enum store_outcome locked_memory_enqueue_client(const struct transition *transition) {
    bool is_queued = uses_client_queue(transition->request);
    if (transition->parameters->waiter_ttl_ms == 0 ||
        (!is_queued && get_head(transition) == nullptr))
        return STORE_REJECTED;
    if (transition->entry->records[RECORD_TURN_SCHEDULE] != nullptr)
        put_schedule(transition);
    struct transition client =
        select_client(transition, is_queued ? transition->owner.client_id : UNQUEUED_ID);
    struct record *entry =
        locked_memory_put_record(&client, RECORD_QUEUED_CLIENT, QUEUE_ENTRY_TTL_MS);
    if (entry == nullptr)
        return locked_memory_fail_allocation(transition);
    return STORE_REJECTED;
}

static void dequeue_client(const struct transition *transition) {
    /* Another call of the client may have begun to wait under the entry. */
    if (remove_client_record(transition, RECORD_QUEUED_CLIENT))
        notify_client(transition, transition->owner.client_id);
    struct record *head = get_head(transition);
    if (head != nullptr && head->next == nullptr && head->owner.client_id == UNQUEUED_ID)
        locked_memory_remove_record(transition->state, head);
}

bool locked_memory_remove_reservation(const struct transition *transition) {
    return remove_client_record(transition, RECORD_GRANT);
}

/* A reservation is a kept grant, which no request other than ACQUIRE finds. */
static bool add_reservation(const struct transition *transition, uint64_t client_id) {
    struct transition client = select_client(transition, client_id);
    struct record *grant = locked_memory_put_record(&client, RECORD_GRANT, STORE_RESERVATION_MS);
    if (grant == nullptr)
        return false;
    grant->value.is_kept = true;
    transition->entry->value.type = OBJECT_EXCLUSIVE_LOCK;
    return true;
}

enum pop_result : uint8_t {
    POP_EMPTY,
    POP_OWN_ENTRY,
    POP_RESERVED
};

/* Pops entries until one is that of `own_id`, or of a subscribed client. */
static enum pop_result pop_next_entry(const struct transition *transition, uint64_t own_id) {
    for (struct record *head; (head = get_head(transition)) != nullptr;) {
        uint64_t client_id = head->owner.client_id;
        bool can_enter = transition->entry->grant_count == 0;
        locked_memory_remove_record(transition->state, head);
        if (client_id == own_id)
            return POP_OWN_ENTRY;
        if (notify_client(transition, client_id) && can_enter &&
            add_reservation(transition, client_id))
            return POP_RESERVED;
    }
    return POP_EMPTY;
}

static bool pass_turn(const struct transition *transition) {
    const struct record *schedule = transition->entry->records[RECORD_TURN_SCHEDULE];
    bool is_turn_due = schedule != nullptr && schedule->value.turn_time <= transition->context->now;
    enum pop_result result = is_turn_due ? POP_OWN_ENTRY : pop_next_entry(transition, UNQUEUED_ID);
    if (result == POP_RESERVED)
        put_schedule(transition);
    else if (get_head(transition) != nullptr)
        begin_open_turn(transition);
    else
        locked_memory_remove_records(transition->state, transition->entry, RECORD_TURN_SCHEDULE);
    return result == POP_RESERVED;
}

void locked_memory_notify_release(const struct transition *transition, bool is_free) {
    transition->result->is_reserved =
        is_free && uses_client_queue(transition->request) && pass_turn(transition);
    if (!transition->result->is_reserved)
        locked_memory_notify(transition, nullptr);
}

void locked_memory_leave_client_queue(const struct transition *transition) {
    if (!leaves_client_queue(transition->request))
        return;
    dequeue_client(transition);
    if (locked_memory_remove_reservation(transition))
        locked_memory_notify_release(transition, true);
}

bool locked_memory_take_turn(const struct transition *transition) {
    if (transition->parameters->waiter_ttl_ms == 0) {
        dequeue_client(transition);
        return true;
    }
    const struct record *open_turn = transition->entry->records[RECORD_OPEN_TURN];
    if (open_turn == nullptr &&
        pop_next_entry(transition, transition->owner.client_id) != POP_RESERVED)
        return true;
    transition->result->retry_after_ms =
        open_turn != nullptr ? locked_memory_get_ms_until(transition, get_expiry(open_turn))
                             : STORE_RESERVATION_MS;
    return false;
}
