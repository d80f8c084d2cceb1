/* Removes an element, and waits until the replicas acknowledge that. If they do not, the call still
 * succeeds, and is marked uncertain: a caller ignores the element after a failure, and a failover
 * could lose a write that put it back. */
#ifndef LOCKED_DATA_COMMAND_POP_H
#define LOCKED_DATA_COMMAND_POP_H

#include "data/command/command.h"
#include "redis/dedicated_connection.h"

struct pop {
    struct data_step step;
    const struct locked_value *element; /* where the step stores it */
    const char *push_command;           /* lists only: for the same end */
};

/* Implements a complete public call. */
enum locked_status locked_data_run_pop(enum data_type type, const struct pop *pop);

/* The same in the session of `call`. */
bool locked_data_pop(struct data_call *call, const struct pop *pop);

/* For a blocking pop from a list, on `connection` to `node`: call the first before it, and the
 * second if it returned an element. */
bool locked_data_check_before_pop(struct data_call *call, const struct pop *pop);
void locked_data_confirm_blocking_pop(struct data_call *call, const struct pop *pop,
                                      struct redis_node *node, struct redis_connection *connection);

#endif
