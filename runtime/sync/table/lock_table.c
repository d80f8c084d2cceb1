#include "sync/table/lock_table.h"

#include <assert.h>
#include <unistd.h>

#include "core/abandoned_mutex.h"
#include "sync/table/loss_notifier.h"

/* Enough for a running thread to complete a critical section, or to see `is_frozen`. */
#define FREEZE_DELAY (5 * MILLISECOND)

void locked_shard_init(struct shard *shard, struct session *session,
                       lock_finalizer *finalize_lock) {
    *shard = (struct shard){
        .session = session, .finalize_lock = finalize_lock, .renewal_task_due = NEVER};
    /* It is held for well under a microsecond, so spinning briefly is cheaper than sleeping. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&shard->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/* Drops the reference of an entry of `recent_locks`, which may be NULL. */
static void evict_recent_lock(struct lock_state *lock) {
    if (lock == nullptr || --lock->reference_count > 0)
        return;
    assert(lock->grants == nullptr && lock->offered_grant == nullptr);
    assert(lock->wait_queue == nullptr && lock->ordered_waiters == nullptr);
    struct shard *shard = lock->shard;
    shard->finalize_lock(lock);
    HASH_DELETE(hh, shard->locks, lock);
    stop_if_frozen(shard);
    free_list_release(&shard->free_locks, lock, lock->allocation_size);
}

void locked_shard_destroy(struct shard *shard) {
    for (size_t i = 0; i < RECENT_LOCK_COUNT; i++)
        evict_recent_lock(shard->recent_locks[i]);
    assert(shard->locks == nullptr && shard->renewals.first == nullptr);
    free_list_destroy(&shard->free_locks);
    free_list_destroy(&shard->free_grants);
    free_list_destroy(&shard->free_refs);
    pthread_mutex_destroy(&shard->mutex);
}

bool locked_lock_or_freeze_shard(struct shard *shard, nanos deadline) {
    if (is_shard_frozen(shard))
        return false;
    if (try_lock_until(&shard->mutex, max_i64(deadline, read_clock() + FREEZE_DELAY)))
        return true;
    shard->is_frozen = true;
    nanosleep(&(struct timespec){.tv_nsec = FREEZE_DELAY}, nullptr);
    return false;
}

void locked_wait_for_process_end(void) {
    for (;;)
        pause();
}

void locked_unlock_shard(struct shard *shard) {
    stop_if_frozen(shard);
    struct loss *losses = shard->losses;
    shard->losses = nullptr;
    pthread_mutex_unlock(&shard->mutex);
    if (losses != nullptr)
        locked_report_losses(losses);
}

struct lock_state *locked_find_lock_state(struct shard *shard, const struct lock_key *key) {
    struct lock_state *lock = nullptr;
    HASH_FIND_BYHASHVALUE(hh, shard->locks, key->text, key->size, key->hash, lock);
    return lock;
}

static struct lock_state *add_lock_state(struct shard *shard, const struct lock_key *key) {
    size_t size = (offsetof(struct lock_state, key) + key->size + 7) & ~(size_t)7;
    struct lock_state *lock = free_list_allocate(&shard->free_locks, &size);
    if (lock == nullptr)
        return nullptr;
    *lock = (struct lock_state){
        .shard = shard, .allocation_size = (uint32_t)size, .key_offset = key->key_offset};
    memcpy(lock->key, key->text, key->size);
    atomic_signal_fence(memory_order_release);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, shard->locks, lock->key, key->size, key->hash, lock);
    if (lock->hh.tbl == nullptr) {
        free(lock);
        return nullptr;
    }
    return lock;
}

struct lock_state *locked_retain_lock_state(struct shard *shard, const struct lock_key *key) {
    struct lock_state *lock = locked_find_lock_state(shard, key);
    if (lock == nullptr)
        lock = add_lock_state(shard, key);
    if (lock != nullptr)
        lock->reference_count++;
    return lock;
}

void locked_release_lock_state(struct lock_state *lock) {
    assert(lock->reference_count > 0);
    if (lock->reference_count > 1) {
        lock->reference_count--;
        return;
    }
    /* The last reference moves to `recent_locks`, where it replaces the oldest. */
    struct shard *shard = lock->shard;
    struct lock_state *oldest = shard->recent_locks[shard->oldest_recent_index];
    shard->recent_locks[shard->oldest_recent_index] = lock;
    shard->oldest_recent_index = (shard->oldest_recent_index + 1) % RECENT_LOCK_COUNT;
    evict_recent_lock(oldest);
}
