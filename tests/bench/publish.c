#include "publish.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report.h"
#include "support/support.h"

static const char heading[] = "\n## Results\n\n";
static const char detail_preamble[] = "# Benchmark results in detail\n\n"
                                      "`./run bench --publish docs` generates this page. "
                                      "[Benchmarks](../benchmarks.md) has the method.\n\n";

char *describe_run(const struct measurement_options *measurement, struct fixture *fixture) {
    char *processors = file_read("/proc/cpuinfo");
    const char *line = strstr(processors, "model name");
    char model[128] = "an unnamed processor";
    if (line)
        sscanf(line, "model name : %127[^\n]", model);
    free(processors);
    char *server = describe_server(fixture);
    char *description = format_string(
        "Measured on %d cores of %s, with %s on loopback TCP and `--rounds %ld "
        "--duration %ld`.",
        count_machine_cores(fixture), model, server, measurement->rounds, measurement->duration_ms);
    free(server);
    return description;
}

void load_published_results(const char *output_directory, struct result_set *results) {
    char *path = format_string("%s/benchmarks/results.tsv", output_directory);
    load_results(path, results);
    free(path);
}

static void write_report(const char *output_directory, const char *name, const char *preamble,
                         void (*report)(FILE *, const struct result_set *),
                         const struct result_set *results) {
    char *path = format_string("%s/%s", output_directory, name);
    FILE *out = fopen(path, "we");
    if (!out)
        exit_with_error("cannot write %s: %s", path, strerror(errno));
    fputs(preamble, out);
    report(out, results);
    REQUIRE(fclose(out) == 0);
    free(path);
}

void publish_results(const char *output_directory, const struct result_set *results) {
    char *path = format_string("%s/benchmarks.md", output_directory);
    char *page = file_read(path);
    char *section = strstr(page, heading);
    if (!section)
        exit_with_error("%s has no section called Results", path);
    section[strlen(heading)] = '\0';
    char *detail_directory = format_string("%s/benchmarks", output_directory);
    REQUIRE(mkdir(detail_directory, 0777) == 0 || errno == EEXIST);
    free(detail_directory);
    write_report(output_directory, "benchmarks/results.tsv", "", save_results, results);
    write_report(output_directory, "benchmarks.md", page, report_summary, results);
    write_report(output_directory, "benchmarks/detail.md", detail_preamble, report_details,
                 results);
    write_report(output_directory, "benchmarks.svg", "", report_chart, results);
    free(page);
    free(path);
}
