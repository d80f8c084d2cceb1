#include "config/scheme.h"

#include <strings.h>

#include "config/word_list.h"
#include "core/bytes.h"

static constexpr int REDIS_PORT = 6379;
static constexpr int ZOOKEEPER_PORT = 2181;

static const struct scheme schemes[] = {
    {"redis://", STORE_REDIS, LOCATION_HOST, REDIS_PORT, false},
    {"rediss://", STORE_REDIS, LOCATION_HOST, REDIS_PORT, true},
    {"valkey://", STORE_REDIS, LOCATION_HOST, REDIS_PORT, false},
    {"valkeys://", STORE_REDIS, LOCATION_HOST, REDIS_PORT, true},
    {"unix://", STORE_REDIS, LOCATION_SOCKET, REDIS_PORT, false},
    {"zookeeper://", STORE_ZOOKEEPER, LOCATION_HOST, ZOOKEEPER_PORT, false},
    {"memory://", STORE_MEMORY, LOCATION_NONE, 0, false},
};

const struct scheme *locked_find_scheme(const char *url) {
    url += strspn(url, URL_WHITESPACE);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(url, schemes[i].prefix, strlen(schemes[i].prefix)) == 0)
            return &schemes[i];
    return nullptr;
}

struct scheme_list locked_list_schemes(void) {
    struct scheme_list list = {};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        append_alternative(list.text, sizeof list.text, schemes[i].prefix,
                           i + 1 == COUNT_OF(schemes));
    return list;
}

const char *locked_get_store_name(enum store_type type) {
    static const char *const names[] = {
        [STORE_REDIS] = "Redis", [STORE_MEMORY] = "memory://", [STORE_ZOOKEEPER] = "ZooKeeper"};
    return names[type];
}
