/* Instances of the order service, with their private Redis and PostgreSQL. */
#ifndef LOCKED_ORDERS_INSTANCES_H
#define LOCKED_ORDERS_INSTANCES_H

#include <stdatomic.h>

#include "postgres/postgres.h"

constexpr int INSTANCE_COUNT = 3;
constexpr int LEASE_MS = 1000;

struct instance {
    struct reserved_port port;
    pid_t pid;
    char name[32];          /* its application_name in PostgreSQL, which is new after each start */
    atomic_bool is_healthy; /* clients send new requests only to healthy instances */
};

struct service {
    const char *program;
    struct test_server *redis;
    struct postgres_server postgres;
    struct instance instances[INSTANCE_COUNT];
    int start_count;
};

/* Starts the servers, creates the schema with audit.sql, and starts the instances. */
void start_service(struct service *service, const char *program);
void stop_service(struct service *service);

void start_instance(struct service *service, struct instance *instance);

/* Ends the test unless the instance, which was sent SIGTERM, exits with status 0. */
void require_clean_exit(struct instance *instance);

#endif
