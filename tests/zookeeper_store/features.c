/* The engine's features on ZooKeeper, and those that are refused. */
#include "zookeeper_store/fixture.h"

#include <unistd.h>

static void assert_refused(enum locked_status status, const char *feature) {
    assert_status(status, LOCKED_INVALID);
    assert_contains(locked_last_error(), "ZooKeeper");
    assert_contains(locked_last_error(), feature);
}

TEST(what_a_session_cannot_provide_is_refused_by_name) {
    assert_refused(locked_lock("k", OPTIONS(client_a, .at_least = 1000)), "at_least");
    assert_refused(locked_throttle("k", OPTIONS(client_a, .rate = 1, .per = 1000)), "rate limit");
    assert_refused(locked_semaphore_init("k", 1, OPTIONS(client_a), nullptr), "semaphore");
    assert_refused(locked_latch_init("k", 1, OPTIONS(client_a), nullptr), "latch");
}

TEST(only_the_creator_can_use_an_authenticated_chroot) {
    int port = proxy_get_port(proxy);
    assert_ok(locked_lock("k", OPTIONS(client_b)));
    assert_ok(locked_unlock("k", OPTIONS(client_b)));
    strcat(chroot_path, "-private");
    struct locked_client *user = open_client(port, "user:secret@", "timeout=20000");
    struct locked_client *others[] = {open_client(port, "user:wrong@", "timeout=20000"),
                                      open_client(port, "", "timeout=20000")};
    assert_ok(locked_lock("held", OPTIONS(user)));
    for (size_t i = 0; i < 2 * COUNT_OF(others); i++) {
        assert_status(locked_lock(i % 2 ? "held" : "free", OPTIONS(others[i / 2])),
                      LOCKED_UNAVAILABLE);
        assert_contains(locked_last_error(), "user name or password");
    }
    assert_status(locked_force_unlock("held", OPTIONS(others[0]), nullptr), LOCKED_UNAVAILABLE);
    proxy_close_connections(proxy);
    assert_ok(locked_lock("free", OPTIONS(user)));
    assert_ok(locked_unlock("held", OPTIONS(user)));
}

TEST(a_downgrade_admits_a_waiting_reader_but_no_writer) {
    assert_ok(locked_lock("k", OPTIONS(client_a, .mode = LOCKED_WRITE)));
    assert_ok(locked_lock("k", OPTIONS(client_a, .mode = LOCKED_READ)));
    struct locked_owner *reader = locked_owner_new();
    struct locked_pending *pending;
    assert_ok(locked_lock_async((const char *[]){"k"}, 1,
                                OPTIONS(client_b, .mode = LOCKED_READ, .owner = reader), nullptr,
                                nullptr, &pending));
    assert_becomes_true(count_children("k") == 2);
    assert_ok(locked_unlock("k", OPTIONS(client_a, .mode = LOCKED_WRITE)));
    assert_ok(locked_finish(pending));
    assert_ok(locked_owner_free(reader));
    assert_status(locked_try_lock("k", OPTIONS(client_b, .mode = LOCKED_WRITE)), LOCKED_BUSY);
    assert_ok(locked_unlock("k", OPTIONS(client_a, .mode = LOCKED_READ)));
}

TEST(a_forced_unlock_notifies_the_holder_and_keeps_the_waiter_queued) {
    int64_t remaining_ms;
    bool was_held;
    assert_ok(locked_lock("k", OPTIONS(client_a)));
    assert_ok(locked_remaining("k", OPTIONS(client_b), &remaining_ms));
    assert_int_equal(remaining_ms, -1);
    struct locked_owner *waiter = locked_owner_new();
    struct locked_pending *pending;
    assert_ok(locked_lock_async((const char *[]){"k"}, 1, OPTIONS(client_b, .owner = waiter),
                                nullptr, nullptr, &pending));
    assert_becomes_true(count_children("k") == 2);
    assert_ok(locked_force_unlock("k", OPTIONS(client_b), &was_held));
    assert_true(was_held);
    assert_ok(locked_finish(pending));
    assert_becomes_true(!locked_still_held());
    assert_status(locked_unlock("k", OPTIONS(client_a)), LOCKED_LOST);
    assert_ok(locked_owner_free(waiter));
    assert_ok(locked_remaining("k", OPTIONS(client_b), &remaining_ms));
    assert_int_equal(remaining_ms, 0);
}

TEST(a_key_list_has_a_token_above_those_of_all_its_keys) {
    const char *const keys[] = {"a", "b", "c"};
    uint64_t previous_token = 0;
    for (size_t i = 0; i < 6; i++) {
        const struct locked_options *options = OPTIONS(i % 2 ? client_a : client_b, .fenced = true);
        assert_ok(locked_lock_all(keys + i % 3, 3 - i % 3, options));
        assert_true(locked_token() > previous_token);
        previous_token = locked_token();
        assert_ok(locked_unlock_all(keys + i % 3, 3 - i % 3, options));
    }
}

TEST(an_attempt_follows_an_asynchronous_release) {
    for (int i = 0; i < 50; i++) {
        assert_ok(locked_try_lock("k", OPTIONS(client_a, .release = LOCKED_RELEASE_ASYNC)));
        assert_ok(locked_unlock("k", OPTIONS(client_a)));
    }
    assert_ok(locked_lock("k", OPTIONS(client_b)));
}

static atomic_int holder_count;

/* Returns 1 for the victim. */
static int lock_in_opposite_order(void *, int index) {
    const struct locked_options *options = OPTIONS(index ? client_a : client_b);
    uint64_t mark = locked_mark();
    REQUIRE(locked_lock(index ? "a" : "b", options) == LOCKED_OK);
    holder_count++;
    WAIT_UNTIL(holder_count == 2);
    enum locked_status status = locked_lock(index ? "b" : "a", options);
    REQUIRE(status == LOCKED_OK || status == LOCKED_DEADLOCK);
    if (locked_unwind(mark) != LOCKED_OK)
        exit_with_error("%s", locked_last_error());
    return status == LOCKED_DEADLOCK;
}

TEST(a_deadlock_between_clients_has_one_victim_and_holders_are_described) {
    assert_ok(locked_set_label("trace 1"));
    assert_ok(locked_lock("described", OPTIONS(client_a)));
    assert_ok(locked_set_label(nullptr));
    assert_int_equal(tasks_run(2, lock_in_opposite_order, nullptr), 1);
    struct locked_holder holder;
    assert_becomes_true(locked_get_holder("described", OPTIONS(client_b), &holder) == LOCKED_OK &&
                        holder.age_ms >= 0);
    assert_string_equal(holder.label, "trace 1");
    assert_int_equal(holder.pid, getpid());
}
