#include "sync/table/grant.h"

#include <assert.h>
#include <utlist.h>

#include "core/signal_mask.h"
#include "sync/context/owner.h"
#include "sync/table/wakeup.h"

/* With more grants on one name, as for many readers, the owner's list is the shorter to search. */
#define MAX_SEARCHED_GRANT_COUNT 32

/* Bit `to` of element `from` is set if the transition exists. */
[[maybe_unused]] static const unsigned phase_transitions[] = {
    [PHASE_ACTIVE] = 1 << PHASE_DOWNGRADING | 1 << PHASE_RELEASING,
    [PHASE_DOWNGRADING] = 1 << PHASE_ACTIVE | 1 << PHASE_RELEASING,
    [PHASE_RELEASING] = 1 << PHASE_RELEASED,
    [PHASE_RELEASED] = 0};

[[maybe_unused]] static const unsigned lease_transitions[] = {
    [LEASE_INTACT] = 1 << LEASE_MISSING | 1 << LEASE_GONE,
    [LEASE_MISSING] = 1 << LEASE_RESTORED | 1 << LEASE_GONE,
    [LEASE_RESTORED] = 1 << LEASE_MISSING | 1 << LEASE_GONE,
    [LEASE_GONE] = 1 << LEASE_GONE};

/* Exclusive grants stay first, so that a reader finds its conflicts without visiting its peers. */
static void link_grant(struct grant *grant) {
    struct grant *previous = nullptr;
    if (grant->kind->sharing != SHARING_NONE)
        for (struct grant *other = grant->lock->grants;
             other != nullptr && other->kind->sharing == SHARING_NONE; other = other->next)
            previous = other;
    grant->next = previous != nullptr ? previous->next : grant->lock->grants;
    atomic_signal_fence(memory_order_release);            /* see locked_lock_or_freeze_shard() */
    DL_APPEND_ELEM(grant->lock->grants, previous, grant); /* prepends if `previous` is NULL */
}

void locked_grant_downgrade(struct grant *grant) {
    locked_block_signals(); /* exit() would not find the grant while it is unlinked */
    DL_DELETE(grant->lock->grants, grant);
    grant->kind = &locked_kinds[STORE_READ];
    link_grant(grant);
    locked_restore_signals();
}

struct grant *locked_grant_create(struct lock_state *lock, const struct kind *kind, uint64_t serial,
                                  nanos deadline, nanos now) {
    struct grant *grant = free_list_allocate(&lock->shard->free_grants, &(size_t){sizeof *grant});
    if (grant == nullptr)
        return nullptr;
    *grant = (struct grant){.lock = lock,
                            .kind = kind,
                            .serial = serial,
                            .deadline = deadline,
                            .granted_at = now,
                            .max_end = NEVER,
                            .reference_count = 1};
    link_grant(grant);
    lock->reference_count++;
    retain_session(lock->shard->session);
    return grant;
}

void locked_grant_unreference(struct grant *grant) {
    assert(grant->reference_count > 0);
    if (--grant->reference_count > 0)
        return;
    assert(grant->confirmation.pending_count == 0 && grant->monitoring == MONITORING_NONE);
    struct lock_state *lock = grant->lock;
    free_list_release(&lock->shard->free_grants, grant, sizeof *grant);
    locked_release_lock_state(lock);
}

void locked_grant_remove(struct grant *grant) {
    assert(grant->refs == nullptr && grant->lock->offered_grant != grant);
    DL_DELETE(grant->lock->grants, grant);
    stop_if_frozen(grant->lock->shard);
    locked_grant_unreference(grant);
}

void locked_grant_set_monitoring(struct grant *grant, enum monitoring monitoring) {
    int change = (monitoring != MONITORING_NONE) - (grant->monitoring != MONITORING_NONE);
    if (change != 0)
        atomic_fetch_add(&get_grant_session(grant)->monitored_grant_count, change);
    grant->monitoring = monitoring;
}

static void stop_renewal(struct grant *grant) {
    locked_heap_remove(&grant->lock->shard->renewals, &grant->renewal_node);
    locked_grant_set_monitoring(grant, MONITORING_NONE);
}

void locked_grant_set_phase(struct grant *grant, enum grant_phase phase) {
    assert(phase_transitions[grant->phase] >> phase & 1);
    grant->phase = phase;
    if (phase != PHASE_RELEASING)
        return;
    assert(grant->refs == nullptr);
    stop_renewal(grant);
    if (grant->lock->offered_grant == grant)
        grant->lock->offered_grant = nullptr;
}

/* A grant under which no body has begun is no hold yet, and its acquisition retries. */
static void signal_if_lost(struct grant *grant) {
    if (grant->lease_state == LEASE_INTACT || grant->loss_report == LOSS_REPORT_NOT_NEEDED ||
        grant->is_loss_signalled)
        return;
    grant->is_loss_signalled = true;
    for (struct grant_ref *ref = grant->refs; ref != nullptr; ref = ref->sibling)
        locked_loss_signal_increment(&ref->owner->loss_signal);
}

void locked_grant_set_lease_state(struct grant *grant, enum lease_state state) {
    assert(lease_transitions[grant->lease_state] >> state & 1);
    grant->lease_state = state;
    atomic_store(&grant->deadline, 0);
    if (state == LEASE_RESTORED)
        grant->published_deadline = 0; /* the store lost its holder record too */
    if (state == LEASE_GONE)
        stop_renewal(grant);
    signal_if_lost(grant);
}

void locked_grant_enable_loss_report(struct grant *grant) {
    if (grant->loss_report == LOSS_REPORT_NOT_NEEDED)
        grant->loss_report = LOSS_REPORT_ENABLED;
    signal_if_lost(grant);
}

void locked_grant_report_loss(struct grant *grant, struct site_metrics *metrics,
                              enum loss_cause cause) {
    if (grant->loss_report != LOSS_REPORT_ENABLED)
        return;
    grant->loss_report = LOSS_REPORT_DONE;
    locked_add_loss(&grant->lock->shard->losses, get_lock_key(grant->lock), metrics, cause);
}

void locked_grant_mark_lost(struct grant *grant, enum loss_cause cause) {
    locked_grant_set_lease_state(grant, LEASE_GONE);
    if (grant->refs != nullptr)
        locked_grant_report_loss(grant, grant->refs->metrics, cause);
    locked_end_local_succession(grant->lock);
    locked_notify_change(grant->lock);
}

nanos locked_grant_get_lease_end(struct grant *grant, nanos now) {
    if (grant->lease_state == LEASE_INTACT)
        return is_grant_live(grant, now) ? atomic_load(&grant->deadline) : 0;
    bool is_restorable = grant->lease_state != LEASE_GONE && now < grant->restored_until;
    return is_restorable ? grant->restored_until : 0;
}

bool locked_grant_check_live(struct grant *grant, nanos now) {
    if (is_grant_live(grant, now))
        return true;
    if (locked_grant_get_lease_end(grant, now) == 0)
        locked_grant_mark_lost(grant, LOSS_EXPIRED);
    return false;
}

bool locked_grant_extend(struct grant *grant, nanos lease_end, nanos now) {
    if (locked_grant_get_lease_end(grant, now) == 0)
        return false;
    if (grant->lease_state != LEASE_INTACT) {
        grant->restored_until = max_i64(grant->restored_until, lease_end);
        return true;
    }
    /* Only is_grant_live() changes the deadline without the mutex, and only to 0. */
    nanos deadline = atomic_load(&grant->deadline);
    return deadline != 0 && atomic_compare_exchange_strong(&grant->deadline, &deadline,
                                                           max_i64(deadline, lease_end));
}

struct grant_ref *locked_grant_add_ref(struct grant *grant, struct locked_owner *owner,
                                       bool needs_renewal) {
    assert(!has_release_begun(grant));
    struct grant_ref *ref =
        free_list_allocate(&grant->lock->shard->free_refs, &(size_t){sizeof *ref});
    if (ref == nullptr)
        return nullptr;
    *ref = (struct grant_ref){
        .sibling = grant->refs, .grant = grant, .owner = owner, .needs_renewal = needs_renewal};
    atomic_signal_fence(memory_order_release); /* see locked_lock_or_freeze_shard() */
    grant->refs = ref;
    grant->renewing_ref_count += needs_renewal;
    if (grant->is_loss_signalled)
        locked_loss_signal_increment(&owner->loss_signal);
    return ref;
}

void locked_grant_remove_ref(struct grant_ref *ref) {
    struct grant *grant = ref->grant;
    struct grant_ref **link = &grant->refs;
    while (*link != ref)
        link = &(*link)->sibling;
    *link = ref->sibling;
    stop_if_frozen(grant->lock->shard);
    grant->renewing_ref_count -= ref->needs_renewal;
    if (grant->is_loss_signalled)
        locked_loss_signal_decrement(&ref->owner->loss_signal);
}

void locked_free_ref(struct grant_ref *ref) {
    release_label(ref->label);
    free_list_release(&ref->grant->lock->shard->free_refs, ref, sizeof *ref);
}

static struct grant_ref *find_ref_of_owner(const struct lock_state *lock,
                                           const struct locked_owner *owner, ref_filter *filter,
                                           const struct locked_options *options) {
    struct grant_ref *newest = nullptr;
    for (struct grant_ref *ref = owner->refs; ref != nullptr; ref = ref->next)
        if (ref->grant->lock == lock && !is_detached_ref(ref) &&
            (filter == nullptr || filter(ref, options)))
            newest = ref;
    return newest;
}

struct grant_ref *locked_find_ref(struct shard *shard, const struct lock_key *key,
                                  const struct locked_owner *owner, ref_filter *filter,
                                  const struct locked_options *options) {
    const struct lock_state *lock = locked_find_lock_state(shard, key);
    if (lock == nullptr)
        return nullptr;
    size_t visited_count = 0;
    for (struct grant *grant = lock->grants; grant != nullptr; grant = grant->next) {
        if (++visited_count > MAX_SEARCHED_GRANT_COUNT)
            return find_ref_of_owner(lock, owner, filter, options);
        for (struct grant_ref *ref = grant->refs; ref != nullptr; ref = ref->sibling)
            if (ref->owner == owner && (filter == nullptr || filter(ref, options)))
                return ref;
    }
    return nullptr;
}
