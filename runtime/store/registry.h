/* Opens the type of store that a URL's scheme selects. Thread-safe. */
#ifndef LOCKED_STORE_REGISTRY_H
#define LOCKED_STORE_REGISTRY_H

#include "store/store.h"

/* For a store in another library, which calls it from a constructor and is never unloaded. */
LOCKED_FOR_DATA void locked_store_register(struct store_driver *driver);

/* NULL on failure. A store type without a driver is LOCKED_INVALID. */
struct store *locked_store_open(const struct settings *settings, struct error *error);

#endif
