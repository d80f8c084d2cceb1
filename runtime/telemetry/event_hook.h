/* Delivers events to the user's hook. Those of the loop thread are queued for a worker. */
#ifndef LOCKED_TELEMETRY_EVENT_HOOK_H
#define LOCKED_TELEMETRY_EVENT_HOOK_H

#include <locked/metrics.h>

/* Copies `event` if it is queued. Preserves errno and the thread's last error. */
void locked_event_notify(const struct locked_event *event);

#endif
