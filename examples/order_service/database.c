#include "database.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int POOL_SIZE = 8;
constexpr int MAX_PARAMETERS = 8;

static pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t pool_not_empty = PTHREAD_COND_INITIALIZER;
static PGconn *idle_connections[POOL_SIZE]; /* nullptr until first used */
static int idle_count = POOL_SIZE;

/* If the connection fails, the statement that uses it reports the cause. */
static PGconn *acquire_connection() {
    pthread_mutex_lock(&pool_mutex);
    while (idle_count == 0)
        pthread_cond_wait(&pool_not_empty, &pool_mutex);
    PGconn *connection = idle_connections[--idle_count];
    pthread_mutex_unlock(&pool_mutex);
    if (PQstatus(connection) == CONNECTION_OK)
        return connection;
    PQfinish(connection);
    return PQconnectdbParams(
        (const char *[]){"connect_timeout", "tcp_user_timeout", "options", "dbname", nullptr},
        (const char *[]){"5", "10000", "-c statement_timeout=10s", getenv("DATABASE_URL"), nullptr},
        true);
}

static void release_connection(PGconn *connection) {
    pthread_mutex_lock(&pool_mutex);
    idle_connections[idle_count++] = connection;
    pthread_cond_signal(&pool_not_empty);
    pthread_mutex_unlock(&pool_mutex);
}

/* Frees `result` and releases `connection`. */
static struct row read_first_row(PGconn *connection, PGresult *result) {
    ExecStatusType status = PQresultStatus(result);
    struct row row = {.failed = status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK,
                      .found = PQntuples(result) > 0};
    if (row.failed)
        fprintf(stderr, "database: %s", PQerrorMessage(connection));
    for (int i = 0; row.found && i < PQnfields(result) && i < MAX_COLUMNS; i++)
        row.columns[i] = strtoll(PQgetvalue(result, 0, i), nullptr, 10);
    PQclear(result);
    release_connection(connection);
    return row;
}

struct row query_row(const char *sql, ...) {
    const char *values[MAX_PARAMETERS];
    int count = 0;
    va_list arguments;
    va_start(arguments, sql);
    while (count < MAX_PARAMETERS && (values[count] = va_arg(arguments, const char *)))
        count++;
    va_end(arguments);
    PGconn *connection = acquire_connection();
    return read_first_row(
        connection, PQexecParams(connection, sql, count, nullptr, values, nullptr, nullptr, 0));
}

const char *format_integer(char text[static INTEGER_TEXT_SIZE], int64_t value) {
    snprintf(text, INTEGER_TEXT_SIZE, "%" PRId64, value);
    return text;
}

enum result get_row_result(struct row row, enum result not_found) {
    if (row.failed)
        return RESULT_DATABASE_ERROR;
    return row.found ? RESULT_OK : not_found;
}

bool create_schema() {
    static const char schema[] = {
#embed "schema.sql" suffix(, 0)
    };
    PGconn *connection = acquire_connection();
    return !read_first_row(connection, PQexec(connection, schema)).failed;
}

void close_database() {
    while (idle_count > 0)
        PQfinish(idle_connections[--idle_count]);
}
