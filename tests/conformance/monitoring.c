/* The monitor reports grants that may be lost. */
#include "conformance/harness.h"

#include "core/bytes.h"

static atomic_int verify_all_count, verify_name_count;

/* What verify_name() counts. Timer thread only. */
static char expected_name[sizeof name];
static bool expects_lock;

static void count_verify_all(struct store_monitor *) {
    verify_all_count++;
}

static void count_verify_name(struct store_monitor *, enum store_kind kind,
                              struct locked_bytes changed_name) {
    if (is_lock_kind(kind) == expects_lock && bytes_equal(changed_name, to_bytes(expected_name)))
        verify_name_count++;
}

static void enable_monitor(void *argument) {
    static struct store_monitor monitor = {count_verify_all, count_verify_name};
    const struct owner *holder = argument;
    strcpy(expected_name, name);
    expects_lock = is_lock_kind(holder->kind);
    holder->store->operations->set_monitor(holder->store, &monitor);
}

static bool start_tracking(struct owner *holder) {
    verify_all_count = verify_name_count = 0;
    return assert_accepted(SEND(holder, STORE_VERIFY, .requests_tracking = true)).is_tracked;
}

/* Tracking may need a moment to start on a new connection. */
static struct owner *create_tracked_holder(enum store_kind kind) {
    SKIP_IF(fixture.lacks_tracking);
    struct owner *holder = create_holder(store_a, kind);
    use_submit();
    call_on_timer_thread(store_a->clock, enable_monitor, holder);
    assert_becomes_true(start_tracking(holder));
    assert_true(start_tracking(holder));
    return holder;
}

TEST(a_store_without_tracking_says_so) {
    SKIP_IF(!fixture.lacks_tracking);
    struct owner *holder = create_holder(store_a, STORE_EXCLUSIVE);
    call_on_timer_thread(store_a->clock, enable_monitor, holder);
    assert_false(start_tracking(holder));
}

TEST(a_forced_unlock_of_a_tracked_name_is_reported) {
    FOR_EACH_LOCK_KIND(kind) {
        create_tracked_holder(kind);
        assert_accepted(SEND(create_owner(store_b, STORE_EXCLUSIVE), STORE_FORCE_UNLOCK));
        assert_becomes_true(verify_name_count > 0);
    }
}

TEST(a_loss_is_reported_after_other_requests_of_the_same_client) {
    struct owner *reader = create_tracked_holder(STORE_READ);
    assert_accepted(SEND(create_holder(store_a, STORE_READ), STORE_RELEASE));
    /* Either the store reports that tracking has ended, or it goes on tracking. */
    if (verify_name_count > 0)
        assert_becomes_true(start_tracking(reader));
    assert_accepted(SEND(create_owner(store_b, STORE_EXCLUSIVE), STORE_FORCE_UNLOCK));
    assert_becomes_true(verify_name_count > 0);
}

TEST(the_removal_of_a_tracked_permit_is_reported_under_the_limits_name) {
    SKIP_IF(fixture.delete_silently == nullptr);
    create_tracked_holder(STORE_LIMIT);
    fixture.delete_silently(name);
    assert_becomes_true(verify_name_count > 0);
}

TEST(a_restart_is_reported_and_changes_the_run_id) {
    SKIP_IF(fixture.restart_empty == nullptr);
    struct owner *holder = create_tracked_holder(STORE_EXCLUSIVE);
    uint64_t run_id = assert_accepted(SEND(holder, STORE_VERIFY)).server_run_id;
    assert_int_not_equal(run_id, 0);
    assert_int_equal(assert_accepted(SEND(holder, STORE_RENEW)).server_run_id, run_id);
    fixture.restart_empty();
    assert_becomes_true(verify_all_count > 0);
    assert_becomes_true(SEND(holder, STORE_VERIFY).outcome == STORE_REJECTED);
    uint64_t new_run_id = assert_accepted(SEND(holder, STORE_RESTORE)).server_run_id;
    assert_true(new_run_id != 0 && new_run_id != run_id);
}
