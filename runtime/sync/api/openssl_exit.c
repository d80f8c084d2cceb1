/* OpenSSL's first initialization decides whether OPENSSL_cleanup() is an exit handler, and libcurl
 * or libpq may do that before the first lock. That handler cannot be unregistered. But it runs the
 * OPENSSL_atexit() callbacks before it frees anything, and glibc lets one of those call exit()
 * again, which continues with the next handler. Open TLS connections then keep working. No
 * handshake does, because OpenSSL then creates no session and finds no digest for a certificate. */
#include "sync/api/openssl_exit.h"

#include <openssl/crypto.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/stack.h"
#include "redis/transport/tls.h"

static atomic_bool may_have_pending_handler = true; /* OpenSSL's */
static void (*connect_before_handler)(void);
static void (*flush_before_cleanup)(void);

/* Set once this thread has called exit(). */
static thread_local uintptr_t exit_handler_frame_end;
static thread_local int exit_status;
static thread_local uintptr_t destructor_handler; /* the dynamic linker's exit handler */

/* Initialization allocates, and OpenSSL accepts another allocator only until it has used its own.
 * Null arguments change nothing. */
static bool is_certainly_uninitialized(void) {
    CRYPTO_malloc_fn allocate;
    CRYPTO_get_mem_functions(&allocate, nullptr, nullptr);
    return allocate == CRYPTO_malloc && CRYPTO_set_mem_functions(nullptr, nullptr, nullptr) == 1;
}

void locked_openssl_prevent_exit_handler(void) {
    if (is_certainly_uninitialized())
        may_have_pending_handler = false;
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

/* A program without TLS locks keeps OpenSSL as it is: once it is initialized, the program can set
 * no allocator, and its OPENSSL_atexit() callbacks would not run. */
[[gnu::constructor(101)]] static void check_startup_url(void) {
    static const char scheme[] = "rediss:";
    const char *url = getenv("LOCKED_URL");
    if (url != nullptr && strncmp(url, scheme, strlen(scheme)) == 0)
        locked_openssl_prevent_exit_handler();
}

struct frame_search {
    uintptr_t address;
    size_t skip_count;
    struct stack_frame frame;
};

static bool search_frame(const struct stack_frame *frame, void *context) {
    struct frame_search *search = context;
    if (frame->high <= search->address || search->skip_count-- > 0)
        return true;
    search->frame = *frame;
    return false;
}

/* The stack frame that is `skip_count` callers above the one at `address`, or zeros. */
static struct stack_frame find_frame(uintptr_t address, size_t skip_count) {
    struct frame_search search = {.address = address, .skip_count = skip_count};
    locked_stack_walk(search_frame, &search);
    return search.frame;
}

static void record_exit(int status, void *);

static void register_exit_recorder(void *) {
    on_exit(record_exit, nullptr);
}

/* glibc's function behind C++'s thread_local destructors. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming)
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *module_address);

/* A handler may call exit() again, which first runs the thread's destructors. Registering one
 * allocates, so it would deadlock in a signal handler that has interrupted the allocator. */
static void watch_for_nested_exit(void) {
    if (!locked_stack_may_have_signal_frame())
        __cxa_thread_atexit_impl(register_exit_recorder, nullptr, &may_have_pending_handler);
}

static void record_exit(int status, void *) {
    exit_status = status;
    exit_handler_frame_end = find_frame((uintptr_t)__builtin_frame_address(0), 0).high;
    if (may_have_pending_handler) {
        watch_for_nested_exit();
        connect_before_handler();
    }
}

/* This precedes OpenSSL's destructors, because the library depends on it. */
[[gnu::destructor]] static void record_destructor_handler(void) {
    struct stack_frame frame = {};
    if (exit_handler_frame_end != 0)
        frame = find_frame(exit_handler_frame_end - 1, 0);
    if (frame.high != 0 && frame.high == exit_handler_frame_end)
        destructor_handler = locked_find_function(frame.instruction);
}

/* It runs the exit handlers of a shared object among that object's destructors. */
void __cxa_finalize(void *module_address); // NOLINT(bugprone-reserved-identifier)

/* If OpenSSL was initialized before main(), its handler runs among the destructors. A second call
 * of the dynamic linker's handler continues with the next shared object. In any other case
 * OPENSSL_cleanup() has a caller that it must return to, or the exit status was not recorded. */
static void intercept_cleanup(void) {
    may_have_pending_handler = false;
    struct stack_frame cleanup = find_frame((uintptr_t)__builtin_frame_address(0), 1);
    if (exit_handler_frame_end != 0 && cleanup.high == exit_handler_frame_end)
        exit(exit_status);
    if (destructor_handler != 0 &&
        locked_find_function(cleanup.return_address) == (uintptr_t)__cxa_finalize) {
        ((void (*)(void))destructor_handler)(); // NOLINT(performance-no-int-to-ptr)
        exit(exit_status);
    }
    flush_before_cleanup();
    locked_tls_disable();
}

/* Handlers and callbacks run in reverse order, so these follow the initialization. */
void locked_openssl_exit_register(void (*open_connections)(void), void (*flush_requests)(void)) {
    if (flush_before_cleanup != nullptr || !locked_tls_initialize())
        return;
    connect_before_handler = open_connections;
    flush_before_cleanup = flush_requests;
    register_exit_recorder(nullptr);
    OPENSSL_atexit(intercept_cleanup);
}
