/* setcontext() only enters a new stack. Later switches use _longjmp(), which makes no system call,
 * and whose fortified variant would reject a jump to another stack. */
#undef _FORTIFY_SOURCE

#include "simulation/coroutine.h"

#include "support/require.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#define BEGIN_STACK_SWITCH(...) __sanitizer_start_switch_fiber(__VA_ARGS__)
#define END_STACK_SWITCH(...) __sanitizer_finish_switch_fiber(__VA_ARGS__)
#else
#define BEGIN_STACK_SWITCH(...) (void)0
#define END_STACK_SWITCH(...) (void)0
#endif

enum {
    STACK_SIZE = 256 * 1024,
    GUARD_SIZE = 64 * 1024
};

struct coroutine {
    jmp_buf registers;
    const void *stack;
    size_t stack_size;
    void *fake_stack; /* AddressSanitizer's */
    void (*run)(void);
    ucontext_t initial_context;
    bool has_started;
};

static struct coroutine root;
static struct coroutine *running;

static void enter_coroutine(void) {
    END_STACK_SWITCH(nullptr, &root.stack, &root.stack_size);
    running->run();
}

struct coroutine *create_coroutine(void (*run)(void)) {
    char *stack = mmap(nullptr, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    REQUIRE(stack != MAP_FAILED && mprotect(stack, GUARD_SIZE, PROT_NONE) == 0);
    struct coroutine *coroutine = allocate_zeroed(sizeof *coroutine);
    *coroutine = (struct coroutine){.stack = stack, .stack_size = STACK_SIZE, .run = run};
    REQUIRE(getcontext(&coroutine->initial_context) == 0);
    coroutine->initial_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&coroutine->initial_context, enter_coroutine, 0);
    return coroutine;
}

static void switch_coroutine(struct coroutine *from, struct coroutine *to) {
    from->has_started = true;
    running = to;
    if (_setjmp(from->registers) == 0) {
        BEGIN_STACK_SWITCH(&from->fake_stack, to->stack, to->stack_size);
        if (to->has_started)
            _longjmp(to->registers, 1);
        setcontext(&to->initial_context);
    }
    END_STACK_SWITCH(running->fake_stack, nullptr, nullptr);
}

void resume_coroutine(struct coroutine *coroutine) {
    switch_coroutine(&root, coroutine);
}

void suspend_coroutine(void) {
    switch_coroutine(running, &root);
}
