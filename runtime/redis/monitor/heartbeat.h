/* While the monitor is enabled, keeps a live connection to each server that has granted something,
 * so that a restart is noticed within restart_grace. */
#ifndef LOCKED_REDIS_MONITOR_HEARTBEAT_H
#define LOCKED_REDIS_MONITOR_HEARTBEAT_H

#include "redis/monitor/monitor_state.h"
#include "redis/topology/topology.h"

/* Sends heartbeats, reconnects, and schedules the next check. Loop thread only. */
void locked_monitor_check_servers(struct monitor_state *state);

/* Makes the next tick call `verify_all_keys`. Any thread. */
void locked_monitor_request_verification(struct monitor_state *state);

/* Disables the monitor and frees its connections. Loop thread only, when no job is running. */
void locked_monitor_close(struct monitor_state *state);

#endif
