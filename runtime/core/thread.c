#include "core/thread.h"

#include <signal.h>

int locked_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument) {
    sigset_t all_signals;
    sigset_t previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    int error_number = pthread_create(thread, nullptr, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    return error_number;
}
