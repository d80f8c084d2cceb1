#include "store/memory/state.h"

#include <utlist.h>

#include "core/bytes.h"
#include "store/memory/transition.h"

struct memory_state *locked_memory_state_create(void) {
    return calloc(1, sizeof(struct memory_state));
}

void locked_memory_state_clear(struct memory_state *state) {
    while (state->entries != nullptr) {
        struct name_entry *entry = state->entries;
        for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++)
            locked_memory_remove_records(state, entry, type);
        entry->value.is_persistent = false;
        locked_memory_close_entry(state, entry);
    }
}

void locked_memory_state_free(struct memory_state *state) {
    if (state == nullptr)
        return;
    locked_memory_state_clear(state);
    free_list_destroy(&state->free_entries);
    free_list_destroy(&state->free_records);
    free(state);
}

static bool copy_entry(struct memory_state *target, const struct name_entry *source) {
    struct name_entry *entry =
        locked_memory_open_entry(target, get_entry_name(source), source->scope);
    if (entry == nullptr)
        return false;
    entry->value = source->value;
    for (enum record_type type = 0; type < RECORD_TYPE_COUNT; type++) {
        const struct record *record;
        DL_FOREACH(source->records[type], record) {
            struct record *copy =
                locked_memory_add_record(target, entry, type, record->owner, get_expiry(record));
            if (copy == nullptr || (record->text.data != nullptr &&
                                    !locked_memory_set_record_text(copy, record->text)))
                return false;
            copy->value = record->value;
        }
    }
    return true;
}

struct memory_state *locked_memory_state_copy(const struct memory_state *state) {
    struct memory_state *copy = locked_memory_state_create();
    if (copy == nullptr)
        return nullptr;
    copy->last_token = state->last_token;
    const struct name_entry *entry;
    DL_FOREACH(state->entries, entry) {
        if (!copy_entry(copy, entry)) {
            locked_memory_state_free(copy);
            return nullptr;
        }
    }
    return copy;
}

static void expire_record(struct memory_state *state, const struct memory_context *context,
                          struct record *record) {
    struct name_entry *entry = record->entry;
    enum record_type type = record->type;
    bool is_permit = type == RECORD_GRANT && entry->value.type == OBJECT_SEMAPHORE;
    bool is_rate_grant = type == RECORD_GRANT && entry->value.type == OBJECT_RATE_LIMIT;
    entry->value.count += is_permit ? 1 + record->value.extra_unit_count : 0;
    locked_memory_remove_record(state, record);
    if (is_permit || type == RECORD_READER_BLOCK ||
        ((type == RECORD_GRANT || type == RECORD_WAITER) && !is_rate_grant &&
         entry->grant_count == 0)) {
        struct transition transition = {.state = state, .context = context, .entry = entry};
        if (entry->records[RECORD_WAITER] != nullptr)
            locked_memory_notify(&transition, entry->records[RECORD_WAITER]);
        locked_memory_notify(&transition, nullptr);
    }
    locked_memory_close_entry(state, entry);
}

void locked_memory_state_expire(struct memory_state *state, const struct memory_context *context) {
    while (locked_memory_state_get_next_expiry(state) <= context->now)
        expire_record(state, context,
                      CONTAINER_OF(state->records_by_expiry.first, struct record, expiry_node));
}

nanos locked_memory_state_get_next_expiry(const struct memory_state *state) {
    const struct heap_node *first = state->records_by_expiry.first;
    return first != nullptr ? first->due : NEVER;
}

static enum store_outcome dispatch_request(const struct transition *transition) {
    if (is_record_operation(transition->request->operation))
        return locked_memory_apply_record(transition);
    switch (transition->request->kind) {
    case STORE_LIMIT:
        return locked_memory_apply_limit(transition);
    case STORE_RATE:
        return locked_memory_apply_rate(transition);
    case STORE_SEMAPHORE:
    case STORE_PERMIT:
    case STORE_LATCH:
        return locked_memory_apply_counter(transition);
    default:
        return locked_memory_apply_lock(transition);
    }
}

void locked_memory_state_apply(struct memory_state *state, const struct memory_context *context,
                               const struct store_request *request, struct store_result *result) {
    locked_memory_state_expire(state, context);
    memset(result, 0, offsetof(struct store_result, error.text));
    bool is_per_client = request->kind == STORE_RATE && request->parameters.is_per_client;
    struct transition transition = {
        .state = state,
        .context = context,
        .entry =
            locked_memory_open_entry(state, request->name, is_per_client ? context->client_id : 0),
        .request = request,
        .parameters = &request->parameters,
        .owner = {context->client_id, request->serial},
        .result = result};
    if (transition.entry == nullptr) {
        result->outcome = locked_memory_fail_allocation(&transition);
        return;
    }
    result->outcome = dispatch_request(&transition);
    if (result->outcome == STORE_REJECTED && request->operation == STORE_ACQUIRE)
        result->retry_after_ms = max_i64(result->retry_after_ms, 1);
    locked_memory_close_entry(state, transition.entry);
}

size_t locked_memory_state_count_names(const struct memory_state *state) {
    return state->entry_index.node_count;
}

void locked_memory_state_raise_token(struct memory_state *state, uint64_t token) {
    if (token > state->last_token)
        state->last_token = token;
}

static void extend_records(struct memory_state *state, struct record *records, nanos duration) {
    struct record *record;
    DL_FOREACH(records, record)
        locked_memory_set_expiry(state, record,
                                 min_i64(get_expiry(record), NEVER - duration) + duration);
}

void locked_memory_state_extend_waiters(struct memory_state *state, nanos duration) {
    const struct name_entry *entry;
    DL_FOREACH(state->entries, entry) {
        extend_records(state, entry->records[RECORD_WAITER], duration);
        extend_records(state, entry->records[RECORD_READER_BLOCK], duration);
        extend_records(state, entry->records[RECORD_COUNTED_WAITER], duration);
    }
}
