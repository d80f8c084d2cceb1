/* The end of a process that initialized OpenSSL before its first lock, and so has OpenSSL's exit
 * handler unless it started with a rediss:// LOCKED_URL. Runs with and without TLS. */
#include "integration/fixture/actors.h"

#include <dlfcn.h>
#include <malloc.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <unistd.h>

enum {
    EXIT_STATUS = 7,
    OTHER_EXIT_STATUS = 9,
    MAX_REMAINING_MS = 2000
};

struct exit_state {
    atomic_bool is_waiting, may_continue;
    bool was_held;
    enum locked_status status;
    char error[256];
};

static struct exit_state *child_state;

#ifdef __SANITIZE_THREAD__
/* By default it reports exit() in a handler. */
const char *__tsan_default_options(void);
[[gnu::visibility("default")]] const char *__tsan_default_options(void) {
    return "report_signal_unsafe=0";
}
#endif

static long long get_ttl_ms(const char *key) {
    return server_get_integer(server, "PTTL lock:%s", key);
}

static bool uses_tls(void) {
    const char *url = getenv("CHILD_URL");
    return url != nullptr && strncmp(url, "rediss:", strlen("rediss:")) == 0;
}

/* Children pass CHILD_URL to locked_configure(). */
static void export_child_url(void) {
    const char *url = getenv("LOCKED_URL");
    REQUIRE(url && setenv("CHILD_URL", url, true) == 0);
}

static void hide_url_from_children(void) {
    export_child_url();
    REQUIRE(setenv("LOCKED_URL", "memory://", true) == 0);
}

static int hold_until_process_ends(void *is_holding, int) {
    LOCKED_BLOCK(1, WITH(), "thread");
    *(atomic_bool *)is_holding = true;
    for (;;)
        pause();
}

/* Takes "key" on this thread and "thread" on another. */
static void take_locks_after_openssl(void *shared) {
    static atomic_bool is_holding;
    child_state = shared;
    REQUIRE(OPENSSL_init_ssl(0, nullptr) == 1);
    REQUIRE_OK(locked_configure(getenv("CHILD_URL")));
    REQUIRE_OK(locked_lock("key", WITH()));
    task_start(hold_until_process_ends, &is_holding, 0);
    WAIT_UNTIL(is_holding);
}

static int exit_with_holds(void *, int) {
    take_locks_after_openssl(nullptr);
    return EXIT_STATUS;
}

TEST(exit_releases_its_holds_and_shortens_the_others) {
    hide_url_from_children();
    assert_int_equal(process_wait(child_start(exit_with_holds, nullptr, 0)), EXIT_STATUS);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
}

static void try_lock(void) {
    child_state->was_held = locked_still_held();
    child_state->status = locked_lock("handler", WITH());
    (void)snprintf(child_state->error, sizeof child_state->error, "%s", locked_last_error());
}

static void wait_and_try_lock(void) {
    child_state->is_waiting = true;
    WAIT_UNTIL(child_state->may_continue);
    try_lock();
}

static int exit_with_late_handler(void *shared, int configures_first) {
    if (configures_first)
        REQUIRE_OK(locked_configure(getenv("CHILD_URL")));
    atexit(wait_and_try_lock); /* runs after OpenSSL's */
    take_locks_after_openssl(shared);
    return EXIT_STATUS;
}

TEST_WITH(holds_are_renewed_during_a_later_exit_handler, "watchdog=3000") {
    hide_url_from_children();
    struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
    pid_t child = child_start(exit_with_late_handler, exit_state, 0);
    assert_becomes_true(exit_state->is_waiting);
    wait_for_renewal("lock:thread");
    exit_state->may_continue = true;
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_true(exit_state->was_held);
    assert_int_equal(exit_state->status, LOCKED_OK);
    assert_int_equal(get_ttl_ms("handler"), -2);
    shared_free(exit_state);
}

/* Without INFO, a handshake computes the SHA-1 of a script. */
static void check_late_reconnection(bool configures_first) {
    struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
    pid_t child = child_start(exit_with_late_handler, exit_state, configures_first);
    assert_becomes_true(exit_state->is_waiting);
    server_execute(server, "ACL SETUSER default -info");
    server_execute(server, "CLIENT KILL TYPE normal");
    exit_state->may_continue = true;
    int status = process_wait(child);
    server_execute(server, "ACL SETUSER default +info");
    assert_int_equal(status, EXIT_STATUS);
    assert_int_equal(exit_state->status, LOCKED_OK);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
    shared_free(exit_state);
}

TEST_WITH(a_later_exit_handler_reconnects, "restart_grace=1&allow_eviction=true") {
    export_child_url();
    check_late_reconnection(false);
}

TEST_WITH(a_later_exit_handler_reconnects_if_the_url_was_configured_before_openssl,
          "restart_grace=1&allow_eviction=true") {
    hide_url_from_children();
    check_late_reconnection(true);
}

static int exit_on_request(void *shared, int) {
    take_locks_after_openssl(shared);
    child_state->is_waiting = true;
    WAIT_UNTIL(child_state->may_continue);
    return EXIT_STATUS;
}

/* The id of the child's first connection once its second has sent a command, or 0. CLIENT LIST
 * starts with the test's own connection. */
static long long find_callers_connection(void) {
    const char *list = server_get_text(server, "CLIENT LIST TYPE normal");
    const char *first = strstr(list, "\nid=");
    if (first == nullptr || strstr(first + 1, "\nid=") == nullptr || strstr(list, "cmd=NULL"))
        return 0;
    return strtoll(first + strlen("\nid="), nullptr, 10);
}

/* As a server with an idle timeout does. Renewals keep their own connection open. */
TEST_WITH(exit_releases_after_the_callers_connection_was_closed, "watchdog=6000") {
    hide_url_from_children();
    server_execute(server, "CLIENT KILL TYPE normal");
    struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
    pid_t child = child_start(exit_on_request, exit_state, 0);
    long long connection_id = 0;
    assert_becomes_true(exit_state->is_waiting && (connection_id = find_callers_connection()) != 0);
    assert_int_equal(server_get_integer(server, "CLIENT KILL ID %lld", connection_id), 1);
    exit_state->may_continue = true;
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
    shared_free(exit_state);
}

static int exit_on_request_with_late_handler(void *shared, int) {
    atexit(try_lock);
    return exit_on_request(shared, 0);
}

TEST(a_later_exit_handler_locks_after_every_connection_was_closed) {
    hide_url_from_children();
    struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
    pid_t child = child_start(exit_on_request_with_late_handler, exit_state, 0);
    assert_becomes_true(exit_state->is_waiting);
    server_execute(server, "CLIENT KILL TYPE normal");
    exit_state->may_continue = true;
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_int_equal(exit_state->status, LOCKED_OK);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
    shared_free(exit_state);
}

CACHED(keys = "price:%d", ttl = 600000, args = (index))
static int get_price(int index, int stored_price) {
    (void)index;
    return stored_price;
}

EVICTS(keys = {"a:%d", "price:%d", "z:%d"}, all = true)
static void exit_before_eviction(void) {
    exit(EXIT_STATUS);
}

static int exit_with_pattern(void *, int) {
    take_locks_after_openssl(nullptr);
    REQUIRE(get_price(0, 1) == 1);
    exit_before_eviction();
    return 0;
}

/* A scan has a dedicated connection, which the next scan must reuse. */
TEST(exit_evicts_a_pattern) {
    hide_url_from_children();
    assert_int_equal(process_wait(child_start(exit_with_pattern, nullptr, 0)), EXIT_STATUS);
    assert_int_equal(server_get_integer(server, "EXISTS lock:cached:price:0"), 0);
}

static thread_local bool should_interrupt_request, should_delay_request;
static atomic_bool is_request_delayed;

unsigned __real_locked_context_unlock(void *context);
unsigned __wrap_locked_context_unlock(void *context);

unsigned __wrap_locked_context_unlock(void *context) {
    if (should_interrupt_request)
        (void)raise(SIGTERM);
    if (should_delay_request && !atomic_exchange(&is_request_delayed, true))
        sleep_ms(200); /* exceeds ABANDONMENT_TIMEOUT */
    return __real_locked_context_unlock(context);
}

static void exit_on_signal(int) {
    exit(EXIT_STATUS); // NOLINT(bugprone-signal-handler): programs do this
}

static int exit_under_client_mutex(void *, int) {
    take_locks_after_openssl(nullptr);
    (void)signal(SIGTERM, exit_on_signal);
    should_interrupt_request = true;
    return (int)locked_lock("busy", WITH());
}

TEST(exit_that_interrupts_a_request_ends_the_holds_on_new_connections) {
    hide_url_from_children();
    assert_int_equal(process_wait(child_start(exit_under_client_mutex, nullptr, 0)), EXIT_STATUS);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
}

static int lock_with_delay(void *, int) {
    should_delay_request = true;
    LOCKED_BLOCK(1, WITH(), "delayed");
    return 0;
}

static struct task *delayed_task;

static void shut_down_and_wait(void) {
    task_join(delayed_task);
    child_state->status = locked_shutdown(-1);
    child_state->is_waiting = true;
    WAIT_UNTIL(child_state->may_continue);
}

static int exit_during_delayed_request(void *shared, int uses_signal) {
    child_state = shared;
    atexit(shut_down_and_wait);
    REQUIRE(OPENSSL_init_ssl(0, nullptr) == 1);
    REQUIRE_OK(locked_configure(getenv("CHILD_URL")));
    REQUIRE_OK(locked_lock("key", WITH()));
    REQUIRE_OK(locked_unlock("key", WITH()));
    delayed_task = task_start(lock_with_delay, nullptr, 0);
    WAIT_UNTIL(is_request_delayed);
    (void)signal(SIGTERM, exit_on_signal);
    return uses_signal ? raise(SIGTERM) : EXIT_STATUS;
}

/* A replacement client that outlived the shutdown would use its freed settings. */
TEST(a_shutdown_in_an_exit_handler_closes_every_connection_after_a_slow_request) {
    hide_url_from_children();
    long long client_count = server_get_info_integer(server, "connected_clients");
    for (int uses_signal = 0; uses_signal <= 1; uses_signal++) {
        struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
        pid_t child = child_start(exit_during_delayed_request, exit_state, uses_signal);
        assert_becomes_true(exit_state->is_waiting);
        assert_int_equal(exit_state->status, LOCKED_OK);
        assert_becomes_true(server_get_info_integer(server, "connected_clients") <= client_count);
        exit_state->may_continue = true;
        assert_int_equal(process_wait(child), EXIT_STATUS);
        shared_free(exit_state);
    }
}

/* A sanitizer has an allocator of its own. */
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
static ssize_t raise_signal(void *, const char *, size_t size) {
    (void)raise(SIGTERM);
    return (ssize_t)size;
}

static int exit_inside_allocator(void *, int) {
    take_locks_after_openssl(nullptr);
    (void)signal(SIGTERM, exit_on_signal);
    FILE *stream = fopencookie(nullptr, "w", (cookie_io_functions_t){.write = raise_signal});
    REQUIRE(stream != nullptr && setvbuf(stream, nullptr, _IONBF, 0) == 0);
    stderr = stream;
    malloc_stats(); /* writes to stderr under the mutex of this thread's arena */
    return 0;
}

TEST(exit_inside_the_allocator_ends_the_holds) {
    hide_url_from_children();
    if (!uses_tls())
        return; /* OpenSSL's handler then frees its state, and so blocks */
    assert_int_equal(process_wait(child_start(exit_inside_allocator, nullptr, 0)), EXIT_STATUS);
    assert_true(get_ttl_ms("key") <= MAX_REMAINING_MS);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
}

static int exit_with_late_destructor(void *shared, int) {
    void *library = dlopen(DESTRUCTOR_LIBRARY_PATH, RTLD_NOW);
    REQUIRE(library != nullptr);
    *(void (**)(void))dlsym(library, "destructor_callback") = try_lock;
    take_locks_after_openssl(shared);
    return EXIT_STATUS;
}

/* OpenSSL's handler then runs among the destructors. A sanitizer would have to be loaded first. */
TEST(exit_ends_the_holds_if_a_library_initialized_openssl_before_main) {
    hide_url_from_children();
    struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
    REQUIRE(setenv("LD_PRELOAD", CONSTRUCTOR_LIBRARY_PATH, true) == 0);
    pid_t child = child_start(exit_with_late_destructor, exit_state, 0);
    REQUIRE(unsetenv("LD_PRELOAD") == 0);
    assert_int_equal(process_wait(child), EXIT_STATUS);
    assert_true(exit_state->was_held);
    assert_int_equal(exit_state->status, LOCKED_OK);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
    shared_free(exit_state);
}
#endif

static void exit_with_other_status(void) {
    exit(OTHER_EXIT_STATUS);
}

static int exit_twice(void *, int) {
    REQUIRE(OPENSSL_init_ssl(0, nullptr) == 1);
    for (int i = 0; i < 2; i++)
        atexit(exit_with_other_status); /* runs between the library's handler and OpenSSL's */
    take_locks_after_openssl(nullptr);
    return EXIT_STATUS;
}

TEST(an_exit_handler_that_calls_exit_changes_the_status_and_ends_the_holds) {
    hide_url_from_children();
    assert_int_equal(process_wait(child_start(exit_twice, nullptr, 0)), OTHER_EXIT_STATUS);
    assert_int_equal(get_ttl_ms("key"), -2);
    assert_true(get_ttl_ms("thread") <= MAX_REMAINING_MS);
}

/* From here on OPENSSL_cleanup() completes, after which no TLS session can be freed. */
static void allow_leaks_in_children(void) {
    REQUIRE(setenv("LSAN_OPTIONS", "detect_leaks=0", true) == 0);
}

#ifdef __x86_64__
[[noreturn]] void exit_without_unwind_table(int status);
__asm__(".pushsection .text\n"
        ".globl exit_without_unwind_table\n"
        "exit_without_unwind_table: push %rax\n"
        "call exit@PLT\n"
        ".popsection");

static void exit_again_without_unwind_table(void) {
    exit_without_unwind_table(OTHER_EXIT_STATUS);
}

static int exit_twice_without_unwind_table(void *, int) {
    REQUIRE(OPENSSL_init_ssl(0, nullptr) == 1);
    atexit(exit_again_without_unwind_table);
    take_locks_after_openssl(nullptr);
    exit_without_unwind_table(EXIT_STATUS);
}

TEST(an_exit_handler_without_an_unwind_table_can_change_the_exit_status) {
    hide_url_from_children();
    allow_leaks_in_children();
    assert_int_equal(process_wait(child_start(exit_twice_without_unwind_table, nullptr, 0)),
                     OTHER_EXIT_STATUS);
}
#endif

static void free_openssl_and_try_lock(void) {
    OPENSSL_cleanup();
    try_lock();
}

static int free_openssl_with_holds(void *shared, int is_in_handler) {
    REQUIRE(OPENSSL_init_ssl(0, nullptr) == 1);
    if (is_in_handler)
        atexit(free_openssl_and_try_lock);
    take_locks_after_openssl(shared);
    if (!is_in_handler)
        free_openssl_and_try_lock();
    return EXIT_STATUS;
}

TEST(the_programs_own_cleanup_returns_and_releases_nothing) {
    hide_url_from_children();
    allow_leaks_in_children();
    for (int is_in_handler = 0; is_in_handler <= 1; is_in_handler++) {
        struct exit_state *exit_state = shared_allocate(sizeof *exit_state);
        server_execute(server, "FLUSHALL");
        pid_t child = child_start(free_openssl_with_holds, exit_state, is_in_handler);
        assert_int_equal(process_wait(child), EXIT_STATUS);
        assert_true(exit_state->was_held);
        assert_int_equal(exit_state->status, uses_tls() ? LOCKED_UNAVAILABLE : LOCKED_OK);
        assert_int_equal(strstr(exit_state->error, "OPENSSL_cleanup()") != nullptr, uses_tls());
        shared_free(exit_state);
    }
}
