/* The address range of the stack that the calling thread was created with. */
#ifndef LOCKED_CORE_STACK_BOUNDS_H
#define LOCKED_CORE_STACK_BOUNDS_H

#include <stdint.h>

/* False if the range is unknown. */
bool locked_stack_contains(uintptr_t address);

bool locked_stack_has_bounds(void);

/* The main thread's range grows with RLIMIT_STACK. On that thread this is a system call. */
void locked_stack_update_bounds(void);

#endif
