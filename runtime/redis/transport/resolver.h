/* Resolves the address of one server. Lookups run on a worker thread, so no caller waits for DNS
 * past its deadline. The last result is used while DNS is slow or down. */
#ifndef LOCKED_REDIS_TRANSPORT_RESOLVER_H
#define LOCKED_REDIS_TRANSPORT_RESOLVER_H

#include <sys/socket.h>

#include "config/settings.h"
#include "core/deadline.h"

struct endpoints {
    size_t count;
    struct endpoint {
        struct sockaddr_storage address;
        socklen_t size;
    } items[8];
};

struct resolver;

/* Copies `address`. nullptr if memory ran out. */
struct resolver *locked_resolver_new(const struct address *address);

/* Does not wait for a lookup in progress. */
void locked_resolver_release(struct resolver *resolver);

/* Thread-safe. */
bool locked_resolve(struct resolver *resolver, struct endpoints *endpoints,
                    struct deadline deadline, struct error *error);

#endif
