#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "drivers.h"
#include "peers/job.h"
#include "process_usage.h"
#include "support/support.h"

#define NATIVE_WARMUP_MS 40 /* enough to connect and to load the scripts */
#define JVM_WARMUP_SAMPLE_MS 150
#define NEW_JVM_WARMUP_FACTOR 8
#define IDLE_POLL_INTERVAL_MS 10
#define IDLE_TIMEOUT_MS 3000

/* One contender in one workload. */
struct participant {
    enum contender contender;
    const struct workload *workload;
    struct peer *drivers;
    int processes; /* of the driver: 1 for a JVM, whatever the workload has */
    int warmup_timeouts;
    struct job job;
    char name[JOB_TEXT_SIZE];
};

/* Sums over a participant's samples. */
struct totals {
    struct job_result job_totals;
    uint64_t calls_of_process[MAX_PROCESSES];
    double rates[MAX_ROUNDS];
    size_t rounds;
    double cpu_ns;
    struct server_usage server;
    double resident_bytes;
    double held_share_sum;
    bool was_busy_after_sample;
};

static int clamp_to_positive(int value) {
    return value > 0 ? value : 1;
}

/* Gives each sample new keys, so that no state cached in a driver carries over. */
static void assign_key_prefix(struct participant *participant) {
    static int sample_count;
    int key_size = participant->workload->key_size;
    snprintf(participant->name, sizeof participant->name,
             "bench:%0*d:", key_size ? key_size - 8 : 5, sample_count++);
    participant->job.name = participant->name;
}

static double get_drivers_cpu_ns(const struct participant *participant) {
    double sum = 0;
    for (int i = 0; i < participant->processes; i++)
        sum += get_process_cpu_ns(participant->drivers[i].pid);
    return sum;
}

/* Waits until the drivers use under 20% of a core, so that JIT compilation or garbage collection
 * does not slow the next contender's sample. Returns whether they were busy. */
static bool wait_until_idle(const struct participant *participant) {
    for (int poll_count = 0; poll_count < IDLE_TIMEOUT_MS / IDLE_POLL_INTERVAL_MS; poll_count++) {
        double before = get_drivers_cpu_ns(participant);
        sleep_ms(IDLE_POLL_INTERVAL_MS);
        if (get_drivers_cpu_ns(participant) - before < IDLE_POLL_INTERVAL_MS * 1e6 / 5)
            return poll_count > 0;
    }
    return true;
}

/* Returns the grant rate of all processes, from their shared counter. It omits the start and the
 * end of the sample, when only some of them run. */
static double measure_shared_rate(int64_t initial_grant_count, long duration_ms,
                                  struct totals *totals) {
    const struct counter *counter = get_first_counter();
    POLL_UNTIL(counter->grant_count != initial_grant_count, 4 * TEST_TIMEOUT_MS,
               exit_with_error("timed out waiting for the first grant of a sample"))
    sleep_ms(duration_ms * 15 / 100);
    int64_t start_us = get_time_us();
    int64_t start_grant_count = counter->grant_count;
    int64_t start_held_ns = counter->held_ns;
    sleep_ms(duration_ms * 3 / 4 + 1);
    double grant_count = (double)(counter->grant_count - start_grant_count);
    double held_ns = (double)(counter->held_ns - start_held_ns);
    double elapsed_ns = (double)(get_time_us() - start_us) * 1e3;
    totals->held_share_sum += held_ns / elapsed_ns;
    return fmax(1, grant_count) * 1e9 / elapsed_ns;
}

/* Runs the participant's job, and returns its calls per second. */
static double run_job(struct participant *participant, struct totals *totals) {
    const struct job *job = &participant->job;
    int64_t grant_count = get_first_counter()->grant_count;
    for (int i = 0; i < participant->processes; i++)
        job_send(&participant->drivers[i], job);
    double shared_rate =
        job->processes > 1 ? measure_shared_rate(grant_count, job->duration_ms, totals) : 0;
    uint64_t call_count = 0;
    for (int i = 0; i < participant->processes; i++) {
        uint64_t calls = job_collect(&participant->drivers[i], &totals->job_totals);
        totals->calls_of_process[i] += calls;
        call_count += calls;
    }
    if (job->processes > 1)
        return shared_rate;
    /* A call that ends after the deadline counts half. */
    double unfinished_count =
        fmin((double)call_count, (double)(job->in_flight ? job->in_flight : job->threads));
    return fmax(1, (double)call_count - unfinished_count / 2) * 1000 / (double)job->duration_ms;
}

static void run_sample(struct participant *participant, struct fixture *fixture, long duration_ms,
                       struct totals *totals) {
    assign_key_prefix(participant);
    participant->job.duration_ms = duration_ms;
    flush_servers(fixture);
    struct server_usage before = get_server_usage(fixture);
    totals->cpu_ns -= get_drivers_cpu_ns(participant);

    double rate = run_job(participant, totals);

    totals->cpu_ns += get_drivers_cpu_ns(participant);
    struct server_usage after = get_server_usage(fixture);
    totals->server.cpu_ns += after.cpu_ns - before.cpu_ns;
    totals->server.commands += after.commands - before.commands;
    totals->server.reads += after.reads - before.reads;
    totals->rates[totals->rounds++] = rate;
    for (int i = 0; i < participant->processes; i++)
        totals->resident_bytes =
            fmax(totals->resident_bytes, get_process_resident_bytes(participant->drivers[i].pid));
    totals->was_busy_after_sample = wait_until_idle(participant);
    if (totals->job_totals.overlaps)
        exit_with_error("%s broke exclusion %llu times in \"%s\"",
                        contender_names[participant->contender].title,
                        (unsigned long long)totals->job_totals.overlaps,
                        participant->workload->title);
}

/* Runs samples until two in a row leave the JVM idle, or for `timeout_ms`. A JVM that is busy
 * after a sample is still JIT-compiling. */
static void warm_jvm(struct participant *participant, struct fixture *fixture, long timeout_ms) {
    /* The first sample connects the clients, which does not count against `timeout_ms`. */
    run_sample(participant, fixture, JVM_WARMUP_SAMPLE_MS, &(struct totals){});
    int64_t deadline = get_time_ms() + timeout_ms;
    int idle_sample_count = 0;
    do {
        struct totals totals = {};
        run_sample(participant, fixture, JVM_WARMUP_SAMPLE_MS, &totals);
        idle_sample_count = totals.was_busy_after_sample ? 0 : idle_sample_count + 1;
    } while (idle_sample_count < 2 && get_time_ms() < deadline);
    participant->warmup_timeouts += idle_sample_count < 2;
}

/* With few threads, JIT compilation keeps up on another core and warm_jvm() cannot detect it, so
 * the first warm-up uses 64. */
static void warm_new_jvm(struct participant participant, struct fixture *fixture, long timeout_ms) {
    participant.job =
        (struct job){"lock", .threads = 64, .holders = 1, .server = participant.job.server};
    warm_jvm(&participant, fixture, NEW_JVM_WARMUP_FACTOR * timeout_ms);
}

static const char *get_operation(const struct workload *workload, enum contender contender) {
    if (workload->locked_operation &&
        CONTENDER_BIT(contender) & (LOCKED_CONTENDERS | BASELINE_CONTENDERS))
        return workload->locked_operation;
    return contender == REDISSON_FAIR ? "timed-fair" : workload->operation;
}

static void prepare_participant(struct participant *participant,
                                const struct measurement_options *measurement,
                                struct fixture *fixture) {
    const struct workload *workload = participant->workload;
    bool started;
    bool is_jvm = CONTENDER_BIT(participant->contender) & JAVA_CONTENDERS;
    participant->processes = is_jvm ? 1 : clamp_to_positive(workload->processes);
    participant->drivers = get_drivers(participant->contender, participant->processes, &started);
    participant->job = (struct job){.operation = get_operation(workload, participant->contender),
                                    .threads = workload->threads,
                                    .spread = workload->spread,
                                    .keys = clamp_to_positive(workload->keys),
                                    .holders = clamp_to_positive(workload->holders),
                                    .body_us = workload->body_us,
                                    .value_size = workload->value_size,
                                    .wait_ms = workload->wait_ms,
                                    .in_flight = workload->in_flight,
                                    .processes = clamp_to_positive(workload->processes),
                                    .server = get_server_address(fixture, participant->contender)};
    if (is_jvm && started)
        warm_new_jvm(*participant, fixture, measurement->jvm_warmup_ms);
    if (is_jvm)
        warm_jvm(participant, fixture, measurement->jvm_warmup_ms);
    else if (workload->setup == ON_ZOOKEEPER) /* the server is a JVM too */
        run_sample(participant, fixture, measurement->jvm_warmup_ms, &(struct totals){});
    else
        run_sample(participant, fixture, NATIVE_WARMUP_MS, &(struct totals){});
}

static int compare_rates(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static struct statistics compute_statistics(const struct totals *totals,
                                            const struct participant *participant) {
    size_t rounds = totals->rounds;
    double rates[MAX_ROUNDS];
    memcpy(rates, totals->rates, sizeof rates);
    qsort(rates, rounds, sizeof *rates, compare_rates);
    double calls = (double)totals->job_totals.calls;
    double grants = fmax(1, calls - (double)totals->job_totals.refusals);
    double min_calls = participant->processes > 1 ? calls : 0;
    for (int i = 0; i < participant->processes; i++)
        min_calls = fmin(min_calls, (double)totals->calls_of_process[i]);
    struct statistics statistics = {.rate = (rates[(rounds - 1) / 2] + rates[rounds / 2]) / 2,
                                    .lowest_rate = rates[0],
                                    .highest_rate = rates[rounds - 1],
                                    .p50_ns = get_wait_percentile_ns(&totals->job_totals, 0.5),
                                    .p99_ns = get_wait_percentile_ns(&totals->job_totals, 0.99),
                                    .worst_wait_ns = get_wait_percentile_ns(&totals->job_totals, 1),
                                    .refusals = (double)totals->job_totals.refusals,
                                    .cpu_ns = totals->cpu_ns / grants,
                                    .server_cpu_ns = totals->server.cpu_ns / grants,
                                    .commands = totals->server.commands / grants,
                                    .reads = totals->server.reads / grants,
                                    .resident_bytes = totals->resident_bytes,
                                    .smallest_share = min_calls / fmax(1, calls),
                                    .held_share = totals->held_share_sum / (double)rounds,
                                    .warmup_timeouts = participant->warmup_timeouts};
    memcpy(statistics.round_rates, totals->rates, sizeof statistics.round_rates);
    return statistics;
}

/* In a comparison with a baseline, an interface runs only if both builds have the operation. */
static unsigned select_contenders(const struct workload *workload, unsigned requested) {
    unsigned selected = workload->contenders & requested;
    for (enum contender contender = ANNOTATION; contender <= API; contender++) {
        enum contender baseline = get_baseline_contender(contender);
        if (!(selected & CONTENDER_BIT(contender)) || !(requested & CONTENDER_BIT(baseline)))
            continue;
        if (is_operation_supported(baseline, get_operation(workload, baseline)))
            selected |= CONTENDER_BIT(baseline);
        else
            selected &= ~CONTENDER_BIT(contender);
    }
    return selected;
}

struct result measure_workload(const struct workload *workload,
                               const struct measurement_options *measurement,
                               struct fixture *fixture) {
    struct participant participants[CONTENDER_COUNT];
    struct totals totals[CONTENDER_COUNT] = {};
    size_t count = 0;
    unsigned selected = select_contenders(workload, measurement->contenders);
    for (enum contender contender = 0; contender < CONTENDER_COUNT; contender++)
        if (selected & CONTENDER_BIT(contender)) {
            participants[count] =
                (struct participant){.contender = contender, .workload = workload};
            prepare_participant(&participants[count++], measurement, fixture);
        }

    long percent = workload->duration_percent ? workload->duration_percent : 100;
    long duration_ms = (measurement->duration_ms * percent + 99) / 100;
    /* Odd rounds run in reverse order, so that a drift in the machine's speed favors nobody. */
    for (long round = 0; round < measurement->rounds; round++)
        for (size_t i = 0; i < count; i++) {
            size_t index = round % 2 ? count - 1 - i : i;
            run_sample(&participants[index], fixture, duration_ms, &totals[index]);
        }
    stop_workload_drivers();

    struct result result = {.workload = workload};
    for (size_t i = 0; i < count; i++)
        result.by_contender[participants[i].contender] =
            compute_statistics(&totals[i], &participants[i]);
    return result;
}
