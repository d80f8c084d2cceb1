/* The manual's fencing statements lose no update, however a stale holder and its successor
 * interleave. The statements are read from the manual, and the tokens come from real locks. */
#include <inttypes.h>
#include <locked/locked.h>
#include <stdlib.h>

#include "postgres/postgres.h"
#include "support/test.h"

static constexpr int INITIAL_COUNT = 100;

/* Every order of the read and the write of holder A, whose lease has expired, and of holder B. */
static const char *const interleavings[] = {"AABB", "ABAB", "ABBA", "BAAB", "BABA", "BBAA"};

static struct test_server *redis;
static struct postgres_server postgres;

/* Parameters: $1 is the item, $2 the token, and $3 the new count. */
struct statements {
    const char *read, *write;
};

struct holder {
    struct locked_options options;
    PGconn *connection;
    char token[24];
    enum {
        BEFORE_READ,
        BEFORE_WRITE,
        REJECTED,
        COMMITTED
    } state;
    long count;
};

static struct holder acquire_stock_lock(int64_t lease_ms) {
    struct holder holder = {.options = LOCKED_DEFAULTS, .connection = connect_postgres(&postgres)};
    holder.options.owner = locked_owner_new();
    holder.options.fenced = true;
    holder.options.lease = lease_ms;
    holder.options.wait = TEST_TIMEOUT_MS;
    assert_int_equal(locked_lock("stock:1", &holder.options), LOCKED_OK);
    snprintf(holder.token, sizeof holder.token, "%" PRIu64,
             locked_owner_token(holder.options.owner));
    return holder;
}

static void run_next_statement(struct holder *holder, struct statements statements) {
    PGresult *result = nullptr;
    if (holder->state == BEFORE_READ) {
        result = execute_sql(holder->connection, statements.read, "1", holder->token, nullptr);
        holder->state = PQntuples(result) == 1 ? BEFORE_WRITE : REJECTED;
        if (holder->state == BEFORE_WRITE)
            holder->count = strtol(PQgetvalue(result, 0, 0), nullptr, 10);
    } else if (holder->state == BEFORE_WRITE) {
        char count[24];
        snprintf(count, sizeof count, "%ld", holder->count - 1);
        result =
            execute_sql(holder->connection, statements.write, "1", holder->token, count, nullptr);
        holder->state = strcmp(PQcmdTuples(result), "1") == 0 ? COMMITTED : REJECTED;
    }
    PQclear(result);
}

static long read_count(PGconn *connection) {
    PGresult *result = execute_sql(connection, "SELECT count FROM stock", nullptr);
    long count = strtol(PQgetvalue(result, 0, 0), nullptr, 10);
    PQclear(result);
    return count;
}

/* Each holder takes one item from the stock. */
static long count_lost_updates(struct statements statements) {
    struct holder stale = acquire_stock_lock(300);
    struct holder current = acquire_stock_lock(LOCKED_RENEWED);
    long lost_updates = 0;
    for (size_t i = 0; i < COUNT_OF(interleavings); i++) {
        char count[24];
        snprintf(count, sizeof count, "%d", INITIAL_COUNT);
        PQclear(execute_sql(current.connection, "UPDATE stock SET count = $1, token = 0", count,
                            nullptr));
        stale.state = current.state = BEFORE_READ;
        for (const char *step = interleavings[i]; *step != '\0'; step++)
            run_next_statement(*step == 'A' ? &stale : &current, statements);
        assert_int_equal(current.state, COMMITTED);
        long expected = INITIAL_COUNT - 1 - (stale.state == COMMITTED);
        lost_updates += read_count(current.connection) - expected;
    }
    assert_int_equal(locked_owner_free(stale.options.owner), LOCKED_LOST);
    assert_int_equal(locked_owner_free(current.options.owner), LOCKED_OK);
    PQfinish(stale.connection);
    PQfinish(current.connection);
    return lost_updates;
}

/* Terminates the next statement in place, and moves `*cursor` past it. */
static const char *extract_statement(char **cursor) {
    char *statement = strstr(*cursor, "UPDATE stock");
    assert_non_null(statement);
    *cursor = strstr(statement, "*/");
    assert_non_null(*cursor);
    *(*cursor)++ = '\0';
    return statement;
}

static void test_statements_of_the_manual_lose_no_update(void **) {
    char *page = file_read(MANUAL_PAGE);
    char *cursor = page;
    struct statements statements = {.read = extract_statement(&cursor)};
    statements.write = extract_statement(&cursor);
    assert_int_equal(count_lost_updates(statements), 0);
    free(page);
}

static void test_checking_the_token_only_on_write_loses_updates(void **) {
    struct statements statements = {
        .read = "SELECT count FROM stock WHERE item = $1 AND token <= $2",
        .write = "UPDATE stock SET count = $3, token = $2 WHERE item = $1 AND token <= $2"};
    assert_int_equal(count_lost_updates(statements), 2); /* ABAB and BAAB */
}

static int start_servers(void **) {
    redis = server_start(nullptr);
    set_locked_url(redis->url, nullptr);
    postgres = start_postgres();
    PGconn *connection = connect_postgres(&postgres);
    PQclear(execute_sql(connection,
                        "CREATE TABLE stock AS "
                        "SELECT 1::bigint item, 0::bigint count, 0::bigint token",
                        nullptr));
    PQfinish(connection);
    return 0;
}

static int stop_servers(void **) {
    stop_postgres(&postgres);
    enum locked_status status = locked_shutdown(TEST_TIMEOUT_MS);
    server_stop(redis);
    return (int)status;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_statements_of_the_manual_lose_no_update),
        cmocka_unit_test(test_checking_the_token_only_on_write_loses_updates),
    };
    return cmocka_run_group_tests(tests, start_servers, stop_servers);
}
