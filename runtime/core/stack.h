/* Walks the calling thread's stack with the unwinder. */
#ifndef LOCKED_CORE_STACK_H
#define LOCKED_CORE_STACK_H

#include <stddef.h>
#include <stdint.h>

/* Reads mapped stack memory, whichever function owns it. */
[[gnu::no_sanitize("address", "thread")]] static inline uintptr_t
load_stack_word(uintptr_t address) {
    return *(const volatile uintptr_t *)address; // NOLINT(performance-no-int-to-ptr)
}

/* One running function. It owns the stack addresses from `low` up to, but excluding, `high`. */
struct stack_frame {
    uintptr_t low, high;
    uintptr_t return_address;
    uintptr_t instruction; /* at which it resumes */
};

/* Returns false to end the walk. */
typedef bool stack_visitor(const struct stack_frame *frame, void *context);

/* Where a walk ended. */
struct stack_end {
    uintptr_t stack_pointer; /* of the outermost function that it reached */
    uintptr_t instruction;   /* in that function */
    bool is_outermost;       /* its unwind table says that it has no caller */
    bool has_signal_frame;   /* it passed the entry of a signal handler */
};

/* Visits the running functions, innermost first, as far as they have unwind tables. */
struct stack_end locked_stack_walk(stack_visitor *visit, void *context);

/* The same, but slower: it also stops at an unmapped return address within the thread's own stack,
 * of which a coroutine may use a part. */
struct stack_end locked_stack_walk_checked(stack_visitor *visit, void *context);

/* False only if the caller certainly runs outside a signal handler. */
bool locked_stack_may_have_signal_frame(void);

/* Whether a complete walk ended in the thread's entry point, so that the caller runs in no
 * coroutine. False if that is unknown. Thread cancellation must be disabled. */
bool locked_stack_is_native(const struct stack_end *end);

/* The start of the function that contains `instruction`, or 0 if it has no unwind table. */
uintptr_t locked_find_function(uintptr_t instruction);

/* Whether the function that contains `instruction` has an unwind table. */
bool locked_has_unwind_table(uintptr_t instruction);

/* Whether an unwind table begins at `instruction`. */
bool locked_is_function_start(uintptr_t instruction);

/* Whether one unwind table covers both. A function's cold section has a table of its own. */
bool locked_is_same_function(uintptr_t instruction, uintptr_t other_instruction);

#endif
