/* Runs one round per topology in parallel, and prints the results. */
#include "faults/round.h"
#include "support/support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct run {
    struct plan plan;
    char on[16]; /* the one topology, or "" for all of Redis */
    struct check_result results[TOPOLOGY_COUNT];
};

[[noreturn]] static void exit_with_usage(void) {
    exit_with_error(
        "usage: faults short|soak [--seed N] [--seconds N] [--on TOPOLOGY] [--only FAULT] "
        "[--verbose]");
}

static long parse_number(const char *text) {
    char *end = nullptr;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT32_MAX)
        exit_with_usage();
    return number;
}

static void read_arguments(struct run *run, int argc, char **argv) {
    static const struct option options[] = {
        {"seed", required_argument, nullptr, 's'}, {"seconds", required_argument, nullptr, 't'},
        {"on", required_argument, nullptr, 'o'},   {"only", required_argument, nullptr, 'f'},
        {"verbose", no_argument, nullptr, 'v'},    {}};
    struct plan *plan = &run->plan;
    if (argc > 1 && strcmp(argv[1], "soak") == 0)
        *plan = (struct plan){
            .seed = 1, .seconds = 340, .calls = 1000000, .faults = 200, .recovery_delay_ms = 3000};
    else if (argc > 1 && strcmp(argv[1], "short") == 0)
        *plan = (struct plan){.seed = 1, .seconds = 70, .recovery_delay_ms = 700};
    else
        exit_with_usage();
    optind = 2;
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;)
        if (option == 's')
            plan->seed = (uint32_t)parse_number(optarg);
        else if (option == 't')
            plan->seconds = parse_number(optarg);
        else if (option == 'o')
            snprintf(run->on, sizeof run->on, "%s", optarg);
        else if (option == 'f')
            snprintf(plan->only, sizeof plan->only, "%s", optarg);
        else if (option == 'v')
            plan->verbose = true;
        else
            exit_with_usage();
    if (optind != argc)
        exit_with_usage();
}

static int run_round(void *shared, int index) {
    struct run *run = shared;
    char *text = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out);
    run->results[index] = run_round_on(&run->plan, (enum topology_id)index, out);
    REQUIRE(fclose(out) == 0);
    if (size > 0)
        printf("Violations on %s:\n%s", get_topology_name((enum topology_id)index), text);
    free(text);
    return 0;
}

static void add_result(struct check_result *total, const struct check_result *result) {
    for (int rule = 0; rule < RULE_COUNT; rule++)
        total->violations[rule] += result->violations[rule];
    for (int operation = 0; operation < OPERATIONS; operation++)
        total->granted_by_operation[operation] += result->granted_by_operation[operation];
    total->calls += result->calls;
    total->granted += result->granted;
    total->lost += result->lost;
    total->busy += result->busy;
    total->unavailable += result->unavailable;
    total->faults += result->faults;
    total->data_losses += result->data_losses;
    total->overlaps_after_deletion += result->overlaps_after_deletion;
    total->entries_after_loss += result->entries_after_loss;
    total->stale_write_count += result->stale_write_count;
    total->request_run_count += result->request_run_count;
    total->replay_count += result->replay_count;
    total->incomplete_count += result->incomplete_count;
    if (result->worst_overrun_us > total->worst_overrun_us)
        total->worst_overrun_us = result->worst_overrun_us;
}

static void print_row(const char *name, const struct check_result *result) {
    printf("%-10s %8ld %8ld %5ld %6ld %11ld %6ld %10ld\n", name, result->calls, result->granted,
           result->lost, result->busy, result->unavailable, result->faults - result->data_losses,
           count_violations(result));
}

static void print_summary(const struct check_result *total) {
    const long *granted = total->granted_by_operation;
    print_row("all", total);
    printf(
        "%ld of the grants were fair, fenced or of a fixed lease, which always reach the store.\n",
        granted[OP_FAIR] + granted[OP_FENCED] + granted[OP_FIXED_LEASE]);
    printf("The store lost its data %ld times. %ld overlaps followed a deletion of keys, none "
           "between two LOCKED_OK calls.\n",
           total->data_losses, total->overlaps_after_deletion);
    printf("%ld calls entered before the body of a predecessor had ended, but after its last "
           "successful check.\n",
           total->entries_after_loss);
    printf("The fenced counter rejected %ld stale writes.\n", total->stale_write_count);
    if (total->request_run_count > 0)
        printf("IDEMPOTENT ran %ld bodies, replayed %ld results, and refused %ld calls as "
               "incomplete.\n",
               total->request_run_count, total->replay_count, total->incomplete_count);
    printf("No call ran more than %lld ms over its bound.\n", total->worst_overrun_us / MS + 1);
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    child_dispatch(argc, argv);
    struct run *run = shared_allocate(sizeof *run);
    read_arguments(run, argc, argv);

    int64_t began = get_time_ms();
    pid_t rounds[TOPOLOGY_COUNT] = {};
    for (enum topology_id id = 0; id < TOPOLOGY_COUNT; id++)
        if (*run->on ? strcmp(run->on, get_topology_name(id)) == 0 : id != TOPOLOGY_ZOOKEEPER)
            rounds[id] = child_start(run_round, run, (int)id);
    bool finished = true;
    for (int i = 0, status = 0; i < TOPOLOGY_COUNT; i++)
        if (rounds[i] && (waitpid(rounds[i], &status, 0) < 0 || status != 0)) {
            printf("The round on %s did not finish.\n", get_topology_name((enum topology_id)i));
            finished = false;
        }

    struct check_result total = {};
    printf("Seed %u, %lld s\n", run->plan.seed, (long long)(get_time_ms() - began) / 1000);
    puts("topology      calls      ran  lost   busy unavailable faults violations");
    for (int i = 0; i < TOPOLOGY_COUNT; i++)
        if (rounds[i]) {
            print_row(get_topology_name((enum topology_id)i), &run->results[i]);
            add_result(&total, &run->results[i]);
        }
    print_summary(&total);
    if (finished && total.faults == 0)
        exit_with_error("--on and --only left no fault to run");
    return finished && count_violations(&total) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
