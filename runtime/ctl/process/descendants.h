/* Terminates all descendants of this process, which must be a child subreaper so that orphans
 * remain its descendants. */
#ifndef LOCKED_CTL_PROCESS_DESCENDANTS_H
#define LOCKED_CTL_PROCESS_DESCENDANTS_H

/* Sends SIGTERM, then SIGKILL to those still running after 2 seconds. Returns when all have been
 * reaped. */
void terminate_descendants(void);

#endif
