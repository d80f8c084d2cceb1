/* Distinguishes a latch that reached zero from one that the store lost: both are absent. The
 * evidence is in the lock state, because only the head of the local queue sends attempts.
 * Everything here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_LATCH_LOSS_H
#define LOCKED_SYNC_ENGINE_LATCH_LOSS_H

#include "sync/context/command.h"
#include "sync/table/lock_request.h"
#include "sync/table/lock_table.h"

/* 0 unless the request has waited for a latch. A local queue always begins with a rejection. */
static inline uint64_t get_marker_serial(const struct lock_request *request) {
    bool has_waited = request->history.was_rejected || is_enqueued(request);
    return request->call->kind->id == STORE_LATCH && has_waited ? request->lock->latch.marker_serial
                                                                : 0;
}

static inline void record_latch_rejection(struct lock_state *lock, const struct command *command) {
    const struct store_request *attempt = &command->request;
    if (attempt->parameters.waiter_ttl_ms == 0)
        return;
    int64_t ttl_ms = get_deduplication_ttl_ms(command->session->settings);
    if (attempt->serial > lock->latch.marker_serial)
        lock->latch.marker_serial = attempt->serial;
    lock->latch.server_run_id = attempt->result.server_run_id;
    lock->latch.marker_end = attempt->result.has_marker ? add_ms(command->created_at, ttl_ms) : 0;
}

/* For an accepted attempt. If the marker may have expired or was never written, the server's run id
 * decides. A store that reports neither, such as memory://, loses nothing. */
static inline bool is_latch_lost(const struct lock_state *lock, const struct store_request *attempt,
                                 nanos now) {
    const struct latch_record *latch = &lock->latch;
    if (attempt->parameters.marker_serial == 0 || attempt->result.has_marker)
        return false;
    return now < latch->marker_end || attempt->result.server_run_id != latch->server_run_id ||
           (latch->server_run_id == 0 && latch->marker_end != 0);
}

#endif
