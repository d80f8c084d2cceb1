/* What the result of a write means for its claim. */
#ifndef LOCKED_STORE_ZOOKEEPER_WRITE_RESULT_H
#define LOCKED_STORE_ZOOKEEPER_WRITE_RESULT_H

#include "store/zookeeper/state.h"

struct write_result {
    int code;
    nanos sent_at;
    const char *node_name; /* that a create or a rename made */
    uint64_t zxid;         /* of WRITE_SET_DATA */
};

/* Also advances the claim, which may free it. */
void locked_zookeeper_apply_write_result(struct claim *claim, const struct write_result *result);

#endif
