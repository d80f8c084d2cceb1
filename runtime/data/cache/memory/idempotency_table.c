/* The store cannot outlive a caller, so a claim needs no lease. */
#include "data/cache/memory/idempotency_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "core/thread.h"
#include "data/command/hash_table.h"
#include "data/command/value.h"
#include "store/memory/memory_store.h"

constexpr unsigned MIN_SWEEP_COUNT = 64;

struct table_row {
    struct idempotency_record record; /* without `age_ms` and `ttl_ms` */
    nanos claimed_at, expires_at;
    bool has_replaced_incomplete;
    UT_hash_handle hh;
    char name[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next four */
static struct table_row *rows;
static unsigned sweep_count; /* the number of rows at which the expired ones are removed */
static uint64_t last_token;
static uint64_t reset_count; /* of the memory store, when `rows` was last cleared */

HOLD_ACROSS_FORK(mutex, nullptr)

static void remove_row(struct table_row *row) {
    HASH_DELETE(hh, rows, row);
    locked_value_free(&row->record.result);
    free(row);
}

static void remove_expired_rows(nanos now) {
    struct table_row *row, *next;
    HASH_ITER(hh, rows, row, next) {
        if (row->expires_at <= now)
            remove_row(row);
    }
    sweep_count = 2 * HASH_COUNT(rows) + MIN_SWEEP_COUNT;
}

/* Locks the mutex. Returns nullptr if `name` has no record. */
static struct table_row *lock_and_find_row(struct locked_bytes name, nanos now) {
    pthread_mutex_lock(&mutex);
    uint64_t current_count = locked_memory_get_reset_count();
    if (reset_count != current_count || HASH_COUNT(rows) >= sweep_count)
        remove_expired_rows(reset_count != current_count ? NEVER : now);
    reset_count = current_count;
    struct table_row *row;
    HASH_FIND(hh, rows, name.data, (unsigned)name.size, row);
    if (row == nullptr || row->expires_at > now)
        return row;
    remove_row(row);
    return nullptr;
}

/* Returns nullptr if allocation fails. */
static struct table_row *add_row(struct locked_bytes name) {
    struct table_row *row = calloc(1, sizeof *row + name.size);
    if (row == nullptr)
        return nullptr;
    memcpy(row->name, name.data, name.size);
    HASH_ADD_KEYPTR(hh, rows, row->name, (unsigned)name.size, row);
    if (row->hh.tbl != nullptr)
        return row;
    free(row);
    return nullptr;
}

static void set_running(struct table_row *row, const struct idempotency_claim *claim, nanos now) {
    row->has_replaced_incomplete = row->record.state == IDEMPOTENCY_INCOMPLETE;
    row->record = (struct idempotency_record){.state = IDEMPOTENCY_RUNNING,
                                              .token = claim->registration.id,
                                              .fingerprint = claim->fingerprint};
    (void)snprintf(row->record.function, sizeof row->record.function, "%s", claim->function);
    row->claimed_at = now;
    row->expires_at = NEVER;
}

static bool copy_record(const struct table_row *row, nanos now, struct idempotency_record *record,
                        struct error *error) {
    *record = row->record;
    record->result = (struct locked_value){};
    record->age_ms = (now - row->claimed_at) / MILLISECOND;
    if (record->state != IDEMPOTENCY_COMPLETED)
        return true;
    record->ttl_ms = (row->expires_at - now) / MILLISECOND;
    return locked_value_copy(locked_binary(row->record.result.data, row->record.result.size),
                             &record->result) ||
           locked_fail_no_memory(error);
}

static bool can_replace(const struct idempotency_claim *claim, const struct table_row *row) {
    return claim->replaces_incomplete && row->record.state == IDEMPOTENCY_INCOMPLETE &&
           strcmp(row->record.fingerprint.text, claim->fingerprint.text) == 0;
}

static bool claim_record(struct cache_backend *backend, struct idempotency_claim *claim,
                         struct idempotency_record *record, struct error *error) {
    struct locked_bytes name = get_store_name(claim->keys->ids);
    nanos now = get_clock_time(backend->clock);
    struct table_row *row = lock_and_find_row(name, now);
    bool succeeded = true;
    if (row != nullptr && !can_replace(claim, row)) {
        succeeded = copy_record(row, now, record, error);
    } else if (row != nullptr || (row = add_row(name)) != nullptr) {
        claim->registration.id = ++last_token;
        claim->is_granted = true;
        set_running(row, claim, now);
    } else {
        succeeded = locked_fail_no_memory(error);
    }
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

static bool end_row(struct table_row *row, const struct claim_release *release, nanos now,
                    struct error *error) {
    row->record.state = IDEMPOTENCY_INCOMPLETE;
    if (release->ending == CLAIM_REMOVE ||
        (release->ending == CLAIM_CANCEL && !row->has_replaced_incomplete)) {
        remove_row(row);
    } else if (release->ending == CLAIM_STORE) {
        if (!locked_value_copy(release->result, &row->record.result))
            return locked_fail_no_memory(error);
        row->record.state = IDEMPOTENCY_COMPLETED;
        row->record.format = release->format;
        row->record.is_lost = release->is_lost;
        row->expires_at = add_ms(now, release->ttl_ms);
    }
    return true;
}

/* Only locked_test_reset() removes a running record, and no record of an earlier test may appear
 * after it. */
static bool release_claim(struct cache_backend *backend, const struct idempotency_claim *claim,
                          const struct claim_release *release, struct error *error) {
    nanos now = get_clock_time(backend->clock);
    struct table_row *row = lock_and_find_row(get_store_name(claim->keys->ids), now);
    bool succeeded = row != nullptr && row->record.token == claim->registration.id
                         ? end_row(row, release, now, error)
                         : locked_fail(error, LOCKED_LOST, MESSAGE_RECORD_LOST);
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

static bool read_record(struct cache_backend *backend, struct locked_bytes name,
                        struct idempotency_record *record, struct error *error) {
    nanos now = get_clock_time(backend->clock);
    const struct table_row *row = lock_and_find_row(name, now);
    bool succeeded = row == nullptr || copy_record(row, now, record, error);
    pthread_mutex_unlock(&mutex);
    return succeeded;
}

static bool clear_record(struct cache_backend *backend, struct locked_bytes name,
                         const struct idempotency_record *expected, struct error *error) {
    struct table_row *row = lock_and_find_row(name, get_clock_time(backend->clock));
    bool has_changed = row != nullptr && (row->record.token != expected->token ||
                                          row->record.state != expected->state);
    if (row != nullptr && !has_changed)
        remove_row(row);
    pthread_mutex_unlock(&mutex);
    return !has_changed || locked_fail(error, LOCKED_BUSY, MESSAGE_RECORD_CHANGED);
}

const struct idempotency_operations locked_memory_idempotency_operations = {
    .claim = claim_record,
    .release = release_claim,
    .read = read_record,
    .clear = clear_record,
};
