/* Threads of several processes race for the same keys, on every deployment. */
#include "integration/fixture/actors.h"
#include "integration/fixture/stored_keys.h"

#include <stdlib.h>

enum {
    PROCESS_COUNT = 3,
    THREAD_COUNT = 3,
    CALLS_PER_THREAD = 40,
    ACCOUNT_COUNT = 3,
    PERMITS = 2
};

struct race {
    int kind_count;
    atomic_int writers[ACCOUNT_COUNT], readers[ACCOUNT_COUNT];
    _Atomic uint64_t tokens[ACCOUNT_COUNT];
    atomic_int permits_in_use;
    atomic_int calls;
};

static const char *const accounts[ACCOUNT_COUNT] = {"account:0", "account:1", "account:2"};

static void check_exclusion(struct race *race, int account, const struct test_kind *kind) {
    atomic_int *own_count =
        kind->mode == LOCKED_READ ? &race->readers[account] : &race->writers[account];
    ++*own_count;
    sleep_us(50);
    if (kind->mode == LOCKED_READ)
        REQUIRE(race->writers[account] == 0);
    else
        REQUIRE(race->writers[account] == 1 && race->readers[account] == 0);
    if (kind->fenced)
        REQUIRE(atomic_exchange(&race->tokens[account], locked_token()) < locked_token());
    --*own_count;
}

/* The two accounts come in either order, and may be the same. */
static void transfer(struct race *race, int from, int to, const struct test_kind *kind) {
    const char *keys[] = {accounts[from], accounts[to]};
    REQUIRE_OK(locked_lock_all(keys, 2, WITH(OF(kind))));
    check_exclusion(race, from, kind);
    if (to != from)
        check_exclusion(race, to, kind);
    REQUIRE_OK(locked_unlock_all(keys, 2, WITH(OF(kind))));
}

static void use_permit(struct race *race) {
    REQUIRE_OK(locked_limit_enter("parking", WITH(.permits = PERMITS)));
    REQUIRE(++race->permits_in_use <= PERMITS);
    sleep_us(500);
    race->permits_in_use--;
    REQUIRE_OK(locked_limit_leave("parking", nullptr));
}

static unsigned process_seed;

static int race_as_thread(void *shared, int index) {
    struct race *race = shared;
    unsigned seed = process_seed + (unsigned)index;
    for (int i = 0; i < CALLS_PER_THREAD; i++, race->calls++) {
        const struct test_kind *kind = &kinds[rand_r(&seed) % race->kind_count];
        int from = rand_r(&seed) % ACCOUNT_COUNT;
        if (kind->permits)
            use_permit(race);
        else
            transfer(race, from, rand_r(&seed) % ACCOUNT_COUNT, kind);
    }
    return 0;
}

static int race_as_process(void *shared, int index) {
    process_seed = (unsigned)(index * THREAD_COUNT);
    return tasks_run(THREAD_COUNT, race_as_thread, shared);
}

static void run_processes(struct race *race) {
    pid_t children[PROCESS_COUNT];
    for (int i = 0; i < PROCESS_COUNT; i++)
        children[i] = child_start(race_as_process, race, i);
    for (int i = 0; i < PROCESS_COUNT; i++)
        assert_int_equal(process_wait(children[i]), 0);
}

TEST(mixed_modes_and_lists_neither_overlap_nor_deadlock) {
    struct race *race = shared_allocate(sizeof *race);
    FOR_EACH_KIND(kind)
        race->kind_count++;
    if (uses_memory_store)
        assert_int_equal(tasks_run(PROCESS_COUNT * THREAD_COUNT, race_as_thread, race), 0);
    else
        run_processes(race);
    assert_int_equal(race->calls, PROCESS_COUNT * THREAD_COUNT * CALLS_PER_THREAD);
    assert_becomes_true(count_stored_keys("lock:account:*") == 0);
    shared_free(race);
}
