/* An exclusive lock is released by HDEL and PUBLISH, and anything can happen between the two. */
#include "topology/fixture.h"

#define KEY "{b}" /* on a cluster's first node */
#define REDIS_KEY "lock:" KEY
#define CHANNEL "redisson_lock__channel:" REDIS_KEY
#define UNRENEWED "watchdog=120000"

/* As a Java waiter, which uses either SUBSCRIBE or SSUBSCRIBE and never polls. */
static redisContext *listen_at(const struct test_server *node, const char *command) {
    redisContext *listener = redisConnectUnix(node->socket_path);
    redisReply *reply = redisCommand(listener, "%s %s", command, CHANNEL);
    REQUIRE(reply != nullptr && reply->type == REDIS_REPLY_ARRAY);
    freeReplyObject(reply);
    return listener;
}

/* Whether a message has come since the last call. */
static bool has_received_message(redisContext *listener) {
    int replies = 0;
    REQUIRE(redisAppendCommand(listener, "PING") == REDIS_OK);
    for (bool pong = false; !pong; replies++) {
        redisReply *reply = nullptr;
        REQUIRE(redisGetReply(listener, (void **)&reply) == REDIS_OK && reply->elements > 0);
        pong = strcmp(reply->element[0]->str, "pong") == 0;
        freeReplyObject(reply);
    }
    return replies > 1;
}

static void assert_receives_message(redisContext *listener) {
    assert_becomes_true(has_received_message(listener));
    redisFree(listener);
}

/* A reply that reached the wrong request would show here. */
static void assert_next_calls_get_their_own_replies(void) {
    assert_ok(locked_lock("taken", AS(peer_a)));
    assert_busy(locked_try_lock("taken", nullptr));
    assert_ok(locked_unlock("taken", AS(peer_a)));
    assert_ok(locked_try_lock("taken", nullptr));
    assert_ok(locked_unlock("taken", nullptr));
}

/* A hold that a stalled machine makes long may be verified. That confirms it if the release sent
 * the verification, but not if the event loop did, and the server's count includes both. */
static void assert_unanswered_release_is_unconfirmed(void) {
    long long check_count = server_count_commands(server, "hexists");
    enum locked_status status = locked_unlock(KEY, nullptr);
    bool was_verified = server_count_commands(server, "hexists") > check_count;
    if (!was_verified || status != LOCKED_OK)
        assert_status(status, LOCKED_LOST);
}

TEST_WITH(a_connection_may_end_at_any_point_of_a_release, UNRENEWED) {
    static const char *const commands[] = {"HDEL", "PUBLISH"};
    for (size_t i = 0; i < 2 * COUNT_OF(commands); i++) {
        failure_context = commands[i / 2];
        /* A client that has seen a listener releases by script, so each case needs a new one. */
        reconfigure(proxy_get_url(proxy), UNRENEWED);
        assert_ok(locked_lock(KEY, WITH()));
        redisContext *listener = listen_at(server, "SUBSCRIBE");
        (i % 2 == 0 ? proxy_drop_request : proxy_drop_reply)(proxy, failure_context);
        /* Only a release that never ran leaves the key for its second copy to find. */
        if (i == 0)
            assert_ok(locked_unlock(KEY, nullptr));
        else
            assert_unanswered_release_is_unconfirmed();
        assert_int_equal(proxy_get_counts(proxy).pending_rules, 0);
        assert_false(has_lock(0, KEY));
        assert_receives_message(listener);
        assert_next_calls_get_their_own_replies();
    }
    assert_int_equal(count_losses(), 0);
}

TEST_WITH(a_timeout_between_its_replies_still_wakes_the_waiters, UNRENEWED "&timeout=1000") {
    assert_ok(locked_lock(KEY, WITH()));
    redisContext *listener = listen_at(server, "SUBSCRIBE");
    proxy_delay_request(proxy, "PUBLISH", 4 * TEST_TIMEOUT_MS);
    assert_unanswered_release_is_unconfirmed();
    assert_receives_message(listener);
    assert_false(has_lock(0, KEY));
    assert_int_equal(count_losses(), 0);
    assert_next_calls_get_their_own_replies();
}

TEST_WITH(a_loss_is_reported_though_the_connection_ends_after_the_first_reply, UNRENEWED) {
    assert_ok(locked_lock(KEY, WITH()));
    server_execute(server, "DEL " REDIS_KEY);
    assert_ok(locked_lock(KEY, AS(peer_a)));
    proxy_drop_reply(proxy, "PUBLISH");
    assert_status(locked_unlock(KEY, nullptr), LOCKED_LOST);
    assert_becomes_true(count_losses_of(KEY) == 1);
    assert_ok(locked_unlock(KEY, AS(peer_a)));
    assert_next_calls_get_their_own_replies();
}

TEST_WITH(a_key_of_another_type_is_a_loss_and_stays, UNRENEWED) {
    assert_ok(locked_lock(KEY, WITH()));
    server_execute(server, "SET " REDIS_KEY " data");
    assert_status(locked_unlock(KEY, nullptr), LOCKED_LOST);
    assert_string_equal(server_get_text(server, "GET " REDIS_KEY), "data");
    assert_next_calls_get_their_own_replies();
}

TEST(it_needs_no_channel_rights) {
    server_execute(server, "ACL SETUSER app on >secret ~* resetchannels +@all");
    reconfigure(deployment->url, "user=app&password=secret");
    assert_ok(locked_lock(KEY, WITH()));
    /* PUBLISH consumes the first rule. Of the scripts, only a release has the channel. */
    proxy_delay_request(proxy, "PUBLISH", 0);
    proxy_inject_reply(proxy, CHANNEL, "-ERR the release used a script\r\n");
    assert_ok(locked_unlock(KEY, nullptr));
    assert_contains(server_get_info(server, "cmdstat_publish"), "rejected_calls=1");
    assert_int_equal(proxy_get_counts(proxy).pending_rules, 1);
    proxy_clear_faults(proxy);
    assert_false(has_lock(0, KEY));
    assert_next_calls_get_their_own_replies();
}

static void deploy_pair(const char *settings) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true}, settings);
    assert_ok(locked_lock(KEY, WITH()));
}

TEST(it_confirms_no_grant_whose_wait_is_ahead_of_it) {
    deploy_pair(UNRENEWED "&timeout=6000");
    proxy_stall(deployment->replication_links[1]);
    struct attempt *grant = start_attempt(locked_lock, "other", AS(local_peer, .wait = 0));
    assert_becomes_true(server_get_info_integer(server, "blocked_clients") == 1 ||
                        grant->ended_ms != 0);
    assert_ok(locked_unlock(KEY, nullptr));
    assert_false(has_lock(0, KEY));
    assert_status(join_attempt(grant), LOCKED_UNAVAILABLE);
}

/* No verification may see the server between the two steps, because that would be a real loss. */
static void flush_and_demote_primary(void) {
    proxy_stall(proxy);
    server_execute(server, "FLUSHALL");
    demote_primary();
    proxy_clear_faults(proxy);
}

static void assert_is_released_on_the_successor(bool old_copy_expires) {
    deploy_pair(UNRENEWED);
    promote_replica();
    if (old_copy_expires)
        flush_and_demote_primary();
    else
        demote_primary();
    redisContext *listener = listen_at(deployment->nodes[1], "SUBSCRIBE");
    assert_ok(locked_unlock(KEY, nullptr));
    assert_false(has_lock(1, KEY));
    assert_receives_message(listener);
}

TEST(it_leaves_a_demoted_primary) {
    assert_is_released_on_the_successor(false);
}

TEST(a_demoted_primarys_stale_copy_is_no_loss) {
    assert_is_released_on_the_successor(true);
}

TEST(no_kind_reports_a_loss_from_a_demoted_primarys_reply) {
    deploy(DEPLOY_REPLICATED, (struct deployment_options){.proxied = true}, UNRENEWED);
    struct locked_client *clients[KIND_COUNT]; /* so that each meets the former primary itself */
    char *url = add_url_settings(deployment->url, UNRENEWED);
    FOR_EACH_KIND(kind) {
        assert_ok(locked_client_open(url, &clients[kind->index]));
        assert_ok(acquire_key(kind->key, WITH(OF(kind), .client = clients[kind->index])));
    }
    free(url);
    promote_replica();
    flush_and_demote_primary();
    FOR_EACH_KIND(kind) {
        assert_ok(release_key(kind->key, WITH(OF(kind), .client = clients[kind->index])));
        assert_ok(locked_client_close(clients[kind->index], 0));
        assert_ok(acquire_key(kind->key, AS(peer_a, AGAINST(kind), .wait = 2000)));
    }
}

static struct slot_move hold_in_a_moving_slot(void) {
    deploy(DEPLOY_CLUSTER, (struct deployment_options){.failover_ms = 4 * TEST_TIMEOUT_MS},
           UNRENEWED "&timeout=30000");
    assert_ok(locked_lock(KEY, AS(local_peer)));
    return slot_move_begin(deployment, REDIS_KEY);
}

static const char *sharded_if_possible(void) {
    return server_get_info_integer(server, "redis_version") >= 7 ? "SSUBSCRIBE" : "SUBSCRIBE";
}

static void assert_both_subscription_kinds_receive_at(const struct test_server *owner) {
    redisContext *plain = listen_at(owner, "SUBSCRIBE");
    redisContext *sharded = listen_at(owner, sharded_if_possible());
    assert_ok(locked_unlock(KEY, AS(local_peer)));
    assert_int_equal(deployment_count_keys(deployment, REDIS_KEY), 0);
    assert_receives_message(plain);
    assert_receives_message(sharded);
}

TEST(both_subscription_kinds_receive_before_the_key_has_moved) {
    hold_in_a_moving_slot();
    assert_both_subscription_kinds_receive_at(server);
}

TEST(both_subscription_kinds_receive_after_the_slot_has_moved) {
    struct slot_move move = hold_in_a_moving_slot();
    slot_move_finish(&move);
    assert_both_subscription_kinds_receive_at(deployment->nodes[move.to]);
}

TEST(both_subscription_kinds_receive_when_the_key_has_moved_before_its_slot) {
    struct slot_move move = hold_in_a_moving_slot();
    assert_true(slot_move_one_key(&move));
    WAIT_UNTIL(!slot_move_one_key(&move)); /* a long hold also has a record */
    redisContext *plain = listen_at(server, "SUBSCRIBE");
    redisContext *sharded = listen_at(server, sharded_if_possible());
    server_pause(deployment->nodes[move.to]);
    struct attempt *release = start_attempt(locked_unlock, KEY, AS(local_peer));
    /* What the old node publishes before the removal is a spurious wakeup. */
    assert_becomes_true(has_received_message(plain));
    has_received_message(sharded);
    server_resume(deployment->nodes[move.to]);
    assert_ok(join_attempt(release));
    assert_false(has_lock(move.to, KEY));
    assert_receives_message(plain);
    assert_receives_message(sharded);
}
