#include "config/foreign_url.h"

#include <strings.h>

#include "core/bytes.h"

#define PLAIN_URL "redis://USER:PASSWORD@HOST:PORT"
#define TLS_URL "rediss://USER:PASSWORD@HOST:PORT"
#define SOCKET_URL "unix:///PATH?db=NUMBER"

static const struct {
    const char *prefix, *equivalent;
} forms[] = {
    {"redis-sentinel:", "redis" SENTINEL_URL_TAIL},
    {"redis+sentinel:", "redis" SENTINEL_URL_TAIL},
    {"sentinel:", "redis" SENTINEL_URL_TAIL},
    {"rediss-sentinel:", "rediss" SENTINEL_URL_TAIL},
    {"rediss+sentinel:", "rediss" SENTINEL_URL_TAIL},
    {"redis-cluster:", "redis" CLUSTER_URL_TAIL},
    {"redis+cluster:", "redis" CLUSTER_URL_TAIL},
    {"rediss-cluster:", "rediss" CLUSTER_URL_TAIL},
    {"rediss+cluster:", "rediss" CLUSTER_URL_TAIL},
    {"redis+ssl:", TLS_URL},
    {"redis+tls:", TLS_URL},
    {"ssl:", TLS_URL},
    {"tls:", TLS_URL},
    {"tcp:", PLAIN_URL},
    {"redis-socket:", SOCKET_URL},
    {"redis+socket:", SOCKET_URL},
    {"redis+unix:", SOCKET_URL},
    {"unix:", SOCKET_URL},
    {"zk:", ZOOKEEPER_URL},
    {"/", SOCKET_URL},
};

const char *locked_get_equivalent_url(const char *url) {
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strncasecmp(url, forms[i].prefix, strlen(forms[i].prefix)) == 0)
            return forms[i].equivalent;
    if (url[0] == '\0' || strstr(url, "://") != nullptr)
        return nullptr;
    if (strstr(url, ":2181") != nullptr)
        return ZOOKEEPER_URL;
    /* A bare address, or a connection string of StackExchange.Redis as Azure's portal shows it. */
    if (strcasestr(url, ",serviceName=") != nullptr)
        return "redis" SENTINEL_URL_TAIL;
    return strcasestr(url, ",ssl=true") != nullptr ? TLS_URL : PLAIN_URL;
}
