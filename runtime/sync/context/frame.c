#include "sync/context/frame.h"

#include <errno.h>
#include <utlist.h>

#include "core/call_chain.h"
#include "core/stack.h"
#include "core/stack_bounds.h"
#include "core/thread.h"
#include "sync/context/thread_state.h"

/* A thread reserves this many frame ids at a time. */
static constexpr uint64_t ID_RANGE_SIZE = 65536;

/* What one walk of the call chain found. */
struct scan {
    struct thread *thread;
    uintptr_t lowest_address; /* of the chain */
    struct stack_end end;
};

struct function_search {
    struct thread *thread;
    uintptr_t stack_pointer;
    struct frame *result;
};

static struct frame *get_newest_frame(const struct thread *thread) {
    return thread->frames != nullptr ? thread->frames->prev : nullptr;
}

static struct frame *get_older_frame(const struct thread *thread, const struct frame *frame) {
    return frame != thread->frames ? frame->prev : nullptr;
}

/* 0 where the ABI does not put the return address after the saved frame pointer. */
static uintptr_t load_return_slot(uintptr_t frame_address) {
#if defined __x86_64__ || defined __aarch64__
    return frame_address != 0 ? load_stack_word(frame_address + sizeof(uintptr_t)) : 0;
#else
    (void)frame_address;
    return 0;
#endif
}

/* The frame's stack must be mapped, but other functions may have reused it. */
static bool is_frame_intact(const struct frame *frame) {
    return !frame->has_returned && load_return_slot(frame->address) == frame->return_slot &&
           load_stack_word((uintptr_t)&frame->guard->frame_id) == (uintptr_t)frame->id;
}

/* An instruction is looked up as a return address, which follows it. */
static bool is_in_frame_function(const struct frame *frame, uintptr_t instruction) {
    return locked_is_same_function(frame->instruction, instruction) ||
           (frame->cold_instruction != 0 &&
            locked_is_same_function(frame->cold_instruction + 1, instruction));
}

/* On a shared stack, an indirect call can start another function over a suspended coroutine's frame
 * without overwriting it. */
static bool is_frame_of_function(const struct frame *frame, const struct stack_frame *function) {
    return function->low <= frame->address && frame->address < function->high &&
           frame->return_address == function->return_address && is_frame_intact(frame) &&
           (locked_stack_contains(frame->address) ||
            is_in_frame_function(frame, function->instruction));
}

static bool mark_enclosing_frames(const struct stack_frame *function, void *context) {
    struct scan *scan = context;
    if (scan->lowest_address == 0)
        scan->lowest_address = function->low;
    for (struct frame *frame = scan->thread->frames; frame != nullptr; frame = frame->next)
        frame->encloses_caller |= is_frame_of_function(frame, function);
    return true;
}

/* Coroutines may be copied on and off the stack that they run on, so an overwritten frame proves
 * nothing there. An intact frame within the chain may be on a stack that a running function has
 * allocated. */
static bool is_certainly_abandoned(const struct scan *scan, const struct frame *frame) {
    if (!locked_stack_contains(frame->address))
        return false;
    bool is_overwritten = !is_frame_intact(frame);
    /* Without unwind tables no walk reaches the thread's entry point, so the bounds decide. */
    if (!locked_has_unwind_table(frame->instruction))
        return is_overwritten && locked_stack_contains(scan->end.stack_pointer);
    return (frame->address < scan->lowest_address || is_overwritten) &&
           locked_stack_is_native(&scan->end);
}

/* In a program that was compiled without unwind tables, only the stack's bounds can decide. */
static bool encloses_without_unwind_table(const struct scan *scan, const struct frame *frame) {
    return frame->address >= scan->end.stack_pointer && locked_stack_contains(frame->address) &&
           locked_stack_contains(scan->end.stack_pointer) &&
           !locked_has_unwind_table(frame->instruction);
}

[[gnu::noinline]] static void scan_with_unwinder(struct thread *thread) {
    int saved_errno = errno;
    int cancel_state = disable_cancellation();
    struct scan scan = {.thread = thread};
    for (struct frame *frame = thread->frames; frame != nullptr; frame = frame->next)
        frame->encloses_caller = false;
    scan.end = locked_stack_walk(mark_enclosing_frames, &scan);
    thread->has_foreign_frames = false;
    for (struct frame *frame = thread->frames; frame != nullptr; frame = frame->next) {
        if (!frame->encloses_caller && !frame->is_abandoned) {
            frame->is_abandoned = frame->has_returned || is_certainly_abandoned(&scan, frame);
            frame->encloses_caller =
                !frame->is_abandoned && encloses_without_unwind_table(&scan, frame);
        }
        thread->has_foreign_frames |= !frame->encloses_caller;
    }
    restore_cancellation(cancel_state);
    errno = saved_errno;
}

/* Without foreign frames each frame encloses the next, so the newest one decides for all. */
void locked_frames_scan(struct thread *thread) {
    if (thread->may_have_coroutine_locks) {
        identify_stack(thread);
        thread->may_have_coroutine_locks = thread->owner.refs != nullptr;
    }
    const struct frame *newest = get_newest_frame(thread);
    if (newest == nullptr || thread->is_adopted)
        thread->has_foreign_frames = false;
    else if (thread->has_foreign_frames ||
             !locked_stack_has_caller(&thread->chains, newest->address, newest->instruction,
                                      newest->return_address) ||
             !is_frame_intact(newest))
        scan_with_unwinder(thread);
}

struct frame *locked_frame_find_abandoned(const struct thread *thread) {
    struct frame *frame = get_newest_frame(thread);
    while (frame != nullptr && !frame->is_abandoned)
        frame = get_older_frame(thread, frame);
    return frame;
}

static uint64_t allocate_frame_id(struct thread *thread) {
    static _Atomic uint64_t next_range_start = ID_RANGE_SIZE;
    if (thread->next_frame_id % ID_RANGE_SIZE == 0)
        thread->next_frame_id = atomic_fetch_add(&next_range_start, ID_RANGE_SIZE);
    return thread->next_frame_id++;
}

void locked_frame_push(struct thread *thread, struct locked_guard *guard, const void *address,
                       const void *instruction, const void *return_address) {
    guard->frame_id = allocate_frame_id(thread);
    struct frame *frame = free_list_allocate(&thread->free_frames, &(size_t){sizeof *frame});
    if (frame == nullptr)
        return;
    frame->guard = guard;
    frame->id = guard->frame_id;
    frame->serial = ++thread->owner.last_call_number;
    frame->address = (uintptr_t)address;
    frame->instruction = (uintptr_t)instruction;
    frame->cold_instruction = (uintptr_t)guard->cold_instruction;
    frame->return_address = (uintptr_t)return_address;
    frame->return_slot = load_return_slot(frame->address);
    frame->encloses_caller = true;
    frame->is_abandoned = false;
    frame->is_block = false;
    atomic_init(&frame->has_returned, false);
    atomic_init(&frame->has_cleanup, false);
    frame->has_refusal = false;
    DL_APPEND(thread->frames, frame);
}

struct frame *locked_frame_find(const struct thread *thread, const struct locked_guard *guard) {
    struct frame *frame = get_newest_frame(thread);
    while (frame != nullptr && frame->id != guard->frame_id)
        frame = get_older_frame(thread, frame);
    return frame;
}

struct frame *locked_frame_find_outer(const struct thread *thread, const struct frame *frame) {
    struct frame *outer = frame->address != 0 ? get_older_frame(thread, frame) : nullptr;
    while (outer != nullptr &&
           (outer->address != frame->address || outer->return_address != frame->return_address ||
            !is_frame_intact(outer)))
        outer = get_older_frame(thread, outer);
    return outer;
}

void locked_frame_pop(struct thread *thread, struct frame *frame) {
    DL_DELETE(thread->frames, frame);
    free_list_release(&thread->free_frames, frame, sizeof *frame);
}

void locked_frames_pop_since(struct thread *thread, uint64_t mark) {
    struct frame *frame, *next;
    DL_FOREACH_SAFE(thread->frames, frame, next)
        if (frame->serial > mark)
            locked_frame_pop(thread, frame);
}

uint64_t locked_get_enclosing_serial(struct thread *thread) {
    locked_frames_scan(thread);
    struct frame *frame = get_newest_frame(thread);
    while (frame != nullptr && !frame->encloses_caller)
        frame = get_older_frame(thread, frame);
    return frame != nullptr ? frame->serial : 0;
}

static bool search_function(const struct stack_frame *function, void *context) {
    struct function_search *search = context;
    if (function->low != search->stack_pointer)
        return true;
    for (struct frame *frame = search->thread->frames; frame != nullptr; frame = frame->next)
        if (is_frame_of_function(frame, function))
            search->result = frame;
    return false;
}

struct frame *locked_frame_find_in_function(struct thread *thread, uintptr_t stack_pointer) {
    struct function_search search = {thread, stack_pointer, nullptr};
    locked_stack_walk(search_function, &search);
    return search.result;
}
