/* The runtime's log. */
#ifndef LOCKED_TELEMETRY_LOG_H
#define LOCKED_TELEMETRY_LOG_H

#include "core/export.h"

/* Each topic has its own rate limit, so a flood of one cannot hide another. */
enum log_topic {
    LOG_LOSS,
    LOG_OUTAGE,
    LOG_RETRY, /* an acquisition retries during an outage */
    LOG_REFUSAL,
    LOG_DEADLOCK,
    LOG_TOPIC_COUNT
};

/* Keeps errno. Call it with no mutex held: it runs the user's function, except on the loop thread,
 * which queues the line for a worker. */
LOCKED_FOR_DATA void locked_log(enum log_topic topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* From this call on, discards the messages of every topic but `topic`. Thread-safe. */
void locked_log_select_topic(enum log_topic topic);

#endif
