/* The transitions of THROTTLED: a sliding window, in which each call is a grant that expires. */
#include <utlist.h>

#include "store/memory/counted_queue.h"

/* When `needed` units have become free. More than the limit takes several windows. The list is in
 * order of expiry, because the length of the window is part of the name. */
static nanos get_vacancy_time(const struct transition *transition, int64_t needed) {
    const struct store_parameters *parameters = transition->parameters;
    int64_t window_count = (needed - 1) / parameters->limit;
    int64_t deficit =
        needed - (window_count + 1) * parameters->limit + count_used_units(transition->entry);
    nanos time = transition->context->now;
    for (const struct record *grant = transition->entry->records[RECORD_GRANT];
         grant != nullptr && deficit > 0; grant = grant->next) {
        deficit -= 1 + grant->value.extra_unit_count;
        time = get_expiry(grant);
    }
    return add_ms(time, min_i64(window_count, STORE_FOREVER_MS / parameters->window_ms) *
                            parameters->window_ms);
}

static enum store_outcome count_call(const struct transition *transition) {
    struct name_entry *entry = transition->entry;
    if (entry->value.type != OBJECT_NONE && entry->value.type != OBJECT_RATE_LIMIT)
        return locked_memory_fail_type(transition, "rate limiter");
    int64_t free_count = transition->parameters->limit - count_used_units(entry);
    int64_t left = find_own_record(transition, RECORD_GRANT) != nullptr
                       ? max_i64(free_count, 0)
                       : locked_memory_admit_request(transition, free_count);
    if (left < 0) {
        transition->result->available_count = max_i64(left + get_amount(transition->request), 0);
        return locked_memory_reject_until(transition,
                                          get_vacancy_time(transition, free_count - left));
    }
    struct record *grant =
        locked_memory_put_counted_grant(transition, transition->parameters->window_ms);
    if (grant == nullptr)
        return locked_memory_fail_allocation(transition);
    /* A repeated request counts from now. */
    DL_DELETE(entry->records[RECORD_GRANT], grant);
    DL_APPEND(entry->records[RECORD_GRANT], grant);
    entry->value.type = OBJECT_RATE_LIMIT;
    transition->result->available_count = left;
    return STORE_ACCEPTED;
}

static enum store_outcome roll_back_call(const struct transition *transition) {
    locked_memory_leave_counted_queue(transition);
    struct record *grant = find_own_record(transition, RECORD_GRANT);
    if (grant == nullptr || transition->entry->value.type != OBJECT_RATE_LIMIT)
        return STORE_REJECTED;
    locked_memory_remove_record(transition->state, grant);
    return STORE_ACCEPTED;
}

enum store_outcome locked_memory_apply_rate(const struct transition *transition) {
    switch (transition->request->operation) {
    case STORE_ACQUIRE:
    case STORE_RENEW:
        return count_call(transition);
    case STORE_ROLL_BACK:
        return roll_back_call(transition);
    default:
        return locked_memory_fail_operation(transition);
    }
}
