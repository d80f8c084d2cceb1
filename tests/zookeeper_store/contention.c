/* Many waiters, in one client and across clients. */
#include "zookeeper_store/fixture.h"

#include "store/zookeeper/queue.h"

enum {
    THREAD_COUNT = 12,
    ROUND_COUNT = 40,
    PERMIT_COUNT = 3
};

static struct locked_client *clients[3];
static atomic_int writer_count, reader_count, permit_count;
static _Atomic uint64_t last_token;

static void run_lock_body(const struct locked_options *options) {
    atomic_int *count = options->mode == LOCKED_READ ? &reader_count : &writer_count;
    ++*count;
    sleep_us(100);
    if (options->mode == LOCKED_READ)
        REQUIRE(writer_count == 0);
    else
        REQUIRE(writer_count == 1 && reader_count == 0);
    if (options->fenced)
        REQUIRE(atomic_exchange(&last_token, locked_token()) < locked_token());
    --*count;
}

static int use_lock(void *, int index) {
    unsigned seed = (unsigned)index;
    for (int i = 0; i < ROUND_COUNT; i++) {
        struct locked_options *options =
            OPTIONS(clients[index % 3], .mode = (enum locked_mode)(rand_r(&seed) % 4));
        options->fenced = options->mode != LOCKED_READ && rand_r(&seed) % 4 == 0;
        bool is_brief = rand_r(&seed) % 4 == 0;
        if (is_brief)
            options->wait = rand_r(&seed) % 3;
        enum locked_status status = locked_lock("k", options);
        if (status == LOCKED_BUSY && is_brief)
            continue;
        if (status != LOCKED_OK)
            exit_with_error("%s", locked_last_error());
        run_lock_body(options);
        REQUIRE(locked_unlock("k", options) == LOCKED_OK);
    }
    return 0;
}

static int use_limit(void *, int index) {
    for (int i = 0; i < ROUND_COUNT; i++) {
        int cost = 1 + (index + i) % PERMIT_COUNT;
        const struct locked_options *options =
            OPTIONS(clients[index % 3], .permits = PERMIT_COUNT, .cost = cost);
        if (locked_limit_enter("k", options) != LOCKED_OK)
            exit_with_error("%s", locked_last_error());
        REQUIRE((permit_count += cost) <= PERMIT_COUNT);
        sleep_us(100);
        permit_count -= cost;
        REQUIRE(locked_limit_leave("k", options) == LOCKED_OK);
    }
    return 0;
}

static void run_contenders(task_function *function) {
    clients[0] = client_a;
    clients[1] = client_b;
    clients[2] = open_client(ensemble->servers[0].port, "", "timeout=20000");
    tasks_run(THREAD_COUNT, function, nullptr);
    assert_becomes_true(count_nodes() == 0);
}

TEST(all_lock_modes_exclude_each_other_across_clients) {
    run_contenders(use_lock);
    assert_true(last_token > 0);
}

TEST(permits_with_different_costs_stay_within_the_limit) {
    run_contenders(use_limit);
}

/* A waiter watches a child of the key's node, whereas a long hold watches that node itself. */
static bool has_watching_waiter(void) {
    char *watched_paths = ensemble_run_command(ensemble, 0, "wchp");
    bool is_found = strstr(watched_paths, "/k/") != nullptr;
    free(watched_paths);
    return is_found;
}

/* The requests of `client`, which uses the proxy, to wait for a key, acquire it and release it. */
static long count_contended_requests(struct locked_client *client) {
    struct locked_owner *owner = locked_owner_new();
    struct locked_pending *pending;
    assert_ok(locked_lock("k", OPTIONS(client_b)));
    long initial_count = proxy_get_counts(proxy).requests;
    assert_ok(locked_lock_async((const char *[]){"k"}, 1, OPTIONS(client, .owner = owner), nullptr,
                                nullptr, &pending));
    assert_becomes_true(has_watching_waiter());
    assert_ok(locked_unlock("k", OPTIONS(client_b)));
    assert_ok(locked_finish(pending));
    assert_ok(locked_owner_free(owner));
    return proxy_get_counts(proxy).requests - initial_count;
}

/* A create, a listing, a watch, a listing and a delete. The first round also creates the key's node
 * and subscribes, and timers add requests to a slow one. */
TEST(a_contended_grant_takes_five_requests) {
    struct locked_client *client =
        open_client(proxy_get_port(proxy), "", "watchdog=300000&timeout=20000");
    assert_becomes_true(count_contended_requests(client) == 5);
}

TEST(a_thousand_fair_waiters_have_a_bounded_number_of_nodes_and_all_acquire) {
    static struct waiter {
        struct locked_owner *owner;
        struct locked_pending *pending;
    } waiters[1000];
    assert_ok(locked_lock("k", OPTIONS(client_a, .mode = LOCKED_FAIR)));
    for (struct waiter *waiter = waiters; waiter < waiters + COUNT_OF(waiters); waiter++) {
        waiter->owner = locked_owner_new();
        assert_ok(locked_lock_async((const char *[]){"k"}, 1,
                                    OPTIONS(client_b, .mode = LOCKED_FAIR, .owner = waiter->owner,
                                            .wait = 4 * TEST_TIMEOUT_MS),
                                    nullptr, nullptr, &waiter->pending));
    }
    assert_becomes_true(count_children("k") == 1 + MAX_FAIR_NODE_COUNT);
    assert_ok(locked_unlock("k", OPTIONS(client_a, .mode = LOCKED_FAIR)));
    /* Each is granted only after the one before it has released. */
    for (struct waiter *waiter = waiters; waiter < waiters + COUNT_OF(waiters); waiter++) {
        assert_ok(locked_finish(waiter->pending));
        assert_ok(locked_owner_free(waiter->owner));
    }
}
