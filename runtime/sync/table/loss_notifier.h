/* Reports a lost grant to the log, the metrics and the callback of locked_on_lost(). */
#ifndef LOCKED_SYNC_TABLE_LOSS_NOTIFIER_H
#define LOCKED_SYNC_TABLE_LOSS_NOTIFIER_H

#include "telemetry/metrics.h"

enum loss_cause : uint8_t {
    LOSS_EXPIRED,
    LOSS_REMOVED,
    LOSS_SERVER_REPLACED,
    LOSS_NO_MAJORITY,
    LOSS_FORCE_UNLOCKED
};

struct loss;

/* Adds a loss to a list, and copies `key`. Safe under any mutex. */
void locked_add_loss(struct loss **losses, struct locked_bytes key, struct site_metrics *metrics,
                     enum loss_cause cause);

/* Reports and frees a list. No mutex may be held. */
void locked_report_losses(struct loss *losses);

#endif
