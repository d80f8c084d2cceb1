/* Holds while slots move, nodes stall and primaries fail. */
#include "topology/fixture.h"

/* One on each primary, in their order. */
static const char *const spread[CLUSTER_SHARDS] = {"{b}", "{c}", "{a}"};

static void deploy_cluster(const char *settings) {
    deploy(DEPLOY_CLUSTER, (struct deployment_options){.failover_ms = 4 * TEST_TIMEOUT_MS},
           settings);
}

static void assert_all_outlive_a_lease(void) {
    sleep_ms(LONG_WATCHDOG_MS);
    assert_int_equal(count_losses(), 0);
    FOR_EACH_KIND(kind)
        assert_int_not_equal(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 0)),
                             LOCKED_OK);
}

TEST(every_kind_of_hold_survives_each_stage_of_resharding) {
    deploy_cluster(LONG_WATCHDOG);
    struct slot_move moves[KIND_COUNT];
    struct attempt *waiters[KIND_COUNT];
    struct locked_owner *rivals[KIND_COUNT];
    FOR_EACH_KIND(kind) {
        rivals[kind->index] = locked_owner_new();
        assert_ok(acquire_key(kind->key, WITH(OF(kind))));
        waiters[kind->index] =
            start_attempt(acquire_key, kind->key,
                          WITH(AGAINST(kind), .wait = LOCKED_FOREVER, .client = peer_b.client,
                               .owner = rivals[kind->index]));
    }
    FOR_EACH_KIND(kind)
        moves[kind->index] = slot_move_begin(deployment, kind->redis_key);
    assert_all_outlive_a_lease();
    FOR_EACH_KIND(kind)
        WAIT_UNTIL(!slot_move_one_key(&moves[kind->index]));
    assert_all_outlive_a_lease();
    FOR_EACH_KIND(kind)
        slot_move_finish(&moves[kind->index]);
    assert_all_outlive_a_lease();

    FOR_EACH_KIND(kind) {
        assert_int_equal(waiters[kind->index]->ended_ms, 0);
        assert_ok(release_key(kind->key, WITH(OF(kind))));
        assert_ok(join_attempt(waiters[kind->index]));
        assert_ok(locked_owner_free(rivals[kind->index]));
    }
}

static void alternate_holders(enum locked_mode mode) {
    const struct test_client *peers[] = {&peer_a, &peer_b};
    for (int i = 0; i < 2; i++) {
        struct attempt *waiter = start_attempt(locked_lock, "{b}", AS(*peers[1 - i], .mode = mode));
        assert_true(is_blocked(waiter));
        assert_ok(locked_unlock("{b}", AS(*peers[i], .mode = mode)));
        assert_ok(join_attempt(waiter));
    }
}

TEST(a_contended_lock_changes_holders_while_its_slot_migrates) {
    deploy_cluster("watchdog=120000");
    const enum locked_mode modes[] = {LOCKED_EXCLUSIVE, LOCKED_WRITE};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        assert_ok(locked_lock("{b}", AS(peer_a, .mode = modes[i])));
        alternate_holders(modes[i]);
        struct slot_move move = slot_move_begin(deployment, "lock:{b}");
        alternate_holders(modes[i]); /* on the source, and then on the target */
        slot_move_finish(&move);
        assert_ok(locked_unlock("{b}", AS(peer_a, .mode = modes[i])));
    }
}

static enum locked_status acquire_two_permits(const char *name,
                                              const struct locked_options *options) {
    return locked_semaphore_acquire(name, 2, options);
}

/* The keys of Redisson's layout exist afterwards, and those of the queue and the holders do not. */
static void use_counted_kinds(void) {
    struct locked_permit permit;
    assert_ok(locked_throttle("{b}", WITH(.rate = 100, .per = 600000, .wait = 0)));
    assert_ok(locked_limit_enter("{b}", WITH(.permits = 2, .wait = 0)));
    assert_ok(locked_limit_leave("{b}", nullptr));
    assert_ok(locked_semaphore_acquire("{b}", 1, WITH(.wait = 0)));
    assert_ok(locked_semaphore_release("{b}", 1, nullptr));
    assert_ok(locked_permit_acquire("{b}", 60000, WITH(.wait = 0), &permit));
    assert_ok(locked_permit_renew("{b}", &permit, 60000, nullptr));
    assert_ok(locked_permit_release("{b}", &permit, nullptr));
}

TEST(counted_kinds_work_without_their_queue_while_their_slot_migrates) {
    deploy_cluster("watchdog=120000");
    assert_ok(locked_semaphore_init("{b}", 2, nullptr, nullptr));
    assert_ok(locked_permit_acquire("{b}", -1, nullptr, &(struct locked_permit){}));
    assert_ok(locked_limit_enter("{b}", AS(peer_a, .permits = 2)));
    use_counted_kinds();
    struct slot_move move = slot_move_begin(deployment, "lock:{b}");
    use_counted_kinds();
    assert_busy(acquire_two_permits("{b}", WITH(.wait = 50)));
    assert_busy(locked_throttle("{b}", WITH(.rate = 100, .per = 600000, .cost = 100)));

    assert_ok(locked_limit_enter("{b}", AS(peer_b, .permits = 2)));
    struct attempt *waiter = start_attempt(locked_limit_enter, "{b}", AS(local_peer, .permits = 2));
    wait_until_subscribed(waiter);
    assert_ok(locked_limit_leave("{b}", AS(peer_b)));
    assert_ok(join_attempt(waiter));
    assert_ok(locked_limit_leave("{b}", AS(local_peer)));
    slot_move_finish(&move);
}

TEST(a_list_across_slots_is_taken_whole_or_not_at_all) {
    deploy_cluster("watchdog=120000&timeout=1500");
    assert_ok(locked_lock_all(spread, CLUSTER_SHARDS, WITH(.fenced = true)));
    for (int node = 0; node < CLUSTER_SHARDS; node++)
        assert_true(has_lock(node, spread[node]));
    assert_ok(locked_unlock_all(spread, CLUSTER_SHARDS, nullptr));

    assert_ok(locked_lock(spread[1], AS(peer_a)));
    assert_busy(locked_lock_all(spread, CLUSTER_SHARDS, WITH(.wait = 100)));
    assert_false(has_lock(0, spread[0]) || has_lock(2, spread[2]));
    assert_ok(locked_unlock(spread[1], AS(peer_a)));

    server_pause(deployment->nodes[1]);
    assert_status(locked_lock_all(spread, CLUSTER_SHARDS, WITH(.wait = 0)), LOCKED_UNAVAILABLE);
    assert_becomes_true(!has_lock(0, spread[0]) && !has_lock(2, spread[2]));
    server_resume(deployment->nodes[1]);
    assert_ok(locked_lock_all(spread, CLUSTER_SHARDS, AS(peer_a)));
}

TEST(a_stalled_node_does_not_delay_renewals_on_the_others) {
    /* A renewal that queued behind one timeout would come too late. */
    deploy_cluster(LONG_WATCHDOG "&timeout=10000");
    enum {
        STALLED_HOLD_COUNT = 2000 /* more than are renewed at one time */
    };
    for (int i = 0; i < STALLED_HOLD_COUNT; i++) {
        char *key = format_string("%s%d", spread[0], i);
        assert_ok(locked_lock(key, AS(local_peer)));
        free(key);
    }
    assert_ok(locked_lock_all(&spread[1], CLUSTER_SHARDS - 1, WITH()));
    server_pause(server);
    sleep_ms(2 * LONG_WATCHDOG_MS);
    assert_false(locked_owner_still_held(local_peer.owner));
    assert_ok(locked_unlock_all(&spread[1], CLUSTER_SHARDS - 1, nullptr));
    server_resume(server);
}

TEST(a_hold_survives_and_locking_resumes_when_no_replica_is_left) {
    deploy(DEPLOY_CLUSTER_REPLICAS, (struct deployment_options){.failover_ms = 2000},
           "watchdog=120000");
    assert_ok(locked_lock(spread[0], WITH()));
    server_kill(server);
    assert_ok(locked_lock("{b}other", AS(local_peer, .wait = 3 * TEST_TIMEOUT_MS)));
    assert_true(has_lock(CLUSTER_SHARDS, "{b}other"));
    assert_becomes_true(locked_try_lock(spread[0], AS(peer_a)) == LOCKED_BUSY);
    assert_ok(locked_unlock(spread[0], nullptr));
    assert_ok(locked_lock(spread[0], AS(peer_a)));
}
