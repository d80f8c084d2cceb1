/* The holder record and the wait records of a claim, which form the data of its node. */
#ifndef LOCKED_STORE_ZOOKEEPER_CLAIM_RECORDS_H
#define LOCKED_STORE_ZOOKEEPER_CLAIM_RECORDS_H

#include "store/zookeeper/state.h"

/* Applies a request that puts or removes a record. */
bool locked_zookeeper_change_claim_records(struct claim *claim, const struct store_request *request,
                                           nanos now, struct error *error);

/* Removes expired records, and returns whether the node's data is outdated. */
bool locked_zookeeper_expire_claim_records(struct claim *claim, nanos now);
nanos locked_zookeeper_get_record_expiry(const struct claim *claim);

void locked_zookeeper_clear_claim_records(struct claim *claim);

/* The first is an upper bound for the second, which returns the end of what it wrote. */
size_t locked_zookeeper_get_claim_data_size(const struct claim *claim);
char *locked_zookeeper_write_claim_data(struct claim *claim, char *out);

#endif
