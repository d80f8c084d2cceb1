/* Runs the simulation on a range of seeds, and stops at the first that violates a rule. */
#include "simulation/scenario.h"
#include "simulation/trace.h"
#include "support/require.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

struct arguments {
    uint32_t first_seed, seed_count;
    bool prints_hashes;
};

[[noreturn]] static void exit_with_usage(void) {
    exit_with_error("usage: simulation [--seed FIRST] [--count N] [--trace] [--hashes]");
}

static uint32_t parse_positive_number(const char *text) {
    char *end = nullptr;
    long number = strtol(text, &end, 10);
    if (*end != '\0' || number < 1 || number > INT32_MAX)
        exit_with_usage();
    return (uint32_t)number;
}

static struct arguments parse_arguments(int argc, char **argv) {
    static const struct option options[] = {{"seed", required_argument, nullptr, 's'},
                                            {"count", required_argument, nullptr, 'c'},
                                            {"trace", no_argument, nullptr, 't'},
                                            {"hashes", no_argument, nullptr, 'h'},
                                            {}};
    struct arguments arguments = {.first_seed = 1, .seed_count = 1};
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;)
        if (option == 's')
            arguments.first_seed = parse_positive_number(optarg);
        else if (option == 'c')
            arguments.seed_count = parse_positive_number(optarg);
        else if (option == 't')
            trace_output = stdout;
        else if (option == 'h')
            arguments.prints_hashes = true;
        else
            exit_with_usage();
    if (optind != argc)
        exit_with_usage();
    return arguments;
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    install_crash_handler();
    struct arguments arguments = parse_arguments(argc, argv);
    struct statistics total = {};
    uint32_t last_seed = arguments.first_seed + arguments.seed_count - 1;
    for (uint32_t seed = arguments.first_seed; seed <= last_seed; seed++) {
        run_scenario(seed, &total);
        if (arguments.prints_hashes)
            printf("hash of seed %" PRIu32 ": %016" PRIx64 "\n", seed, get_trace_hash());
    }
    printf("Seeds %" PRIu32 " to %" PRIu32 " passed: %ld calls in %" PRId64 " virtual seconds "
           "(%ld ran, of which %ld lost; %ld busy, %ld unavailable), %ld faults (%ld lost data).\n",
           arguments.first_seed, last_seed, total.call_count, total.virtual_duration / SECOND,
           total.granted_count, total.lost_count, total.busy_count, total.unavailable_count,
           total.fault_count, total.data_loss_count);
}
