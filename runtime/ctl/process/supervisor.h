/* The supervisor process, which holds the lock and is the parent of the user's CMD. CMD stays in
 * the caller's process group, so it keeps the terminal. The supervisor leaves that group, so it
 * renews the lock while the job is stopped, and terminates CMD if the job is killed. */
#ifndef LOCKED_CTL_PROCESS_SUPERVISOR_H
#define LOCKED_CTL_PROCESS_SUPERVISOR_H

#include "ctl/commands.h"

/* Runs `function` in a new supervisor process, relays signals to it, and returns its exit code.
 * Call it once, before any thread is started. The relayed signals stay blocked afterwards. */
int run_supervisor(int (*function)(const struct arguments *), const struct arguments *arguments);

/* The remaining functions are for the supervisor process. */

/* Returns 0 once `fd` is readable, or the number of a signal that asks for termination. */
int wait_for_fd_or_signal(int fd);

/* Adds to the environment that CMD inherits. */
void export_variable(const char *name, const char *value);

/* Runs CMD and returns its exit code as a shell would. Main thread only. */
int run_program(const struct arguments *arguments);

/* Terminates CMD and its descendants, or keeps it from starting. Thread-safe. */
void terminate_program(void);

#endif
