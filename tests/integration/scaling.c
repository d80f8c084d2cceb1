/* The work for one grant does not grow with the number of readers or waiters. */
#include "core/futex_hash.h"
#include "integration/fixture/actors.h"

#include <poll.h>

#define READ .mode = LOCKED_READ
#define FAIR .mode = LOCKED_FAIR

static long long count_all_commands(void) {
    return server_get_info_integer(server, "total_commands_processed");
}

/* Without the commands of verifications, whose number grows with the duration of a test. */
static long long count_release_commands(void) {
    return count_all_commands() - server_count_scripts(server) -
           server_count_commands(server, "hexists") - server_count_commands(server, "hdel");
}

/* Each reader has a lease of its own. They leave in the worst order, longest lease first. */
static long long count_commands_per_read_release(int reader_count) {
    struct locked_owner **owners = allocate_zeroed((size_t)reader_count * sizeof *owners);
    for (int i = 0; i < reader_count; i++) {
        owners[i] = locked_owner_new();
        assert_ok(locked_lock("key", WITH(READ, .owner = owners[i], .lease = 600000 - 100 * i)));
    }
    long long initial_count = count_release_commands();
    for (int i = 0; i < reader_count; i++)
        assert_ok(locked_owner_free(owners[i]));
    free(owners);
    return (count_release_commands() - initial_count) / reader_count;
}

TEST(the_cost_of_a_read_release_is_independent_of_the_reader_count) {
    assert_in_range(count_commands_per_read_release(60), 1, 40);
    assert_in_range(count_commands_per_read_release(600), 1, 40);
    assert_int_equal(server_count_keys(server), 0);
}

/* In the layout of Redisson and of earlier releases. */
static void add_unscored_reader(int index, int lease_ms) {
    server_execute(server, "HSET lock:key mode read other:%d 1", index);
    if (lease_ms > 0)
        server_execute(server, "SET {lock:key}:other:%d:rwlock_timeout:1 1 PX %d", index, lease_ms);
}

TEST(many_unscored_readers_keep_their_leases_and_are_scanned_once) {
    for (int i = 0; i < 200; i++)
        add_unscored_reader(i, 9000000);
    server_execute(server, "PEXPIRE lock:key 9000000");
    assert_in_range(count_commands_per_read_release(100), 1, 40);
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 8000000, 9000001);
    assert_int_equal(server_get_integer(server, "HLEN lock:key"), 1 + 200);
}

TEST(the_last_live_reader_frees_the_lock_despite_many_expired_ones) {
    assert_ok(locked_lock("key", WITH(READ)));
    for (int i = 0; i < 50; i++) {
        add_unscored_reader(i, 0);
        server_execute(server, "HSET lock:key expired:%d 1", i);
        server_execute(server, "ZADD {lock:key}:readers 1 expired:%d", i);
    }
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(server_count_keys(server), 0);
}

TEST(releasing_the_longest_lease_shortens_the_ttl_among_many_readers) {
    assert_ok(locked_lock("key", WITH(READ, .lease = 9000000)));
    for (int i = 0; i < 50; i++)
        add_unscored_reader(i, 60000);
    assert_ok(locked_unlock("key", nullptr));
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 40000, 60000);
}

enum {
    FAIR_WAITER_COUNT = 600,
    MAX_ACTIVE_WAITER_COUNT = 256
};

static long long count_expired_waiters(void) {
    long long now_s = strtoll(server_get_text(server, "TIME"), nullptr, 10);
    return server_get_integer(server, "ZCOUNT redisson_lock_alive:{lock:key} 0 %lld", now_s * 1000);
}

static void release_in_order(struct locked_owner **owners, struct locked_pending **pending) {
    for (int i = 0; i < FAIR_WAITER_COUNT; i++) {
        assert_ok(locked_finish(pending[i]));
        assert_ok(locked_owner_free(owners[i]));
    }
}

TEST_WITH(only_the_first_fair_waiters_poll_and_the_rest_keep_their_order, "watchdog=2400") {
    static struct locked_owner *owners[FAIR_WAITER_COUNT];
    static struct locked_pending *pending[FAIR_WAITER_COUNT];
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    for (int i = 0; i < FAIR_WAITER_COUNT; i++) {
        owners[i] = locked_owner_new();
        assert_ok(locked_lock_async((const char *[]){"key"}, 1,
                                    WITH(FAIR, .owner = owners[i], .wait = 60000), nullptr, nullptr,
                                    &pending[i]));
        assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}") > i);
    }
    assert_becomes_true(count_expired_waiters() == FAIR_WAITER_COUNT - MAX_ACTIVE_WAITER_COUNT);
    assert_in_range(server_get_integer(server, "PUBSUB CHANNELS *}:*:*"), 1,
                    MAX_ACTIVE_WAITER_COUNT);

    assert_busy(locked_lock("key", AS(local_peer, FAIR, .wait = 200)));
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}") ==
                        FAIR_WAITER_COUNT);

    /* If it overtook a waiter, it would block that one until its timeout. */
    struct attempt *last = start_attempt(locked_lock, "key", AS(peer_b, FAIR, .wait = 60000));
    assert_true(is_blocked(last));
    long long initial_count = server_count_commands(server, "rpush");
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    release_in_order(owners, pending);
    assert_ok(join_attempt(last));
    assert_int_equal(server_count_commands(server, "rpush"), initial_count);
}

static int lock_fairly(void *barrier, int) {
    pthread_barrier_wait(barrier);
    REQUIRE_OK(locked_lock("key", WITH(FAIR)));
    REQUIRE_OK(locked_unlock("key", nullptr));
    return 0;
}

static long long count_commands_per_fair_grant(int waiter_count) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, (unsigned)waiter_count);
    long long initial_count = count_all_commands();
    tasks_run(waiter_count, lock_fairly, &barrier);
    pthread_barrier_destroy(&barrier);
    return (count_all_commands() - initial_count) / waiter_count;
}

TEST(the_cost_of_a_fair_grant_is_independent_of_the_size_of_a_burst) {
    assert_in_range(count_commands_per_fair_grant(60), 1, 100);
    assert_in_range(count_commands_per_fair_grant(600), 1, 100);
}

static struct async_waiter {
    struct locked_owner *owner;
    struct locked_pending *pending;
} async_waiters[2000];

static void start_async_waiter(size_t index, enum locked_mode mode, int64_t wait_ms) {
    struct async_waiter *waiter = &async_waiters[index];
    waiter->owner = locked_owner_new();
    assert_ok(locked_lock_async((const char *[]){"key"}, 1,
                                WITH(.mode = mode, .owner = waiter->owner, .wait = wait_ms),
                                nullptr, nullptr, &waiter->pending));
}

static void finish_async_waiter(size_t index, enum locked_status expected) {
    assert_status(locked_finish(async_waiters[index].pending), expected);
    assert_ok(locked_owner_free(async_waiters[index].owner));
}

/* The first attempts of a burst are concurrent, so the store may queue them in another order. */
static void finish_granted_waiters(size_t first, size_t count) {
    struct pollfd *fds = allocate_zeroed(count * sizeof *fds);
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){.fd = locked_pending_fd(async_waiters[first + i].pending),
                                 .events = POLLIN};
    for (size_t finished_count = 0; finished_count < count;) {
        assert_true(poll(fds, count, TEST_TIMEOUT_MS) > 0);
        for (size_t i = 0; i < count; i++) {
            if (fds[i].revents == 0)
                continue;
            finish_async_waiter(first + i, LOCKED_OK);
            fds[i].fd = -1;
            finished_count++;
        }
    }
    free(fds);
}

TEST_WITH(most_waiters_of_an_overloaded_lock_time_out_without_an_attempt, "timeout=20000") {
    assert_ok(locked_lock("key", AS(peer_a)));
    /* The head always attempts. If a round trip were shorter than the interval between two starts,
     * each waiter would be the head at its timeout. */
    proxy_delay(proxy, 0, 50'000);
    long long initial_count = server_count_commands(server, "pttl");
    for (size_t i = 0; i < COUNT_OF(async_waiters); i++)
        start_async_waiter(i, LOCKED_EXCLUSIVE, 1500);
    for (size_t i = 0; i < COUNT_OF(async_waiters); i++)
        finish_async_waiter(i, LOCKED_BUSY);
    assert_in_range(server_count_commands(server, "pttl") - initial_count, 1,
                    COUNT_OF(async_waiters) / 2);
}

TEST(the_head_of_an_overloaded_fair_lock_stays_queued_past_its_wait) {
    const int64_t wait_ms = 1500, extension_ms = 50;
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    int64_t start_ms = get_time_ms();
    start_async_waiter(0, LOCKED_FAIR, wait_ms);
    for (size_t i = 1; i <= MAX_ACTIVE_WAITER_COUNT; i++)
        start_async_waiter(i, LOCKED_FAIR, 60000);
    finish_async_waiter(0, LOCKED_BUSY);
    assert_true(get_time_ms() - start_ms >= wait_ms + extension_ms);
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    finish_granted_waiters(1, MAX_ACTIVE_WAITER_COUNT);
}

TEST(a_burst_of_fair_waiters_shares_the_updates_of_the_queue_ttl) {
    const size_t waiter_count = 200;
    assert_ok(locked_lock("key", AS(peer_a, FAIR)));
    server_pause(server);
    for (size_t i = 0; i < waiter_count; i++)
        start_async_waiter(i, LOCKED_FAIR, 60000);
    server_resume(server);
    assert_becomes_true(server_get_integer(server, "LLEN redisson_lock_queue:{lock:key}") ==
                        (long long)waiter_count);
    assert_true(server_get_integer(server, "PTTL redisson_lock_queue:{lock:key}") > 0);
    /* Each attempt sends two ZADDs, and would send three PEXPIREATs. */
    long long expiry_count = server_count_commands(server, "pexpireat");
    assert_in_range(expiry_count, 3, server_count_commands(server, "zadd"));
    assert_ok(locked_unlock("key", AS(peer_a, FAIR)));
    finish_granted_waiters(0, waiter_count);
}

enum {
    CALLER_COUNT = 520,
    MAX_ADMITTED_CALLER_COUNT = 256
};

static struct attempt *callers[CALLER_COUNT];

static void start_callers_on_paused_server(void) {
    static char keys[CALLER_COUNT][16];
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_unlock("key", nullptr));
    server_pause(server);
    for (int i = 0; i < CALLER_COUNT; i++) {
        snprintf(keys[i], sizeof keys[i], "key%d", i);
        callers[i] = start_attempt(locked_lock, keys[i], WITH(.wait = 0));
    }
}

static int count_callers_on_semaphores(void) {
    int count = 0;
    for (int i = 0; i < CALLER_COUNT; i++)
        count += callers[i]->sleep_timeout_ms >= 0;
    return count;
}

TEST_WITH(hundreds_of_callers_sleep_apart_and_get_their_replies, "timeout=60000") {
    start_callers_on_paused_server();
    assert_becomes_true(count_callers_on_semaphores() == CALLER_COUNT - MAX_ADMITTED_CALLER_COUNT);
    int slot_count = prctl(PR_FUTEX_HASH, PR_FUTEX_HASH_GET_SLOTS, 0UL, 0UL, 0UL);
    server_resume(server);
    for (int i = 0; i < CALLER_COUNT; i++)
        assert_ok(join_attempt(callers[i]));
    assert_true(slot_count <= 0 || slot_count >= CALLER_COUNT); /* not every kernel has the hash */
}

TEST_WITH(hundreds_of_callers_time_out_and_leave_the_client_usable, "timeout=1500") {
    start_callers_on_paused_server();
    for (int i = 0; i < CALLER_COUNT; i++)
        assert_status(join_attempt(callers[i]), LOCKED_UNAVAILABLE);
    server_resume(server);
    assert_ok(locked_lock("key", WITH()));
    assert_ok(locked_unlock("key", nullptr));
}

/* The second change falls into the period in which notifications visit no grant. */
TEST_WITH(a_deletion_right_after_another_change_reaches_every_reader, "watchdog=600000") {
    struct locked_owner *owner = locked_owner_new();
    assert_ok(locked_lock("key", WITH(READ, .lease = 600000)));
    assert_ok(locked_lock("key", WITH(READ, .lease = 600000, .owner = owner)));
    assert_becomes_true(server_get_info_integer(server, "tracking_total_keys") == 1);
    sleep_ms(400); /* until a change is verified without delay */
    long long initial_count = server_count_commands(server, "hexists");
    server_execute(server, "PEXPIRE lock:key 600000");
    assert_becomes_true(server_count_commands(server, "hexists") >= initial_count + 2);
    server_execute(server, "DEL lock:key");
    assert_becomes_true(count_losses() == 2);
    assert_status(locked_owner_free(owner), LOCKED_LOST);
}
