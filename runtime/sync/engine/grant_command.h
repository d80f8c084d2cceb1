/* Commands about an existing grant, and what their results mean for its lease state. Everything
 * here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_GRANT_COMMAND_H
#define LOCKED_SYNC_ENGINE_GRANT_COMMAND_H

#include "sync/context/command.h"
#include "sync/table/grant.h"

/* The caller keeps `grant` allocated until it has applied the result. NULL if memory ran out. */
struct command *locked_create_grant_command(struct grant *grant, enum store_operation operation,
                                            nanos now);

/* The same for STORE_RENEW or STORE_RESTORE with `ttl_ms`, or less if at_most ends earlier. */
struct command *locked_create_lease_command(struct grant *grant, enum store_operation operation,
                                            int64_t ttl_ms, nanos now);

/* An unknown server counts as the same one, so that a deleted key is never restored. */
static inline bool is_other_server(uint64_t earlier_run_id, uint64_t run_id) {
    return earlier_run_id != 0 && run_id != 0 && earlier_run_id != run_id;
}

static inline int64_t get_keep_ms(nanos keep_until, nanos now) {
    return (keep_until - now) / MILLISECOND + 1;
}

/* For how long a rejected STORE_RESTORE keeps the other holder's key from expiring. */
static inline int64_t get_conflict_ttl_ms(const struct command *command) {
    return min_i64(command->request.parameters.ttl_ms, command->session->settings->watchdog_ms);
}

/* Until when the store guarantees an accepted command's grant, however long its TTL; 0 if it has no
 * such limit. */
static inline nanos get_session_end(const struct command *command) {
    int64_t max_lease_ms = command->session->store->max_lease_ms;
    return max_lease_ms != 0 ? get_safe_lease_end(command->created_at, max_lease_ms)
                             : command->request.result.lease_end;
}

/* Until when the lease of `ttl_ms` that an accepted command wrote certainly lasts. */
static inline nanos get_granted_lease_end(const struct command *command, int64_t ttl_ms) {
    nanos lease_end = get_session_end(command);
    return min_i64(get_safe_lease_end(command->created_at, ttl_ms),
                   lease_end != 0 ? lease_end : NEVER);
}

/* For an accepted ACQUIRE or RENEW. Even a fixed lease is renewed while it outlasts the session. */
static inline void apply_session_lease(struct grant *grant, const struct command *command) {
    nanos session_end = get_session_end(command);
    nanos sent_at = command->created_at;
    if (session_end == 0)
        return;
    nanos ttl_end = get_safe_lease_end(sent_at, command->request.parameters.ttl_ms);
    grant->ttl_end = max_i64(grant->ttl_end, min_i64(ttl_end, grant->max_end));
    grant->session_renewal_due =
        session_end < grant->ttl_end ? sent_at + max_i64(session_end - sent_at, 0) / 3 : 0;
}

/* For a command that the store accepts only if it has the grant. A rejection loses the grant; if
 * another server or a quorum's minority made it and a body is running, it is then restored. True if
 * it was accepted. */
bool locked_apply_presence(const struct command *command, nanos now);

void locked_apply_renewal(const struct command *command, nanos now);
void locked_apply_restoration(const struct command *command);

#endif
