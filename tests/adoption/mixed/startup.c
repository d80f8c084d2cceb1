/* C99, because route_gcc_12 also builds it. */
#include <locked/locked.h>

bool is_startup_lock_held(void);

LOCKED(keys = "startup", wait = 10000)
bool is_startup_lock_held(void) {
    return locked_held_by_me("startup", NULL);
}
