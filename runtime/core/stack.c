#include "core/stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unwind.h>

#include "core/frame_size.h"
#include "core/stack_bounds.h"
#include "core/thread.h"

struct walk_state {
    stack_visitor *visit;
    void *context;
    struct stack_end end;
    bool checks_native_frames; /* for an unmapped return address too */
};

/* A function's stack pointer is where its callee's frame ends. Returns whether the walk continues.
 */
static bool visit_callee(struct walk_state *walk, uintptr_t stack_pointer, uintptr_t instruction) {
    struct stack_frame callee = {walk->end.stack_pointer, stack_pointer, instruction,
                                 walk->end.instruction};
    if (instruction == 0) {
        walk->end.is_outermost = true;
        return false;
    }
    walk->end.stack_pointer = stack_pointer;
    walk->end.instruction = instruction;
    return callee.low == 0 || walk->visit == nullptr || walk->visit(&callee, walk->context);
}

/* The unwinder reads the code at a return address that has no unwind table, and the last one on a
 * coroutine's stack may be unmapped. So the step to such an address is taken here. */
static _Unwind_Reason_Code visit_context(struct _Unwind_Context *context, void *state) {
    struct walk_state *walk = state;
    uintptr_t stack_pointer = _Unwind_GetCFA(context);
    int is_interrupted;
    uintptr_t instruction = _Unwind_GetIPInfo(context, &is_interrupted);
    walk->end.has_signal_frame |= is_interrupted != 0;
    if (!visit_callee(walk, stack_pointer, instruction))
        return _URC_END_OF_STACK;
    bool is_checked = walk->checks_native_frames || !locked_stack_contains(stack_pointer);
    uintptr_t frame_end = is_checked ? locked_compute_frame_end(context) : 0;
    uintptr_t return_address = frame_end != 0 ? load_stack_word(frame_end - sizeof(uintptr_t)) : 0;
    if (return_address == 0 || locked_has_unwind_table(return_address))
        return _URC_NO_REASON;
    visit_callee(walk, frame_end, return_address);
    return _URC_END_OF_STACK;
}

/* The unwinder aborts if it finds no table for itself. A static executable registers its tables
 * after the constructors that have a priority, and removes them before such destructors. */
static struct stack_end run_walk(struct walk_state walk) {
    if (locked_has_unwind_table((uintptr_t)visit_context + 1))
        _Unwind_Backtrace(visit_context, &walk);
    return walk.end;
}

struct stack_end locked_stack_walk(stack_visitor *visit, void *context) {
    return run_walk((struct walk_state){.visit = visit, .context = context});
}

struct stack_end locked_stack_walk_checked(stack_visitor *visit, void *context) {
    return run_walk(
        (struct walk_state){.visit = visit, .context = context, .checks_native_frames = true});
}

bool locked_stack_may_have_signal_frame(void) {
    struct stack_end end = locked_stack_walk(nullptr, nullptr);
    return !end.is_outermost || end.has_signal_frame;
}

uintptr_t locked_find_function(uintptr_t instruction) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers
    return (uintptr_t)_Unwind_FindEnclosingFunction((void *)instruction);
}

bool locked_has_unwind_table(uintptr_t instruction) {
    return locked_find_function(instruction) != 0;
}

bool locked_is_function_start(uintptr_t instruction) {
    return instruction != 0 && locked_find_function(instruction + 1) == instruction;
}

bool locked_is_same_function(uintptr_t instruction, uintptr_t other_instruction) {
    return locked_find_function(instruction) == locked_find_function(other_instruction);
}

/* Every thread but the main one begins at the same instruction of libc. */
static atomic_uintptr_t thread_entry_point;

static void *record_thread_entry_point(void *) {
    thread_entry_point = locked_stack_walk(nullptr, nullptr).instruction;
    return nullptr;
}

bool locked_stack_is_native(const struct stack_end *end) {
    if (!end->is_outermost)
        return false;
    if (locked_find_function(end->instruction) == getauxval(AT_ENTRY))
        return true;
    pthread_t thread;
    if (thread_entry_point == 0 &&
        locked_thread_start(&thread, record_thread_entry_point, nullptr) == 0)
        pthread_join(thread, nullptr);
    return end->instruction == thread_entry_point;
}
