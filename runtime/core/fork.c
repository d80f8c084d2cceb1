#include "core/fork.h"

#include <pthread.h>

unsigned locked_fork_depth;

static void increment_fork_depth(void) {
    locked_fork_depth++;
}

/* Child handlers run in the order of registration, and 101 is the first constructor priority. */
[[gnu::constructor(101)]] static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, increment_fork_depth);
}
