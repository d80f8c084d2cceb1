/* Commits a transaction with WATCH, MULTI and EXEC instead of a script. Lua hashes every byte of
 * its arguments, which for large values costs the server more than an extra round trip. */
#ifndef LOCKED_DATA_TRANSACTION_MULTI_EXEC_H
#define LOCKED_DATA_TRANSACTION_MULTI_EXEC_H

#include "data/transaction/read_write_set.h"

/* If true, `call->error` has the result. If false, nothing was written, and the caller must commit
 * with the script, which reports conflicts and follows cluster redirections. */
bool locked_commit_with_multi(const struct read_write_set *set, struct data_call *call);

/* A script of Redis 6.2 cannot check the ACL before it writes, so for such a server this queues the
 * writes and discards them. False, with `call->error` set, if one is denied or the server does not
 * answer. If the user may not run MULTI, it is true and sets `*needs_probes`; see acl_probe.lua. */
bool locked_check_acl_with_multi(const struct read_write_set *set, struct data_call *call,
                                 bool *needs_probes);

#endif
