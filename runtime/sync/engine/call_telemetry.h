/* What acquisitions and releases record for a call's outcome, metrics and span. No mutex may be
 * held, because most of these run the user's callbacks. */
#ifndef LOCKED_SYNC_ENGINE_CALL_TELEMETRY_H
#define LOCKED_SYNC_ENGINE_CALL_TELEMETRY_H

#include "sync/engine/acquisition_state.h"

/* Call it before the rollback of a failed acquisition, which resets the requests. */
void locked_record_refused_key(struct call *call);

/* These two end an acquisition. A call that `is_admitted` proceeds in spite of its failure. */
void locked_record_entry(struct acquisition *acquisition, nanos now);
void locked_record_failure(struct acquisition *acquisition, bool is_admitted, nanos now);

/* Call it before `ref` leaves its grant. */
void locked_record_key_release(struct release *release, const struct grant_ref *ref);

/* For a release that has its status. */
void locked_end_release_spans(struct release *release);

#endif
