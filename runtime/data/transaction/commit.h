/* The atomic commit of a transaction. */
#ifndef LOCKED_DATA_TRANSACTION_COMMIT_H
#define LOCKED_DATA_TRANSACTION_COMMIT_H

#include "data/transaction/read_write_set.h"

/* Applies the writes of `set` if its reads are still current. The result is in `call->error`. */
void locked_read_write_set_commit(struct read_write_set *set, struct data_call *call);

#endif
