/* Many threads at once: among faults, interrupts and shutdowns, and with any mix of options. */
#include "integration/fixture/actors.h"

enum {
    THREADS = 32,
    KEYS = 4,
    LEASE_MS = 900
};
#define SETTINGS "watchdog=900&timeout=300"

static const char *const keys[KEYS] = {"a", "b", "c", "d"};
static atomic_int calls, grants;
static atomic_bool stop;

/* Sequence numbers of the latest holder of each key, and of the latest that was not a reader. */
static atomic_long entries[KEYS], writes[KEYS];

/* If another owner acquired the key meanwhile, locked_still_held() must be false. */
static void check_exclusion(int key, enum locked_mode mode, unsigned *seed) {
    if (!locked_still_held())
        return;
    long entry = ++entries[key];
    long write = mode == LOCKED_READ ? writes[key] : ++writes[key];
    sleep_us(rand_r(seed) % 200);
    bool was_exclusive = mode == LOCKED_READ ? writes[key] == write : entries[key] == entry;
    REQUIRE(was_exclusive || !locked_still_held());
}

static void call_at_random(unsigned *seed) {
    const struct test_kind *kind = &kinds[rand_r(seed) % KIND_COUNT];
    const struct locked_options *options = WITH(OF(kind), .wait = rand_r(seed) % 20);
    int key = rand_r(seed) % KEYS;
    /* peer_a holds this key throughout, so a grant means that replies were mismatched. */
    if (rand_r(seed) % 10 == 0)
        REQUIRE(locked_try_lock("taken", nullptr) != LOCKED_OK);
    if (acquire_key(keys[key], options) == LOCKED_OK) {
        grants++;
        if (!kind->permits)
            check_exclusion(key, kind->mode, seed);
        REQUIRE(release_key(keys[key], options) != LOCKED_NOT_OWNER);
    } else {
        sleep_ms(1);
    }
    calls++;
}

static int call_repeatedly(void *argument, int index) {
    (void)argument;
    unsigned seed = (unsigned)index;
    while (!stop)
        call_at_random(&seed);
    return 0;
}

static void run_with_faults(void (*inject_fault)(int round), int rounds) {
    struct task *threads[THREADS];
    assert_ok(locked_lock("taken", AS(peer_a, .lease = 300000)));
    stop = false;
    for (int i = 0; i < THREADS; i++)
        threads[i] = task_start(call_repeatedly, nullptr, i);
    for (int round = 0; round < rounds; round++) {
        int before = grants;
        WAIT_UNTIL(grants > before + 30);
        inject_fault(round);
    }
    stop = true;
    for (int i = 0; i < THREADS; i++)
        task_join(threads[i]);
    proxy_clear_faults(proxy);
}

static void assert_renewals_stop(void) {
    assert_becomes_true(server_get_integer(server, "KEYS lock:?") == 0);
    sleep_ms(LEASE_MS);
    /* Writing this record sets a TTL too. */
    assert_becomes_true(server_get_integer(server, "EXISTS {lock:taken}:holder_records"));
    long long renewal_count = server_count_commands(server, "pexpire");
    sleep_ms(LEASE_MS / 2);
    assert_int_equal(server_count_commands(server, "pexpire"), renewal_count);
    assert_int_equal(server_get_integer(server, "KEYS lock:?"), 0);
}

static void inject_next_fault(int round) {
    switch (round % 5) {
    case 0:
        proxy_close_connections(proxy);
        break;
    case 1:
        proxy_drop_reply(proxy, "lock:");
        break;
    case 2:
        proxy_delay_reply(proxy, "lock:", 20);
        break;
    case 3:
        server_execute(server, "SCRIPT FLUSH");
        break;
    default:
        locked_interrupt();
    }
}

TEST_WITH(faults_break_no_exclusion_and_leave_no_renewal, SETTINGS) {
    run_with_faults(inject_next_fault, 100);
    assert_renewals_stop();
}

static void close_and_reopen(int round) {
    (void)round;
    reconfigure(deployment->url, SETTINGS);
}

TEST_WITH(shutdowns_race_safely_with_calls, SETTINGS) {
    run_with_faults(close_and_reopen, 30);
    assert_becomes_true(server_get_integer(server, "KEYS lock:?") == 0);
}

static atomic_int readers_inside[KEYS], writers_inside[KEYS];
static _Atomic uint64_t latest_token[KEYS];

struct list {
    const char *keys[KEYS];
    int indexes[KEYS];
    size_t count;
    struct locked_options options;
};

static struct list generate_list(unsigned *seed, struct test_client peer) {
    struct list list = {.options = *AS(peer, .mode = (enum locked_mode)(rand_r(seed) % 4))};
    int members = rand_r(seed) % ((1 << KEYS) - 1) + 1;
    for (int key = 0; key < KEYS; key++)
        if (members & 1 << key) {
            list.indexes[list.count] = key;
            list.keys[list.count++] = keys[key];
        }
    list.options.fenced = rand_r(seed) % 5 == 0;
    list.options.lease = rand_r(seed) % 5 == 0 ? 60000 : LOCKED_RENEWED;
    list.options.at_least = rand_r(seed) % 20 == 0 ? 2 : 0;
    list.options.at_most = rand_r(seed) % 10 == 0 ? 60000 : 0;
    list.options.wait = rand_r(seed) % 3 == 0 ? rand_r(seed) % 3 : LONG_WAIT_MS;
    return list;
}

/* False if a short wait ended or was cancelled. */
static bool acquire_list(const struct list *list, unsigned *seed) {
    enum locked_status status = LOCKED_OK;
    bool cancels = false;
    if (rand_r(seed) % 3 != 0) {
        status = locked_lock_all(list->keys, list->count, &list->options);
    } else {
        struct locked_pending *pending = nullptr;
        REQUIRE_OK(
            locked_lock_async(list->keys, list->count, &list->options, nullptr, nullptr, &pending));
        cancels = rand_r(seed) % 3 == 0;
        if (cancels) {
            sleep_us(rand_r(seed) % 2000);
            locked_cancel(pending);
        }
        status = locked_finish(pending);
    }
    if (!(status == LOCKED_INTERRUPTED && cancels) &&
        !(status == LOCKED_BUSY && list->options.wait != LONG_WAIT_MS))
        REQUIRE_OK(status);
    return status == LOCKED_OK;
}

static void check_list_exclusion(const struct list *list, unsigned *seed) {
    bool reads = list->options.mode == LOCKED_READ;
    atomic_int *inside = reads ? readers_inside : writers_inside;
    uint64_t token = locked_owner_token(list->options.owner);
    for (const int *key = list->indexes; key < list->indexes + list->count; key++) {
        inside[*key]++;
        REQUIRE(writers_inside[*key] == !reads && (reads || readers_inside[*key] == 0));
        if (list->options.fenced && !reads)
            REQUIRE(atomic_exchange(&latest_token[*key], token) < token);
    }
    sleep_us(rand_r(seed) % 200);
    for (size_t i = 0; i < list->count; i++)
        inside[list->indexes[i]]--;
}

static void downgrade_list(struct list *list) {
    struct locked_options outer = list->options;
    list->options.mode = LOCKED_READ;
    REQUIRE_OK(locked_lock_all(list->keys, list->count, &list->options));
    REQUIRE_OK(locked_unlock_all(list->keys, list->count, &outer));
}

static int acquire_lists(void *argument, int index) {
    (void)argument;
    unsigned seed = (unsigned)index;
    struct test_client peer = {index % 3 == 0 ? peer_a.client : nullptr, locked_owner_new()};
    for (int round = 0; round < 500; round++) {
        struct list list = generate_list(&seed, peer);
        if (!acquire_list(&list, &seed))
            continue;
        check_list_exclusion(&list, &seed);
        if (list.options.mode != LOCKED_READ && rand_r(&seed) % 4 == 0) {
            downgrade_list(&list);
            check_list_exclusion(&list, &seed);
        }
        REQUIRE_OK(locked_unlock_all(list.keys, list.count, &list.options));
    }
    REQUIRE_OK(locked_owner_free(peer.owner));
    return 0;
}

TEST(lists_with_any_mix_of_options_exclude_each_other_and_leave_only_their_counters) {
    tasks_run(9, acquire_lists, nullptr);
    assert_becomes_true(server_get_integer(server, "DBSIZE") == KEYS);
    assert_int_equal(count_losses(), 0);
}
