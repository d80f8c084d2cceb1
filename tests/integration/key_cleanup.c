/* Unused keys are deleted or expire. */
#include "integration/fixture/actors.h"

#include <stdio.h>

enum {
    THREAD_COUNT = 10,
    KEYS_PER_THREAD = 100
};

static int use_keys_once(void *argument, int index) {
    (void)argument;
    for (int i = 0; i < KEYS_PER_THREAD; i++) {
        char key[32];
        snprintf(key, sizeof key, "%d:%d", index, i);
        for (const struct test_kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
            REQUIRE_OK(acquire_key(key, WITH(OF(kind))));
            REQUIRE_OK(release_key(key, WITH(OF(kind))));
        }
        REQUIRE_OK(locked_throttle(key, WITH(.rate = 5, .per = 200, .per_client = i % 2)));
        REQUIRE_OK(locked_latch_init(key, 1, nullptr, nullptr));
        REQUIRE_OK(locked_latch_count_down(key, nullptr));
        REQUIRE_OK(locked_semaphore_init(key, 1, nullptr, nullptr));
        REQUIRE_OK(locked_semaphore_acquire(key, 1, nullptr));
        REQUIRE_OK(locked_semaphore_delete(key, nullptr));
    }
    return 0;
}

/* Returns a key, other than a fencing counter, with no TTL or one over a minute; or "". */
static const char *find_long_lived_key(void) {
    static const char script[] =
        "for _, name in ipairs(redis.call('keys', '*')) do "
        "  local left = redis.call('pttl', name) "
        "  if (left == -1 or left > 60000) and not name:find('^redisson_lock_token') then "
        "    return name "
        "  end "
        "end";
    return server_get_text(server, "EVAL %s 0", script);
}

TEST(every_primitive_cleans_up_or_expires) {
    tasks_run(THREAD_COUNT, use_keys_once, nullptr);
    assert_string_equal(find_long_lived_key(), "");
    assert_int_equal(server_get_integer(server, "KEYS redisson_lock_token:*"),
                     THREAD_COUNT * KEYS_PER_THREAD);
}

TEST(keys_of_killed_holders_and_waiters_expire) {
    struct holder *killed[2 * KIND_COUNT] = {0};
    FOR_EACH_KIND(kind) {
        killed[kind->index] = start_holder(kind->key, WITH(OF(kind)));
        assert_becomes_true(killed[kind->index]->holding);
        long long channel_count = server_get_integer(server, "PUBSUB CHANNELS *%s*", kind->key);
        killed[KIND_COUNT + kind->index] = start_holder(kind->key, WITH(AGAINST(kind)));
        assert_becomes_true(server_get_integer(server, "PUBSUB CHANNELS *%s*", kind->key) >
                            channel_count);
    }
    for (size_t i = 0; i < COUNT_OF(killed); i++)
        kill_holder(killed[i]);
    assert_string_equal(find_long_lived_key(), "");
}

TEST(subscriptions_end_with_their_waiters) {
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
        assert_busy(acquire_key(kind->key, WITH(AGAINST(kind), .wait = 30)));
    }
    assert_becomes_true(server_count_channels(server) == 0);
}

/* The second reader either keeps the lock for its at_least, or leaves it to the first one's. */
TEST(the_deadlines_of_readers_expire_with_their_lock) {
    for (int64_t at_least = 0; at_least <= 100; at_least += 100) {
        assert_ok(
            locked_lock("key", AS(peer_a, .mode = LOCKED_READ, .lease = 600000, .at_least = 200)));
        assert_ok(
            locked_lock("key", WITH(.mode = LOCKED_READ, .lease = 600000, .at_least = at_least)));
        assert_ok(locked_unlock("key", AS(peer_a, .mode = LOCKED_READ)));
        assert_ok(locked_unlock("key", WITH(.mode = LOCKED_READ)));
        assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
    }
}
