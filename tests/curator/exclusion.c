/* For each C mode and each Curator lock that conflict: a holder in one language excludes a waiter
 * in the other, and its release wakes that waiter. */
#include "curator/fixture.h"

struct pairing {
    const char *title;
    enum locked_mode mode;
    const char *java_kind;
    bool is_fenced;
};

static const struct pairing pairings[] = {
    {"exclusive and mutex", LOCKED_EXCLUSIVE, .java_kind = "lock"},
    {"fair and mutex", LOCKED_FAIR, .java_kind = "lock"},
    {"fenced and mutex", LOCKED_EXCLUSIVE, "lock", .is_fenced = true},
    {"write and write", LOCKED_WRITE, .java_kind = "write"},
    {"write and read", LOCKED_WRITE, .java_kind = "read"},
    {"read and write", LOCKED_READ, .java_kind = "write"},
    /* Curator's two classes sort node names differently, and do not exclude each other. */
    {"mismatched exclusive and write", LOCKED_EXCLUSIVE, .java_kind = "write"},
    {"mismatched exclusive and read", LOCKED_EXCLUSIVE, .java_kind = "read"},
    {"mismatched fair and write", LOCKED_FAIR, .java_kind = "write"},
    {"mismatched write and mutex", LOCKED_WRITE, .java_kind = "lock"},
    {"mismatched read and mutex", LOCKED_READ, .java_kind = "lock"},
};

static struct locked_options make_pairing_options(const struct pairing *pairing, int64_t wait_ms) {
    struct locked_options options = make_options(pairing->mode, wait_ms);
    options.fenced = pairing->is_fenced;
    return options;
}

static void test_c_excludes_and_wakes_java(void **state) {
    const struct pairing *pairing = *state;
    const char *key = make_unique_key();
    struct locked_options options = make_pairing_options(pairing, 0);
    assert_ok(locked_lock(key, &options));
    assert_string_equal(acquire_in_java(pairing->java_kind, key, 0), "false");

    begin_java_acquire(&jvm, "main", pairing->java_kind, key, TEST_TIMEOUT_MS);
    wait_for_queue(key, 2);
    assert_ok(locked_unlock(key, &options));
    assert_string_equal(peer_receive(&jvm), "true");
    assert_status(locked_lock(key, &options), LOCKED_BUSY);
    release_in_java(pairing->java_kind, key);
}

static void test_java_excludes_and_wakes_c(void **state) {
    const struct pairing *pairing = *state;
    const char *key = make_unique_key();
    struct locked_options options = make_pairing_options(pairing, 0);
    assert_string_equal(acquire_in_java(pairing->java_kind, key, 0), "true");
    assert_status(locked_lock(key, &options), LOCKED_BUSY);

    struct c_waiter waiter = {key, .options = make_pairing_options(pairing, TEST_TIMEOUT_MS)};
    struct task *task = start_c_waiter(&waiter);
    wait_for_queue(key, 2);
    bool has_entered_early = waiter.has_entered;
    release_in_java(pairing->java_kind, key);
    assert_int_equal(task_join(task), LOCKED_OK);
    assert_false(has_entered_early);
}

/* A Java waiter that sorts C's node before its own, or after it, must neither enter beside C nor
 * deadlock with it. */
static void test_c_waits_between_java_holder_and_java_waiter(void **state) {
    const struct pairing *pairing = *state;
    const char *key = make_unique_key();
    const char *kind = strcmp(pairing->java_kind, "read") == 0 ? "write" : pairing->java_kind;
    assert_string_equal(acquire_in_java(pairing->java_kind, key, 0), "true");
    struct c_waiter waiter = {key, .options = make_pairing_options(pairing, TEST_TIMEOUT_MS)};
    struct task *task = start_c_waiter(&waiter);
    wait_for_queue(key, 2);
    begin_java_acquire(&jvm, "second", kind, key, TEST_TIMEOUT_MS);
    wait_for_queue(key, 3);
    peer_send(&jvm, "second release %s /" PREFIX "%s", kind, key);

    peer_send(&jvm, "main release %s /" PREFIX "%s", pairing->java_kind, key);
    assert_int_equal(task_join(task), LOCKED_OK);
    for (int i = 0; i < 3; i++)
        assert_string_equal(peer_receive(&jvm), "true");
}

int run_exclusion_tests(void) {
    static const struct {
        const char *title;
        CMUnitTestFunction function;
    } cases[] = {{"C holds", test_c_excludes_and_wakes_java},
                 {"Java holds", test_java_excludes_and_wakes_c},
                 {"both wait", test_c_waits_between_java_holder_and_java_waiter}};
    struct CMUnitTest tests[COUNT_OF(cases) * COUNT_OF(pairings)];
    char titles[COUNT_OF(tests)][64];
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct pairing *pairing = &pairings[i / COUNT_OF(cases)];
        size_t index = i % COUNT_OF(cases);
        snprintf(titles[i], sizeof titles[i], "%s: %s", pairing->title, cases[index].title);
        tests[i] =
            (struct CMUnitTest){titles[i], cases[index].function, .initial_state = (void *)pairing};
    }
    return cmocka_run_group_tests_name("exclusion", tests, nullptr, nullptr);
}
