/* A snapshot of the metrics, with one entry for each set of Prometheus labels. */
#ifndef LOCKED_TELEMETRY_SERIES_H
#define LOCKED_TELEMETRY_SERIES_H

#include <locked/metrics.h>

struct series_list {
    struct locked_metrics *items; /* the caller frees it */
    size_t count, capacity;
    bool has_failed; /* memory ran out */
};

/* Sites that differ only in their directory or line have the same labels, so their counts are
 * added. Thread-safe. */
struct series_list locked_collect_series(void);

/* The `file` label: without the directory, which depends on where the program was built. */
const char *locked_get_file_label(const struct locked_site *site);

#endif
