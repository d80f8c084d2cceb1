/* The measurement loop of a benchmark driver. The Java and Go drivers implement the same protocol.
 *
 * A driver reads one job per line: the fields of `struct job` in order, separated by spaces. It
 * replies with one line: the number of exclusion violations, the number of refusals, then the
 * histogram of wait times, which includes refused calls. The C drivers also answer the line
 * "supports OPERATION", with 1 or 0. */
#ifndef PEERS_DRIVER_H
#define PEERS_DRIVER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A wait's bucket is the exponent and top five mantissa bits of its nanoseconds as a float. */
#define WAIT_BUCKETS 1280
#define WAIT_SHIFT 18
#define WAIT_BIAS (127U << 5)

/* Each key has a counter, in a file that all drivers map. */
#define COUNTER_COUNT 1024
#define COUNTER_SIZE 64

struct counter {
    alignas(COUNTER_SIZE) _Atomic int64_t holder_count;
    _Atomic int64_t grant_count; /* this and `held_ns` grow only in jobs of several processes */
    _Atomic int64_t held_ns;
};

#define JOB_TEXT_SIZE 2048

struct job {
    const char *operation;
    long threads;
    long duration_ms;
    long spread;  /* 0: a key per thread; else this many keys, key k drawn in proportion to 1/k */
    long keys;    /* keys acquired per call */
    long holders; /* maximum concurrent holders of a key */
    long body_us; /* body duration: a busy loop below 1 ms, otherwise a sleep */
    long value_size;
    long wait_ms;     /* of the "timed-" operations, which are refused after it */
    long in_flight;   /* concurrent acquisitions of "event-loop", each on its own key */
    long processes;   /* that run this job; one Java driver emulates them all, with a client each */
    const char *name; /* key prefix, followed by the key's number */
    const char *counters_path;
    const char *server; /* the rest of the line, in the form that the contender's library takes */
};

struct worker {
    const struct job *job;
    long key;    /* the number of this call's key */
    void *state; /* private to the operation */
    int64_t entered_ns;
    long refusal_count; /* incremented by the operation */
};

struct operation {
    const char *name;
    void (*call)(struct worker *);
    void (*prepare)(struct worker *); /* once per thread and untimed, like `finish`; or nullptr */
    void (*finish)(struct worker *);
    /* Optional. Runs instead of driver_loop(), and calls it or measures with its own loop. */
    void (*around)(struct worker *);
};

/* Repeats the operation's `call` for `duration_ms`. */
void driver_loop(struct worker *worker);

/* CLOCK_MONOTONIC. */
int64_t driver_get_time_ns(void);

/* For an operation with its own loop: waits for the job's other threads, and returns the time in
 * nanoseconds after which no call may start. */
int64_t driver_start_sample(const struct worker *worker);

/* For an operation with its own loop: counts one call. */
void driver_record_wait(struct worker *worker, int64_t wait_ns);

/* The critical section: ends the measured wait, and checks exclusion. If a call does not run it,
 * the wait ends when the call returns. */
void driver_body(struct worker *worker);

[[noreturn]] void driver_fail(const char *context, const char *message);

/* Runs jobs from stdin until EOF. `tables` ends with nullptr, and each table with a zeroed entry.
 */
int driver_serve(const struct operation *const *tables);

#endif
