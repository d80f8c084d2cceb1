/* The steady state allocates nothing, and running out of memory is an error. */
#include "integration/fixture/actors.h"

#include <stdio.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static thread_local volatile long allocation_count;
static thread_local volatile long countdown_to_failure;

static bool may_allocate(void) {
    allocation_count++;
    if (countdown_to_failure == 0 || --countdown_to_failure > 0)
        return true;
    errno = ENOMEM;
    return false;
}

void *malloc(size_t size) {
    return may_allocate() ? __libc_malloc(size) : nullptr;
}

void *calloc(size_t count, size_t size) {
    return may_allocate() ? __libc_calloc(count, size) : nullptr;
}

void *realloc(void *memory, size_t size) {
    return may_allocate() ? __libc_realloc(memory, size) : nullptr;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void use_every_kind(int round) {
    char key[32];
    snprintf(key, sizeof key, "order:%d", round);
    REQUIRE_OK(locked_set_label(key));
    FOR_EACH_KIND(kind) {
        REQUIRE_OK(acquire_key(key, WITH(OF(kind))));
        REQUIRE_OK(release_key(key, WITH(OF(kind))));
    }
    struct locked_permit permit;
    REQUIRE_OK(locked_semaphore_init("pool", 1, nullptr, nullptr));
    REQUIRE_OK(locked_permit_acquire("pool", 60000, nullptr, &permit));
    REQUIRE_OK(locked_permit_release("pool", &permit, nullptr));
    const char *keys[] = {key, "b", "c", "d"};
    REQUIRE_OK(locked_lock_all(keys, 4, nullptr));
    LOCKED_BLOCK(, nullptr, "order:%d", round);
    REQUIRE_OK(locked_unlock_all(keys, 4, nullptr));
    REQUIRE_OK(locked_throttle(key, WITH(.rate = 10, .per = 1000)));
}

/* Far more keys than the lock table caches. */
static long count_allocations_for_many_keys(void) {
    long before = allocation_count;
    for (int round = 0; round < 300; round++)
        use_every_kind(round);
    return allocation_count - before;
}

TEST(calls_on_changing_keys_allocate_nothing) {
    reconfigure(server->url, nullptr);
    assert_true(count_allocations_for_many_keys() > 0);
    count_allocations_for_many_keys(); /* fills the free lists of every shard */
    long long info_count = server_count_commands(server, "info");
    long new_allocation_count = count_allocations_for_many_keys();
    /* The client sends INFO once a second, and its reply takes two allocations. */
    assert_in_range(new_allocation_count, 0,
                    2 * (server_count_commands(server, "info") - info_count));
}

/* On a new thread and a new client, so that nothing is cached. True if an allocation failed. */
static int lock_with_failing_allocation(void *argument, int nth) {
    const struct test_kind *kind = argument;
    const char *keys[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
    uint64_t mark = locked_mark();
    countdown_to_failure = nth;
    enum locked_status status = kind->permits
                                    ? acquire_key("a", WITH(OF(kind)))
                                    : locked_lock_all(keys, COUNT_OF(keys), WITH(OF(kind)));
    bool failed = countdown_to_failure == 0;
    countdown_to_failure = 0;
    if (status != LOCKED_OK && (!failed || status == LOCKED_BUSY))
        exit_with_error("allocation %d: %s: %s", nth, locked_status_name(status),
                        locked_last_error());
    REQUIRE(locked_still_held() == (status == LOCKED_OK));
    REQUIRE_OK(locked_unwind(mark));
    return failed;
}

TEST(each_allocation_may_fail_and_leaves_nothing_held) {
    FOR_EACH_KIND(kind) {
        int nth = 0;
        do {
            reconfigure(server->unix_url, nullptr);
        } while (task_join(task_start(lock_with_failing_allocation, (void *)kind, ++nth)));
        assert_true(nth > 1);
        assert_becomes_true(server_get_integer(server, "KEYS lock:?") == 0);
    }
}
