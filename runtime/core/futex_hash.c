#include "core/futex_hash.h"

#include <errno.h>
#include <stdatomic.h>

#define MIN_SLEEPER_COUNT 512U
#define MAX_SLOT_COUNT 65536U /* of 64 bytes each */

/* The sleeper count at which the hash grows next. 0 while a thread grows it. */
static atomic_uint next_threshold = MIN_SLEEPER_COUNT;

void locked_grow_futex_hash(unsigned sleeper_count) {
    unsigned threshold = next_threshold;
    if (threshold == 0 || sleeper_count < threshold || threshold > MAX_SLOT_COUNT / 2 ||
        !atomic_compare_exchange_strong(&next_threshold, &threshold, 0))
        return;
    while (threshold <= sleeper_count && threshold < MAX_SLOT_COUNT)
        threshold *= 2;
    int saved_errno = errno;
    /* 0 if the process chose the kernel's global hash, and -1 on a kernel that has only that. */
    int slot_count = prctl(PR_FUTEX_HASH, PR_FUTEX_HASH_GET_SLOTS, 0UL, 0UL, 0UL);
    if (slot_count > 0 && (unsigned)slot_count < threshold)
        prctl(PR_FUTEX_HASH, PR_FUTEX_HASH_SET_SLOTS, (unsigned long)threshold, 0UL, 0UL);
    errno = saved_errno;
    next_threshold = threshold;
}

void locked_reset_futex_hash(void) {
    next_threshold = MIN_SLEEPER_COUNT;
}
