#include "data/cache/redis/lease.h"

#include <stdlib.h>
#include <utlist.h>

#include "core/bytes.h"
#include "core/fork.h"
#include "core/signal_mask.h"

constexpr int RENEWALS_PER_LEASE = 3;

struct renewed_lease {
    struct cache_lease base;
    struct lease_renewer *renewer;
    const struct key_list *keys;
    struct background_request *renewal;
    nanos period, due;
    struct renewed_lease *prev, *next;
};

static void schedule_retry(struct lease_renewer *renewer, nanos sent_at) {
    nanos retry_time = locked_cache_get_retry_time(renewer->timer.context, sent_at);
    renewer->retry_due = min_i64(renewer->retry_due, retry_time);
    locked_cache_timer_schedule(&renewer->timer, renewer->retry_due);
}

static void complete_renewal(const struct background_request *request, const struct error *error) {
    if (error->status != LOCKED_OK && error->transient)
        schedule_retry(request->owner, request->sent_at);
}

static void send_renewal(struct lease_renewer *renewer, const struct renewed_lease *lease) {
    struct background_request request = *lease->renewal;
    request.owner = renewer;
    request.done = complete_renewal;
    for (size_t i = 0; i < (lease->keys != nullptr ? lease->keys->count : 1); i++) {
        if (lease->keys != nullptr)
            request.name = get_store_name(&lease->keys->ids[i]);
        if (!locked_cache_submit(renewer->timer.context, &request))
            schedule_retry(renewer, read_clock());
    }
}

static void renew_leases(struct cache_timer *timer) {
    struct lease_renewer *renewer = CONTAINER_OF(timer, struct lease_renewer, timer);
    nanos now = read_clock();
    bool renews_all = renewer->retry_due <= now;
    if (renews_all)
        renewer->retry_due = NEVER;
    nanos next_due = renewer->retry_due;
    for (struct renewed_lease *lease = renewer->leases; lease != nullptr; lease = lease->next) {
        /* Renewing up to a quarter of a period early lets one run serve many leases. */
        if (renews_all || lease->due <= now + lease->period / 4) {
            lease->due = now + lease->period;
            send_renewal(renewer, lease);
        }
        next_due = min_i64(next_due, lease->due);
    }
    locked_cache_timer_schedule(timer, next_due);
}

void locked_lease_renewer_init(struct lease_renewer *renewer, struct cache_context *context) {
    *renewer = (struct lease_renewer){.retry_due = NEVER};
    locked_cache_timer_init(&renewer->timer, context, renew_leases);
}

static void stop_renewal(struct cache_lease *base) {
    struct renewed_lease *lease = CONTAINER_OF(base, struct renewed_lease, base);
    struct cache_context *context = lease->renewer->timer.context;
    if (context->fork_generation != get_fork_generation())
        return; /* another thread of the parent process may have held the mutex */
    pthread_mutex_lock(&context->mutex);
    DL_DELETE(lease->renewer->leases, lease);
    pthread_mutex_unlock(&context->mutex);
    free(lease->renewal);
    free(lease);
}

struct cache_lease *locked_lease_start(struct lease_renewer *renewer, const struct key_list *keys,
                                       const struct background_request *renewal,
                                       int64_t duration_ms, bool is_granted) {
    struct background_request *copy = locked_background_request_copy(renewal);
    struct renewed_lease *lease = copy != nullptr ? malloc(sizeof *lease) : nullptr;
    if (lease == nullptr) {
        free(copy);
        return nullptr;
    }
    nanos period = duration_ms * MILLISECOND / RENEWALS_PER_LEASE;
    *lease = (struct renewed_lease){.base.stop = stop_renewal,
                                    .renewer = renewer,
                                    .keys = keys,
                                    .renewal = copy,
                                    .period = period,
                                    .due = is_granted ? read_clock() + period : 0};
    block_signals_and_lock(&renewer->timer.context->mutex);
    DL_APPEND(renewer->leases, lease);
    locked_cache_timer_schedule(&renewer->timer, lease->due);
    unlock_and_restore_signals(&renewer->timer.context->mutex);
    return &lease->base;
}
