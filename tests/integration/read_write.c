/* Each reader has its own lease, and readers cannot starve a writer. */
#include "integration/fixture/actors.h"

#include <stdio.h>

#define READ .mode = LOCKED_READ
#define WRITE .mode = LOCKED_WRITE

TEST_WITH(a_killed_readers_lease_expires_while_others_keep_reading, SHORT_WATCHDOG) {
    struct holder *killed = start_holder("key", WITH(READ));
    assert_becomes_true(killed->holding);
    assert_ok(locked_lock("key", WITH(READ)));
    kill_holder(killed);
    assert_becomes_true(server_get_integer(server, "KEYS *:rwlock_timeout:1") == 1);
    assert_busy(locked_try_lock("key", AS(peer_a, WRITE)));
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_try_lock("key", AS(peer_a, WRITE)));
}

TEST_WITH(a_read_lock_left_by_a_downgrade_is_renewed, SHORT_WATCHDOG) {
    assert_ok(locked_lock("key", WITH(WRITE)));
    assert_ok(locked_lock("key", WITH(READ)));
    assert_ok(locked_unlock("key", WITH(WRITE)));
    assert_ok(locked_try_lock("key", AS(local_peer, READ)));
    assert_ok(locked_unlock("key", AS(local_peer, READ)));
    wait_for_renewal("lock:key");
    assert_busy(locked_try_lock("key", AS(peer_a, WRITE)));
    assert_ok(locked_unlock("key", nullptr));
    assert_int_equal(server_count_keys(server), 0);
}

static void fail_to_downgrade(enum locked_mode mode) {
    assert_ok(locked_lock("key", WITH(.mode = mode)));
    assert_ok(locked_lock("key", WITH(READ)));
    proxy_inject_reply(proxy, "rwlock_timeout", "-ERR not now\r\n");
    assert_status(locked_unlock("key", WITH(.mode = mode)), LOCKED_UNAVAILABLE);
}

TEST(a_read_lock_whose_downgrade_failed_is_released_without_a_loss) {
    const enum locked_mode modes[] = {LOCKED_WRITE, LOCKED_EXCLUSIVE, LOCKED_FAIR};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        fail_to_downgrade(modes[i]);
        assert_ok(locked_unlock("key", nullptr));
        assert_int_equal(server_count_keys(server), 0);
    }
}

TEST_WITH(a_renewal_completes_a_downgrade_that_failed, SHORT_WATCHDOG) {
    const enum locked_mode modes[] = {LOCKED_WRITE, LOCKED_EXCLUSIVE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        fail_to_downgrade(modes[i]);
        assert_ok(locked_lock("key", AS(peer_a, READ)));
        assert_ok(locked_unlock("key", AS(peer_a, READ)));
        assert_ok(locked_unlock("key", nullptr));
        assert_int_equal(server_count_keys(server), 0);
    }
}

TEST(a_short_read_lease_expires_independently_of_the_others) {
    assert_ok(locked_lock("key", AS(peer_a, READ, .lease = 60000)));
    assert_ok(locked_lock("key", WITH(READ)));
    assert_ok(locked_lock("key", AS(local_peer, READ, .lease = 300)));
    assert_becomes_true(!locked_owner_still_held(local_peer.owner));
    assert_true(locked_still_held());
    assert_status(locked_unlock("key", AS(local_peer, READ)), LOCKED_LOST);
    assert_ok(locked_unlock("key", nullptr));
    assert_true(server_get_integer(server, "PTTL lock:key") > 40000);
}

TEST(two_upgraders_get_an_error_not_a_hang) {
    assert_ok(locked_lock("key", WITH(READ)));
    assert_ok(locked_lock("key", AS(peer_a, READ)));
    struct attempt *other = start_attempt(locked_lock, "key", AS(peer_a, WRITE));
    assert_status(locked_lock("key", WITH(WRITE)), LOCKED_DEADLOCK);
    assert_status(join_attempt(other), LOCKED_DEADLOCK);
}

static bool refuses_new_readers(void) {
    enum locked_status status = locked_try_lock("key", AS(peer_b, READ));
    if (status == LOCKED_OK)
        assert_ok(locked_unlock("key", AS(peer_b, READ)));
    return status == LOCKED_BUSY;
}

TEST(a_waiting_writer_stops_new_readers_but_not_re_entry) {
    assert_ok(locked_lock("key", WITH(READ)));
    struct attempt *writer = start_attempt(locked_lock, "key", AS(peer_a, WRITE));
    assert_becomes_true(refuses_new_readers());
    assert_ok(locked_try_lock("key", WITH(READ)));
    assert_ok(locked_try_lock("key", WITH(READ, .lease = 60000)));

    locked_interrupt();
    assert_status(join_attempt(writer), LOCKED_INTERRUPTED);
    assert_false(refuses_new_readers());
}

TEST(a_killed_waiting_writer_blocks_no_reader) {
    assert_ok(locked_lock("key", WITH(READ)));
    const enum locked_mode modes[] = {LOCKED_WRITE, LOCKED_EXCLUSIVE, LOCKED_FAIR};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct holder *writer = start_holder("key", WITH(.mode = modes[i]));
        assert_becomes_true(refuses_new_readers() &&
                            strstr(server_get_text(server, "GET {lock:key}:waiting_writer"),
                                   "\nredisson_") != nullptr);
        kill_holder(writer);
        assert_becomes_true(server_count_channels(server) == 0);
        assert_false(refuses_new_readers());
    }
}

static atomic_bool stop_reading;
static atomic_int read_count;

static enum locked_status read_repeatedly(const char *key, const struct locked_options *options) {
    while (!stop_reading && locked_lock(key, options) == LOCKED_OK) {
        sleep_ms(3);
        read_count++;
        REQUIRE_OK(locked_unlock(key, options));
    }
    return locked_last_status();
}

TEST(a_stream_of_readers_starves_no_other_mode) {
    for (int i = 0; i < 8; i++)
        start_attempt(read_repeatedly, "key",
                      WITH(READ, .client = i % 2 ? peer_b.client : nullptr));
    const struct locked_options *others[] = {AS(peer_a, WRITE), AS(local_peer, WRITE), AS(peer_a),
                                             AS(peer_a, .mode = LOCKED_FAIR)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        read_count = 0;
        assert_becomes_true(read_count > 30);
        assert_ok(locked_lock("key", others[i]));
        assert_ok(locked_unlock("key", others[i]));
    }
    stop_reading = true;
}

static int read_in_bursts(void *barrier, int index) {
    const struct locked_options *options = WITH(READ, .wait = index % 2 ? LONG_WAIT_MS : 0);
    for (int burst = 0; burst < 300; burst++) {
        char key[16];
        snprintf(key, sizeof key, "%d", burst);
        pthread_barrier_wait(barrier);
        REQUIRE_OK(locked_lock(key, options));
        REQUIRE_OK(locked_unlock(key, options));
    }
    return 0;
}

/* Acquires a read lock for owners[1], releases that of owners[0], and swaps the owners. */
static bool read_hand_over_hand(struct locked_owner *owners[2]) {
    struct locked_owner *old = owners[0];
    if (locked_try_lock("key", WITH(READ, .owner = owners[1])) != LOCKED_OK)
        return false;
    assert_ok(locked_unlock("key", WITH(READ, .owner = old)));
    owners[0] = owners[1];
    owners[1] = old;
    return true;
}

TEST(readers_that_do_not_wait_starve_no_writer_of_their_own_process) {
    struct locked_owner *owners[] = {locked_owner_new(), locked_owner_new()};
    assert_ok(locked_lock("key", WITH(READ, .owner = owners[0])));
    struct attempt *writer = start_attempt(locked_lock, "key", AS(local_peer, WRITE));
    assert_becomes_true(!read_hand_over_hand(owners));
    assert_ok(locked_owner_free(owners[0]));
    assert_ok(locked_owner_free(owners[1]));
    assert_ok(join_attempt(writer));
}

/* A reader with wait=0 bypasses the local wait queue. It may hand off its grant to the queue head
 * while the head is acquiring its own. */
TEST(a_read_grant_handed_off_locally_is_never_leaked) {
    enum {
        THREADS = 4
    };
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, THREADS);
    tasks_run(THREADS, read_in_bursts, &barrier);
    pthread_barrier_destroy(&barrier);
    /* An unused grant is released in the background. A leaked one would last for its lease. */
    POLL_UNTIL(server_get_integer(server, "KEYS lock:*") == 0, TOLERANCE_MS,
               fail_msg("still held: %s", server_get_text(server, "KEYS lock:*")))
}
