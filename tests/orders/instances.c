#include "orders/instances.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/support.h"

static constexpr char SECONDS_TO_PAY[] = "2";

static pid_t start_program(const struct service *service, const char *name, const char *argument,
                           const char *second_argument) {
    char *database =
        format_string("DATABASE_URL=%s?application_name=%s", service->postgres.url, name);
    char *store = format_string("LOCKED_URL=%s&watchdog=%d", service->redis->url, LEASE_MS);
    pid_t pid = process_start((const char *[]){"env", database, store, service->program, argument,
                                               second_argument, nullptr},
                              nullptr);
    free(store);
    free(database);
    return pid;
}

static void create_schema(const struct service *service) {
    static const char audit_sql[] = {
#embed "audit.sql" suffix(, 0)
    };
    REQUIRE(process_wait(start_program(service, "setup", "--create-schema", nullptr)) == 0);
    PGconn *connection = connect_postgres(&service->postgres);
    PGresult *result = PQexec(connection, audit_sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        exit_with_error("audit.sql: %s", PQerrorMessage(connection));
    PQclear(result);
    PQfinish(connection);
}

static bool is_listening(int port) {
    int connection = port_connect(port);
    return connection >= 0 && close(connection) == 0;
}

void start_instance(struct service *service, struct instance *instance) {
    snprintf(instance->name, sizeof instance->name, "instance-%d", ++service->start_count);
    char *port = format_string("%d", instance->port.number);
    instance->pid = start_program(service, instance->name, port, SECONDS_TO_PAY);
    free(port);
    WAIT_UNTIL(is_listening(instance->port.number));
    instance->is_healthy = true;
}

void require_clean_exit(struct instance *instance) {
    int status = process_wait(instance->pid);
    if (status != 0)
        exit_with_error("%s ended with status %d after SIGTERM", instance->name, status);
}

void start_service(struct service *service, const char *program) {
    service->program = program;
    service->redis = server_start(nullptr);
    service->postgres = start_postgres();
    create_schema(service);
    for (int i = 0; i < INSTANCE_COUNT; i++) {
        service->instances[i].port = port_reserve();
        start_instance(service, &service->instances[i]);
    }
}

void stop_service(struct service *service) {
    for (int i = 0; i < INSTANCE_COUNT; i++) {
        REQUIRE(kill(service->instances[i].pid, SIGTERM) == 0);
        require_clean_exit(&service->instances[i]);
        port_release(service->instances[i].port);
    }
    stop_postgres(&service->postgres);
    server_stop(service->redis);
}
