/* Writes to several objects that happen together or not at all. They are buffered until the
 * commit, which applies them only if everything that the transaction read is unchanged. Reads see
 * the transaction's own writes. Nothing is held in Redis meanwhile.
 *
 * One thread at a time may use a transaction. Once one of its calls has failed, so does the commit.
 * In a cluster all names must be in one slot, as "{order:7}:state" and "{order:7}:lines" are. */
#ifndef LOCKED_DATA_TRANSACTION_H
#define LOCKED_DATA_TRANSACTION_H

#include <locked/data/object.h>

LOCKED_BEGIN_DECLS

#define LOCKED_MAX_TRANSACTION_STEPS 10000 /* reads and writes in one transaction */

struct locked_transaction;

/* `client` may be NULL. The caller owns `*transaction` until its commit or rollback. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_transaction_begin(struct locked_client *client, struct locked_transaction **transaction);

/* Frees the transaction, whatever the result. LOCKED_BUSY is a conflict: nothing was written, and
 * the work can be done again from the start. */
LOCKED_API LOCKED_MUST_CHECK enum locked_status
locked_transaction_commit(struct locked_transaction *transaction);

/* Frees the transaction and writes nothing. Keeps locked_last_status(). Ignores NULL. */
LOCKED_API void locked_transaction_rollback(struct locked_transaction *transaction);

LOCKED_API enum locked_status locked_transaction_bucket_get(struct locked_transaction *transaction,
                                                            const char *name,
                                                            struct locked_value *value);
LOCKED_API enum locked_status locked_transaction_bucket_set(struct locked_transaction *transaction,
                                                            const char *name,
                                                            struct locked_bytes value,
                                                            int64_t ttl_ms);

/* Reads the counter as well, so a concurrent change is a conflict. */
LOCKED_API enum locked_status locked_transaction_atomic_add(struct locked_transaction *transaction,
                                                            const char *name, int64_t delta,
                                                            int64_t *sum);

LOCKED_API enum locked_status locked_transaction_map_get(struct locked_transaction *transaction,
                                                         const char *name,
                                                         struct locked_bytes field,
                                                         struct locked_value *value);
LOCKED_API enum locked_status locked_transaction_map_put(struct locked_transaction *transaction,
                                                         const char *name,
                                                         struct locked_bytes field,
                                                         struct locked_bytes value);
LOCKED_API enum locked_status locked_transaction_map_remove(struct locked_transaction *transaction,
                                                            const char *name,
                                                            struct locked_bytes field);

LOCKED_API enum locked_status
locked_transaction_set_contains(struct locked_transaction *transaction, const char *name,
                                struct locked_bytes member, bool *found);
LOCKED_API enum locked_status locked_transaction_set_add(struct locked_transaction *transaction,
                                                         const char *name,
                                                         struct locked_bytes member);
LOCKED_API enum locked_status locked_transaction_set_remove(struct locked_transaction *transaction,
                                                            const char *name,
                                                            struct locked_bytes member);

LOCKED_API enum locked_status locked_transaction_queue_offer(struct locked_transaction *transaction,
                                                             const char *name,
                                                             struct locked_bytes element);

/* Deletes an object of any kind. The transaction cannot use that name afterwards. */
LOCKED_API enum locked_status locked_transaction_delete(struct locked_transaction *transaction,
                                                        const char *name);

LOCKED_END_DECLS

#endif
