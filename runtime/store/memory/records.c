/* The transitions of holder records and wait records. */
#include <unistd.h>

#include "store/holder_record.h"
#include "store/memory/permit_id.h"
#include "store/memory/transition.h"
#include "store/wait_record.h"

static enum store_outcome set_text(const struct transition *transition, struct record *record) {
    return locked_memory_set_record_text(record, transition->parameters->record)
               ? STORE_ACCEPTED
               : locked_memory_fail_allocation(transition);
}

static enum store_outcome put_holder(const struct transition *transition) {
    struct record *grant = locked_memory_find_grant(transition, transition->owner);
    if (grant == nullptr)
        return STORE_REJECTED;
    grant->value.acquired_at =
        transition->context->now - transition->parameters->age_ms * MILLISECOND;
    return set_text(transition, grant);
}

static enum store_outcome remove_holder(const struct transition *transition) {
    struct record *grant = find_own_record(transition, RECORD_GRANT);
    if (grant != nullptr)
        locked_memory_clear_record_text(grant);
    return STORE_ACCEPTED;
}

static int64_t get_age_ms(const struct transition *transition, const struct record *grant) {
    return grant->text.data == nullptr || grant->value.is_kept
               ? -1
               : (transition->context->now - grant->value.acquired_at) / MILLISECOND;
}

static enum store_outcome get_holder(const struct transition *transition) {
    const struct name_entry *entry = transition->entry;
    if (entry->value.type == OBJECT_RATE_LIMIT)
        return locked_memory_fail_type(transition, "lock");
    struct locked_holder *holder = transition->parameters->holder;
    const struct record *oldest = entry->records[RECORD_GRANT];
    *holder = (struct locked_holder){.count = entry->grant_count, .age_ms = -1};
    if (oldest == nullptr)
        return STORE_ACCEPTED;
    for (const struct record *grant = oldest->next; grant != nullptr; grant = grant->next)
        if (get_age_ms(transition, grant) > get_age_ms(transition, oldest))
            oldest = grant;
    locked_memory_format_permit_id(oldest->owner, holder->id);
    /* Every client of this store is in this process. */
    holder->pid = getpid();
    if (gethostname(holder->host, sizeof holder->host) != 0)
        holder->host[0] = '\0';
    holder->age_ms = get_age_ms(transition, oldest);
    if (holder->age_ms >= 0)
        decode_holder_record(oldest->text, holder);
    return STORE_ACCEPTED;
}

/* The same transition, for the record that `deduplication_id` names. */
static struct transition select_wait(const struct transition *transition) {
    struct transition selected = *transition;
    selected.owner.serial = transition->parameters->deduplication_id;
    return selected;
}

static enum store_outcome put_wait(const struct transition *transition) {
    bool needs_grant = !transition->parameters->blocks_readers;
    if (needs_grant && locked_memory_find_grant(transition, transition->owner) == nullptr)
        return STORE_REJECTED;
    struct transition selected = select_wait(transition);
    struct record *wait =
        locked_memory_put_record(&selected, RECORD_WAIT, transition->parameters->ttl_ms);
    if (wait == nullptr)
        return locked_memory_fail_allocation(transition);
    wait->value.grant_serial = needs_grant ? transition->owner.serial : 0;
    return set_text(transition, wait);
}

static enum store_outcome remove_wait(const struct transition *transition) {
    struct transition selected = select_wait(transition);
    locked_memory_remove_own_record(&selected, RECORD_WAIT);
    return STORE_ACCEPTED;
}

static bool is_wait_current(const struct transition *transition, const struct record *wait) {
    struct memory_owner holder = {wait->owner.client_id, wait->value.grant_serial};
    return wait->text.data != nullptr &&
           (holder.serial == 0 || locked_memory_find_grant(transition, holder) != nullptr);
}

static enum store_outcome list_waits(const struct transition *transition) {
    struct wait_record **list = &transition->result->wait_records;
    int64_t count = 0;
    for (const struct record *wait = transition->entry->records[RECORD_WAIT]; wait != nullptr;
         wait = wait->next) {
        if (++count > transition->parameters->limit) {
            free_wait_records(list);
            break;
        }
        if (is_wait_current(transition, wait) && !push_wait_record(list, wait->text)) {
            free_wait_records(list);
            return locked_memory_fail_allocation(transition);
        }
    }
    return STORE_ACCEPTED;
}

enum store_outcome locked_memory_apply_record(const struct transition *transition) {
    switch (transition->request->operation) {
    case STORE_PUT_HOLDER:
        return put_holder(transition);
    case STORE_REMOVE_HOLDER:
        return remove_holder(transition);
    case STORE_GET_HOLDER:
        return get_holder(transition);
    case STORE_PUT_WAIT:
        return put_wait(transition);
    case STORE_REMOVE_WAIT:
        return remove_wait(transition);
    default:
        return list_waits(transition);
    }
}
