/* Measures the build time that locked-cc and locked-gen add. */
#include <stdlib.h>
#include <sys/wait.h>

#include "probes.h"
#include "report.h"
#include "support/support.h"

#define FUNCTION_COUNT 1000
#define INCLUDE "-I" BENCH_INCLUDE_DIR

static const char function_body[] = "(long order, const long *items, int count) {\n"
                                    "    long total = 0;\n"
                                    "    for (int i = 0; i < count; i++)\n"
                                    "        total += items[i] * (order % 7 + i);\n"
                                    "    printf(\"%ld: %ld\\n\", order, total);\n"
                                    "    return total;\n"
                                    "}\n";

static char *write_source(int functions, bool annotated) {
    char *directory = create_temporary_directory();
    char *path = format_string("%s/orders.c", directory);
    free(directory);
    FILE *file = fopen(path, "we");
    REQUIRE(file);
    fputs("#include <locked/locked.h>\n#include <stdio.h>\n", file);
    for (int i = 0; i < functions; i++) {
        if (annotated)
            fprintf(file, "LOCKED(keys=\"order:%d:%%ld\", wait=500, fail=-1)\n", i);
        fprintf(file, "long price_%d%s", i, function_body);
    }
    REQUIRE(fclose(file) == 0);
    return path;
}

static double measure_command_ms(const char *const argv[]) {
    int status;
    int64_t start = get_time_us();
    pid_t pid = process_start(argv, nullptr);
    REQUIRE(waitpid(pid, &status, 0) == pid && status == 0);
    return (double)(get_time_us() - start) / 1000;
}

/* Runs `commands` alternately `runs` times, and stores the minimum time of each in `best_ms`,
 * because noise only adds time. */
static void measure_best_times(const char *const *const commands[], size_t count, int runs,
                               double best_ms[]) {
    for (int run = 0; run < runs; run++)
        for (size_t i = 0; i < count; i++) {
            double ms = measure_command_ms(commands[i]);
            if (run == 0 || ms < best_ms[i])
                best_ms[i] = ms;
        }
}

void probe_plain_file(FILE *out) {
    char *source = write_source(1, false);
    char *object = format_string("%s.o", source);
    const char *launched[] = {BENCH_LOCKED_CC, "gcc", INCLUDE, "-c", source, "-o", object, nullptr};
    double ms[2];
    measure_best_times((const char *const *[]){launched, launched + 1}, 2, 40, ms);
    report_limit(out, "A file without annotations: time added", ms[0] > ms[1] ? ms[0] - ms[1] : 0,
                 3, " ms");
    free(object);
    free(source);
}

void probe_annotated_file(FILE *out) {
    char *large = write_source(FUNCTION_COUNT, true);
    char *small = write_source(FUNCTION_COUNT / 10, true);
    char *plain = write_source(FUNCTION_COUNT, false);
    char *output = format_string("%s.out", large);
    const char *weave_large[] = {BENCH_LOCKED_GEN, large, "-o", output, "--", INCLUDE, nullptr};
    const char *weave_small[] = {BENCH_LOCKED_GEN, small, "-o", output, "--", INCLUDE, nullptr};
    const char *compile[] = {"gcc", "-O2", INCLUDE, "-c", plain, "-o", output, nullptr};
    double ms[3];
    measure_best_times((const char *const *[]){weave_large, weave_small, compile}, 3, 2, ms);
    report_limit(out, "Weaving 1,000 functions, against gcc -O2", 100 * ms[0] / ms[2], 25, "%");
    report_limit(out, "Weaving 1,000 functions, against 100", ms[0] / ms[1], 10, "x");
    free(output);
    free(plain);
    free(small);
    free(large);
}
