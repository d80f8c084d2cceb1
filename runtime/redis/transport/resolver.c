#include "redis/transport/resolver.h"

#include <netdb.h>
#include <pthread.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#include "core/bytes.h"
#include "core/lookup_guard.h"
#include "core/thread_pool.h"

/* How long to wait for a lookup when an earlier result is cached. */
#define REFRESH_TIMEOUT (50 * MILLISECOND)

struct resolver {
    pthread_mutex_t mutex;
    pthread_cond_t answered;
    struct job job;
    bool is_running, released;
    int error_number;
    struct endpoints known;
    int port;
    char host[];
};

struct resolver *locked_resolver_new(const struct address *address) {
    size_t size = strlen(address->host) + 1;
    struct resolver *resolver = calloc(1, sizeof *resolver + size);
    if (resolver == nullptr)
        return nullptr;
    pthread_mutex_init(&resolver->mutex, nullptr);
    pthread_cond_init(&resolver->answered, nullptr);
    resolver->port = address->port;
    memcpy(resolver->host, address->host, size);
    return resolver;
}

/* Called by the owner and by the lookup job. The later call frees `resolver`. */
static void unlock_or_free(struct resolver *resolver) {
    bool unused = resolver->released && !resolver->is_running;
    pthread_mutex_unlock(&resolver->mutex);
    if (unused) {
        pthread_cond_destroy(&resolver->answered);
        pthread_mutex_destroy(&resolver->mutex);
        free(resolver);
    }
}

void locked_resolver_release(struct resolver *resolver) {
    pthread_mutex_lock(&resolver->mutex);
    resolver->released = true;
    unlock_or_free(resolver);
}

static int call_getaddrinfo(const struct resolver *resolver, int flags,
                            struct endpoints *endpoints) {
    char service[DECIMAL_SIZE];
    (void)snprintf(service, sizeof service, "%d", resolver->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    struct addrinfo *answers = nullptr;
    locked_begin_lookup();
    int error_number = getaddrinfo(resolver->host, service, &hints, &answers);
    locked_end_lookup();
    if (error_number != 0)
        return error_number;
    endpoints->count = 0;
    for (struct addrinfo *answer = answers;
         answer != nullptr && endpoints->count < COUNT_OF(endpoints->items);
         answer = answer->ai_next) {
        struct endpoint *endpoint = &endpoints->items[endpoints->count++];
        memcpy(&endpoint->address, answer->ai_addr, answer->ai_addrlen);
        endpoint->size = answer->ai_addrlen;
    }
    freeaddrinfo(answers);
    return 0;
}

static void run_lookup(struct job *job) {
    struct resolver *resolver = CONTAINER_OF(job, struct resolver, job);
    struct endpoints found;
    int error_number = call_getaddrinfo(resolver, 0, &found);
    pthread_mutex_lock(&resolver->mutex);
    if (error_number == 0)
        resolver->known = found;
    resolver->error_number = error_number;
    resolver->is_running = false;
    pthread_cond_broadcast(&resolver->answered);
    unlock_or_free(resolver);
}

static bool resolve_name(struct resolver *resolver, struct endpoints *endpoints,
                         struct deadline deadline, struct error *error) {
    pthread_mutex_lock(&resolver->mutex);
    if (!resolver->is_running) {
        resolver->is_running = true;
        resolver->job.run = run_lookup;
        locked_thread_pool_submit(POOL_LOOKUP, &resolver->job);
    }
    if (resolver->known.count > 0)
        deadline.expires_at = min_i64(deadline.expires_at, read_clock() + REFRESH_TIMEOUT);
    for (nanos slice; resolver->is_running && (slice = get_next_wait_slice(deadline)) > 0;) {
        struct timespec until = to_monotonic_deadline(read_clock() + slice);
        pthread_cond_clockwait(&resolver->answered, &resolver->mutex, CLOCK_MONOTONIC, &until);
    }
    *endpoints = resolver->known;
    const char *cause =
        resolver->is_running ? "the lookup timed out" : gai_strerror(resolver->error_number);
    pthread_mutex_unlock(&resolver->mutex);
    return endpoints->count > 0 ||
           locked_fail_outage(error, "cannot resolve %s: %s", resolver->host, cause);
}

static bool resolve_path(const char *path, struct endpoints *endpoints, struct error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return locked_fail(error, LOCKED_INVALID, "a socket's path has at most %zu bytes: %s",
                           sizeof address.sun_path - 1, path);
    memcpy(address.sun_path, path, strlen(path));
    endpoints->count = 1;
    memcpy(&endpoints->items[0].address, &address, sizeof address);
    endpoints->items[0].size = sizeof address;
    return true;
}

bool locked_resolve(struct resolver *resolver, struct endpoints *endpoints,
                    struct deadline deadline, struct error *error) {
    if (resolver->port == 0)
        return resolve_path(resolver->host, endpoints, error);
    return call_getaddrinfo(resolver, AI_NUMERICHOST, endpoints) == 0 ||
           resolve_name(resolver, endpoints, deadline, error);
}
