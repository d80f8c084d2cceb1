#include "faults/fenced_counter.h"

#include <stddef.h>

static bool access_counter(struct fenced_counter *counter, const struct history *history,
                           const struct call *call, uint32_t *value, bool writes) {
    struct counter_state seen = counter->state,
                         next = {.fence = (uint32_t)(call - history->calls) + 1};
    do {
        if (seen.fence != 0 && history->calls[seen.fence - 1].token > call->token)
            return false;
        next.value = writes ? *value : seen.value;
    } while (!atomic_compare_exchange_weak(&counter->state, &seen, next));
    *value = next.value;
    return true;
}

bool read_fenced_counter(struct fenced_counter *counter, const struct history *history,
                         const struct call *call, uint32_t *value) {
    return access_counter(counter, history, call, value, false);
}

bool write_fenced_counter(struct fenced_counter *counter, const struct history *history,
                          const struct call *call, uint32_t value) {
    return access_counter(counter, history, call, &value, true);
}
