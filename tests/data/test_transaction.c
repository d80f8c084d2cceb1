#include "fixture.h"

#include <stdio.h>

/* One slot, and so one server. */
#define BUCKET "{t}:bucket"
#define COUNTER "{t}:counter"
#define MAP "{t}:map"
#define SET "{t}:set"
#define QUEUE "{t}:queue"

/* Large values are committed with MULTI, so every test runs with and without one. */
static bool large;

static struct locked_transaction *begin_empty(void) {
    struct locked_transaction *transaction;
    REQUIRE(locked_transaction_begin(nullptr, &transaction) == LOCKED_OK);
    return transaction;
}

static struct locked_transaction *begin_transaction(void) {
    static const char padding[40000];
    struct locked_transaction *tx = begin_empty();
    if (large) {
        locked_transaction_bucket_set(tx, "{t}:ballast", locked_binary(padding, sizeof padding), 1);
        locked_transaction_delete(tx, "{t}:ballast");
    }
    return tx;
}

static void write_to_all(struct locked_transaction *tx) {
    assert_ok(locked_transaction_bucket_set(tx, BUCKET, T("paid"), 3600000));
    assert_number(locked_transaction_atomic_add(tx, COUNTER, 5, &number), 5);
    assert_ok(locked_transaction_map_put(tx, MAP, T("f"), T("v")));
    assert_ok(locked_transaction_set_add(tx, SET, T("m")));
    assert_ok(locked_transaction_queue_offer(tx, QUEUE, T("b")));
    assert_ok(locked_transaction_queue_offer(tx, QUEUE, T("a")));
    assert_ok(locked_transaction_queue_offer(tx, QUEUE, T("a")));
}

static void writes_appear_at_the_commit_and_not_after_a_rollback(void **) {
    struct locked_transaction *tx = begin_transaction();
    write_to_all(tx);
    locked_transaction_rollback(tx);
    tx = begin_transaction();
    write_to_all(tx);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
    assert_ok(locked_transaction_commit(tx));
    assert_int_equal(server_count_commands(find_server_of_key(MAP), "exec"), large);
    assert_stored(MAP, "paid 5", "MGET " BUCKET " " COUNTER);
    assert_in_range(server_get_integer(find_server_of_key(MAP), "PTTL " BUCKET), 3000000, 3600000);
    assert_stored(MAP, "f v", "HGETALL " MAP);
    assert_stored(MAP, "m", "SMEMBERS " SET);
    assert_stored(MAP, "b a a", "LRANGE " QUEUE " 0 -1");

    tx = begin_transaction();
    assert_ok(locked_transaction_map_remove(tx, MAP, T("f")));
    assert_ok(locked_transaction_map_remove(tx, MAP, T("none")));
    assert_ok(locked_transaction_set_remove(tx, SET, T("m")));
    assert_ok(locked_transaction_bucket_set(tx, BUCKET, T("overtaken"), LOCKED_NO_TTL));
    assert_ok(locked_transaction_delete(tx, BUCKET));
    assert_ok(locked_transaction_delete(tx, QUEUE));
    assert_ok(locked_transaction_commit(tx));
    assert_stored(COUNTER, COUNTER, "KEYS *");
    assert_ok(locked_transaction_commit(begin_transaction()));
}

static void reads_see_own_writes_and_repeat(void **) {
    assert_ok(locked_map_put(locked_named(MAP), T("old"), T("1"), nullptr));
    struct locked_transaction *tx = begin_transaction();
    write_to_all(tx);
    assert_value(locked_transaction_bucket_get(tx, BUCKET, &value), "paid");
    assert_number(locked_transaction_atomic_add(tx, COUNTER, 2, &number), 7);
    assert_value(locked_transaction_map_get(tx, MAP, T("f"), &value), "v");
    assert_flag(locked_transaction_set_contains(tx, SET, T("m"), &flag), true);
    assert_ok(locked_transaction_set_remove(tx, SET, T("m")));
    assert_flag(locked_transaction_set_contains(tx, SET, T("m"), &flag), false);
    assert_value(locked_transaction_map_get(tx, MAP, T("old"), &value), "1");
    assert_ok(locked_map_put(locked_named(MAP), T("old"), T("2"), nullptr));
    assert_value(locked_transaction_map_get(tx, MAP, T("old"), &value), "1");
    locked_transaction_rollback(tx);
}

static enum locked_status commit_after(const char *change) {
    flush_servers(nullptr);
    assert_ok(locked_map_put(locked_named(MAP), T("f"), T("v"), nullptr));
    assert_ok(locked_set_add(locked_named(SET), T("in"), nullptr));
    struct locked_transaction *tx = begin_transaction();
    assert_value(locked_transaction_bucket_get(tx, BUCKET, &value), nullptr);
    assert_value(locked_transaction_map_get(tx, MAP, T("f"), &value), "v");
    assert_flag(locked_transaction_set_contains(tx, SET, T("in"), &flag), true);
    assert_flag(locked_transaction_set_contains(tx, SET, T("out"), &flag), false);
    assert_ok(locked_transaction_queue_offer(tx, QUEUE, T("written")));
    server_execute(find_server_of_key(MAP), change, "");
    enum locked_status status = locked_transaction_commit(tx);
    assert_int_equal(deployment_count_keys(deployment, "*:queue"), status == LOCKED_OK);
    return status;
}

static void a_change_to_what_was_read_is_a_conflict(void **) {
    assert_status(commit_after("SET " BUCKET " %s"), LOCKED_BUSY);
    assert_status(commit_after("SADD " SET " out"), LOCKED_BUSY);
    assert_status(commit_after("SREM " SET " in"), LOCKED_BUSY);
    assert_status(commit_after("DEL " MAP), LOCKED_BUSY);
    assert_status(commit_after("HSET " MAP " f other"), LOCKED_BUSY);
    assert_contains(locked_last_error(), "conflict: \"" MAP "\"");
    assert_ok(commit_after("HSET " MAP " unread other"));
}

static int transfer_money(void *unused, int index) {
    (void)unused;
    int64_t amount = index % 2 ? 3 : -1;
    for (int moved = 0; moved < 20;) {
        struct locked_transaction *tx = begin_transaction();
        locked_transaction_atomic_add(tx, "{t}:from", -amount, nullptr);
        locked_transaction_atomic_add(tx, "{t}:to", amount, nullptr);
        enum locked_status status = locked_transaction_commit(tx);
        REQUIRE(status == LOCKED_OK || status == LOCKED_BUSY);
        moved += status == LOCKED_OK;
    }
    return 0;
}

static void concurrent_transfers_preserve_the_total(void **) {
    tasks_run(6, transfer_money, nullptr);
    assert_stored("{t}:to", "-120 120", "MGET {t}:from {t}:to");
}

static void a_key_of_another_type_prevents_every_write(void **) {
    assert_ok(locked_atomic_set(locked_named(QUEUE), 1));
    struct locked_transaction *tx = begin_transaction();
    write_to_all(tx);
    assert_refused(locked_transaction_commit(tx), "\"" QUEUE "\": the name holds another kind");
    assert_int_equal(deployment_count_keys(deployment, "*"), 1);
}

static void assert_commit_fails(struct locked_transaction *tx, const char *cause) {
    assert_refused(locked_transaction_bucket_set(tx, "{t}:later", T("x"), LOCKED_NO_TTL), cause);
    assert_refused(locked_transaction_commit(tx), cause);
    assert_int_equal(deployment_count_keys(deployment, "*"), 0);
}

static void an_ignored_failure_fails_the_commit(void **) {
    struct locked_transaction *tx = begin_transaction();
    write_to_all(tx);
    locked_transaction_bucket_set(tx, BUCKET, T("x"), 0);
    assert_commit_fails(tx, "ttl_ms");
    write_to_all(tx = begin_transaction());
    locked_transaction_set_add(tx, MAP, T("x"));
    assert_commit_fails(tx, "another kind");
    write_to_all(tx = begin_transaction());
    locked_transaction_atomic_add(tx, COUNTER, INT64_MAX, nullptr);
    assert_commit_fails(tx, "overflow");
    write_to_all(tx = begin_transaction());
    locked_transaction_atomic_add(tx, BUCKET, 1, nullptr);
    assert_commit_fails(tx, "not a 64-bit integer");
    locked_transaction_delete(tx = begin_transaction(), MAP);
    locked_transaction_map_put(tx, MAP, T("f"), T("v"));
    assert_commit_fails(tx, "has deleted");
    assert_commit_fails(nullptr, "NULL");
}

static void only_a_cluster_limits_the_names(void **) {
    struct locked_transaction *tx = begin_empty();
    locked_transaction_bucket_set(tx, "a", T("x"), LOCKED_NO_TTL);
    locked_transaction_bucket_set(tx, "b", T("x"), LOCKED_NO_TTL);
    if (deployment->kind == DEPLOY_CLUSTER)
        assert_commit_fails(tx, "cannot span cluster slots: give \"a\" and \"b\"");
    else
        assert_ok(locked_transaction_commit(tx));
}

static void the_largest_transaction_commits_and_a_larger_is_refused(void **) {
    for (int extra = 1; extra >= 0; extra--) {
        struct locked_transaction *tx = begin_empty();
        for (int i = 0; i < LOCKED_MAX_TRANSACTION_STEPS + extra; i++)
            locked_transaction_set_add(tx, SET, locked_binary(&i, sizeof i));
        if (extra)
            assert_commit_fails(tx, "LOCKED_MAX_TRANSACTION_STEPS");
        else
            assert_ok(locked_transaction_commit(tx));
    }
    assert_number(locked_set_size(locked_named(SET), &number), LOCKED_MAX_TRANSACTION_STEPS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        DATA_TEST(writes_appear_at_the_commit_and_not_after_a_rollback),
        DATA_TEST(reads_see_own_writes_and_repeat),
        DATA_TEST(a_change_to_what_was_read_is_a_conflict),
        DATA_TEST(concurrent_transfers_preserve_the_total),
        DATA_TEST(a_key_of_another_type_prevents_every_write),
        DATA_TEST(an_ignored_failure_fails_the_commit),
        DATA_TEST(only_a_cluster_limits_the_names),
        DATA_TEST(the_largest_transaction_commits_and_a_larger_is_refused),
    };
    fixture_start(argc, argv, nullptr);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    large = true;
    return fixture_stop(failures + cmocka_run_group_tests(tests, nullptr, nullptr));
}
