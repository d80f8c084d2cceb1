#include "core/stack_bounds.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

/* Linux maps nothing else this close to the top of the main thread's stack. */
#define RESERVED_STACK_SIZE ((size_t)128 << 20)

struct stack_bounds {
    uintptr_t low, high; /* both 0 if unknown */
    rlim_t limit;        /* the RLIMIT_STACK that they were computed from */
    bool is_main_thread;
};

static thread_local struct stack_bounds native_bounds;

static rlim_t get_stack_limit(void) {
    struct rlimit limit = {};
    getrlimit(RLIMIT_STACK, &limit);
    return limit.rlim_cur;
}

static void load_native_bounds(void) {
    int saved_errno = errno;
    struct stack_bounds bounds = {.limit = get_stack_limit(),
                                  .is_main_thread = gettid() == getpid()};
    size_t size = 0;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start;
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
        bounds.high = (uintptr_t)start + size;
        /* Without a limit, glibc reports everything above the heap, which may grow into that. */
        if (bounds.is_main_thread && bounds.limit == RLIM_INFINITY && size > RESERVED_STACK_SIZE)
            size = RESERVED_STACK_SIZE + (size - RESERVED_STACK_SIZE) / 16;
    } else if (bounds.is_main_thread && (bounds.high = getauxval(AT_EXECFN)) != 0) {
        /* glibc needs /proc and a file descriptor. The program's path is at the stack's top. */
        size = bounds.limit < RESERVED_STACK_SIZE ? bounds.limit : RESERVED_STACK_SIZE;
    }
    bounds.low = bounds.high - size;
    /* The stack keeps its size when the limit is lowered. */
    if (native_bounds.high != 0 && native_bounds.low < bounds.low)
        bounds.low = native_bounds.low;
    native_bounds = bounds;
    errno = saved_errno;
}

static struct stack_bounds get_native_bounds(void) {
    if (native_bounds.high == 0)
        load_native_bounds();
    return native_bounds;
}

bool locked_stack_contains(uintptr_t address) {
    struct stack_bounds bounds = get_native_bounds();
    return bounds.low <= address && address < bounds.high;
}

bool locked_stack_has_bounds(void) {
    return get_native_bounds().high != 0;
}

void locked_stack_update_bounds(void) {
    if (native_bounds.is_main_thread && native_bounds.limit != get_stack_limit())
        load_native_bounds();
}
