/* The benchmark harness, which compares Locked with other lock libraries. docs/benchmarks.md
 * describes the method. */
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers.h"
#include "measure.h"
#include "probes.h"
#include "publish.h"
#include "report.h"
#include "support/support.h"

static const char usage[] =
    "Usage: ./run bench [OPTION...] [ROW...]\n\n"
    "Runs the rows named, or all. A name may hold shell wildcards.\n\n"
    "  -c, --contenders A,B  of annotation, api, redisson, redisson-fair, redsync, rueidislock,\n"
    "                        rueidisaside, curator, setnx, nolock\n"
    "  -b, --baseline PATH   compare with another build of bench_locked, instead of the peers\n"
    "  -d, --duration MS     of one sample (200; 60 with --baseline); some rows scale it\n"
    "  -r, --rounds N        samples per contender (3; 5 with --baseline)\n"
    "  -w, --warmup MS       longest wait in each row for the JVM to finish compiling (3000)\n"
    "  -l, --list            list the rows\n"
    "  -p, --publish DIR     replace these rows in the results saved there, and regenerate the\n"
    "                        pages and the chart\n";

struct command_line {
    struct measurement_options measurement;
    char **rows; /* glob patterns, terminated by nullptr; an empty list selects all rows */
    const char *output_directory;
    const char *baseline_path;
};

static bool is_selected(char *const *patterns, const char *name) {
    for (char *const *pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return !*patterns;
}

static void validate_row_pattern(char *pattern) {
    char *patterns[] = {pattern, nullptr};
    for (size_t i = 0; i < workload_count; i++)
        if (is_selected(patterns, workloads[i].name))
            return;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (is_selected(patterns, probes[i].name))
            return;
    exit_with_error("unknown row %s; see --list", pattern);
}

static void list_rows(void) {
    for (size_t i = 0; i < workload_count; i++)
        printf("%-22s %s\n", workloads[i].name, workloads[i].title);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        printf("%-22s %s\n", probes[i].name, probes[i].title);
}

static long parse_number(const char *option, const char *text, long max) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > max)
        exit_with_error("--%s takes a number from 1 to %ld, not %s", option, max, text);
    return value;
}

static unsigned parse_contenders(char *list) {
    unsigned set = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        enum contender contender = 0;
        while (strcmp(contender_names[contender].name, name) != 0)
            if (++contender == CONTENDER_COUNT)
                exit_with_error("unknown contender %s; see --help", name);
        if (!is_contender_built(contender))
            exit_with_error("the driver of %s is not built", name);
        set |= CONTENDER_BIT(contender);
    }
    return set;
}

static unsigned get_built_contenders(void) {
    unsigned set = 0;
    for (enum contender contender = 0; contender < NO_LOCK; contender++)
        if (is_contender_built(contender))
            set |= CONTENDER_BIT(contender);
        else if (!(CONTENDER_BIT(contender) & BASELINE_CONTENDERS))
            fprintf(stderr, "%s is skipped: its driver is not built\n",
                    contender_names[contender].title);
    return set;
}

static void configure_comparison(struct command_line *command_line) {
    struct measurement_options *measurement = &command_line->measurement;
    if (access(command_line->baseline_path, X_OK) != 0)
        exit_with_error("--baseline: %s is not executable", command_line->baseline_path);
    if (command_line->output_directory || measurement->rounds < 2 ||
        measurement->contenders & ~LOCKED_CONTENDERS)
        exit_with_error("--baseline needs at least 2 rounds, and excludes --publish and peers");
    set_baseline_driver(command_line->baseline_path);
    if (!measurement->contenders)
        measurement->contenders = LOCKED_CONTENDERS;
    measurement->contenders |= BASELINE_CONTENDERS;
}

static void apply_defaults(struct command_line *command_line) {
    struct measurement_options *measurement = &command_line->measurement;
    if (!measurement->duration_ms)
        measurement->duration_ms = command_line->baseline_path ? 60 : 200;
    if (!measurement->rounds)
        measurement->rounds = command_line->baseline_path ? 5 : 3;
    if (command_line->baseline_path)
        configure_comparison(command_line);
    else if (!measurement->contenders)
        measurement->contenders = get_built_contenders();
}

static struct command_line parse_arguments(int argc, char **argv) {
    static const struct option options[] = {{"contenders", required_argument, nullptr, 'c'},
                                            {"baseline", required_argument, nullptr, 'b'},
                                            {"duration", required_argument, nullptr, 'd'},
                                            {"rounds", required_argument, nullptr, 'r'},
                                            {"warmup", required_argument, nullptr, 'w'},
                                            {"publish", required_argument, nullptr, 'p'},
                                            {"list", no_argument, nullptr, 'l'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {}};
    struct command_line command_line = {.measurement = {.jvm_warmup_ms = 3000}};
    for (int option; (option = getopt_long(argc, argv, "c:b:d:r:w:p:lh", options, nullptr)) != -1;)
        switch (option) {
        case 'c':
            command_line.measurement.contenders = parse_contenders(optarg);
            break;
        case 'b':
            command_line.baseline_path = optarg;
            break;
        case 'd':
            command_line.measurement.duration_ms = parse_number("duration", optarg, 30000);
            break;
        case 'r':
            command_line.measurement.rounds = parse_number("rounds", optarg, MAX_ROUNDS);
            break;
        case 'w':
            command_line.measurement.jvm_warmup_ms = parse_number("warmup", optarg, 100000);
            break;
        case 'p':
            command_line.output_directory = optarg;
            break;
        case 'l':
            list_rows();
            exit(0);
        default:
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    command_line.rows = argv + optind;
    for (char **pattern = command_line.rows; *pattern; pattern++)
        validate_row_pattern(*pattern);
    apply_defaults(&command_line);
    return command_line;
}

static void disconnect_and_close_fixture(struct fixture *fixture) {
    if (fixture) {
        disconnect_jvms();
        close_fixture(fixture);
    }
}

/* Publishing after each row keeps the finished rows of a run that fails or is interrupted. */
static void publish_if_requested(const struct command_line *command_line,
                                 const struct result_set *results) {
    if (command_line->output_directory)
        publish_results(command_line->output_directory, results);
}

static void run_workloads(const struct command_line *command_line, struct result_set *results) {
    int64_t start_ms = get_time_ms();
    struct fixture *fixture = nullptr;
    /* Rows of several processes make few calls, so they run in a second pass, on a warm JVM. */
    for (size_t i = 0; i < 2 * workload_count; i++) {
        const struct workload *row = &workloads[i % workload_count];
        if ((row->processes > 1) != (i >= workload_count))
            continue;
        if (!is_selected(command_line->rows, row->name) ||
            !(row->contenders & command_line->measurement.contenders))
            continue;
        /* A baseline may lack the ZooKeeper store, so those rows run only when named. */
        if (row->setup == ON_ZOOKEEPER && command_line->baseline_path && !*command_line->rows)
            continue;
        fprintf(stderr, "[%3d s] %s\n", (int)((get_time_ms() - start_ms) / 1000), row->title);
        if (!fixture || get_fixture_setup(fixture) != row->setup) {
            disconnect_and_close_fixture(fixture);
            fixture = open_fixture(row->setup);
        }
        struct result *result = &results->rows[row - workloads];
        *result = measure_workload(row, &command_line->measurement, fixture);
        char *description = describe_run(&command_line->measurement, fixture);
        snprintf(result->description, sizeof result->description, "%s", description);
        free(description);
        report_progress(stderr, result);
        publish_if_requested(command_line, results);
    }
    disconnect_and_close_fixture(fixture);
    stop_jvms();
}

static void run_probes(const struct command_line *command_line, struct result_set *results) {
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        if (!is_selected(command_line->rows, probes[i].name))
            continue;
        fprintf(stderr, "%s\n", probes[i].title);
        free(results->probe_texts[i]);
        size_t size;
        FILE *out = open_memstream(&results->probe_texts[i], &size);
        REQUIRE(out);
        probes[i].run(out);
        REQUIRE(fclose(out) == 0);
        publish_if_requested(command_line, results);
    }
}

int main(int argc, char **argv) {
    child_dispatch(argc, argv);
    struct command_line command_line = parse_arguments(argc, argv);
    struct result_set results = create_result_set();
    if (command_line.output_directory)
        load_published_results(command_line.output_directory, &results);
    run_workloads(&command_line, &results);
    if (command_line.baseline_path) {
        report_comparison(stdout, &results, command_line.measurement.rounds);
    } else {
        run_probes(&command_line, &results);
        report_details(stdout, &results);
    }
    free_result_set(&results);
    return 0;
}
