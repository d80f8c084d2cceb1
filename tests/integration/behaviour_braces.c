/* Every kind works for a key with any braces, which a cluster reads as a hash tag. */
#include "integration/fixture/actors.h"

#include <stdio.h>

enum {
    KEY_COUNT = 24,
    KEY_SIZE = 12
};

/* The same key for each `index` in every run. */
static void generate_key(unsigned index, char key[KEY_SIZE]) {
    static const char *const fixed_keys[] = {"a{b", "}a", "{}", "a{}b{c}"};
    if (index < COUNT_OF(fixed_keys)) {
        snprintf(key, KEY_SIZE, "%s", fixed_keys[index]);
        return;
    }
    unsigned seed = index;
    int length = 1 + rand_r(&seed) % 6;
    for (int i = 0; i < length; i++)
        key[i] = "{}{}a:"[rand_r(&seed) % 6];
    snprintf(key + length, (size_t)(KEY_SIZE - length), "%u", index);
}

static void assert_kind_excludes(const struct test_kind *kind, const char *key) {
    assert_ok(acquire_key(key, WITH(OF(kind))));
    struct locked_holder holder;
    if (deployment->kind != DEPLOY_QUORUM) {
        assert_ok(locked_get_holder(key, AS(peer_a, OF(kind)), &holder));
        assert_int_equal(holder.count, 1);
    }
    /* A waiter writes the queue, or the block on readers. */
    assert_busy(acquire_key(key, AS(peer_a, AGAINST(kind), .wait = 5)));
    assert_ok(release_key(key, WITH(OF(kind))));
    assert_ok(acquire_key(key, AS(peer_a, AGAINST(kind))));
    assert_ok(release_key(key, AS(peer_a, AGAINST(kind))));
}

static void assert_counters_work(const char *key) {
    struct locked_permit permit;
    assert_ok(locked_semaphore_init(key, 2, nullptr, nullptr));
    assert_ok(locked_semaphore_acquire(key, 1, nullptr));
    assert_ok(locked_permit_acquire(key, 60000, nullptr, &permit));
    assert_ok(locked_permit_renew(key, &permit, 60000, nullptr));
    assert_busy(locked_semaphore_acquire(key, 1, AS(peer_a, .wait = 0)));
    assert_ok(locked_permit_release(key, &permit, AS(peer_a)));
    assert_ok(locked_semaphore_delete(key, nullptr));

    assert_ok(locked_latch_init(key, 1, nullptr, nullptr));
    assert_busy(locked_latch_await(key, AS(peer_a, .wait = 0)));
    assert_ok(locked_latch_count_down(key, nullptr));
    assert_ok(locked_latch_await(key, AS(peer_a)));

    assert_ok(locked_throttle(key, WITH(.rate = 1, .per = 600000)));
    assert_busy(locked_throttle(key, AS(peer_a, .rate = 1, .per = 600000, .wait = 0)));
}

TEST(every_kind_accepts_keys_with_random_braces) {
    for (unsigned index = 0; index < KEY_COUNT; index++) {
        static char key[KEY_SIZE];
        generate_key(index, key);
        FOR_EACH_KIND(kind) {
            failure_context = key;
            assert_kind_excludes(kind, key);
        }
        assert_ok(locked_lock(key, nullptr));
        assert_ok(locked_force_unlock(key, AS(peer_a), nullptr));
        assert_status(locked_unlock(key, nullptr), LOCKED_LOST);
        if (deployment->kind != DEPLOY_QUORUM)
            assert_counters_work(key);
    }
}

/* Redisson and earlier releases use these names wherever there are no slots. */
TEST(only_a_cluster_renames_the_auxiliary_keys_of_a_stray_brace) {
    if (uses_memory_store)
        skip();
    bool has_slots = strstr(deployment_get_name(deployment->kind), "cluster") != nullptr;
    assert_ok(locked_lock("a{b", WITH(.mode = LOCKED_READ)));
    assert_true(deployment_count_keys(deployment, "lock:a{b") > 0);
    assert_int_equal(deployment_count_keys(deployment, "lock:a{b:*:rwlock_timeout:1") > 0,
                     !has_slots);
    assert_int_equal(deployment_count_keys(deployment, "redisson_slot:*") > 0, has_slots);
}

/* With a plain URL, the first request is encoded before the server is known to be a cluster. */
TEST(the_first_request_to_a_cluster_node_accepts_a_stray_brace) {
    if (uses_memory_store || deployment->kind != DEPLOY_CLUSTER)
        skip();
    reconfigure(server->url, "");
    assert_ok(locked_try_lock("a{b", WITH(.mode = LOCKED_READ)));
    assert_ok(locked_unlock("a{b", nullptr));

    reconfigure(server->url, "");
    struct locked_pending *pending;
    assert_ok(locked_lock_async((const char *[]){"a{b"}, 1,
                                AS(local_peer, .mode = LOCKED_READ, .wait = 0), nullptr, nullptr,
                                &pending));
    assert_ok(locked_finish(pending));
}
