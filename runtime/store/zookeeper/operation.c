#include "store/zookeeper/operation.h"

#include "store/zookeeper/claim.h"

void locked_zookeeper_finish_operation(struct zookeeper_store *store, struct operation *operation,
                                       enum store_outcome outcome) {
    operation->request->result.outcome = outcome;
    operation->request->result.was_resent = operation->was_resent;
    locked_heap_remove(&store->operation_timers, &operation->timer);
    if (operation->claim != nullptr)
        locked_zookeeper_remove_from_claim(operation);
    if (operation->caller == nullptr)
        DL_APPEND(store->finished_operations, operation);
    else if (--operation->caller->pending_count == 0)
        LL_PREPEND(store->finished_callers, operation->caller);
}

void locked_zookeeper_fail_operation(struct zookeeper_store *store, struct operation *operation) {
    bool may_have_run = operation->may_have_run || operation->was_resent;
    locked_zookeeper_finish_operation(store, operation,
                                      may_have_run ? STORE_UNKNOWN : STORE_NOT_APPLIED);
}
