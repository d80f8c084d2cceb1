#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct runner {
    struct worker worker; /* first, so that a worker pointer converts to its runner */
    const struct operation *operation;
    pthread_t thread;
    uint64_t waits[WAIT_BUCKETS];
};

static struct counter *counters;
static atomic_long overlaps;
static pthread_barrier_t start;
static _Atomic int64_t deadline_ns;

void driver_fail(const char *context, const char *message) {
    fprintf(stderr, "%s: %s\n", context, message);
    _exit(1);
}

int64_t driver_get_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void driver_body(struct worker *worker) {
    const struct job *job = worker->job;
    worker->entered_ns = driver_get_time_ns();
    struct counter *counter = &counters[worker->key];
    if (atomic_fetch_add(&counter->holder_count, 1) >= job->holders)
        overlaps++;
    if (job->body_us >= 1000)
        usleep((useconds_t)job->body_us);
    else
        while (job->body_us > 0 && driver_get_time_ns() < worker->entered_ns + job->body_us * 1000)
            continue;
    if (job->processes > 1) {
        counter->grant_count++;
        counter->held_ns += driver_get_time_ns() - worker->entered_ns;
    }
    atomic_fetch_sub(&counter->holder_count, 1);
}

static uint32_t get_wait_bucket(int64_t ns) {
    union {
        float value;
        uint32_t bits;
    } wait = {(float)(ns + 1)};
    return (wait.bits >> WAIT_SHIFT) - WAIT_BIAS;
}

int64_t driver_start_sample(const struct worker *worker) {
    pthread_barrier_wait(&start);
    int64_t unset = 0;
    atomic_compare_exchange_strong(&deadline_ns, &unset,
                                   driver_get_time_ns() + worker->job->duration_ms * 1000000);
    return deadline_ns;
}

void driver_record_wait(struct worker *worker, int64_t wait_ns) {
    ((struct runner *)worker)->waits[get_wait_bucket(wait_ns)]++;
}

void driver_loop(struct worker *worker) {
    struct runner *runner = (struct runner *)worker;
    long spread = worker->job->spread;
    unsigned short seed[3] = {1, 2, (unsigned short)(runner->thread >> 12)};
    int64_t end_ns = driver_start_sample(worker);
    for (int64_t call_start = driver_get_time_ns(); call_start < end_ns;
         call_start = driver_get_time_ns()) {
        if (spread > 1)
            worker->key = (long)pow((double)spread, erand48(seed)) - 1;
        worker->entered_ns = 0;
        runner->operation->call(worker);
        driver_record_wait(
            worker, (worker->entered_ns ? worker->entered_ns : driver_get_time_ns()) - call_start);
    }
}

static void *run_thread(void *context) {
    struct runner *runner = context;
    if (runner->operation->prepare)
        runner->operation->prepare(&runner->worker);
    (runner->operation->around ? runner->operation->around : driver_loop)(&runner->worker);
    if (runner->operation->finish)
        runner->operation->finish(&runner->worker);
    return nullptr;
}

static void run_job(const struct job *job, const struct operation *operation) {
    struct runner *runners = calloc((size_t)job->threads, sizeof *runners);
    if (!runners)
        driver_fail("calloc", strerror(errno));
    overlaps = 0;
    deadline_ns = 0;
    pthread_barrier_init(&start, nullptr, (unsigned)job->threads);
    for (long i = 0; i < job->threads; i++) {
        runners[i].worker = (struct worker){.job = job, .key = job->spread ? 0 : i};
        runners[i].operation = operation;
        int error_number = pthread_create(&runners[i].thread, nullptr, run_thread, &runners[i]);
        if (error_number)
            driver_fail("pthread_create", strerror(error_number));
    }
    long refusal_count = 0;
    for (long i = 0; i < job->threads; i++) {
        pthread_join(runners[i].thread, nullptr);
        refusal_count += runners[i].worker.refusal_count;
    }
    pthread_barrier_destroy(&start);

    printf("%ld %ld", (long)overlaps, refusal_count);
    for (size_t bucket = 0; bucket < WAIT_BUCKETS; bucket++) {
        unsigned long long calls = 0;
        for (long i = 0; i < job->threads; i++)
            calls += runners[i].waits[bucket];
        printf(" %llu", calls);
    }
    putchar('\n');
    free(runners);
}

static struct job parse_job(char *line) {
    struct job job = {.operation = strsep(&line, " ")};
    long *numbers[] = {&job.threads,   &job.duration_ms, &job.spread,     &job.keys,
                       &job.holders,   &job.body_us,     &job.value_size, &job.wait_ms,
                       &job.in_flight, &job.processes};
    for (size_t i = 0; line && i < sizeof numbers / sizeof *numbers; i++)
        *numbers[i] = strtol(strsep(&line, " "), nullptr, 10);
    job.name = strsep(&line, " ");
    job.counters_path = strsep(&line, " ");
    job.server = strsep(&line, "\n");
    if (!job.server)
        driver_fail(job.operation, "the job has too few fields");
    return job;
}

static const struct operation *find_operation(const struct operation *const *tables,
                                              const char *name) {
    for (; *tables; tables++)
        for (const struct operation *operation = *tables; operation->name; operation++)
            if (strcmp(operation->name, name) == 0)
                return operation;
    return nullptr;
}

static void map_counters(const char *path) {
    int file = open(path, O_RDWR | O_CLOEXEC);
    counters = mmap(nullptr, COUNTER_COUNT * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED,
                    file, 0);
    if (counters == MAP_FAILED)
        driver_fail(path, strerror(errno));
    close(file);
}

static void serve_job(const struct operation *const *tables, char *line) {
    struct job job = parse_job(line);
    const struct operation *operation = find_operation(tables, job.operation);
    if (!operation)
        driver_fail(job.operation, "unknown operation");
    if (!counters)
        map_counters(job.counters_path);
    run_job(&job, operation);
}

int driver_serve(const struct operation *const *tables) {
    char line[2 * JOB_TEXT_SIZE];
    while (fgets(line, sizeof line, stdin)) {
        char name[64];
        if (sscanf(line, "supports %63s", name) == 1)
            printf("%d\n", find_operation(tables, name) != nullptr);
        else
            serve_job(tables, line);
        fflush(stdout);
    }
    return 0;
}
