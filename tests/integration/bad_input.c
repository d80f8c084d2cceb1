/* Invalid values, and names that hold another kind, get an error and change nothing. */
#include "integration/fixture/actors.h"

#include <stdio.h>

#define assert_invalid(call, cause)                  \
    do {                                             \
        assert_status(call, LOCKED_INVALID);         \
        assert_int_equal(errno, EINVAL);             \
        assert_contains(locked_last_error(), cause); \
    } while (0)

static void assert_nothing_written(void) {
    assert_string_equal(server_get_text(server, "KEYS *"), "");
}

TEST(invalid_options_are_named) {
    assert_invalid(locked_lock("key", WITH(.wait = -2)), "wait");
    assert_invalid(locked_lock("key", WITH(.lease = 0)), "lease");
    assert_invalid(locked_lock("key", WITH(.lease = -2)), "lease");
    assert_invalid(locked_lock("key", WITH(.at_least = -1)), "at_least");
    assert_invalid(locked_lock("key", WITH(.at_most = -5)), "at_most");
    assert_invalid(locked_lock("key", WITH(.at_least = 2000, .at_most = 1000)), "at_");
    assert_invalid(locked_lock("key", WITH(.mode = (enum locked_mode)9)), "mode");
    assert_invalid(locked_lock("key", &(struct locked_options){0}), "LOCKED_DEFAULTS");
    assert_invalid(locked_limit_enter("key", nullptr), "permits");
    assert_invalid(locked_limit_enter("key", WITH(.permits = -1)), "permits");
    assert_invalid(locked_throttle("key", WITH(.rate = 0, .per = 1000)), "rate");
    assert_invalid(locked_throttle("key", WITH(.rate = 1, .per = 0)), "per");
    assert_nothing_written();
}

TEST(enormous_times_never_leave_a_lock_without_expiry) {
    const struct locked_options *cases[] = {WITH(.lease = INT64_MAX), WITH(.at_least = INT64_MAX),
                                            WITH(.at_most = INT64_MAX), WITH(.wait = INT64_MAX)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        enum locked_status status = locked_lock("key", cases[i]);
        if (status == LOCKED_OK) {
            assert_true(locked_still_held());
            assert_true(server_get_integer(server, "PTTL lock:key") > 0);
            assert_ok(locked_unlock("key", nullptr));
            server_execute(server, "FLUSHALL");
        } else {
            assert_status(status, LOCKED_INVALID);
            assert_nothing_written();
        }
    }
}

TEST(invalid_counts_are_refused) {
    struct locked_permit permit = {"not hexadecimal"};
    assert_invalid(locked_semaphore_init("name", -1, nullptr, nullptr), "permits");
    assert_invalid(locked_semaphore_acquire("name", -1, nullptr), "permits");
    assert_invalid(locked_semaphore_release("name", -1, nullptr), "permits");
    assert_invalid(locked_permit_release("name", &permit, nullptr), "permit");
    assert_invalid(locked_permit_acquire("name", 0, nullptr, &permit), "lease");
    assert_invalid(locked_latch_init("name", -1, nullptr, nullptr), "count");
    assert_nothing_written();
}

TEST(missing_keys_are_refused) {
    assert_invalid(locked_lock(nullptr, nullptr), "NULL");
    assert_invalid(locked_unlock(nullptr, nullptr), "NULL");
    assert_invalid(locked_lock_all((const char *[]){"a", nullptr}, 2, nullptr), "NULL");
    assert_invalid(locked_lock_all(nullptr, 0, nullptr), "key");
    assert_invalid(locked_limit_enter(nullptr, WITH(.permits = 1)), "NULL");
    assert_invalid(locked_latch_await(nullptr, nullptr), "NULL");
    assert_invalid(locked_semaphore_acquire(nullptr, 1, nullptr), "NULL");
    assert_false(locked_held_by_me(nullptr, nullptr));
    assert_nothing_written();
}

TEST(the_longest_key_works_and_a_longer_one_is_never_truncated) {
    static char key[LOCKED_MAX_KEY_SIZE + 2];
    memset(key, 'k', LOCKED_MAX_KEY_SIZE + 1);
    assert_invalid(locked_lock(key, nullptr), "65536");
    assert_nothing_written();
    key[LOCKED_MAX_KEY_SIZE] = '\0';
    FOR_EACH_KIND(kind) {
        assert_ok(acquire_key(key, WITH(OF(kind))));
        assert_busy(acquire_key(key, AS(peer_a, AGAINST(kind), .wait = 20)));
        assert_ok(release_key(key, WITH(OF(kind))));
    }
}

TEST_WITH(the_longest_list_works_and_a_longer_one_is_refused, "timeout=20000&watchdog=120000") {
    static char names[LOCKED_MAX_KEYS + 1][8];
    static const char *keys[LOCKED_MAX_KEYS + 1];
    for (int i = 0; i <= LOCKED_MAX_KEYS; i++) {
        snprintf(names[i], sizeof names[i], "%d", i);
        keys[i] = names[i];
    }
    assert_invalid(locked_lock_all(keys, LOCKED_MAX_KEYS + 1, nullptr), "4096");
    assert_ok(locked_lock_all(keys, LOCKED_MAX_KEYS, WITH(.wait = 0)));
    assert_int_equal(server_count_keys(server), LOCKED_MAX_KEYS);
    assert_ok(locked_unlock_all(keys, LOCKED_MAX_KEYS, nullptr));
    assert_int_equal(server_count_keys(server), 0);
    /* A holder record that overtook the release is removed in the background, before its TTL. */
    assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
}

TEST(the_prefix_keeps_a_lock_apart_from_data_of_the_same_name) {
    server_execute(server, "SET order:1 data");
    assert_ok(locked_lock("order:1", nullptr));
    assert_ok(locked_unlock("order:1", nullptr));
    assert_string_equal(server_get_text(server, "GET order:1"), "data");
}

/* Every key with its value, and whether it expires, except the records of long holds. Free it. */
static char *create_snapshot(void) {
    static const char script[] =
        "local entries = {} "
        "for _, name in ipairs(redis.call('keys', '*')) do "
        "  if not name:find(':holder_records$') then "
        "    table.insert(entries, name .. ':' .. redis.sha1hex(redis.call('dump', name)) .. "
        "                          ':' .. math.min(redis.call('pttl', name), 0)) "
        "  end "
        "end table.sort(entries) return entries";
    return format_string("%s", server_get_text(server, "EVAL %s 0", script));
}

static void assert_unchanged(char *before) {
    char *after = create_snapshot();
    assert_string_equal(after, before);
    free(after);
    free(before);
}

static void assert_no_lock_works_on(const char *key) {
    FOR_EACH_KIND(kind)
        if (!kind->permits)
            assert_invalid(locked_lock(key, WITH(OF(kind))), key);
    assert_invalid(locked_lock_all((const char *[]){"a", key}, 2, nullptr), key);
    assert_invalid(locked_force_unlock(key, nullptr, nullptr), key);
}

static void assert_no_counter_works_on(const char *name) {
    struct locked_permit permit;
    int64_t number = 0;
    assert_invalid(locked_semaphore_init(name, 1, nullptr, nullptr), name);
    assert_invalid(locked_semaphore_acquire(name, 1, nullptr), name);
    assert_invalid(locked_semaphore_release(name, 1, nullptr), name);
    assert_invalid(locked_semaphore_available(name, nullptr, &number), name);
    assert_invalid(locked_semaphore_delete(name, nullptr), name);
    assert_invalid(locked_permit_acquire(name, 1000, nullptr, &permit), name);
    assert_invalid(locked_latch_init(name, 1, nullptr, nullptr), name);
    assert_invalid(locked_latch_count_down(name, nullptr), name);
    assert_invalid(locked_latch_await(name, nullptr), name);
    assert_invalid(locked_latch_count(name, nullptr, &number), name);
    assert_invalid(locked_latch_delete(name, nullptr), name);
}

TEST_WITH(data_under_the_name_is_not_modified, "prefix=") {
    server_execute(server, "SET greeting hello");
    server_execute(server, "RPUSH basket apple");
    server_execute(server, "SET limited:greeting hello");
    server_execute(server, "SET throttled:1000:greeting hello");
    char *before = create_snapshot();
    assert_no_lock_works_on("greeting");
    assert_no_lock_works_on("basket");
    assert_no_counter_works_on("greeting");
    assert_no_counter_works_on("basket");
    assert_invalid(locked_limit_enter("greeting", WITH(.permits = 1)), "greeting");
    assert_invalid(locked_throttle("greeting", WITH(.rate = 1, .per = 1000)), "greeting");
    assert_unchanged(before);
}

TEST_WITH(a_hash_of_data_is_no_lock, "prefix=") {
    server_execute(server, "HSET customer name Ada visits 1");
    server_execute(server, "HSET throttled:1000:customer name Ada");
    char *before = create_snapshot();
    FOR_EACH_KIND(kind)
        if (!kind->permits)
            assert_int_not_equal(locked_try_lock("customer", WITH(OF(kind))), LOCKED_OK);
    assert_invalid(locked_force_unlock("customer", nullptr, nullptr), "customer");
    assert_invalid(locked_throttle("customer", WITH(.rate = 1, .per = 1000)), "customer");
    assert_unchanged(before);
}

TEST(a_name_holds_one_kind) {
    assert_ok(locked_lock("mutex", AS(peer_a)));
    assert_ok(locked_semaphore_init("slots", 3, AS(peer_a), nullptr));
    char *before = create_snapshot();
    assert_no_counter_works_on("mutex");
    assert_no_lock_works_on("slots");
    assert_unchanged(before);
}

TEST(an_invalid_fencing_counter_leaves_no_lock) {
    server_execute(server, "RPUSH redisson_lock_token:{lock:key} data");
    char *before = create_snapshot();
    assert_status(locked_lock("key", WITH(.fenced = true)), LOCKED_INVALID);
    assert_unchanged(before);
}

TEST(control_characters_in_a_key_stay_out_of_messages) {
    assert_ok(locked_lock("a\n\033[2Jb", AS(peer_a)));
    assert_busy(locked_try_lock("a\n\033[2Jb", nullptr));
    assert_null(strpbrk(locked_last_error(), "\n\033"));
}
