#include "report.h"

#include <math.h>
#include <string.h>

#define MIN_FAIR_SHARE 0.6 /* of an equal share of the calls, for each process */
#define MAX_WAIT_VS_FIFO 2
#define TARGET_COLUMNS "| Calls per second | Processes | Locked | p99 ms | Worst ms "

struct cell format_number(double value) {
    struct cell cell;
    int decimals = value > 0 ? 2 - (int)floor(log10(value)) : 0;
    long whole = lround(round(value * pow(10, decimals)) * pow(10, -decimals));
    if (whole >= 1000000)
        snprintf(cell.text, sizeof cell.text, "%ld,%03ld,000", whole / 1000000,
                 whole / 1000 % 1000);
    else if (whole >= 1000)
        snprintf(cell.text, sizeof cell.text, "%ld,%03ld", whole / 1000, whole % 1000);
    else
        snprintf(cell.text, sizeof cell.text, "%.*f", decimals < 2 ? decimals : 2, value);
    return cell;
}

static const char *format_verdict(bool met) {
    return met ? "met" : "**missed**";
}

void report_progress(FILE *out, const struct result *result) {
    for (int contender = 0; contender < CONTENDER_COUNT; contender++)
        if (result->by_contender[contender].rate > 0)
            fprintf(out, "  %s %s%s", contender_names[contender].name,
                    format_number(result->by_contender[contender].rate).text,
                    result->by_contender[contender].warmup_timeouts > 0 ? " (raise --warmup)" : "");
    fputc('\n', out);
}

/* printf() pads by bytes, so the width grows by one for each UTF-8 continuation byte, as in "µ". */
static void print_title(FILE *out, const char *title) {
    int width = 46;
    for (const char *c = title; *c; c++)
        width += (*c & 0xc0) == 0x80;
    fprintf(out, "| %-*s ", width, title);
}

static int get_process_count(const struct workload *workload) {
    return workload->processes > 1 ? workload->processes : 1;
}

/* Returns the wait of every call if the same grants were made in order of arrival. */
static double get_fifo_wait_ns(const struct workload *workload,
                               const struct statistics *statistics) {
    return (get_process_count(workload) * workload->threads - 1) * 1e9 / statistics->rate;
}

static void print_descriptions(FILE *out, const struct result *results) {
    for (size_t i = 0; i < workload_count; i++) {
        size_t first = 0;
        while (strcmp(results[first].description, results[i].description) != 0)
            first++;
        if (results[i].workload && first == i)
            fprintf(out, "%s\n", results[i].description);
    }
}

static void print_ratio(FILE *out, const struct statistics *locked, const struct statistics *peer,
                        double target) {
    char text[160] = "";
    if (peer && target > 0)
        snprintf(text, sizeof text, "%sx (%g: %s)", format_number(locked->rate / peer->rate).text,
                 target, format_verdict(locked->rate >= target * peer->rate));
    else if (peer)
        snprintf(text, sizeof text, "%sx", format_number(locked->rate / peer->rate).text);
    fprintf(out, "| %9s%s | %25s ", peer ? format_number(peer->rate).text : "",
            peer && peer->warmup_timeouts > 0 ? "†" : "", text);
}

/* Prints the table of the ZooKeeper rows or of the Redis rows, unless it would be empty. */
static void print_target_table(FILE *out, const struct result *results, bool summarized_only,
                               bool is_zookeeper) {
    const char *header = is_zookeeper
                             ? "\n" TARGET_COLUMNS
                               "| Curator | Ratio (target) |\n|---|--:|--:|--:|--:|--:|--:|\n"
                             : TARGET_COLUMNS "| Redisson | Ratio (target) | Best other | Ratio "
                                              "(target) |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n";
    for (const struct result *result = results; result < results + workload_count; result++) {
        const struct statistics *locked = get_locked_statistics(result);
        if (!locked || (summarized_only && !result->workload->summarized) ||
            (result->workload->setup == ON_ZOOKEEPER) != is_zookeeper)
            continue;
        fputs(header, out);
        header = "";
        print_title(out, result->workload->title);
        fprintf(out, "| %2d | %10s | %6s | %6s ", get_process_count(result->workload),
                format_number(locked->rate).text, format_number(locked->p99_ns / 1e6).text,
                format_number(locked->worst_wait_ns / 1e6).text);
        print_ratio(out, locked, get_java_statistics(result), result->workload->target_vs_java);
        if (!is_zookeeper)
            print_ratio(out, locked, get_fastest_other_peer(result),
                        result->workload->target_vs_others);
        fputs("|\n", out);
    }
}

static void print_targets(FILE *out, const struct result *results, bool summarized_only) {
    print_target_table(out, results, summarized_only, false);
    print_target_table(out, results, summarized_only, true);
}

void report_summary(FILE *out, const struct result_set *results) {
    print_descriptions(out, results->rows);
    fputc('\n', out);
    print_targets(out, results->rows, true);
}

static void print_bound(FILE *out, const char *title, double measured, double limit,
                        const char *unit, bool is_met) {
    print_title(out, title);
    fprintf(out, "| %s%s | %g%s: %s |\n", format_number(measured).text, unit, limit, unit,
            format_verdict(is_met));
}

/* Prints the targets other than the rate, for one of Locked's interfaces. */
static void print_workload_limits(FILE *out, const struct workload *workload,
                                  enum contender contender, const struct statistics *statistics) {
    double wait_ratio = statistics->worst_wait_ns / fmax(1, get_fifo_wait_ns(workload, statistics));
    bool has_wait_target = workload->min_held_share > 0;
    const struct {
        bool applies;
        const char *name;
        double measured;
        double limit;
        const char *unit;
        bool is_minimum;
    } limits[] = {
        {workload->max_commands > 0, "commands per grant", statistics->commands,
         workload->max_commands, "", false},
        {workload->max_reads > 0, "server reads per call", statistics->reads, workload->max_reads,
         "", false},
        {has_wait_target, "time held, at least", 100 * statistics->held_share,
         100 * workload->min_held_share, "%", true},
        {has_wait_target, "refusals", statistics->refusals, 0, "", false},
        {has_wait_target, "worst wait against FIFO", wait_ratio, MAX_WAIT_VS_FIFO, "x", false},
        {workload->processes > 1, "smallest share of a process, at least",
         100 * statistics->smallest_share, 100 * MIN_FAIR_SHARE / get_process_count(workload), "%",
         true},
    };
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        if (!limits[i].applies)
            continue;
        char title[256];
        snprintf(title, sizeof title, "%s (%s): %s", workload->title,
                 contender_names[contender].name, limits[i].name);
        print_bound(out, title, limits[i].measured, limits[i].limit, limits[i].unit,
                    limits[i].is_minimum ? limits[i].measured >= limits[i].limit
                                         : limits[i].measured <= limits[i].limit);
    }
}

static void print_limits(FILE *out, const struct result_set *results) {
    fputs("| Quantity | Measured | Limit |\n|---|--:|--:|\n", out);
    for (const struct result *row = results->rows; row < results->rows + workload_count; row++)
        for (enum contender contender = ANNOTATION; contender <= API; contender++)
            if (row->by_contender[contender].rate > 0)
                print_workload_limits(out, row->workload, contender, &row->by_contender[contender]);
    for (size_t i = 0; i < PROBE_COUNT; i++)
        if (results->probe_texts[i])
            fputs(results->probe_texts[i], out);
}

static void print_contention_cells(FILE *out, const struct workload *workload,
                                   const struct statistics *statistics) {
    fprintf(out, "| %6s | %6s | %6s | %6s | %4.0f | %3.0f%% | %6s | ",
            format_number(statistics->p50_ns / 1e6).text,
            format_number(statistics->p99_ns / 1e6).text,
            format_number(statistics->worst_wait_ns / 1e6).text,
            format_number(get_fifo_wait_ns(workload, statistics) / 1e6).text, statistics->refusals,
            100 * statistics->held_share, format_number(statistics->commands).text);
    if (statistics->smallest_share > 0)
        fprintf(out, "%.1f%% ", 100 * statistics->smallest_share);
}

static void print_cost_cells(FILE *out, const struct statistics *statistics) {
    double values[] = {
        statistics->p50_ns / 1e3, statistics->p99_ns / 1e3,        statistics->worst_wait_ns / 1e3,
        statistics->cpu_ns / 1e3, statistics->server_cpu_ns / 1e3, statistics->commands,
        statistics->reads,        statistics->resident_bytes / 1e6};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        fprintf(out, "| %7s ", format_number(values[i]).text);
}

/* Prints a table row for each contender: the contention columns of the workloads with several
 * processes, or the cost columns of all. */
static void print_contenders(FILE *out, const struct result *results, bool contention) {
    for (const struct result *result = results; result < results + workload_count; result++) {
        if (!result->workload || (contention && result->workload->processes <= 1))
            continue;
        const char *title = result->workload->title;
        for (int contender = 0; contender < CONTENDER_COUNT; contender++) {
            const struct statistics *statistics = &result->by_contender[contender];
            if (statistics->rate <= 0)
                continue;
            print_title(out, title);
            title = "";
            fprintf(out, "| %-18s | %10s | %4.0f%% ", contender_names[contender].title,
                    format_number(statistics->rate).text,
                    100 * (statistics->highest_rate - statistics->lowest_rate) / statistics->rate);
            if (contention)
                print_contention_cells(out, result->workload, statistics);
            else
                print_cost_cells(out, statistics);
            fputs("|\n", out);
        }
    }
}

void report_details(FILE *out, const struct result_set *results) {
    print_descriptions(out, results->rows);
    fputs("\n## Against the peers\n\n", out);
    print_targets(out, results->rows, false);
    fputs("\n## Against limits\n\n", out);
    print_limits(out, results);
    fputs("\n## Several processes on one key\n\n"
          "| Workload | Contender | Calls/s | Spread | p50 ms | p99 ms | Worst ms | FIFO ms "
          "| Refusals | Held | Commands | Share "
          "|\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
          out);
    print_contenders(out, results->rows, true);
    fputs("\n## Waits and costs\n\n"
          "| Workload | Contender | Calls/s | Spread | p50 µs | p99 µs | Worst µs | CPU µs | "
          "Server µs "
          "| Commands | Reads | MB |\n|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n",
          out);
    print_contenders(out, results->rows, false);
}

/* Rates of one round are paired, so that a change of the machine's speed between rounds cancels. */
static void print_comparison_cells(FILE *out, const struct statistics *current,
                                   const struct statistics *baseline, long rounds) {
    double sum = 0;
    double square_sum = 0;
    for (long round = 0; round < rounds; round++) {
        double log_ratio = log(current->round_rates[round] / baseline->round_rates[round]);
        sum += log_ratio;
        square_sum += log_ratio * log_ratio;
    }
    double count = (double)rounds;
    double mean = sum / count;
    double standard_error = sqrt(fmax(0, square_sum - sum * mean) / (count - 1) / count);
    bool is_significant = fabs(mean) > fmax(3 * standard_error, 0.03);
    fprintf(out, "| %10s | %10s | %6.2fx | ±%4.1f%% | %6s |\n", format_number(current->rate).text,
            format_number(baseline->rate).text, exp(mean), 100 * standard_error,
            !is_significant ? ""
            : mean > 0      ? "faster"
                            : "slower");
}

void report_comparison(FILE *out, const struct result_set *results, long rounds) {
    fputs("| Row | Interface | This build | Baseline | Ratio | Noise | Change "
          "|\n|---|---|--:|--:|--:|--:|---|\n",
          out);
    for (const struct result *row = results->rows; row < results->rows + workload_count; row++)
        for (enum contender contender = ANNOTATION; contender <= API; contender++) {
            if (row->by_contender[contender].rate <= 0)
                continue;
            fprintf(out, "| %-22s | %-10s ", row->workload->name, contender_names[contender].name);
            print_comparison_cells(out, &row->by_contender[contender],
                                   &row->by_contender[get_baseline_contender(contender)], rounds);
        }
}

void report_limit(FILE *out, const char *title, double measured, double limit, const char *unit) {
    print_bound(out, title, measured, limit, unit, measured <= limit);
}
