/* Decides which of lockedctl's signals reach CMD. As under flock(1), CMD gets its own copy of a
 * signal that was sent to the process group, and an inherited SIG_IGN stays in effect. Only the
 * signals that were sent to lockedctl alone are relayed. */
#ifndef LOCKED_CTL_PROCESS_SIGNAL_RELAY_H
#define LOCKED_CTL_PROCESS_SIGNAL_RELAY_H

#include <signal.h>
#include <sys/types.h>

/* Carries a relayed signal's number to the supervisor, in `si_value`. */
#define RELAY_SIGNAL (SIGRTMIN + 1)

/* SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1 and SIGUSR2, except for those that are ignored. */
sigset_t get_relayed_signals(void);

/* Starts the probe process that distinguishes process-group signals from others. The relayed
 * signals must be blocked. False, with errno set, on failure. */
bool start_signal_relay(void);

/* Relays signals until `supervisor` exits, stops the probe, and returns the wait status. SIGCHLD
 * must be blocked too. */
int relay_signals(pid_t supervisor);

/* If `exit_code` stands for a signal that lockedctl received, terminates by that signal: a shell
 * aborts a loop or script only then. Otherwise returns. */
void raise_received_signal(int exit_code);

#endif
