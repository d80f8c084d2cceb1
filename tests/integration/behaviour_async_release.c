/* release=async on every store and topology. */
#include "fixture/fixture.h"

#define ASYNC .release = LOCKED_RELEASE_ASYNC

TEST(an_async_release_never_refuses_the_next_acquisition) {
    for (int i = 0; i < 200; i++) {
        const struct locked_options *options =
            WITH(ASYNC, .wait = i < 2 ? LONG_WAIT_MS : 0,
                 .mode = i % 3 == 0 ? LOCKED_READ : LOCKED_WRITE);
        assert_ok(locked_lock("key", options));
        assert_ok(locked_unlock("key", options));
    }
    assert_ok(locked_lock("key", AS(peer_a)));
    assert_busy(locked_try_lock("key", WITH(ASYNC)));
    assert_ok(locked_unlock("key", AS(peer_a)));
    assert_int_equal(count_losses(), 0);
}

static atomic_int inside_count;

static int contend_with_async_release(void *, int index) {
    const struct locked_options *options =
        WITH(.release = index % 4 != 0 ? LOCKED_RELEASE_ASYNC : LOCKED_RELEASE_SYNC,
             .client = index % 2 == 0 ? nullptr : peer_a.client);
    for (int i = 0; i < 50; i++) {
        REQUIRE_OK(locked_lock("key", options));
        REQUIRE(inside_count++ == 0);
        sleep_us(20);
        inside_count--;
        REQUIRE_OK(locked_unlock("key", options));
    }
    return 0;
}

TEST(async_and_sync_releases_exclude_each_other) {
    struct task *tasks[6];
    for (int i = 0; i < 6; i++)
        tasks[i] = task_start(contend_with_async_release, nullptr, i);
    for (int i = 0; i < 6; i++)
        assert_int_equal(task_join(tasks[i]), 0);
    assert_ok(locked_lock("key", AS(peer_b)));
    assert_ok(locked_unlock("key", AS(peer_b)));
    assert_int_equal(count_losses(), 0);
}

TEST(an_unknown_release_mode_is_invalid) {
    assert_status(locked_lock("key", WITH(.release = 2)), LOCKED_INVALID);
    assert_contains(locked_last_error(), "release is 2");
}
