/* Confirms the holds of an annotated call whose body has ended, before their release. */
#ifndef LOCKED_GUARD_VERIFICATION_H
#define LOCKED_GUARD_VERIFICATION_H

#include <locked/internal/woven.h>

#include "core/error.h"

/* Makes the call end LOCKED_LOST unless the store still has each hold of `guard`. Takes one round
 * trip for each, and keeps errno. */
LOCKED_FOR_DATA void locked_verify_guard(struct locked_guard *guard);

#endif
