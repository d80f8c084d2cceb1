/* The resource that fenced locks protect: a counter that rejects a token below the highest it has
 * seen. */
#ifndef LOCKED_FAULTS_FENCED_COUNTER_H
#define LOCKED_FAULTS_FENCED_COUNTER_H

#include "faults/history.h"

/* Fits one atomic word, so that killing or pausing a worker cannot leave a partial update. */
struct counter_state {
    alignas(8) uint32_t value;
    uint32_t fence; /* one more than the index of the call with the highest token */
};

struct fenced_counter {
    _Atomic struct counter_state state;
};

/* Both are false if the token of `call` is stale. */
bool read_fenced_counter(struct fenced_counter *counter, const struct history *history,
                         const struct call *call, uint32_t *value);
bool write_fenced_counter(struct fenced_counter *counter, const struct history *history,
                          const struct call *call, uint32_t value);

#endif
