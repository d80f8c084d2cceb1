/* The retry loop of the calls that block until a queue has an element. */
#ifndef LOCKED_DATA_COMMAND_BLOCKING_RETRY_H
#define LOCKED_DATA_COMMAND_BLOCKING_RETRY_H

#include "data/command/command.h"

struct data_wait {
    struct data_call call; /* has acquired its session */
    struct locked_object object;
    /* Makes one attempt, which may block briefly. False if it found no element, or failed. */
    bool (*attempt)(struct data_wait *wait);
    nanos deadline;   /* this and `interrupt_count` are set by locked_data_wait() */
    bool needs_retry; /* set by `attempt`: one more follows its failure, even past `deadline` */
    uint64_t interrupt_count;
};

#define INTERRUPT_POLL_INTERVAL \
    (100 * MILLISECOND) /* the longest delay in detecting an interrupt */

/* Repeats `attempt` until it succeeds, `wait_ms` elapses or the client is interrupted. Retries a
 * transient error unless `call.uncertain` is set. The result is in `call.error`.
 */
void locked_data_wait(struct data_wait *wait, int64_t wait_ms);

bool locked_data_is_interrupted(const struct data_wait *wait);

#endif
