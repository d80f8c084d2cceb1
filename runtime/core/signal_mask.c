#include "core/signal_mask.h"

#include <signal.h>

static thread_local unsigned depth;
static thread_local sigset_t added_signals; /* those that the outermost call blocked */

void locked_block_signals(void) {
    if (depth == 0) {
        /* A fault whose signal is blocked ends the process without running its handler. */
        static const int fault_signals[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        sigset_t signals;
        sigset_t previous_mask;
        sigfillset(&signals);
        for (size_t i = 0; i < sizeof fault_signals / sizeof *fault_signals; i++)
            sigdelset(&signals, fault_signals[i]);
        pthread_sigmask(SIG_BLOCK, &signals, &previous_mask);
        for (int number = 1; number < NSIG; number++)
            if (sigismember(&previous_mask, number) == 1)
                sigdelset(&signals, number);
        added_signals = signals;
    }
    depth++;
}

/* Not SIG_SETMASK, which would block a signal again that a fork handler has unblocked. */
void locked_restore_signals(void) {
    if (--depth == 0)
        pthread_sigmask(SIG_UNBLOCK, &added_signals, nullptr);
}
