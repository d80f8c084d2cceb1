/* The annotated calls and blocks that a thread has begun and not ended. With coroutines or
 * longjmp() only some of them enclose the running code, and only those may be re-entered. */
#ifndef LOCKED_SYNC_CONTEXT_FRAME_H
#define LOCKED_SYNC_CONTEXT_FRAME_H

#include <locked/internal/woven.h>

#include <stdatomic.h>

#include "core/error.h"

struct thread;

/* It is kept off the stack and belongs to one thread. Another may use `id` and the atomic members,
 * under the mutex of a shard in which a grant has a reference of the frame. */
struct frame {
    struct frame *prev, *next; /* the thread's, oldest first */
    struct locked_guard *guard;
    uint64_t id;                /* unique in the process; the guard has a copy */
    uint64_t serial;            /* among the thread's calls */
    uintptr_t address;          /* the function's frame address; 0 in a C++ coroutine */
    uintptr_t instruction;      /* in the function */
    uintptr_t cold_instruction; /* in its cold section, or 0 */
    uintptr_t return_address;   /* of the function */
    uintptr_t return_slot;      /* the word that holds it on the stack, which may be signed */
    bool encloses_caller;       /* as of the latest scan */
    bool is_abandoned;          /* it certainly never returns */
    bool is_block;              /* of LOCKED_BLOCK */
    atomic_bool has_returned;   /* on another thread */
    atomic_bool has_cleanup;    /* a cleanup handler was pushed inside it */
    bool has_refusal;
    struct last_error refusal; /* uninitialized unless `has_refusal` */
};

/* Appends a frame for `guard` and sets `guard->frame_id`. If memory
 * runs out, that id matches no frame. The other parameters are as in struct frame. */
void locked_frame_push(struct thread *thread, struct locked_guard *guard, const void *address,
                       const void *instruction, const void *return_address);

/* NULL if the guard's call has been unwound or has changed thread. */
struct frame *locked_frame_find(const struct thread *thread, const struct locked_guard *guard);

/* The annotated call or block around `frame` in the same running function, or NULL. */
struct frame *locked_frame_find_outer(const struct thread *thread, const struct frame *frame);

/* Removes and frees `frame`, which holds no grant. */
void locked_frame_pop(struct thread *thread, struct frame *frame);

/* Pops the frames whose serial exceeds `mark`, which hold no grant. */
void locked_frames_pop_since(struct thread *thread, uint64_t mark);

/* Updates `encloses_caller` and `is_abandoned` of each frame, and the thread's stack id if a plain
 * lock may be a coroutine's. Does no I/O, and keeps errno. */
void locked_frames_scan(struct thread *thread);

/* The newest frame that the latest scan found abandoned, or NULL. */
struct frame *locked_frame_find_abandoned(const struct thread *thread);

/* The serial of the innermost frame around the caller, or 0. */
uint64_t locked_get_enclosing_serial(struct thread *thread);

/* The newest frame of the running function whose stack pointer is `stack_pointer`, or NULL. */
struct frame *locked_frame_find_in_function(struct thread *thread, uintptr_t stack_pointer);

#endif
