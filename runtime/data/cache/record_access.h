/* Reads and clears idempotency records, for locked_clear_idempotent() and lockedctl. */
#ifndef LOCKED_DATA_CACHE_RECORD_ACCESS_H
#define LOCKED_DATA_CACHE_RECORD_ACCESS_H

#include "data/cache/idempotency_store.h"

/* Both set the thread's last error. `client` may be nullptr. */

/* The caller zeroes `record`, and frees `record->result`. */
enum locked_status locked_read_idempotency_record(struct locked_bytes key,
                                                  struct locked_client *client,
                                                  struct idempotency_record *record);

/* LOCKED_BUSY if `record` is running, or if the stored one is not the one that was read. */
enum locked_status locked_clear_idempotency_record(struct locked_bytes key,
                                                   struct locked_client *client,
                                                   const struct idempotency_record *record);

#endif
