/* The process's list of blocked calls, which locked_interrupt() and a shutdown wake. */
#ifndef LOCKED_SYNC_CONTEXT_INTERRUPT_H
#define LOCKED_SYNC_CONTEXT_INTERRUPT_H

#include "sync/context/waker.h"

/* How often locked_interrupt() has been called. A call reads it again after it has registered. */
uint64_t locked_get_interrupt_count(void);

void locked_register_blocked_call(struct waker *waker);
void locked_unregister_blocked_call(struct waker *waker);
unsigned locked_count_blocked_calls(void);

void locked_wake_blocked_calls(void);

/* Empties the list in a forked child, where none of the calls exists. */
void locked_reset_blocked_calls(void);

#endif
