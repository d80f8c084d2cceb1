/* Decides the status of a call whose body has ended. It is LOCKED_OK only if the store still had
 * the grant when it ran a request that was sent after that. This is usually the release. Calls that
 * leave a grant to other calls share the reply to one verification, or to its release. Everything
 * here needs the shard's mutex. */
#ifndef LOCKED_SYNC_ENGINE_CONFIRMATION_H
#define LOCKED_SYNC_ENGINE_CONFIRMATION_H

#include "sync/context/command.h"
#include "sync/engine/release_state.h"
#include "sync/table/grant.h"

enum confirmation {
    CONFIRMATION_HELD,
    CONFIRMATION_LOST,
    CONFIRMATION_IMPOSSIBLE,   /* the release is over, and its result proves nothing */
    CONFIRMATION_IN_FLIGHT,    /* a request whose result may decide it */
    CONFIRMATION_NEEDS_REQUEST /* none is in flight */
};

/* For the body that was number `exit_number` to end under `grant`. */
enum confirmation locked_get_confirmation(const struct grant *grant, uint32_t exit_number);

/* Fails `release` unless that body is confirmed. `cause` is why the store did not answer, or NULL.
 */
void locked_report_confirmation(struct release *release, struct grant *grant, uint32_t exit_number,
                                struct site_metrics *metrics, const struct error *cause);

/* Moves `ref`, which was just removed from a grant that stays, to `release->unconfirmed`. */
void locked_begin_confirmation(struct release *release, struct grant_ref *ref);

/* Frees `ref`, which the caller has removed from that list. The caller unreferences its grant. */
void locked_end_confirmation(struct grant_ref *ref);

/* Adds a verification to send before the release of `grant`, if it was held so long that a round
 * trip does not matter. The call's status then does not depend on the reply to the release. */
void locked_add_early_verification(struct release *release, struct grant *grant);

/* Applies the result of a caller's verification, and may turn it into a failure. */
void locked_apply_verification(struct command *command, bool is_early, nanos now);

/* Applies the result of the grant's release; NULL if none could be sent. */
void locked_apply_release(struct grant *grant, const struct store_result *result);

#endif
