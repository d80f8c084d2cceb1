#include "config/provider_call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"
#include "core/module.h"
#include "core/thread.h"
#include "telemetry/log.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct registration {
    locked_credentials_provider *provider;
    void *context;
    uint64_t generation;
} registration;

HOLD_ACROSS_FORK(mutex, nullptr)

void locked_set_credentials_provider(locked_credentials_provider *provider, void *context) {
    locked_pin_module((uintptr_t)provider);
    pthread_mutex_lock(&mutex);
    registration = (struct registration){provider, context, registration.generation + 1};
    pthread_mutex_unlock(&mutex);
}

static struct registration get_registration(void) {
    pthread_mutex_lock(&mutex);
    struct registration current = registration;
    pthread_mutex_unlock(&mutex);
    return current;
}

uint64_t locked_provider_get_generation(void) {
    struct registration current = get_registration();
    return current.provider != nullptr ? current.generation : 0;
}

void locked_provider_release_call(struct provider_call *call) {
    if (call == nullptr || --call->reference_count > 0)
        return;
    explicit_bzero(&call->result, sizeof call->result);
    free(call);
}

/* Returns nullptr if `result` is valid. */
static const char *find_problem(const struct locked_credentials *result) {
    if (memchr(result->user, '\0', sizeof result->user) == nullptr ||
        memchr(result->password, '\0', sizeof result->password) == nullptr)
        return "gave a user or password without a terminating NUL";
    return result->expires_in_ms < 0 ? "gave a negative expires_in_ms" : nullptr;
}

static void call_provider(struct provider_call *call) {
    if (call->exceeded_timeout_ms != 0)
        locked_log(LOG_OUTAGE,
                   "the credentials provider has not returned within %" PRId64
                   " ms for %s, so it is called again",
                   call->exceeded_timeout_ms, call->host);
    struct registration current = get_registration();
    const char *problem = "returned false";
    if (current.provider != nullptr && current.provider(&call->result, current.context))
        problem = find_problem(&call->result);
    call->succeeded = problem == nullptr;
    if (current.provider != nullptr && problem != nullptr)
        locked_log(LOG_OUTAGE, "the credentials provider %s for %s", problem, call->host);
}

static void run_call(struct job *job) {
    struct provider_call *call = CONTAINER_OF(job, struct provider_call, job);
    if (call->reference_count > 1)
        call_provider(call);
    call->is_finished = true;
    locked_provider_release_call(call);
}

struct provider_call *locked_provider_start_call(const struct settings *settings,
                                                 int64_t exceeded_timeout_ms) {
    const struct address *address = &settings->addresses[0];
    size_t host_size = strlen(address->host) + 1;
    struct provider_call *call = calloc(1, sizeof *call + host_size);
    if (call == nullptr)
        return nullptr;
    call->job.run = run_call;
    call->reference_count = 2;
    call->exceeded_timeout_ms = exceeded_timeout_ms;
    call->started_at = read_clock();
    call->result.host = memcpy(call->host, address->host, host_size);
    call->result.port = address->port;
    if (settings->user != nullptr)
        (void)snprintf(call->result.user, sizeof call->result.user, "%s", settings->user);
    locked_thread_pool_submit(POOL_PROVIDER, &call->job);
    return call;
}
