/* Recent Linux kernels hash a process's futexes into about four buckets for each CPU, and every
 * wakeup searches one bucket. With thousands of sleeping threads, that takes most of the time. */
#ifndef LOCKED_CORE_FUTEX_HASH_H
#define LOCKED_CORE_FUTEX_HASH_H

#include <sys/prctl.h>

/* Older kernel headers lack these. */
#ifndef PR_FUTEX_HASH
#define PR_FUTEX_HASH 78
#define PR_FUTEX_HASH_SET_SLOTS 1
#define PR_FUTEX_HASH_GET_SLOTS 2
#endif

/* Enlarges the hash, if it is too small for `sleeper_count` threads. Makes system calls, which may
 * block, only when the count has doubled. Any thread; preserves errno. */
void locked_grow_futex_hash(unsigned sleeper_count);

/* For a forked child, which starts with a new hash. */
void locked_reset_futex_hash(void);

#endif
