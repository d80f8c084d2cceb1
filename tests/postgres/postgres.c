#include "postgres/postgres.h"

#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

static constexpr int MAX_PARAMETERS = 8;

/* PostgreSQL refuses to run as root, so root runs it as `nobody`. */
static char *create_data_directory(void) {
    char *directory = create_temporary_directory();
    if (geteuid() == 0) {
        const struct passwd *user = getpwnam("nobody");
        char *parent = format_string("%s", directory);
        REQUIRE(user != nullptr && chown(directory, user->pw_uid, user->pw_gid) == 0);
        REQUIRE(chmod(dirname(parent), 0711) == 0);
        free(parent);
    }
    return directory;
}

/* `command` sees the directory as $0. */
static pid_t start_command(const char *command, const char *directory, const char *log_path) {
    char *script = format_string("cd \"$0\" && exec %s %s",
                                 geteuid() == 0 ? "setpriv --reuid nobody" : "", command);
    pid_t pid = process_start((const char *[]){"sh", "-c", script, directory, nullptr}, log_path);
    free(script);
    return pid;
}

struct postgres_server start_postgres(void) {
    char *directory = create_data_directory();
    char *log_path = format_string("%s/log", directory);
    if (process_wait(start_command("initdb -D data -U test -A trust --no-sync --no-locale",
                                   directory, log_path)) != 0)
        exit_with_error("initdb failed: %s", file_read(log_path));

    struct postgres_server server = {.port = port_reserve()};
    server.url = format_string("postgresql://test@127.0.0.1:%d/postgres", server.port.number);
    /* POSIX shared memory would outlive a killed server. */
    char *command = format_string("postgres -D data -F -h 127.0.0.1 -p %d -k '' "
                                  "-c dynamic_shared_memory_type=mmap",
                                  server.port.number);
    server.pid = start_command(command, directory, log_path);
    POLL_UNTIL(PQping(server.url) == PQPING_OK, TEST_TIMEOUT_MS,
               exit_with_error("postgres did not start: %s", file_read(log_path)))
    free(command);
    free(log_path);
    free(directory);
    return server;
}

void stop_postgres(struct postgres_server *server) {
    kill(server->pid, SIGQUIT);
    process_wait(server->pid);
    port_release(server->port);
    free(server->url);
}

PGconn *connect_postgres(const struct postgres_server *server) {
    PGconn *connection = PQconnectdb(server->url);
    if (PQstatus(connection) != CONNECTION_OK)
        exit_with_error("cannot connect to %s: %s", server->url, PQerrorMessage(connection));
    return connection;
}

PGresult *execute_sql(PGconn *connection, const char *sql, ...) {
    const char *values[MAX_PARAMETERS + 1];
    int count = 0;
    va_list arguments;
    va_start(arguments, sql);
    while ((values[count] = va_arg(arguments, const char *)) != nullptr)
        REQUIRE(++count <= MAX_PARAMETERS);
    va_end(arguments);
    PGresult *result = PQexecParams(connection, sql, count, nullptr, values, nullptr, nullptr, 0);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        exit_with_error("%s: %s", sql, PQerrorMessage(connection));
    return result;
}
