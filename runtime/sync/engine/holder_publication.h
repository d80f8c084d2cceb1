/* Describes long holds in the store. A grant's record is written before the grant is a second old,
 * again after each extension of its lease, and removed in the round trip of its release. It
 * describes the grant's oldest reference. Everything here needs the shard's mutex, if a grant is
 * involved. */
#ifndef LOCKED_SYNC_ENGINE_HOLDER_PUBLICATION_H
#define LOCKED_SYNC_ENGINE_HOLDER_PUBLICATION_H

#include "sync/context/command.h"
#include "sync/engine/release_state.h"
#include "sync/table/grant.h"

/* Rounded, so that publications form batches. */
static inline nanos get_first_publication_time(nanos granted_at) {
    nanos due = granted_at + 896 * MILLISECOND;
    return due - due % (32 * MILLISECOND);
}

/* The delay after a transient failure. */
#define PUBLICATION_RETRY_DELAY SECOND

/* A STORE_PUT_HOLDER. `site` is NULL for a plain call. NULL if memory ran out. */
struct command *locked_create_holder_command(struct session *session, enum store_kind kind,
                                             struct locked_bytes name, uint64_t serial,
                                             const struct locked_site *site,
                                             const struct label *label, nanos age);

/* Submits the grant's record. Timer thread only. */
void locked_publish_holder(struct grant *grant, nanos now);

/* The reference that the grant's record describes has left. Makes `release` replace or remove it.
 */
void locked_add_holder_update(struct release *release, struct grant *grant);

/* Takes ownership of such an update once it has a result, which no call's status depends on. */
void locked_finish_holder_update(struct command *command);

/* Removes the grant's record in the background, if it may have one. */
void locked_remove_holder_later(const struct grant *grant, nanos now);

#endif
