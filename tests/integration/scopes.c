/* Locks end with their block or thread, however that ends. */
#include "integration/fixture/actors.h"

static bool is_locked(const char *key) {
    return server_get_integer(server, "EXISTS lock:%s", key);
}

static int pay_order(long order, const struct locked_options *options) {
    LOCKED_BLOCK(-1, options, "order:%ld", order);
    bool held = is_locked("order:7");
    errno = ERANGE;
    return held;
}

TEST(a_block_holds_its_key_and_keeps_errno) {
    assert_int_equal(pay_order(7, nullptr), 1);
    assert_int_equal(errno, ERANGE);
    assert_ok(locked_last_status());
    assert_false(is_locked("order:7"));
}

TEST(a_refused_block_does_not_run) {
    assert_ok(locked_lock("order:7", AS(peer_a)));
    assert_true(pay_order(7, WITH(.wait = 0)) == -1);
    assert_int_equal(errno, EBUSY);
    assert_busy(locked_last_status());
}

static void try_to_unlock_a_block(enum locked_status *status) {
    LOCKED_BLOCK(, nullptr, "block");
    *status = locked_unlock("block", nullptr);
    REQUIRE(is_locked("block"));
    REQUIRE_OK(locked_lock("escapes", nullptr));
}

TEST(a_block_and_the_plain_calls_release_only_their_own) {
    enum locked_status status = LOCKED_OK;
    try_to_unlock_a_block(&status);
    assert_status(status, LOCKED_NOT_OWNER);
    assert_false(is_locked("block"));
    assert_ok(locked_unlock("escapes", nullptr));
}

static void lose_the_lock(void) {
    LOCKED_BLOCK(, nullptr, "key");
    server_execute(server, "DEL lock:key");
}

TEST(a_block_that_lost_its_lock_ends_lost) {
    lose_the_lock();
    assert_status(locked_last_status(), LOCKED_LOST);
}

static void lock_a_key_of_width(int width) {
    LOCKED_BLOCK(, nullptr, "%0*d", width, 1);
    REQUIRE(server_get_integer(server, "EVAL %s 0", "return #redis.call('randomkey')") ==
            width + 5);
}

TEST(the_key_of_a_block_is_never_truncated) {
    lock_a_key_of_width(LOCKED_MAX_KEY_SIZE);
    assert_ok(locked_last_status());
    lock_a_key_of_width(LOCKED_MAX_KEY_SIZE + 1);
    assert_status(locked_last_status(), LOCKED_INVALID);
}

static jmp_buf escape;

static void jump_out_of_locks(void) {
    LOCKED_BLOCK(, nullptr, "outer");
    LOCKED_BLOCK(, nullptr, "inner");
    REQUIRE_OK(locked_limit_enter("key", WITH(.permits = 1)));
    longjmp(escape, 1);
}

TEST(unwinding_releases_what_a_jump_skipped) {
    assert_ok(locked_lock("outer", nullptr));
    assert_ok(locked_lock("earlier", nullptr));
    const uint64_t mark = locked_mark();
    assert_ok(locked_unlock("earlier", nullptr));
    if (!setjmp(escape))
        jump_out_of_locks();
    assert_ok(locked_unwind(mark));
    assert_false(is_locked("inner"));
    assert_ok(locked_limit_enter("key", AS(peer_a, .permits = 1, .wait = 0)));
    assert_ok(locked_unlock("outer", nullptr));
    assert_false(is_locked("outer"));
}

static int exit_while_holding(void *argument, int index) {
    (void)argument;
    REQUIRE_OK(acquire_key(kinds[index].key, WITH(OF(&kinds[index]))));
    LOCKED_BLOCK(1, nullptr, "block");
    pthread_exit(nullptr);
}

TEST(a_thread_that_exits_releases_and_the_next_is_not_the_owner) {
    FOR_EACH_KIND(kind) {
        assert_true(task_join(task_start(exit_while_holding, nullptr, kind->index)) == -1);
        struct attempt *successor = start_attempt(release_key, kind->key, WITH(OF(kind)));
        assert_status(join_attempt(successor), LOCKED_NOT_OWNER);
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)));
        assert_false(is_locked("block"));
    }
}

static int lock_and_sleep(void *argument, int index) {
    (void)argument;
    LOCKED_BLOCK(1, WITH(.mode = (enum locked_mode)index), "key");
    for (;;)
        pthread_testcancel(), sleep_ms(1);
}

TEST(a_cancelled_holder_releases) {
    struct task *holder = task_start(lock_and_sleep, nullptr, LOCKED_EXCLUSIVE);
    assert_becomes_true(is_locked("key"));
    pthread_cancel(task_get_thread(holder));
    assert_true(task_join(holder) == -1);
    assert_false(is_locked("key"));
}

TEST(a_cancelled_waiter_blocks_no_other_owner) {
    const enum locked_mode modes[] = {LOCKED_EXCLUSIVE, LOCKED_FAIR, LOCKED_WRITE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_ok(locked_lock("key", AS(peer_a, .mode = modes[i])));
        struct task *waiter = task_start(lock_and_sleep, nullptr, (int)modes[i]);
        assert_becomes_true(server_count_channels(server) > 0);
        pthread_cancel(task_get_thread(waiter));
        assert_ok(locked_unlock("key", AS(peer_a, .mode = modes[i])));
        task_join(waiter);
        assert_ok(locked_try_lock("key", WITH(.mode = modes[i])));
        assert_ok(locked_unlock("key", nullptr));
    }
}
