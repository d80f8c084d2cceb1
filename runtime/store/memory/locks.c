/* The transitions of exclusive, fair, read and write locks. */
#include "store/memory/client_queue.h"

/* How long a free lock is left to a waiter that may be dead. */
#define ABSENT_WAITER_TTL_MS 500

static bool is_locked(const struct name_entry *entry) {
    return entry->value.type == OBJECT_EXCLUSIVE_LOCK || entry->value.type == OBJECT_READ_LOCK;
}

/* A reservation is no holder. */
static bool is_held(const struct name_entry *entry) {
    return is_locked(entry) && entry->records[RECORD_GRANT]->owner.serial != STORE_QUEUED_CLIENT;
}

static bool has_other_type(const struct name_entry *entry) {
    return entry->value.type != OBJECT_NONE && !is_locked(entry);
}

static struct record *find_lock_grant(const struct transition *transition) {
    return is_locked(transition->entry) ? locked_memory_find_grant(transition, transition->owner)
                                        : nullptr;
}

/* With keep_ms, also one that its release keeps. */
static struct record *find_held_or_kept_grant(const struct transition *transition) {
    if (transition->parameters->keep_ms == 0 || !is_locked(transition->entry))
        return find_lock_grant(transition);
    struct record *grant = find_own_record(transition, RECORD_GRANT);
    return grant != nullptr && !grant->value.is_restoring ? grant : nullptr;
}

/* Removes the grant that reject_restoration() added. True if there was one. */
static bool remove_restoring_grant(const struct transition *transition) {
    struct record *grant = find_own_record(transition, RECORD_GRANT);
    if (grant == nullptr || !grant->value.is_restoring)
        return false;
    locked_memory_remove_record(transition->state, grant);
    if (transition->entry->grant_count == 0)
        transition->entry->value.type = OBJECT_NONE;
    return true;
}

/* When the last grant of a locked name expires. */
static nanos get_lock_expiry(const struct name_entry *entry) {
    nanos expiry = 0;
    for (const struct record *grant = entry->records[RECORD_GRANT]; grant != nullptr;
         grant = grant->next)
        expiry = max_i64(expiry, get_expiry(grant));
    return expiry;
}

static enum store_outcome grant_lock(const struct transition *transition, enum object_type type) {
    if (locked_memory_put_record(transition, RECORD_GRANT, transition->parameters->ttl_ms) ==
        nullptr)
        return locked_memory_fail_allocation(transition);
    transition->entry->value.type = type;
    locked_memory_remove_own_record(transition, RECORD_WAITER);
    locked_memory_remove_own_record(transition, RECORD_READER_BLOCK);
    return STORE_ACCEPTED;
}

static void limit_waiter_ttl(const struct transition *transition, struct record *waiter) {
    nanos expiry = add_ms(transition->context->now, ABSENT_WAITER_TTL_MS);
    locked_memory_set_expiry(transition->state, waiter, min_i64(get_expiry(waiter), expiry));
}

/* Creates or refreshes the requester's RECORD_WAITER or RECORD_READER_BLOCK. */
static bool put_waiter_record(const struct transition *transition, enum record_type type) {
    struct record *record =
        locked_memory_put_record(transition, type, transition->parameters->waiter_ttl_ms);
    if (record == nullptr)
        return false;
    bool is_fair = transition->request->kind == STORE_FAIR;
    struct memory_owner subscriber = {transition->owner.client_id,
                                      is_fair ? STORE_ORDERED_CLIENT : STORE_QUEUED_CLIENT};
    bool may_be_subscribed = is_fair ? transition->parameters->is_client_subscribed
                                     : uses_client_queue(transition->request);
    bool is_subscribed = may_be_subscribed && locked_memory_has_subscriber(transition, subscriber);
    record->value.subscription_serial = is_subscribed ? subscriber.serial : 0;
    return true;
}

static bool is_dead_waiter(const struct transition *transition, const struct record *waiter) {
    struct memory_owner subscriber = {waiter->owner.client_id, waiter->value.subscription_serial};
    return subscriber.serial != 0 && !locked_memory_has_subscriber(transition, subscriber);
}

/* Removes the dead waiters at the head of the fair queue. NULL if it is then empty. */
static struct record *find_live_head(const struct transition *transition) {
    struct record *head;
    while ((head = transition->entry->records[RECORD_WAITER]) != nullptr &&
           head != find_own_record(transition, RECORD_WAITER) && is_dead_waiter(transition, head))
        locked_memory_remove_record(transition->state, head);
    return head;
}

static enum store_outcome acquire_shared(const struct transition *transition) {
    const struct name_entry *entry = transition->entry;
    const struct record *own_grant = find_own_record(transition, RECORD_GRANT);
    struct record *block = entry->records[RECORD_READER_BLOCK];
    if (entry->value.type == OBJECT_EXCLUSIVE_LOCK ||
        (own_grant != nullptr && own_grant->value.is_kept))
        return locked_memory_reject_until(transition, get_lock_expiry(entry));
    if (block != nullptr && own_grant == nullptr && !is_dead_waiter(transition, block)) {
        if (!is_locked(entry))
            limit_waiter_ttl(transition, block);
        return locked_memory_reject_until(transition, get_expiry(block));
    }
    return grant_lock(transition, OBJECT_READ_LOCK);
}

/* Replaces any earlier block, except that a waiter leaves that of a restoration. */
static bool block_readers(const struct transition *transition) {
    bool is_restoring = transition->request->operation == STORE_RESTORE;
    struct record *const *block = &transition->entry->records[RECORD_READER_BLOCK];
    if (*block != nullptr && (*block)->value.is_restoring && !is_restoring)
        return true;
    locked_memory_remove_records(transition->state, transition->entry, RECORD_READER_BLOCK);
    if (!put_waiter_record(transition, RECORD_READER_BLOCK))
        return false;
    (*block)->value.is_restoring = is_restoring;
    return true;
}

/* Rejects an exclusive request for a name that readers hold. */
static enum store_outcome wait_for_readers(const struct transition *transition) {
    const struct store_parameters *parameters = transition->parameters;
    if (!parameters->blocks_readers || parameters->waiter_ttl_ms == 0) {
        transition->result->is_blocked_by_readers = true;
        return STORE_REJECTED;
    }
    if (!block_readers(transition))
        return locked_memory_fail_allocation(transition);
    /* Four retries per waiter TTL keep the block from expiring. */
    nanos refresh_time = add_ms(transition->context->now, (parameters->waiter_ttl_ms + 3) / 4);
    return locked_memory_reject_until(transition,
                                      min_i64(get_lock_expiry(transition->entry), refresh_time));
}

static enum store_outcome acquire_exclusive(const struct transition *transition) {
    const struct name_entry *entry = transition->entry;
    if (entry->value.type == OBJECT_READ_LOCK)
        return wait_for_readers(transition);
    if (is_locked(entry) && find_lock_grant(transition) == nullptr)
        return locked_memory_reject_until(transition, get_lock_expiry(entry));
    return grant_lock(transition, OBJECT_EXCLUSIVE_LOCK);
}

static enum store_outcome enqueue_waiter(const struct transition *transition) {
    const struct record *head = transition->entry->records[RECORD_WAITER];
    transition->result->follows_subscribed_waiter =
        transition->parameters->is_client_subscribed && head != nullptr &&
        head->prev->value.subscription_serial != 0 &&
        find_own_record(transition, RECORD_WAITER) == nullptr;
    return put_waiter_record(transition, RECORD_WAITER) ? STORE_REJECTED
                                                        : locked_memory_fail_allocation(transition);
}

static enum store_outcome acquire_fair(const struct transition *transition) {
    struct record *head = is_locked(transition->entry) ? nullptr : find_live_head(transition);
    enum store_outcome outcome;
    if (head == nullptr || head == find_own_record(transition, RECORD_WAITER)) {
        outcome = acquire_exclusive(transition);
    } else {
        if (!locked_memory_notify(transition, head)) /* it may have missed the release */
            limit_waiter_ttl(transition, head);
        outcome = locked_memory_reject_until(transition, get_expiry(head));
    }
    return outcome == STORE_REJECTED && transition->parameters->waiter_ttl_ms != 0
               ? enqueue_waiter(transition)
               : outcome;
}

static enum store_outcome acquire_queued(const struct transition *transition) {
    if (locked_memory_remove_reservation(transition))
        return grant_lock(transition, OBJECT_EXCLUSIVE_LOCK);
    if (!is_locked(transition->entry) && !locked_memory_take_turn(transition))
        return STORE_REJECTED;
    return acquire_exclusive(transition);
}

static enum store_outcome acquire_lock(const struct transition *transition) {
    const struct store_request *request = transition->request;
    if (has_other_type(transition->entry))
        return locked_memory_fail_type(transition, "lock");
    if (request->kind == STORE_READ)
        return acquire_shared(transition);
    if (request->kind == STORE_FAIR)
        return acquire_fair(transition);
    return uses_client_queue(transition->request) ? acquire_queued(transition)
                                                  : acquire_exclusive(transition);
}

/* The name stays locked until the next attempt, even if its holders expire or release it. */
static enum store_outcome reject_restoration(const struct transition *transition) {
    const struct name_entry *entry = transition->entry;
    int64_t waiter_ttl_ms = transition->parameters->waiter_ttl_ms;
    if (waiter_ttl_ms == 0)
        return STORE_REJECTED;
    for (struct record *grant = entry->records[RECORD_GRANT]; grant != nullptr; grant = grant->next)
        locked_memory_extend_record(transition, grant, waiter_ttl_ms);
    if (find_own_record(transition, RECORD_GRANT) == nullptr) {
        struct record *grant = locked_memory_put_record(transition, RECORD_GRANT, waiter_ttl_ms);
        if (grant == nullptr)
            return locked_memory_fail_allocation(transition);
        grant->value.is_kept = grant->value.is_restoring = true;
    }
    return transition->request->kind == STORE_READ || block_readers(transition)
               ? STORE_REJECTED
               : locked_memory_fail_allocation(transition);
}

static enum store_outcome restore_lock(const struct transition *transition) {
    struct name_entry *entry = transition->entry;
    enum object_type type =
        transition->request->kind == STORE_READ ? OBJECT_READ_LOCK : OBJECT_EXCLUSIVE_LOCK;
    if (has_other_type(entry))
        return locked_memory_fail_type(transition, "lock");
    remove_restoring_grant(transition);
    if (!is_held(entry))
        locked_memory_remove_records(transition->state, entry, RECORD_GRANT); /* a reservation */
    else if (entry->value.type != type ||
             (type != OBJECT_READ_LOCK && find_held_or_kept_grant(transition) == nullptr))
        return reject_restoration(transition);
    enum store_outcome outcome = grant_lock(transition, type);
    if (outcome == STORE_ACCEPTED && transition->parameters->keep_ms != 0)
        find_own_record(transition, RECORD_GRANT)->value.is_kept = true;
    return outcome;
}

/* Notifies the head of the fair queue or, if it is empty, the waiters of the other kinds. */
static void notify_next_waiter(const struct transition *transition) {
    locked_memory_notify(transition, find_live_head(transition));
}

/* Removes the queue entry of an owner id that has no grant. */
static void withdraw_waiter(const struct transition *transition) {
    struct record *waiter = find_own_record(transition, RECORD_WAITER);
    if (waiter == nullptr)
        return;
    bool was_head = waiter == transition->entry->records[RECORD_WAITER];
    locked_memory_remove_record(transition->state, waiter);
    if (was_head || !is_locked(transition->entry))
        notify_next_waiter(transition);
}

/* Grants a fair lock that has no holder to the head of its queue, if the RELEASE asks for that. */
static bool grant_to_successor(const struct transition *transition) {
    struct record *head = find_live_head(transition);
    if (transition->request->operation != STORE_RELEASE ||
        transition->parameters->successor_ttl_ms == 0 || head == nullptr ||
        head->owner.client_id != transition->owner.client_id || head->owner.serial % 2 != 0)
        return false;
    struct transition successor = *transition;
    successor.owner = head->owner;
    if (locked_memory_put_record(&successor, RECORD_GRANT,
                                 transition->parameters->successor_ttl_ms) == nullptr)
        return false;
    transition->entry->value.type = OBJECT_EXCLUSIVE_LOCK;
    transition->result->successor_serial = head->owner.serial;
    locked_memory_remove_record(transition->state, head);
    return true;
}

/* Returns the requester's grant, or NULL. A request of STORE_READ turns it into a read grant. */
static struct record *downgrade_if_reader(const struct transition *transition) {
    struct record *grant = find_lock_grant(transition);
    if (grant != nullptr && transition->request->kind == STORE_READ &&
        transition->entry->value.type == OBJECT_EXCLUSIVE_LOCK) {
        transition->entry->value.type = OBJECT_READ_LOCK;
        locked_memory_notify(transition, nullptr);
    }
    return grant;
}

static enum store_outcome release_lock(const struct transition *transition) {
    /* A successor has both a grant and its block on readers. */
    if (locked_memory_remove_own_record(transition, RECORD_READER_BLOCK))
        locked_memory_notify(transition, nullptr);
    locked_memory_leave_client_queue(transition);
    struct record *grant = downgrade_if_reader(transition);
    if (grant == nullptr) {
        bool is_keeping =
            transition->request->operation == STORE_RELEASE && transition->parameters->keep_ms != 0;
        if (!is_keeping && remove_restoring_grant(transition))
            notify_next_waiter(transition);
        withdraw_waiter(transition);
        return STORE_REJECTED;
    }
    bool is_kept = !locked_memory_end_grant(transition, grant);
    bool is_free = transition->entry->grant_count == 0;
    if (transition->request->kind == STORE_FAIR) {
        if (!is_free || !grant_to_successor(transition))
            notify_next_waiter(transition);
    } else if (is_free || is_kept) {
        locked_memory_notify_release(transition, is_free);
    }
    return STORE_ACCEPTED;
}

static enum store_outcome advance_token(const struct transition *transition) {
    if (find_lock_grant(transition) == nullptr)
        return STORE_REJECTED;
    uint64_t token = transition->parameters->token;
    if (transition->request->operation == STORE_DRAW_TOKEN)
        token = (uint64_t)max_i64((int64_t)transition->state->last_token + 1,
                                  transition->context->now / MICROSECOND);
    if (token > transition->state->last_token)
        transition->state->last_token = token;
    transition->result->token = token;
    return STORE_ACCEPTED;
}

static enum store_outcome get_remaining(const struct transition *transition) {
    if (has_other_type(transition->entry))
        return locked_memory_fail_type(transition, "lock");
    if (!is_held(transition->entry))
        return STORE_REJECTED;
    transition->result->remaining_ms =
        locked_memory_get_ms_until(transition, get_lock_expiry(transition->entry));
    return STORE_ACCEPTED;
}

static enum store_outcome force_unlock(const struct transition *transition) {
    struct name_entry *entry = transition->entry;
    if (has_other_type(entry))
        return locked_memory_fail_type(transition, "lock");
    if (!is_locked(entry))
        return STORE_REJECTED;
    bool was_held = is_held(entry);
    locked_memory_remove_records(transition->state, entry, RECORD_GRANT);
    if (entry->records[RECORD_WAITER] != nullptr)
        notify_next_waiter(transition);
    locked_memory_notify(transition, nullptr);
    return accept_if(was_held);
}

enum store_outcome locked_memory_apply_lock(const struct transition *transition) {
    switch (transition->request->operation) {
    case STORE_ACQUIRE:
        enum store_outcome outcome = acquire_lock(transition);
        return outcome == STORE_REJECTED ? locked_memory_enqueue_client(transition) : outcome;
    case STORE_RESTORE:
        return restore_lock(transition);
    case STORE_RELEASE:
    case STORE_ROLL_BACK:
        return release_lock(transition);
    case STORE_RENEW:
        return locked_memory_renew_grant(transition, downgrade_if_reader(transition));
    case STORE_VERIFY:
        return accept_if(find_held_or_kept_grant(transition) != nullptr);
    case STORE_DOWNGRADE:
        return accept_if(downgrade_if_reader(transition) != nullptr);
    case STORE_DRAW_TOKEN:
    case STORE_RAISE_TOKEN:
        return advance_token(transition);
    case STORE_GET_REMAINING:
        return get_remaining(transition);
    case STORE_FORCE_UNLOCK:
        return force_unlock(transition);
    default:
        return locked_memory_fail_operation(transition);
    }
}
