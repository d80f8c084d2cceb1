/* The metrics in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <locked/metrics.h>

#include "core/bytes.h"
#include "core/clock.h"
#include "core/escape.h"
#include "telemetry/series.h"

struct family_writer;

struct metric_family {
    const char *name;
    const char *type;
    const char *help;
    void (*write)(const struct family_writer *writer, const struct locked_metrics *metrics);
    size_t offset;        /* in struct locked_metrics */
    unsigned annotations; /* a bit for each annotation that has it; 0 for all */
};

struct family_writer {
    FILE *out;
    const struct metric_family *family;
};

/* A byte that is not printable is shown as the text \xNN, whose backslash the format escapes. */
static void write_label(FILE *out, const char *name, const char *value) {
    fprintf(out, "%s=\"", name);
    while (*value != '\0') {
        char printable[64];
        char quoted[2 * sizeof printable];
        value += locked_escape_text(to_bytes(value), "", printable, sizeof printable);
        locked_escape_text(to_bytes(printable), "\"\\", quoted, sizeof quoted);
        fputs(quoted, out);
    }
    fputs("\",", out);
}

/* Writes the sample's name and labels, without the closing brace. */
static void start_sample(const struct family_writer *writer, const char *suffix,
                         const struct locked_site *site) {
    static const char *const annotations[] = {
        [LOCKED_ANNOTATION_LOCKED] = "LOCKED",       [LOCKED_ANNOTATION_LIMITED] = "LIMITED",
        [LOCKED_ANNOTATION_THROTTLED] = "THROTTLED", [LOCKED_ANNOTATION_CACHED] = "CACHED",
        [LOCKED_ANNOTATION_EVICTS] = "EVICTS",       [LOCKED_ANNOTATION_IDEMPOTENT] = "IDEMPOTENT"};
    fprintf(writer->out, "%s%s{", writer->family->name, suffix);
    write_label(writer->out, "function", site->function);
    write_label(writer->out, "annotation", annotations[site->annotation]);
    write_label(writer->out, "keys", site->keys);
    write_label(writer->out, "file", locked_get_file_label(site));
    fprintf(writer->out, "index=\"%d\"", site->index);
}

/* %g would round, and would use the program's decimal separator. */
static void write_seconds(FILE *out, uint64_t time) {
    uint64_t fraction = time % SECOND;
    int digits = 9;
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, "%" PRIu64 ".%0*" PRIu64, time / SECOND, digits, fraction);
}

static const void *get_member(const struct family_writer *writer,
                              const struct locked_metrics *metrics) {
    return (const char *)metrics + writer->family->offset;
}

static void write_value(const struct family_writer *writer, const struct locked_metrics *metrics) {
    const uint64_t *count = get_member(writer, metrics);
    start_sample(writer, "", metrics->site);
    fprintf(writer->out, "} %" PRIu64 "\n", *count);
}

/* Causes that have not occurred are written too, so that rate() sees the first that does. */
static void write_refusals(const struct family_writer *writer,
                           const struct locked_metrics *metrics) {
    for (enum locked_status cause = LOCKED_BUSY; cause <= LOCKED_INCOMPLETE; cause++) {
        start_sample(writer, "", metrics->site);
        fprintf(writer->out, ",cause=\"%s\"} %" PRIu64 "\n", locked_status_name(cause),
                metrics->refused[cause]);
    }
}

static void write_histogram(const struct family_writer *writer,
                            const struct locked_metrics *metrics) {
    const struct locked_histogram *histogram = get_member(writer, metrics);
    uint64_t count = 0;
    for (size_t i = 0; i < LOCKED_BUCKET_COUNT; i++) {
        count += histogram->buckets[i];
        start_sample(writer, "_bucket", metrics->site);
        fputs(",le=\"", writer->out);
        if (locked_bucket_bound_ns(i) == NEVER)
            fputs("+Inf", writer->out);
        else
            write_seconds(writer->out, (uint64_t)locked_bucket_bound_ns(i));
        fprintf(writer->out, "\"} %" PRIu64 "\n", count);
    }
    start_sample(writer, "_sum", metrics->site);
    fputs("} ", writer->out);
    write_seconds(writer->out, histogram->sum_ns);
    fputc('\n', writer->out);
    start_sample(writer, "_count", metrics->site);
    fprintf(writer->out, "} %" PRIu64 "\n", count);
}

#define MEMBER_OFFSET(member) offsetof(struct locked_metrics, member)
#define ONLY(annotation) (1U << LOCKED_ANNOTATION_##annotation)

static const struct metric_family families[] = {
    {"locked_entered_total", "counter", "Calls that got their lock or permit.", write_value,
     MEMBER_OFFSET(entered), 0},
    {"locked_contended_total", "counter", "Calls that entered after finding the key held.",
     write_value, MEMBER_OFFSET(contended), 0},
    {"locked_refused_total", "counter", "Calls whose body did not run.", write_refusals,
     MEMBER_OFFSET(refused), 0},
    {"locked_lost_total", "counter", "Holds that ended before their release.", write_value,
     MEMBER_OFFSET(lost), 0},
    {"locked_renewed_total", "counter", "Renewals of a lease.", write_value, MEMBER_OFFSET(renewed),
     0},
    {"locked_wait_seconds", "histogram", "Time until entry or refusal.", write_histogram,
     MEMBER_OFFSET(wait), 0},
    {"locked_hold_seconds", "histogram", "Time from entry to release.", write_histogram,
     MEMBER_OFFSET(hold), 0},
    {"locked_held", "gauge", "Keys that are held.", write_value, MEMBER_OFFSET(held),
     ONLY(LOCKED) | ONLY(LIMITED)},
    {"locked_waiting", "gauge", "Calls that are waiting.", write_value, MEMBER_OFFSET(waiting), 0},
    {"locked_cache_hits_total", "counter", "Calls that returned a cached result.", write_value,
     MEMBER_OFFSET(cache_hits), ONLY(CACHED)},
    {"locked_cache_misses_total", "counter", "Calls that computed their result.", write_value,
     MEMBER_OFFSET(cache_misses), ONLY(CACHED)},
    {"locked_cache_evictions_total", "counter", "Keys and patterns that were evicted.", write_value,
     MEMBER_OFFSET(cache_evictions), ONLY(EVICTS)},
    {"locked_replays_total", "counter", "Calls that returned the result of an earlier call.",
     write_value, MEMBER_OFFSET(replays), ONLY(IDEMPOTENT)},
};

static void write_header(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* The site of the plain calls has no line, and stands for every annotation. */
static bool has_family(const struct locked_site *site, const struct metric_family *family) {
    return family->annotations == 0 || site->line == 0 ||
           (family->annotations >> site->annotation & 1) != 0;
}

static void write_family(FILE *out, const struct metric_family *family,
                         const struct series_list *series) {
    write_header(out, family->name, family->type, family->help);
    for (size_t i = 0; i < series->count; i++)
        if (has_family(series->items[i].site, family))
            family->write(&(struct family_writer){out, family}, &series->items[i]);
}

static void write_store(const struct locked_store_metrics *metrics, void *out) {
    fputs("locked_store_reachable{", out);
    write_label(out, "host", metrics->host);
    fprintf(out, "port=\"%d\"} %d\n", metrics->port, metrics->reachable);
}

char *locked_metrics_prometheus(void) {
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out == nullptr)
        return nullptr;
    struct series_list series = locked_collect_series();
    for (size_t i = 0; i < COUNT_OF(families); i++)
        write_family(out, &families[i], &series);
    free(series.items);
    write_header(out, "locked_store_reachable", "gauge",
                 "Whether the store served the latest request.");
    locked_metrics_each_store(write_store, out);
    bool failed = series.has_failed || ferror(out) != 0;
    if (fclose(out) == 0 && !failed)
        return text;
    free(text);
    return nullptr;
}
