/* The URL schemes, and the store that each one selects. */
#ifndef LOCKED_CONFIG_SCHEME_H
#define LOCKED_CONFIG_SCHEME_H

#include "core/error.h"

#define URL_WHITESPACE " \t\r\n"

enum store_type {
    STORE_REDIS,
    STORE_MEMORY,
    STORE_ZOOKEEPER
};

/* What stands between a URL's "://" and its query. */
enum location_syntax {
    LOCATION_NONE,
    LOCATION_HOST,  /* [credentials@]host[:port][/path] */
    LOCATION_SOCKET /* [credentials@]/path */
};

struct scheme {
    const char *prefix; /* with "://" */
    enum store_type store_type;
    enum location_syntax location;
    int default_port;
    bool tls;
};

/* Returns the scheme that `url` starts with, ignoring case and leading whitespace, or NULL. */
const struct scheme *locked_find_scheme(const char *url);

/* The prefixes of all schemes, as a phrase for an error message. */
struct scheme_list {
    char text[128];
};
struct scheme_list locked_list_schemes(void);

/* The store's name in messages and in the manual: "Redis", "ZooKeeper" or "memory://". */
LOCKED_FOR_DATA const char *locked_get_store_name(enum store_type type);

#endif
