#include "ctl/doctor/product.h"

#include <fnmatch.h>

#include "core/bytes.h"

#define DEFAULT_REMEDY "set maxmemory-policy noeviction, or give locks a server of their own"
#define PARAMETER_GROUP_REMEDY "set maxmemory-policy to noeviction in the parameter group"
#define CONSOLE_REMEDY "set the eviction policy to noeviction in the service's console"

/* Each also reports a redis_version, so Redis comes last. */
static const struct engine {
    const char *name, *version_field;
    bool is_tested;
} engines[] = {
    {"Valkey", "valkey_version", true},    {"Dragonfly", "dragonfly_version", false},
    {"Kvrocks", "kvrocks_version", false}, {"Garnet", "garnet_version", false},
    {"Redis", "redis_version", true},
};

/* The first row applies whose glob matches the host, or whose text is in INFO. */
static const struct service {
    const char *name, *host_glob, *info_text, *eviction_remedy;
} services[] = {
    {"Amazon ElastiCache Serverless", "*.serverless.*.cache.amazonaws.com*", nullptr,
     "its policy is fixed; keep the cache below its data storage limit"},
    {"Amazon MemoryDB", "*.memorydb.*amazonaws.com*", "os:Amazon MemoryDB", PARAMETER_GROUP_REMEDY},
    {"Amazon ElastiCache", "*.cache.amazonaws.com*", "os:Amazon ElastiCache",
     PARAMETER_GROUP_REMEDY},
    {"Azure Managed Redis", "*.redis*.azure.net", nullptr, CONSOLE_REMEDY},
    {"Azure Cache for Redis", "*.redis.cache.windows.net", nullptr, CONSOLE_REMEDY},
    {"Redis Cloud", "*.redis-cloud.com", nullptr, CONSOLE_REMEDY},
    {"Redis Cloud or Redis Software", "*.redislabs.com", "\nrlec_version:", CONSOLE_REMEDY},
    {"Upstash", "*.upstash.io", "\nupstash_version:", "turn eviction off for the database"},
    {"Tair", "*.redis.*aliyuncs.com", nullptr,
     "set the parameters maxmemory-policy to noeviction and script_check_enable to 0"},
};

static const struct service *find_service(const char *info, const char *host) {
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (fnmatch(services[i].host_glob, host, FNM_CASEFOLD) == 0 ||
            (services[i].info_text != nullptr && strstr(info, services[i].info_text) != nullptr))
            return &services[i];
    return nullptr;
}

struct product identify_product(const char *info, const char *host) {
    struct product product = {.eviction_remedy = DEFAULT_REMEDY};
    for (size_t i = 0; i < COUNT_OF(engines) && product.version.text[0] == '\0'; i++) {
        product.engine = engines[i].name;
        product.version = locked_info_get_field(info, engines[i].version_field);
        product.is_tested_engine = engines[i].is_tested;
    }
    const struct service *service = find_service(info, host);
    if (service != nullptr) {
        product.service = service->name;
        product.eviction_remedy = service->eviction_remedy;
    }
    return product;
}
