/* order_faults PROGRAM [FAULT]: runs three instances of the order service under load. It stops one
 * at a chosen SQL statement, signals it, lets the others take over, and checks audit.sql's
 * invariants. ORDERS_SEED determines the requests and the order of the faults, but not the timing.
 */
#include <signal.h>
#include <string.h>

#include "faults/prng.h"
#include "orders/clients.h"
#include "support/support.h"

static constexpr int SINGLE_FAULT_REPETITIONS = 3;

struct fault {
    const char *name;
    const char *statement; /* a LIKE pattern */
    int signal;
    bool delays_statement; /* until the others have taken over; otherwise it runs at once */
    bool sends_orders_once;
};

static struct fault faults[] = {
    {"pause_after_stock_claim", "UPDATE stock SET token%", SIGSTOP, false, true},
    {"pause_before_stock_write", "WITH reserved%", SIGSTOP, true, true},
    {"kill_after_stock_write", "WITH reserved%", SIGKILL, false, false},
    {"kill_before_stock_write", "WITH reserved%", SIGKILL, true, false},
    {"kill_after_charge", "INSERT INTO charges%", SIGKILL, false, false},
    {"pause_after_charge", "INSERT INTO charges%", SIGSTOP, false, false},
    {"pause_before_charge", "INSERT INTO charges%", SIGSTOP, true, false},
    {"kill_after_settlement", "UPDATE orders SET charge%", SIGKILL, false, false},
    {"pause_before_settlement", "UPDATE orders SET charge%", SIGSTOP, true, false},
    {"pause_before_expiry", "WITH closed%", SIGSTOP, true, false},
    {"terminate_in_charge", "INSERT INTO charges%", SIGTERM, false, false},
    {"terminate_in_expiry", "WITH closed%", SIGTERM, false, false},
};

static struct service service;
static PGconn *database;

/* `parameter` is nullptr if the statement has none. */
static bool has_rows(const char *sql, const char *parameter) {
    PGresult *result = execute_sql(database, sql, parameter, nullptr);
    bool found = PQntuples(result) > 0;
    PQclear(result);
    return found;
}

static void run_statement(const char *sql) {
    PQclear(execute_sql(database, sql, nullptr));
}

static void require_no_violation(const char *sql) {
    PGresult *result = execute_sql(database, sql, nullptr);
    for (int i = 0; i < PQntuples(result) && i < 10; i++)
        printf("violation: %s\n", PQgetvalue(result, i, 0));
    if (PQntuples(result) > 0)
        exit(EXIT_FAILURE);
    PQclear(result);
}

static struct instance *find_instance_at_breakpoint(void) {
    for (int i = 0; i < INSTANCE_COUNT; i++) {
        if (has_rows("SELECT FROM pg_stat_activity "
                     "WHERE wait_event = 'advisory' AND application_name = $1",
                     service.instances[i].name))
            return &service.instances[i];
    }
    return nullptr;
}

static struct instance *stop_at_statement(const char *pattern) {
    run_statement("DELETE FROM breakpoint");
    run_statement("SELECT pg_advisory_lock(1)");
    PQclear(execute_sql(database, "INSERT INTO breakpoint VALUES ($1)", pattern, nullptr));
    struct instance *instance;
    WAIT_UNTIL((instance = find_instance_at_breakpoint()) != nullptr);
    return instance;
}

/* Acquiring the lock again waits for the statement's transaction to end. */
static void complete_statement(void) {
    run_statement("SELECT pg_advisory_unlock(1)");
    run_statement("SELECT pg_advisory_xact_lock(1)");
}

/* Returns once the clients have finished their requests, every item has a new order, and a worker
 * has made a new claim. Each needs the lease of `failed` to expire, if it held that key. */
static void wait_for_takeover(const struct instance *failed) {
    run_statement("CREATE TEMPORARY TABLE earlier AS "
                  "SELECT array(SELECT id FROM orders) AS orders, "
                  "(SELECT coalesce(max(id), 0) FROM worker_writes) AS worker_write");
    wait_for_current_orders();
    WAIT_UNTIL(!has_rows("SELECT item FROM stock EXCEPT "
                         "SELECT item FROM orders, earlier WHERE id <> ALL (earlier.orders)",
                         nullptr));
    WAIT_UNTIL(has_rows("SELECT FROM worker_writes, earlier "
                        "WHERE id > worker_write AND instance <> $1",
                        failed->name));
    run_statement("DROP TABLE earlier");
}

static void inject_fault(const struct fault *fault) {
    set_order_duplication(!fault->sends_orders_once);
    struct instance *instance = stop_at_statement(fault->statement);
    printf("%s: %s\n", fault->name, instance->name);
    instance->is_healthy = false;
    if (fault->signal == SIGSTOP)
        process_pause(instance->pid);
    else if (fault->signal == SIGKILL)
        process_kill(instance->pid);
    else
        REQUIRE(kill(instance->pid, SIGTERM) == 0);
    int64_t lease_end_ms = get_time_ms() + LEASE_MS;

    if (!fault->delays_statement)
        complete_statement();
    if (fault->signal == SIGTERM)
        require_clean_exit(instance);
    wait_for_takeover(instance);
    if (fault->delays_statement)
        complete_statement();

    if (fault->signal == SIGSTOP) {
        WAIT_UNTIL(get_time_ms() > lease_end_ms);
        process_resume(instance->pid);
        instance->is_healthy = true;
    } else {
        start_instance(&service, instance);
    }
    require_no_violation("TABLE violations");
}

static void inject_all_faults(uint32_t seed) {
    struct prng prng = seed_prng(seed, 0);
    for (int remaining = COUNT_OF(faults); remaining > 0; remaining--) {
        struct fault *fault = &faults[draw_random(&prng, remaining)];
        inject_fault(fault);
        *fault = faults[remaining - 1];
    }
}

static const struct fault *find_fault(const char *name) {
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        if (strcmp(faults[i].name, name) == 0)
            return &faults[i];
    }
    exit_with_error("unknown FAULT '%s'", name);
}

static void require_coverage(void) {
    PGresult *result = execute_sql(database, "TABLE coverage", nullptr);
    for (int i = 0; i < PQntuples(result); i++)
        printf("%s %s\n", PQgetvalue(result, i, 1), PQgetvalue(result, i, 0));
    PQclear(result);
    REQUIRE(!has_rows("SELECT FROM coverage WHERE count = 0", nullptr));
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3)
        exit_with_error("usage: order_faults PROGRAM [FAULT]");
    const struct fault *single_fault = argc == 3 ? find_fault(argv[2]) : nullptr;
    const char *seed_text = getenv("ORDERS_SEED");
    uint32_t seed = seed_text ? (uint32_t)strtoul(seed_text, nullptr, 10) : 1;
    setlinebuf(stdout);
    printf("ORDERS_SEED=%u\n", seed);

    start_service(&service, argv[1]);
    database = connect_postgres(&service.postgres);
    start_clients(&service, seed);
    for (int i = 0; single_fault && i < SINGLE_FAULT_REPETITIONS; i++)
        inject_fault(single_fault);
    if (!single_fault)
        inject_all_faults(seed);
    stop_clients();

    WAIT_UNTIL(!has_rows("SELECT FROM orders WHERE charge IS NULL AND NOT expired UNION ALL "
                         "SELECT FROM charges WHERE state = 'authorized'",
                         nullptr));
    require_no_violation("TABLE final_violations");
    if (!single_fault)
        require_coverage();
    PQfinish(database);
    stop_service(&service);
    return EXIT_SUCCESS;
}
