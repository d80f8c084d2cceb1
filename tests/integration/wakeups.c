/* A blocked waiter is woken by a notification. The tests disable the periodic retries and probes,
 * which would otherwise grant the key a second later with the notification missing. */
#include "integration/fixture/actors.h"

#include "redis/client.h"

#define LOCK_CHANNEL "redisson_lock__channel:{lock:key}"
#define EXISTING_KEY "existing"

static atomic_bool are_probes_disabled;

void __real_locked_redis_submit(struct redis *redis, struct redis_request *request, nanos deadline);
void __wrap_locked_redis_submit(struct redis *redis, struct redis_request *request, nanos deadline);

/* A probe wakes the waiters if its key is absent, so a disabled one gets a key that exists. */
void __wrap_locked_redis_submit(struct redis *redis, struct redis_request *request,
                                nanos deadline) {
    extern const struct redis_script locked_probe_lua;
    static const struct locked_bytes existing_key = {EXISTING_KEY, sizeof EXISTING_KEY - 1};
    if (are_probes_disabled && request->script == &locked_probe_lua)
        request->keys = &existing_key;
    __real_locked_redis_submit(redis, request, deadline);
}

static void disable_probes(void) {
    server_execute(server, "SET " EXISTING_KEY " 1");
    are_probes_disabled = true;
}

/* Returns once the waiter sleeps until a notification. */
static struct attempt *start_subscribed_waiter(keyed_call *call, const char *key,
                                               const struct locked_options *options) {
    struct attempt *waiter = start_untimed_attempt(call, key, options, MIN_SUBSCRIBED_SLEEP_MS);
    wait_until_subscribed(waiter);
    return waiter;
}

TEST(a_release_of_every_kind_wakes_the_waiter) {
    disable_probes();
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
        struct attempt *waiter =
            start_subscribed_waiter(acquire_key, kind->key, WITH(AGAINST(kind)));
        assert_ok(release_key(kind->key, AS(peer_a, OF(kind))));
        assert_ok(join_attempt(waiter));
    }
}

TEST(a_release_before_the_subscription_is_not_missed) {
    disable_probes();
    proxy_delay_request(proxy, "SUBSCRIBE", 200);
    assert_ok(locked_lock("key", AS(peer_a)));
    struct attempt *waiter = start_untimed_attempt(locked_lock, "key", AS(local_peer), 0);
    assert_becomes_true(proxy_get_counts(proxy).pending_rules == 0);
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(join_attempt(waiter));
}

TEST(a_killed_subscription_is_restored) {
    disable_probes();
    assert_ok(locked_lock("key", AS(peer_a)));
    struct attempt *waiter = start_subscribed_waiter(locked_lock, "key", AS(local_peer));
    assert_true(server_get_integer(server, "CLIENT KILL TYPE pubsub") >= 1);
    assert_becomes_true(count_subscribers(LOCK_CHANNEL) == 1);
    wait_until_subscribed(waiter);
    server_execute(server, "CLIENT KILL TYPE pubsub");
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(join_attempt(waiter));
}

TEST(the_probe_detects_a_lock_or_latch_deleted_without_a_message) {
    are_probes_disabled = false;
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_ok(locked_latch_init("latch", 1, nullptr, nullptr));
    struct attempt *lock_waiter = start_subscribed_waiter(locked_lock, "key", AS(local_peer));
    struct attempt *latch_waiter = start_subscribed_waiter(locked_latch_await, "latch", WITH());
    server_execute(server, "DEL lock:key lock:latch");
    assert_ok(join_attempt(lock_waiter));
    assert_ok(join_attempt(latch_waiter));
    assert_becomes_true(count_subscribers(LOCK_CHANNEL) == 0);
}

TEST(a_periodic_retry_detects_permits_added_without_a_message) {
    struct attempt *waiter =
        start_attempt(acquire_one_permit, "name", WITH(.wait = LOCKED_FOREVER));
    wait_until_subscribed(waiter);
    assert_true(waiter->sleep_timeout_ms <= 1000);
    server_execute(server, "SET lock:name 1");
    assert_ok(join_attempt(waiter));
}

static enum locked_status acquire_five_permits(const char *name,
                                               const struct locked_options *options) {
    return locked_semaphore_acquire(name, 5, options);
}

TEST(a_large_semaphore_request_does_not_block_a_small_one) {
    struct attempt *large = start_subscribed_waiter(acquire_five_permits, "name", WITH());
    struct attempt *small = start_subscribed_waiter(acquire_one_permit, "name", WITH());
    assert_ok(locked_semaphore_release("name", 1, AS(peer_a)));
    assert_ok(join_attempt(small));
    assert_true(is_blocked(large));
}

enum {
    READER_COUNT = 6
};
static atomic_int active_reader_count;

static enum locked_status read_together(const char *key, const struct locked_options *options) {
    enum locked_status status = locked_lock(key, options);
    active_reader_count++;
    WAIT_UNTIL(active_reader_count == READER_COUNT);
    return status;
}

TEST(one_release_wakes_all_readers) {
    struct attempt *readers[READER_COUNT];
    disable_probes();
    assert_ok(locked_lock("key", AS(peer_a, .mode = LOCKED_WRITE)));
    for (int i = 0; i < READER_COUNT; i++)
        readers[i] = start_subscribed_waiter(
            read_together, "key", WITH(.mode = LOCKED_READ, .client = i ? nullptr : peer_b.client));
    assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_WRITE)));
    for (int i = 0; i < READER_COUNT; i++)
        assert_ok(join_attempt(readers[i]));
}

TEST(the_next_local_waiter_continues_after_the_first_times_out) {
    disable_probes();
    assert_ok(locked_lock("key", AS(peer_a)));
    struct attempt *first = start_attempt(locked_lock, "key", WITH(.wait = 1000));
    assert_true(is_blocked(first));
    struct attempt *second = start_subscribed_waiter(locked_lock, "key", AS(local_peer));
    assert_busy(join_attempt(first));
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_ok(join_attempt(second));
}
