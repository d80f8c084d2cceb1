/* locked_get_holder() and locked_set_label(). A description takes a second to appear, so tests
 * acquire all their keys first. */
#include "integration/fixture/actors.h"

#include <locked/testing.h>
#include <stdio.h>
#include <unistd.h>

#define HOSTILE_LABEL "trace \"7\" %s\\\r\n\x1b[2J \xff"

static struct locked_holder get_holder(const char *key, int64_t permits) {
    struct locked_holder holder;
    REQUIRE_OK(locked_get_holder(key, WITH(.permits = permits), &holder));
    return holder;
}

static struct locked_holder wait_for_description(const char *key, int64_t permits) {
    if (uses_memory_store)
        REQUIRE_OK(locked_test_advance_clock(1000));
    WAIT_UNTIL(get_holder(key, permits).age_ms >= 0);
    return get_holder(key, permits);
}

static void assert_described(const char *key, int64_t permits, const char *label) {
    struct locked_holder holder = wait_for_description(key, permits);
    assert_int_equal(holder.count, 1);
    assert_int_equal(holder.pid, getpid());
    assert_true(holder.host[0] != '\0');
    assert_in_range(holder.age_ms, 800, 2 * TEST_TIMEOUT_MS);
    assert_string_equal(holder.label, label);
}

static constexpr int annotation_line = __LINE__ + 1;
LOCKED(keys = "annotated", lease = 600000, fail = false)
static bool hold_with_fixed_lease(struct locked_holder *holder) {
    REQUIRE_OK(locked_lock("annotated", nullptr));
    *holder = wait_for_description("annotated", 0);
    return locked_unlock("annotated", nullptr) == LOCKED_OK;
}

static void acquire_every_kind(struct locked_permit *permit) {
    assert_ok(locked_set_label(HOSTILE_LABEL));
    FOR_EACH_KIND(kind)
        assert_ok(acquire_key(kind->key, AS(peer_a, OF(kind))));
    assert_ok(locked_lock("stray}brace", AS(peer_a)));
    assert_ok(locked_set_label("permit"));
    assert_ok(locked_semaphore_init("pool", 2, nullptr, nullptr));
    assert_ok(locked_permit_acquire("pool", -1, nullptr, permit));
    assert_ok(locked_limit_enter("costly", AS(peer_a, .permits = 5, .cost = 3)));
    assert_ok(locked_set_label(nullptr));
}

static void assert_annotation_described(void) {
    struct locked_holder holder;
    assert_true(hold_with_fixed_lease(&holder));
    assert_string_equal(holder.function, "hold_with_fixed_lease");
    assert_contains(holder.file, "holder.c");
    assert_in_range(holder.line, annotation_line, annotation_line + 1);
    assert_string_equal(holder.label, "");
}

static void assert_every_kind_described_until_release(const struct locked_permit *permit) {
    FOR_EACH_KIND(kind)
        assert_described(kind->key, kind->permits, HOSTILE_LABEL);
    assert_described("stray}brace", 0, HOSTILE_LABEL);
    assert_described("costly", 5, "permit");
    assert_described("pool", 0, "permit");
    assert_string_equal(get_holder("pool", 0).id, permit->id);

    assert_ok(locked_permit_release("pool", permit, AS(peer_b)));
    assert_ok(locked_unlock("stray}brace", AS(peer_a)));
    assert_ok(locked_limit_leave("costly", AS(peer_a)));
    FOR_EACH_KIND(kind) {
        assert_ok(release_key(kind->key, AS(peer_a, OF(kind))));
        assert_int_equal(get_holder(kind->key, kind->permits).count, 0);
    }
    assert_int_equal(get_holder("pool", 0).count, 0);
}

/* Locks "one grant" twice within a time slice, so that both calls use one grant. */
static bool try_share_grant(void) {
    assert_ok(locked_set_label("first"));
    assert_ok(locked_lock("one grant", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_set_label("second"));
    assert_ok(locked_lock("one grant", AS(local_peer, .mode = LOCKED_READ)));
    assert_ok(locked_set_label(""));
    if (get_holder("one grant", 0).count == 1)
        return true;
    assert_ok(locked_unlock("one grant", nullptr));
    assert_ok(locked_unlock("one grant", AS(local_peer, .mode = LOCKED_READ)));
    return false;
}

static void acquire_keys_that_change_holder(void) {
    assert_becomes_true(try_share_grant());
    assert_ok(locked_set_label("old"));
    assert_ok(locked_lock("forced", AS(peer_a)));
    assert_ok(locked_lock("kept", AS(peer_a, .at_least = 600000)));
}

static void assert_descriptions_end_with_holder(void) {
    assert_ok(locked_set_label("new"));
    assert_described("one grant", 0, "first");
    assert_described("forced", 0, "old");
    assert_described("kept", 0, "old");

    assert_ok(locked_unlock("one grant", nullptr));
    assert_string_equal(get_holder("one grant", 0).label, "second");
    assert_ok(locked_unlock("kept", AS(peer_a)));
    assert_int_equal(get_holder("kept", 0).age_ms, -1);
    assert_ok(locked_force_unlock("forced", nullptr, nullptr));
    assert_ok(locked_lock("forced", nullptr));
    assert_string_not_equal(get_holder("forced", 0).label, "old");
    assert_int_equal(get_holder("forced", 0).pid, getpid());
    assert_ok(locked_set_label(nullptr));

    assert_ok(locked_unlock("one grant", AS(local_peer, .mode = LOCKED_READ)));
    assert_status(locked_unlock("forced", AS(peer_a)), LOCKED_LOST);
    assert_ok(locked_unlock("forced", nullptr));
}

TEST(any_long_hold_is_described_until_its_release) {
    char longest_label[LOCKED_MAX_LABEL_SIZE + 1] = {};
    memset(longest_label, 'x', LOCKED_MAX_LABEL_SIZE);
    struct locked_permit permit;
    acquire_keys_that_change_holder();
    assert_ok(locked_set_label(longest_label));
    assert_ok(locked_lock("longest", nullptr));
    acquire_every_kind(&permit);

    assert_annotation_described();
    assert_described("longest", 0, longest_label);
    assert_ok(locked_unlock("longest", nullptr));
    assert_descriptions_end_with_holder();
    assert_every_kind_described_until_release(&permit);
    assert_int_equal(deployment_count_keys(deployment, "*_records"), 0);
}

TEST(a_label_above_the_limit_is_refused) {
    char label[LOCKED_MAX_LABEL_SIZE + 2] = {};
    memset(label, 'x', LOCKED_MAX_LABEL_SIZE + 1);
    assert_ok(locked_set_label("earlier"));
    assert_status(locked_set_label(label), LOCKED_INVALID);
    assert_contains(locked_last_error(), "256 bytes");
    assert_ok(locked_lock("key", nullptr));
    assert_described("key", 0, "");
    assert_status(locked_get_holder("key", nullptr, nullptr), LOCKED_INVALID);
}

static constexpr int block_line = __LINE__ + 2;
static bool hold_in_blocks(struct locked_holder holders[2]) {
    LOCKED_BLOCK(false, nullptr, "outer");
    LOCKED_BLOCK(false, nullptr, "inner:%d", 7);
    holders[0] = wait_for_description("outer", 0);
    holders[1] = wait_for_description("inner:7", 0);
    return true;
}

TEST(a_block_is_described_with_its_source_location) {
    struct locked_holder holders[2] = {};
    assert_true(hold_in_blocks(holders));
    for (int i = 0; i < 2; i++) {
        assert_string_equal(holders[i].function, "hold_in_blocks");
        assert_contains(holders[i].file, "holder.c");
        assert_int_equal(holders[i].line, block_line + i);
    }
}

/* Releases "key" to a local waiter. True if that was within a time slice, so the grant stayed. */
static bool try_hand_off(void) {
    assert_ok(locked_set_label("first"));
    assert_ok(locked_lock("key", nullptr));
    struct locked_holder first = get_holder("key", 0);
    assert_ok(locked_set_label("second"));
    struct locked_pending *pending;
    assert_ok(
        locked_lock_async((const char *[]){"key"}, 1, AS(local_peer), nullptr, nullptr, &pending));
    assert_ok(locked_set_label(nullptr));
    sleep_ms(1); /* for the event loop to enqueue the waiter */
    assert_ok(locked_unlock("key", nullptr));
    assert_ok(locked_finish(pending));
    if (strcmp(get_holder("key", 0).id, first.id) == 0)
        return true;
    assert_ok(locked_unlock("key", AS(local_peer)));
    return false;
}

TEST(a_grant_that_was_handed_off_describes_its_new_holder) {
    assert_becomes_true(try_hand_off());
    assert_described("key", 0, "second");
}

TEST(redis_gets_descriptions_again_after_maxmemory_or_a_restart) {
    struct locked_permit permit;
    assert_ok(locked_set_label("label"));
    assert_ok(locked_semaphore_init("pool", 1, nullptr, nullptr));
    assert_ok(locked_lock("key", nullptr));
    assert_ok(locked_lock("fixed", WITH(.lease = 600000)));
    assert_ok(locked_permit_acquire("pool", -1, nullptr, &permit));
    assert_ok(locked_set_label(nullptr));
    server_execute(server, "CONFIG SET maxmemory 1");
    assert_becomes_true(server_count_commands(server, "zscore") >
                        0); /* before the permit's write */
    server_execute(server, "CONFIG SET maxmemory 0");
    assert_described("key", 0, "label");
    assert_described("fixed", 0, "label");
    assert_described("pool", 0, "label");
    assert_ok(locked_unlock("key", nullptr));

    server_restart(server);
    assert_becomes_true(deployment_count_keys(deployment, "{lock:fixed}:holder_records") == 1);
    assert_described("fixed", 0, "label");
}

TEST_WITH(redis_keeps_no_record_whose_reply_was_lost_in_an_outage, "watchdog=120000") {
    proxy_discard_reply(proxy, "holder_records");
    assert_ok(locked_lock("key", nullptr));
    assert_becomes_true(server_get_integer(server, "EXISTS {lock:key}:holder_records") == 1);
    proxy_refuse(proxy);
    sleep_ms(100); /* for the publication to fail */
    assert_status(locked_unlock("key", nullptr), LOCKED_LOST);
    sleep_ms(1200); /* the removal must be retried for more than a second */
    proxy_clear_faults(proxy);
    assert_becomes_true(server_get_integer(server, "DBSIZE") == 0);
}

TEST(redis_shows_what_is_known_of_other_holders) {
    server_execute(server, "HSET lock:java 0b9d6c1e-52f7-4a38-9c41-7e3d2a5f8b60:42 1");
    server_execute(server, "HSET lock:old web-1/77/0123456789abcdef:4 1");
    server_execute(server, "HSET {lock:old}:holder_records web-2/78/0123456789abcdef:2 %s",
                   "1 c f");
    server_execute(server, "RPUSH lock:list 1");
    struct locked_holder holder = get_holder("java", 0);
    assert_string_equal(holder.id, "0b9d6c1e-52f7-4a38-9c41-7e3d2a5f8b60:42");
    assert_int_equal(holder.pid, 0);
    holder = get_holder("old", 0);
    assert_string_equal(holder.host, "web-1");
    assert_int_equal(holder.pid, 77);
    assert_int_equal(holder.age_ms, -1);
    assert_string_equal(holder.function, "");
    assert_status(locked_get_holder("list", nullptr, &holder), LOCKED_INVALID);
}

TEST_WITH(redis_keeps_a_record_as_long_as_the_lease, SHORT_WATCHDOG) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init("pool", 1, nullptr, nullptr));
    assert_ok(locked_permit_acquire("pool", 60000, nullptr, &permit));
    assert_ok(locked_lock("key", nullptr));
    wait_for_description("key", 0);
    assert_int_equal(server_get_integer(server, "HLEN lock:key"), 1);
    assert_in_range(server_get_integer(server, "PTTL {lock:key}:holder_records"), 1,
                    WATCHDOG_MS + 100);
    wait_for_renewal("{lock:key}:holder_records");

    wait_for_description("pool", 0);
    assert_in_range(server_get_integer(server, "PTTL {lock:pool}:holder_records"), 1, 60001);
    assert_ok(locked_permit_renew("pool", &permit, 900000, AS(peer_a)));
    assert_in_range(server_get_integer(server, "PTTL {lock:pool}:holder_records"), 800000, 900001);
    assert_ok(locked_semaphore_delete("pool", nullptr));
    assert_int_equal(deployment_count_keys(deployment, "{lock:pool}:holder_records"), 0);
}
