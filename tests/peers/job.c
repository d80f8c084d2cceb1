#include "peers/job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/support.h"

static const char *get_counters_path(void) {
    static char *path;
    if (!path) {
        char *directory = create_temporary_directory();
        path = format_string("%s/counters", directory);
        free(directory);
        file_write(path, "");
        REQUIRE(truncate(path, COUNTER_COUNT * COUNTER_SIZE) == 0);
    }
    return path;
}

const struct counter *get_first_counter(void) {
    static const struct counter *counter;
    if (!counter) {
        int file = open(get_counters_path(), O_RDONLY | O_CLOEXEC);
        counter = mmap(nullptr, sizeof *counter, PROT_READ, MAP_SHARED, file, 0);
        REQUIRE(counter != MAP_FAILED);
        close(file);
    }
    return counter;
}

void job_send(struct peer *driver, const struct job *job) {
    peer_send(driver, "%s %ld %ld %ld %ld %ld %ld %ld %ld %ld %ld %s %s %s", job->operation,
              job->threads, job->duration_ms, job->spread, job->keys, job->holders, job->body_us,
              job->value_size, job->wait_ms, job->in_flight, job->processes, job->name,
              get_counters_path(), job->server);
}

uint64_t job_collect(struct peer *driver, struct job_result *result) {
    char *rest = peer_receive(driver);
    result->overlaps += strtoull(rest, &rest, 10);
    result->refusals += strtoull(rest, &rest, 10);
    uint64_t calls = 0;
    for (size_t bucket = 0; bucket < WAIT_BUCKETS; bucket++) {
        if (*rest != ' ')
            exit_with_error("malformed reply from a driver: %s", driver->line);
        uint64_t count = strtoull(rest, &rest, 10);
        result->waits[bucket] += count;
        calls += count;
    }
    result->calls += calls;
    return calls;
}

double get_wait_percentile_ns(const struct job_result *result, double fraction) {
    uint32_t bucket = 0;
    for (uint64_t cumulative_count = result->waits[0];
         (double)cumulative_count < fraction * (double)result->calls;)
        cumulative_count += result->waits[++bucket];
    union {
        uint32_t bits;
        float value;
    } middle = {(bucket + WAIT_BIAS) << WAIT_SHIFT | 1U << (WAIT_SHIFT - 1)};
    return middle.value;
}
