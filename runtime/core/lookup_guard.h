/* Brackets a call of getaddrinfo(), so that fork() waits for it. Thread-safe. Sections must not
 * nest. */
#ifndef LOCKED_CORE_LOOKUP_GUARD_H
#define LOCKED_CORE_LOOKUP_GUARD_H

#include "core/export.h"

LOCKED_FOR_DATA void locked_begin_lookup(void);
LOCKED_FOR_DATA void locked_end_lookup(void);

#endif
