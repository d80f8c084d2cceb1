/* Readers of Redisson and version 0.1, whose lease keys a release does not know in advance. The
 * server runs under support/key_audit.h. */
#include "topology/fixture.h"

#define LONG_READ .mode = LOCKED_READ, .lease = 9000000

/* A `lease_ms` of 0 makes it an expired reader. */
static void add_foreign_reader(int index, int entry_count, int lease_ms) {
    server_execute(server, "HSET lock:key mode read other:%d %d", index, entry_count);
    if (lease_ms > 0)
        server_execute(server, "SET {lock:key}:other:%d:rwlock_timeout:%d 1 PX %d", index,
                       entry_count, lease_ms);
}

TEST(a_release_keeps_only_the_leases_of_live_readers) {
    assert_ok(locked_lock("key", WITH(LONG_READ)));
    add_foreign_reader(1, 3, 600000);
    add_foreign_reader(2, 1, 0);
    assert_ok(locked_unlock("key", nullptr));
    assert_becomes_true(server_get_integer(server, "HLEN lock:key") == 2);
    assert_in_range(server_get_integer(server, "PTTL lock:key"), 500000, 600000);
    assert_busy(locked_try_lock("key", AS(peer_a, .mode = LOCKED_WRITE)));
}

TEST(a_background_release_removes_expired_readers) {
    const struct locked_options *options =
        WITH(.mode = LOCKED_READ, .release = LOCKED_RELEASE_ASYNC);
    assert_ok(locked_lock("key", options));
    add_foreign_reader(1, 1, 0);
    server_execute(server, "PEXPIRE lock:key 9000000");
    assert_ok(locked_unlock("key", options));
    assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
}

TEST(a_reader_whose_lease_key_is_missing_is_lost_beside_a_foreign_reader) {
    assert_ok(locked_lock("key", WITH(LONG_READ)));
    char *lease_key = format_string("%s", server_get_text(server, "KEYS *rwlock_timeout*"));
    add_foreign_reader(1, 1, 600000);
    server_execute(server, "DEL %s", lease_key);
    free(lease_key);
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
}

/* One call declares 1,000 lease keys at most. */
TEST(a_reader_with_more_lease_keys_than_one_call_declares_stays_a_holder) {
    assert_ok(locked_lock("key", WITH(LONG_READ)));
    add_foreign_reader(1, 1500, 600000);
    assert_ok(locked_unlock("key", nullptr));
    assert_true(server_get_integer(server, "PTTL lock:key") > 500000);
}
