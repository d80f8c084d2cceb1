/* Names the program and the managed service at the other end of a connection. */
#ifndef LOCKED_CTL_DOCTOR_PRODUCT_H
#define LOCKED_CTL_DOCTOR_PRODUCT_H

#include "redis/protocol/server_info.h"

struct product {
    const char *engine;        /* such as "Valkey" */
    struct info_field version; /* of the engine; "" if unknown */
    bool is_tested_engine;
    const char *service;         /* such as "Amazon ElastiCache", or nullptr */
    const char *eviction_remedy; /* in the terms of that service */
};

/* `info` is a reply to INFO, possibly "", and `host` is the host in the URL. */
struct product identify_product(const char *info, const char *host);

#endif
