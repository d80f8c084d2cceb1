/* The requests for holder records and wait records. */
#ifndef LOCKED_STORE_REDIS_RECORDS_H
#define LOCKED_STORE_REDIS_RECORDS_H

#include <locked/holder.h>

#include "store/redis/script_call.h"

void locked_encode_record_request(struct script_call *call);

/* For a request with REQUEST_RAW_REPLY that did not fail. Sets the outcome, and frees the reply. */
void locked_decode_record_reply(const struct script_call *call, struct store_result *result);

/* Sets `*holder` from its id and the three replies of read_holder_record() in Lua. `count` is 0. */
void locked_decode_holder(struct locked_bytes id, struct redisReply *const *record,
                          struct locked_holder *holder);

#endif
