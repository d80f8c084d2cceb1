/* Queries about the calling thread's callers, with a cache that saves most walks of its stack. */
#ifndef LOCKED_CORE_CALL_CHAIN_H
#define LOCKED_CORE_CALL_CHAIN_H

#include <stdint.h>

/* The call chains that the unwinder has verified on one thread. Release it with free(). */
struct chain_cache;

/* Whether `address` lies in the stack frame of a running function that contains `instruction`
 * and returns to `return_address`. A chain that is in `*cache` costs one load for each function. */
bool locked_stack_has_caller(struct chain_cache **cache, uintptr_t address, uintptr_t instruction,
                             uintptr_t return_address);

/* The id of the stack that the thread was created with. */
#define NATIVE_STACK_ID 0

/* Identifies the stack that the caller runs on: a coroutine's by the end of its outermost frame
 * that the unwinder reaches. `call_site` is a return address that distinguishes the callers in
 * `*cache`. Thread cancellation must be disabled for a thread's first call. */
uintptr_t locked_stack_get_id(struct chain_cache **cache, uintptr_t call_site);

#endif
