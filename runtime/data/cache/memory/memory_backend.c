/* The store cannot outlive a caller, so tickets and writers need no lease, and no eviction is ever
 * pending. */
#include "data/cache/memory/memory_backend.h"

#include <stdlib.h>

#include "core/thread.h"
#include "data/cache/memory/idempotency_table.h"
#include "data/cache/memory/record_table.h"
#include "data/command/value.h"
#include "store/memory/memory_store.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next three */
static struct record_table table;
static uint64_t last_token;
static uint64_t reset_count; /* of the memory store, when `table` was last cleared */

HOLD_ACROSS_FORK(mutex, nullptr)

static void lock_table(void) {
    pthread_mutex_lock(&mutex);
    uint64_t current_count = locked_memory_get_reset_count();
    if (reset_count != current_count)
        locked_record_table_clear(&table);
    reset_count = current_count;
}

static struct cache_record *find_record(const struct cache_query *query, nanos now) {
    return locked_record_table_find(&table, get_store_name(query->keys->ids), query->field, now);
}

/* After its ttl, a value is usable only while one caller recomputes it. */
static bool has_usable_value(const struct cache_record *record, const struct cache_query *query,
                             nanos now) {
    if (record == nullptr || record->value == nullptr)
        return false;
    return record->state == RECORD_ENTRY
               ? now < record->ttl_ends_at
               : query->stale_ttl_ms > 0 && now < record->stale_ttl_ends_at;
}

static void discard_value(struct cache_record *record) {
    free(record->value);
    record->value = nullptr;
    record->value_size = 0;
}

/* Copies the value, because the caller decodes it without the mutex. */
static bool reply_with_entry(const struct cache_record *record, struct cache_reply *reply,
                             struct error *error) {
    reply->outcome = CACHE_FOUND;
    return locked_value_copy(locked_binary(record->value, record->value_size), &reply->value) ||
           locked_fail_no_memory(error);
}

static bool get_entry(struct cache_backend *backend, struct cache_query *query,
                      struct cache_reply *reply, struct error *error) {
    nanos now = get_clock_time(backend->clock);
    reply->outcome = CACHE_ABSENT;
    lock_table();
    const struct cache_record *record = find_record(query, now);
    bool succeeded =
        !has_usable_value(record, query, now) || reply_with_entry(record, reply, error);
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

/* `record` is the entry to recompute, or nullptr. */
static bool create_ticket(struct cache_record *record, const struct cache_query *query,
                          struct cache_reply *reply, struct error *error) {
    if (record == nullptr)
        record = locked_record_table_add(&table, get_store_name(query->keys->ids), query->field);
    if (record == nullptr)
        return locked_fail_no_memory(error);
    record->state = RECORD_TICKET_SINGLE;
    record->token = ++last_token;
    locked_record_table_set_expiry(&table, record, NEVER);
    *reply = (struct cache_reply){.outcome = CACHE_TICKET_GRANTED, .ticket.id = record->token};
    return true;
}

static void join_ticket(struct cache_record *record, bool may_wait, struct cache_reply *reply) {
    if (record->state == RECORD_TICKET_SINGLE)
        record->state = RECORD_TICKET_CONTENDED;
    bool computes = record->state == RECORD_TICKET_PARALLEL || !may_wait;
    if (computes)
        locked_record_table_set_expiry(&table, record, NEVER);
    *reply = (struct cache_reply){.outcome = computes ? CACHE_TICKET_GRANTED : CACHE_TICKET_TAKEN,
                                  .ticket.id = record->token};
}

static bool request_ticket(struct cache_backend *backend, struct cache_query *query,
                           struct ticket_request request, struct cache_reply *reply,
                           struct error *error) {
    nanos now = get_clock_time(backend->clock);
    bool succeeded = true;
    lock_table();
    struct cache_record *record = find_record(query, now);
    if (record != nullptr && request.discards_entry)
        discard_value(record);
    if (has_usable_value(record, query, now))
        succeeded = reply_with_entry(record, reply, error);
    else if (record == nullptr || record->state == RECORD_ENTRY)
        succeeded = create_ticket(record, query, reply, error);
    else
        join_ticket(record, request.may_wait, reply);
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

static void replace_value(struct cache_record *record, const struct ticket_release *release,
                          int64_t stale_ttl_ms, nanos now) {
    struct locked_value copy;
    if (!locked_record_fits(record, release->value.size) ||
        !locked_value_copy(release->value, &copy))
        return;
    free(record->value);
    record->value = copy.storage;
    record->value_size = copy.size;
    record->ttl_ends_at = add_ms(now, release->ttl_ms);
    record->stale_ttl_ends_at = add_ms(record->ttl_ends_at, stale_ttl_ms);
}

static void end_ticket(struct cache_record *record, const struct ticket_release *release,
                       int64_t stale_ttl_ms, nanos now) {
    if (release->result == COMPUTATION_CACHEABLE)
        replace_value(record, release, stale_ttl_ms, now);
    if (record->value != nullptr && now < record->stale_ttl_ends_at) {
        record->state = RECORD_ENTRY;
        locked_record_table_set_expiry(&table, record, record->stale_ttl_ends_at);
        return;
    }
    discard_value(record);
    if (release->result == COMPUTATION_ABANDONED || record->state == RECORD_TICKET_SINGLE) {
        locked_record_table_remove(&table, record);
    } else {
        record->state = RECORD_TICKET_PARALLEL;
        locked_record_table_set_expiry(&table, record, add_ms(now, MAX_TICKET_LEASE_MS));
    }
}

static bool release_ticket(struct cache_backend *backend, const struct cache_query *query,
                           const struct ticket_release *release, struct error *) {
    nanos now = get_clock_time(backend->clock);
    lock_table();
    struct cache_record *record = find_record(query, now);
    if (record != nullptr && record->state != RECORD_ENTRY && record->token == release->token)
        end_ticket(record, release, query->stale_ttl_ms, now);
    pthread_mutex_unlock(&mutex);
    return true;
}

static bool evict_keys(struct cache_backend *, const struct key_list *keys, uint64_t,
                       struct error *) {
    lock_table();
    for (size_t i = 0; i < keys->count; i++)
        locked_record_table_remove_key(&table, get_store_name(&keys->ids[i]));
    pthread_mutex_unlock(&mutex);
    return true;
}

static bool evict_matching(struct cache_backend *, const struct key_list *patterns,
                           struct error *) {
    lock_table();
    for (const struct lock_key *id = patterns->ids; id < patterns->ids + patterns->count; id++)
        locked_record_table_remove_matching(&table, locked_binary(id->text, id->key_offset),
                                            get_user_key(id));
    pthread_mutex_unlock(&mutex);
    return true;
}

static struct cache_registration register_writer(struct cache_backend *backend,
                                                 const struct key_list *keys) {
    evict_keys(backend, keys, 0, nullptr);
    return (struct cache_registration){};
}

static bool flush_backend(struct cache_backend *, nanos, struct error *) {
    return true;
}

static void close_backend(struct cache_backend *backend) {
    free(backend);
}

struct cache_backend *locked_memory_cache_open(struct clock *clock, struct error *error) {
    static const struct cache_operations operations = {
        .get_entry = get_entry,
        .request_ticket = request_ticket,
        .release_ticket = release_ticket,
        .register_writer = register_writer,
        .evict = evict_keys,
        .evict_matching = evict_matching,
        .flush = flush_backend,
        .close = close_backend,
        .idempotency = &locked_memory_idempotency_operations,
    };
    struct cache_backend *backend = malloc(sizeof *backend);
    if (backend == nullptr)
        locked_fail_no_memory(error);
    else
        *backend = (struct cache_backend){&operations, clock};
    return backend;
}
