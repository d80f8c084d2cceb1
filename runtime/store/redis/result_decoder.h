/* Translates the integer replies and the errors of script calls into store results. */
#ifndef LOCKED_STORE_REDIS_RESULT_DECODER_H
#define LOCKED_STORE_REDIS_RESULT_DECODER_H

#include "store/redis/script_call.h"

/* Sets `call->request->result`. The call is complete, or has an invalid permit id. */
void locked_decode_result(const struct script_call *call);

#endif
