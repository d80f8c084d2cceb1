/* The transitions of semaphores and latches. LIMITED is a semaphore whose count each ACQUIRE
 * derives from its own `limit`, and which ends with its last permit. */
#include "store/memory/counted_queue.h"
#include "store/memory/permit_id.h"

static enum object_type get_requested_type(const struct transition *transition) {
    return transition->request->kind == STORE_LATCH ? OBJECT_LATCH : OBJECT_SEMAPHORE;
}

static bool has_other_type(const struct transition *transition) {
    enum object_type type = transition->entry->value.type;
    return type != OBJECT_NONE && type != get_requested_type(transition);
}

static enum store_outcome fail_counter_type(const struct transition *transition) {
    return locked_memory_fail_type(
        transition, transition->request->kind == STORE_LATCH ? "latch" : "semaphore");
}

static struct record *find_permit(const struct transition *transition, struct memory_owner owner) {
    return has_other_type(transition) ? nullptr : locked_memory_find_grant(transition, owner);
}

static enum store_outcome reject_until_expiry(const struct transition *transition) {
    const struct heap_node *earliest = transition->entry->grants_by_expiry.first;
    int64_t *retry_after_ms = &transition->result->retry_after_ms;
    int64_t waiter_expiry_ms = *retry_after_ms != 0 ? *retry_after_ms : STORE_FOREVER_MS;
    locked_memory_reject_until(transition, earliest != nullptr ? earliest->due : NEVER);
    *retry_after_ms = min_i64(*retry_after_ms, waiter_expiry_ms);
    return STORE_REJECTED;
}

/* `free_count` is the number of permits that are free before this request. */
static enum store_outcome acquire_permit(const struct transition *transition, int64_t free_count) {
    struct name_entry *entry = transition->entry;
    int64_t amount = get_amount(transition->request);
    const struct record *permit = find_own_record(transition, RECORD_GRANT);
    bool is_in_use = permit != nullptr || transition->request->operation == STORE_RESTORE;
    int64_t left =
        is_in_use ? max_i64(free_count, 0) : locked_memory_admit_request(transition, free_count);
    if (left < 0 || (permit != nullptr && permit->value.is_kept))
        return reject_until_expiry(transition);
    if (locked_memory_put_counted_grant(transition, transition->parameters->ttl_ms) == nullptr)
        return locked_memory_fail_allocation(transition);
    entry->value.type = OBJECT_SEMAPHORE;
    entry->value.count = free_count - (permit == nullptr ? amount : 0);
    transition->result->available_count = left / amount;
    return STORE_ACCEPTED;
}

static int64_t count_free_permits(const struct transition *transition) {
    return transition->request->kind == STORE_LIMIT
               ? transition->parameters->limit - count_used_units(transition->entry)
               : transition->entry->value.count;
}

/* `permit` may be NULL. */
static enum store_outcome release_permit(const struct transition *transition,
                                         struct record *permit) {
    if (permit == nullptr)
        return STORE_REJECTED;
    int64_t amount = 1 + permit->value.extra_unit_count;
    if (locked_memory_end_grant(transition, permit))
        transition->entry->value.count += amount;
    locked_memory_announce_permits(transition, count_free_permits(transition));
    return STORE_ACCEPTED;
}

enum store_outcome locked_memory_apply_limit(const struct transition *transition) {
    struct record *permit = find_permit(transition, transition->owner);
    switch (transition->request->operation) {
    case STORE_ACQUIRE:
    case STORE_RESTORE:
        if (has_other_type(transition))
            return fail_counter_type(transition);
        return acquire_permit(transition, count_free_permits(transition));
    case STORE_RELEASE:
    case STORE_ROLL_BACK:
        locked_memory_leave_counted_queue(transition);
        return release_permit(transition, permit);
    case STORE_RENEW:
        return locked_memory_renew_grant(transition, permit);
    case STORE_VERIFY:
        return accept_if(permit != nullptr);
    default:
        return locked_memory_fail_operation(transition);
    }
}

/* Creates the counter if it is absent. */
static enum store_outcome add_amount(const struct transition *transition) {
    struct name_value *value = &transition->entry->value;
    value->is_persistent |= value->type == OBJECT_NONE;
    value->type = get_requested_type(transition);
    value->count += transition->parameters->amount;
    locked_memory_announce_permits(transition, value->count);
    return STORE_ACCEPTED;
}

static enum store_outcome create_counter(const struct transition *transition) {
    struct name_value *value = &transition->entry->value;
    if (value->capacity == 0)
        value->capacity = transition->parameters->amount;
    return value->type == OBJECT_NONE ? add_amount(transition) : STORE_REJECTED;
}

static enum store_outcome subtract_amount(const struct transition *transition) {
    int64_t *count = &transition->entry->value.count;
    int64_t amount = transition->parameters->amount;
    int64_t left = locked_memory_admit_request(transition, *count);
    if (left < 0)
        return STORE_REJECTED;
    *count -= amount;
    transition->result->available_count = left / amount;
    return STORE_ACCEPTED;
}

static enum store_outcome delete_counter(const struct transition *transition) {
    if (transition->entry->value.type == OBJECT_NONE)
        return STORE_REJECTED;
    locked_memory_remove_records(transition->state, transition->entry, RECORD_GRANT);
    transition->entry->value = (struct name_value){};
    locked_memory_notify(transition, nullptr);
    return STORE_ACCEPTED;
}

/* Accepted at zero too, so that a repeat cannot decrement the next latch of this name. */
static enum store_outcome decrement_latch(const struct transition *transition) {
    if (transition->entry->value.count > 1)
        transition->entry->value.count--;
    else
        delete_counter(transition);
    return STORE_ACCEPTED;
}

/* STORE_PERMIT_RELEASE and STORE_PERMIT_RENEW. */
static enum store_outcome change_permit_by_id(const struct transition *transition) {
    struct memory_owner owner;
    if (!locked_memory_parse_permit_id(transition->parameters->permit_id, &owner)) {
        locked_fail(&transition->result->error, LOCKED_INVALID,
                    "a permit's id is 32 hexadecimal digits");
        return STORE_NOT_APPLIED;
    }
    struct record *permit = find_permit(transition, owner);
    return transition->request->operation == STORE_PERMIT_RENEW
               ? locked_memory_renew_grant(transition, permit)
               : release_permit(transition, permit);
}

static enum store_outcome change_counter(const struct transition *transition) {
    const struct name_value *value = &transition->entry->value;
    switch (transition->request->operation) {
    case STORE_ACQUIRE:
        return transition->request->kind == STORE_PERMIT ? acquire_permit(transition, value->count)
                                                         : subtract_amount(transition);
    case STORE_COUNTER_CREATE:
        return create_counter(transition);
    case STORE_COUNTER_ADD:
        return add_amount(transition);
    case STORE_COUNTER_DECREMENT:
        return decrement_latch(transition);
    case STORE_COUNTER_DELETE:
        return delete_counter(transition);
    case STORE_PERMIT_RELEASE:
        return change_permit_by_id(transition);
    default:
        return locked_memory_fail_operation(transition);
    }
}

/* The outcome of a request that has already taken effect. A permit may have expired since. */
static enum store_outcome repeat_change(const struct transition *transition) {
    if (transition->request->operation == STORE_ACQUIRE &&
        transition->request->kind == STORE_PERMIT)
        return locked_memory_renew_grant(transition, find_permit(transition, transition->owner));
    return STORE_ACCEPTED;
}

static enum store_outcome undo_acquisition(const struct transition *transition) {
    if (transition->request->kind == STORE_PERMIT)
        return release_permit(transition, find_permit(transition, transition->owner));
    return add_amount(transition);
}

/* Runs the request unless `latest` shows that it, or a later one, has taken effect. */
static enum store_outcome deduplicate(const struct transition *transition,
                                      struct record_value *latest) {
    uint64_t serial = transition->owner.serial;
    bool is_repeat = latest->applied_serial == serial;
    if (latest->applied_serial > serial || (is_repeat && latest->is_rolled_back))
        return STORE_REJECTED;
    if (transition->request->operation == STORE_ROLL_BACK) {
        *latest = (struct record_value){.applied_serial = serial, .is_rolled_back = true};
        return is_repeat && !has_other_type(transition) ? undo_acquisition(transition)
                                                        : STORE_REJECTED;
    }
    if (is_repeat)
        return repeat_change(transition);
    if (has_other_type(transition))
        return fail_counter_type(transition);
    enum store_outcome outcome = change_counter(transition);
    if (outcome == STORE_ACCEPTED)
        *latest = (struct record_value){.applied_serial = serial};
    return outcome;
}

static enum store_outcome apply_once(const struct transition *transition) {
    /* The record comes first, so that a failed allocation leaves the counter unchanged. */
    struct transition recorder = *transition;
    recorder.owner.serial = transition->parameters->deduplication_id;
    int64_t ttl_ms = get_record_ttl_ms(transition->request->operation,
                                       transition->context->deduplication_ttl_ms);
    struct record *record = locked_memory_put_record(&recorder, RECORD_DEDUPLICATION, ttl_ms);
    if (record == nullptr)
        return locked_memory_fail_allocation(transition);
    enum store_outcome outcome = deduplicate(transition, &record->value);
    if (record->value.applied_serial == 0)
        locked_memory_remove_record(transition->state, record);
    return outcome;
}

static enum store_outcome read_counter(const struct transition *transition) {
    const struct name_value *value = &transition->entry->value;
    if (has_other_type(transition))
        return fail_counter_type(transition);
    if (transition->request->operation == STORE_COUNTER_GET)
        transition->result->count = value->count;
    else if (value->count > 0)
        return locked_memory_reject_until(transition, NEVER);
    else
        transition->result->available_count = STORE_FOREVER_MS; /* an open latch admits everyone */
    return STORE_ACCEPTED;
}

enum store_outcome locked_memory_apply_counter(const struct transition *transition) {
    const struct store_request *request = transition->request;
    if (request->operation == STORE_COUNTER_GET ||
        (request->operation == STORE_ACQUIRE && request->kind == STORE_LATCH))
        return read_counter(transition);
    if (request->operation == STORE_PERMIT_RENEW)
        return change_permit_by_id(transition);
    locked_memory_leave_counted_queue(transition);
    return apply_once(transition);
}
