/* Nothing depends on the client's wall clock, which the linker lets this suite shift. */
#include "integration/fixture/actors.h"

#include <sys/time.h>
#include <time.h>

enum {
    HOUR = 3600
};
static atomic_int shift;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_gettimeofday(struct timeval *now, void *zone);
time_t __wrap_time(time_t *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    int result = __real_clock_gettime(clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += shift;
    return result;
}

int __wrap_gettimeofday(struct timeval *now, void *zone) {
    (void)zone;
    struct timespec precise;
    int result = __wrap_clock_gettime(CLOCK_REALTIME, &precise);
    *now = (struct timeval){precise.tv_sec, precise.tv_nsec / 1000};
    return result;
}

time_t __wrap_time(time_t *now) {
    struct timespec precise;
    __wrap_clock_gettime(CLOCK_REALTIME, &precise);
    if (now)
        *now = precise.tv_sec;
    return precise.tv_sec;
}

TEST(holds_and_waits_ignore_it) {
    FOR_EACH_KIND(kind) {
        shift = -HOUR;
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        for (shift = -HOUR; shift <= HOUR; shift += 2 * HOUR) {
            int64_t start = get_time_ms();
            assert_busy(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 30)));
            assert_in_range(get_time_ms() - start, 30, 30 + TOLERANCE_MS);
        }
        assert_ok(release_key(kind->key, WITH(OF(kind))));
    }
}

TEST(a_fair_queue_ignores_it) {
    assert_ok(locked_lock("key", WITH(.mode = LOCKED_FAIR)));
    shift = -HOUR;
    struct attempt *first = start_attempt(locked_lock, "key", AS(peer_a, .mode = LOCKED_FAIR));
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}") == 1);
    shift = HOUR;
    assert_ok(locked_unlock("key", nullptr));
    assert_busy(locked_try_lock("key", AS(peer_b, .mode = LOCKED_FAIR)));
    assert_ok(join_attempt(first));
}

TEST(rates_permits_and_tokens_ignore_it) {
    struct locked_permit permit;
    shift = -HOUR;
    assert_ok(locked_throttle("key", WITH(.rate = 1, .per = 60000)));
    assert_ok(locked_semaphore_init("name", 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire("name", 60000, nullptr, &permit));
    shift = HOUR;
    assert_busy(locked_throttle("key", WITH(.rate = 1, .per = 60000, .wait = 0)));
    assert_busy(locked_permit_acquire("name", 60000, WITH(.wait = 0), &permit));
    assert_ok(locked_lock("key", WITH(.fenced = true)));
    long long server_seconds = strtoll(server_get_text(server, "TIME"), nullptr, 10);
    assert_in_range(locked_token() / 1000000, server_seconds - 60, server_seconds);
}
