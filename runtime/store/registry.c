#include "store/registry.h"

#include <stdatomic.h>

#include "store/memory/memory_store.h"
#include "store/redis/redis_store.h"

static struct store_driver memory_driver = {.store_type = STORE_MEMORY,
                                            .open = locked_memory_store_open};
static struct store_driver redis_driver = {
    .store_type = STORE_REDIS, .open = locked_redis_store_open, .next = &memory_driver};

/* A linked list that only grows at its head, so reading it needs no mutex. */
static struct store_driver *_Atomic drivers = &redis_driver;

void locked_store_register(struct store_driver *driver) {
    driver->next = atomic_load(&drivers);
    while (!atomic_compare_exchange_weak(&drivers, &driver->next, driver)) {
    }
}

struct store *locked_store_open(const struct settings *settings, struct error *error) {
    for (const struct store_driver *driver = drivers; driver != nullptr; driver = driver->next)
        if (driver->store_type == settings->store_type)
            return driver->open(settings, error);
    /* Every other store is built in. */
    locked_fail(error, LOCKED_INVALID,
                "zookeeper:// needs liblocked-zookeeper: link the program with Locked::zookeeper "
                "(CMake) or locked-zookeeper (pkg-config)");
    return nullptr;
}
