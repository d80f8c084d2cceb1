/* Computes where a stack frame ends, before the unwinder steps to its caller. */
#ifndef LOCKED_CORE_FRAME_SIZE_H
#define LOCKED_CORE_FRAME_SIZE_H

#include <stdint.h>
#include <unwind.h>

/* The address after the return address of the function that `context` describes. 0 if its unwind
 * table uses more than register offsets, and on any architecture but x86-64. */
uintptr_t locked_compute_frame_end(struct _Unwind_Context *context);

#endif
