/* Controls the store of LOCKED_URL=memory:// from a unit test.
 *
 * Every function is thread-safe, may be called inside an annotated function, and acts on all of the
 * process's memory:// clients. Each returns LOCKED_INVALID unless the process's own client uses
 * memory://. Keys and patterns have no prefix. From a log or event callback, locked_test_reset()
 * and locked_test_advance_clock() may be LOCKED_DEADLOCK. */
#ifndef LOCKED_TESTING_H
#define LOCKED_TESTING_H

#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

#define LOCKED_TEST_MAX_EVENTS 65536 /* in the history; fewer if their keys exceed 4 MiB */

/* Makes the next `count` acquisitions of a key that matches the fnmatch() glob `pattern` (copied)
 * end with `status`, whatever their `wait`. A call with several keys counts once, and the oldest
 * matching injection applies first. `status` is LOCKED_BUSY, LOCKED_UNAVAILABLE or LOCKED_LOST.
 * With LOCKED_LOST, the body of LOCKED, LIMITED or a block runs, under a hold that is already lost.
 * In every other case the call is refused. */
LOCKED_API enum locked_status locked_test_inject_status(const char *pattern,
                                                        enum locked_status status, int64_t count);

/* Frees the lock `key`, and every LIMITED permit of it. When this returns, locked_still_held() is
 * false for each holder, whose call will end LOCKED_LOST. LOCKED_NOT_OWNER if it has no holder. */
LOCKED_API enum locked_status locked_test_lose_lock(const char *key);

/* Adds `ms` to the clock of leases, `at_least`, `at_most`, rate limits, cache TTLs and waits.
 * Renewed holds survive. Real time passes as well. LOCKED_INVALID if `ms` is negative, or if the
 * steps of a process would add up to more than 200 years. */
LOCKED_API enum locked_status locked_test_advance_clock(int64_t ms);

enum locked_test_event_type {
    LOCKED_TEST_ACQUIRED,
    LOCKED_TEST_RELEASED
};

/* One key of a lock, LIMITED or THROTTLED call that was admitted, or its release. */
struct locked_test_event {
    enum locked_test_event_type type;
    enum locked_mode mode; /* of a lock; otherwise LOCKED_EXCLUSIVE */
    const char *key;       /* ends in NUL; the library owns it, until locked_test_reset() */
    size_t key_size;
};

/* Sets `*count` to the number of events since the last reset, and copies the oldest `capacity` of
 * them to `events`. Re-entries are events too. LOCKED_NO_MEMORY if the history has overflowed. */
LOCKED_API enum locked_status locked_test_get_history(struct locked_test_event *events,
                                                      size_t capacity, size_t *count);

/* Removes all locks, limits, synchronizers, cached results, idempotency records, injections and
 * history. The calling thread's holds are released as by locked_unwind(0), and other holds are
 * lost. The clock, fencing tokens and metrics are not rewound. */
LOCKED_API enum locked_status locked_test_reset(void);

LOCKED_END_DECLS

#endif
