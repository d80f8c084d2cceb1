/* What the runtime records for each annotation site. A NULL site stands for the plain C calls. Keys
 * have no prefix and go only to event hooks. All of these are thread-safe and keep errno; call them
 * with no mutex held. */
#ifndef LOCKED_TELEMETRY_METRICS_H
#define LOCKED_TELEMETRY_METRICS_H

#include <locked/internal/call_site.h>
#include <locked/status.h>

#include "core/clock.h"
#include "core/export.h"

/* A site's counters. They outlive the site, whose shared library may be unloaded. */
struct site_metrics;

/* Allocates only on a site's first use; never NULL. */
LOCKED_FOR_DATA struct site_metrics *locked_get_site_metrics(struct locked_call_site *site);

/* The site that outcomes and spans name; valid until the process ends. The plain calls have one for
 * each `annotation`, which is ignored otherwise. */
LOCKED_FOR_DATA const struct locked_site *
locked_get_reported_site(const struct site_metrics *metrics, enum locked_annotation annotation);

/* Counts and reports as the plain calls do, but has a source location. Copies the strings, and
 * allocates only on the location's first use; never NULL. */
struct site_metrics *locked_get_block_metrics(const char *function, const char *file, int line);

/* The location of an annotation or a block, valid until the process ends; NULL for a plain call. */
const struct locked_site *locked_get_source_site(const struct site_metrics *metrics);

enum site_counter {
    COUNTER_CONTENDED,
    COUNTER_LOST,
    COUNTER_RENEWED,
    COUNTER_CACHE_HITS,
    COUNTER_CACHE_MISSES,
    COUNTER_EVICTIONS,
    COUNTER_REPLAYS,
    GAUGE_HELD,
    GAUGE_WAITING,
    SITE_COUNTER_COUNT
};

/* On any thread, and under any mutex. Only a gauge takes a negative `amount`. */
LOCKED_FOR_DATA void locked_add_to_counter(struct site_metrics *metrics, enum site_counter counter,
                                           int64_t amount);

/* On the caller's thread. `key` is the first of a list. */
LOCKED_FOR_DATA void locked_record_acquisition(struct site_metrics *metrics,
                                               struct locked_bytes key, nanos waited,
                                               bool contended);
LOCKED_FOR_DATA void locked_record_refusal(struct site_metrics *metrics, struct locked_bytes key,
                                           nanos waited, enum locked_status cause);
LOCKED_FOR_DATA void locked_record_hold_end(struct site_metrics *metrics, struct locked_bytes key,
                                            nanos held, enum locked_status status);

/* Whether an event hook is set. Without one, the `key` parameters are ignored. */
bool locked_has_event_hook(void);

/* On any thread, the loop's too. */
void locked_record_renewal(struct site_metrics *metrics, struct locked_bytes key);
LOCKED_FOR_DATA void locked_record_loss(struct site_metrics *metrics, struct locked_bytes key);

#endif
