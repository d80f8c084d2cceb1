/* A real PostgreSQL server on loopback, private to the test. initdb and postgres come from PATH. */
#ifndef LOCKED_TESTS_POSTGRES_H
#define LOCKED_TESTS_POSTGRES_H

#include <libpq-fe.h>
#include <sys/types.h>

#include "support/port.h"

struct postgres_server {
    pid_t pid;
    struct reserved_port port;
    char *url;
};

/* Returns once the server accepts connections. */
struct postgres_server start_postgres(void);
void stop_postgres(struct postgres_server *server);

/* Close the result with PQfinish(). Both end the process on an error. */
PGconn *connect_postgres(const struct postgres_server *server);

/* Runs one statement, whose parameters end with nullptr. Free the result with PQclear(). */
[[gnu::sentinel]] PGresult *execute_sql(PGconn *connection, const char *sql, ...);

#endif
