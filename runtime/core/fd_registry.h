/* Every descriptor that the runtime opens is registered here, so that a forked child closes its
 * copies at once and never touches a connection of its parent. */
#ifndef LOCKED_CORE_FD_REGISTRY_H
#define LOCKED_CORE_FD_REGISTRY_H

#include "core/export.h"

/* Registers `fd`, which must be close-on-exec, and returns it. A negative `fd` passes through. If
 * memory runs out, closes it and returns -1 with errno set. */
LOCKED_FOR_DATA int locked_fd_register(int fd);

/* Ignores a negative `fd`. */
LOCKED_FOR_DATA void locked_fd_close(int fd);

#endif
