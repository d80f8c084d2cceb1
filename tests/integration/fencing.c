/* Tokens order the holders, whatever happens to them or to the server. */
#include "integration/fixture/actors.h"

static uint64_t generate_token(const char *key) {
    assert_ok(locked_lock(key, WITH(.fenced = true)));
    uint64_t token = locked_token();
    assert_ok(locked_unlock(key, nullptr));
    return token;
}

static long long get_counter(const char *key) {
    return server_get_integer(server, "GET redisson_lock_token:{lock:%s}", key);
}

TEST_WITH(a_paused_holder_has_the_lower_token_and_detects_the_loss, SHORT_WATCHDOG) {
    struct holder *paused = start_holder("key", WITH(.fenced = true));
    assert_becomes_true(paused->holding);
    process_pause(paused->pid);
    assert_ok(locked_lock("key", WITH(.fenced = true)));
    assert_true(locked_token() > paused->token);
    process_resume(paused->pid);
    assert_status(finish_holder(paused), LOCKED_LOST);
    assert_false(paused->still_held);
    assert_ok(locked_unlock("key", nullptr));
}

TEST(tokens_increase_after_the_server_lost_its_data) {
    long long seconds = strtoll(server_get_text(server, "TIME"), nullptr, 10);
    uint64_t before = generate_token("key");
    assert_true(before >= (uint64_t)seconds * 1000000);
    server_restart(server);
    assert_true(generate_token("key") > before);
}

TEST(the_counter_is_exact_and_outlives_the_lock) {
    server_execute(server, "SET redisson_lock_token:{lock:key} 8000000000000001");
    assert_int_equal(generate_token("key"), 8000000000000002);
    assert_int_equal(get_counter("key"), 8000000000000002);
    assert_true(server_get_integer(server, "PTTL redisson_lock_token:{lock:key}") == -1);
}

TEST_WITH(the_counter_expires_only_without_java_peers, "java_peers=false") {
    generate_token("key");
    assert_true(server_get_integer(server, "PTTL redisson_lock_token:{lock:key}") > 0);
}

TEST(a_list_gets_one_token_above_all_its_counters) {
    const char *keys[] = {"a", "b", "c"};
    server_execute(server, "SET redisson_lock_token:{lock:b} 8000000000000000");
    assert_ok(locked_lock_all(keys, 3, WITH(.fenced = true)));
    uint64_t token = locked_token();
    assert_true(token > 8000000000000000);
    assert_ok(locked_unlock_all(keys, 3, nullptr));
    for (size_t i = 0; i < 3; i++)
        assert_true(generate_token(keys[i]) > token);
}

TEST(the_token_is_that_of_the_innermost_fenced_lock) {
    assert_int_equal(locked_token(), 0);
    assert_ok(locked_lock("outer", WITH(.fenced = true)));
    uint64_t outer = locked_token();
    assert_ok(locked_lock("plain", nullptr));
    assert_int_equal(locked_token(), outer);
    assert_ok(locked_lock("inner", WITH(.fenced = true)));
    assert_int_equal(locked_token(), get_counter("inner"));
    assert_ok(locked_unlock("inner", nullptr));
    assert_int_equal(locked_token(), outer);
}

TEST(fencing_inside_an_unfenced_hold_generates_a_token) {
    uint64_t previous_token = generate_token("key");
    assert_ok(locked_lock("key", nullptr));
    assert_int_equal(locked_token(), 0);
    assert_ok(locked_lock("key", WITH(.fenced = true)));
    assert_true(locked_token() > previous_token);
    assert_int_equal(locked_token(), get_counter("key"));
}

TEST(fair_and_write_locks_can_be_fenced) {
    uint64_t latest = generate_token("key");
    const enum locked_mode modes[] = {LOCKED_FAIR, LOCKED_WRITE};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_ok(locked_lock("key", WITH(.mode = modes[i], .fenced = true)));
        assert_true(locked_token() > latest);
        latest = locked_token();
        assert_ok(locked_unlock("key", nullptr));
    }
}
