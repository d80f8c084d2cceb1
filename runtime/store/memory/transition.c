#include "store/memory/transition.h"

bool locked_memory_notify(const struct transition *transition, const struct record *waiter) {
    const struct memory_context *context = transition->context;
    if (context->notify == nullptr)
        return false;
    struct memory_notification notification = {.name = get_entry_name(transition->entry),
                                               .is_expiry = transition->request == nullptr};
    if (waiter != nullptr) {
        notification.waiter = (struct memory_owner){waiter->owner.client_id, STORE_ORDERED_CLIENT};
        notification.head_serial = waiter->owner.serial;
        if (context->notify(context->argument, &notification) > 0)
            return true;
        notification.waiter = waiter->owner;
        notification.head_serial = 0;
    }
    int64_t client_count = context->notify(context->argument, &notification);
    if (transition->request != nullptr && transition->request->operation == STORE_RELEASE &&
        transition->request->kind != STORE_FAIR)
        transition->result->subscriber_count = client_count;
    return client_count > 0;
}

bool locked_memory_has_subscriber(const struct transition *transition,
                                  struct memory_owner subscriber) {
    const struct memory_context *context = transition->context;
    struct memory_notification probe = {
        .name = get_entry_name(transition->entry), .waiter = subscriber, .is_probe = true};
    return context->notify != nullptr && context->notify(context->argument, &probe) > 0;
}

enum store_outcome locked_memory_fail_type(const struct transition *transition,
                                           const char *expected) {
    struct error cause;
    locked_fail(&cause, LOCKED_INVALID, "the name holds something other than a %s", expected);
    locked_fail_for_key(&transition->result->error, transition->request->name, &cause);
    return STORE_NOT_APPLIED;
}

enum store_outcome locked_memory_fail_operation(const struct transition *transition) {
    locked_fail(&transition->result->error, LOCKED_INVALID, "operation %d does not apply to %s",
                transition->request->operation, get_kind_description(transition->request->kind));
    return STORE_NOT_APPLIED;
}

enum store_outcome locked_memory_fail_allocation(const struct transition *transition) {
    locked_fail_no_memory(&transition->result->error);
    return STORE_NOT_APPLIED;
}

int64_t locked_memory_get_ms_until(const struct transition *transition, nanos time) {
    if (time == NEVER)
        return STORE_FOREVER_MS;
    return min_i64((time - transition->context->now - 1) / MILLISECOND + 1, STORE_FOREVER_MS);
}

enum store_outcome locked_memory_reject_until(const struct transition *transition, nanos time) {
    transition->result->retry_after_ms = locked_memory_get_ms_until(transition, time);
    return STORE_REJECTED;
}

struct record *locked_memory_find_grant(const struct transition *transition,
                                        struct memory_owner owner) {
    struct record *grant =
        locked_memory_find_record(transition->state, transition->entry, RECORD_GRANT, owner);
    return grant != nullptr && !grant->value.is_kept ? grant : nullptr;
}

void locked_memory_extend_record(const struct transition *transition, struct record *record,
                                 int64_t ttl_ms) {
    nanos expiry = add_ms(transition->context->now, ttl_ms);
    if (expiry > get_expiry(record))
        locked_memory_set_expiry(transition->state, record, expiry);
}

struct record *locked_memory_put_record(const struct transition *transition, enum record_type type,
                                        int64_t ttl_ms) {
    struct record *record = find_own_record(transition, type);
    if (record == nullptr)
        return locked_memory_add_record(transition->state, transition->entry, type,
                                        transition->owner,
                                        add_ms(transition->context->now, ttl_ms));
    locked_memory_extend_record(transition, record, ttl_ms);
    return record;
}

struct record *locked_memory_put_counted_grant(const struct transition *transition,
                                               int64_t ttl_ms) {
    struct record *grant = locked_memory_put_record(transition, RECORD_GRANT, ttl_ms);
    if (grant != nullptr && grant->value.extra_unit_count == 0) {
        grant->value.extra_unit_count = get_amount(transition->request) - 1;
        transition->entry->value.extra_unit_count += grant->value.extra_unit_count;
    }
    return grant;
}

bool locked_memory_remove_own_record(const struct transition *transition, enum record_type type) {
    struct record *record = find_own_record(transition, type);
    if (record != nullptr)
        locked_memory_remove_record(transition->state, record);
    return record != nullptr;
}

enum store_outcome locked_memory_renew_grant(const struct transition *transition,
                                             struct record *grant) {
    if (grant != nullptr)
        locked_memory_extend_record(transition, grant, transition->parameters->ttl_ms);
    return accept_if(grant != nullptr);
}

bool locked_memory_end_grant(const struct transition *transition, struct record *grant) {
    if (transition->request->operation != STORE_RELEASE || transition->parameters->keep_ms == 0) {
        locked_memory_remove_record(transition->state, grant);
        return true;
    }
    grant->value.is_kept = true;
    locked_memory_set_expiry(transition->state, grant,
                             add_ms(transition->context->now, transition->parameters->keep_ms));
    return false;
}
