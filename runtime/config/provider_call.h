/* One call of the user's credentials provider, on a worker thread. A call may block for ever, so
 * it refers to no client, and closing a client does not wait for it. All are thread-safe. */
#ifndef LOCKED_CONFIG_PROVIDER_CALL_H
#define LOCKED_CONFIG_PROVIDER_CALL_H

#include <stdatomic.h>

#include <locked/credentials.h>

#include "config/settings.h"
#include "core/clock.h"
#include "core/thread_pool.h"

struct provider_call {
    struct job job;
    atomic_int reference_count;
    atomic_bool is_finished; /* `succeeded` and `result` may be read */
    bool succeeded;
    int64_t exceeded_timeout_ms; /* of the call that this one replaces, or 0 */
    nanos started_at;
    struct locked_credentials result;
    char host[];
};

/* Differs for each provider that is set. 0 while there is none. */
uint64_t locked_provider_get_generation(void);

/* Starts a call for the URL of `settings`. Returns nullptr if memory ran out. */
struct provider_call *locked_provider_start_call(const struct settings *settings,
                                                 int64_t exceeded_timeout_ms);

/* Gives up the caller's reference, also to a running call; a queued one is skipped. Ignores
 * nullptr. */
void locked_provider_release_call(struct provider_call *call);

#endif
