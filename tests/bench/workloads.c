#include "workloads.h"

const struct contender_name contender_names[CONTENDER_COUNT] = {
    [ANNOTATION] = {"annotation", "Locked, annotation"},
    [API] = {"api", "Locked, C API"},
    [BASELINE_ANNOTATION] = {"baseline-annotation", "Baseline, annotation"},
    [BASELINE_API] = {"baseline-api", "Baseline, C API"},
    [REDISSON] = {"redisson", "Redisson"},
    [REDISSON_FAIR] = {"redisson-fair", "Redisson, fair"},
    [CURATOR] = {"curator", "Curator"},
    [REDSYNC] = {"redsync", "redsync"},
    [RUEIDISLOCK] = {"rueidislock", "rueidislock"},
    [RUEIDISASIDE] = {"rueidisaside", "rueidisaside"},
    [SET_NX] = {"setnx", "hiredis SET NX"},
    [NO_LOCK] = {"nolock", "no lock"},
};

#define API_AND_REDISSON (CONTENDER_BIT(API) | CONTENDER_BIT(REDISSON))
#define LOCKED_AND_REDISSON (API_AND_REDISSON | CONTENDER_BIT(ANNOTATION))
#define LOCK_PEERS                                                                   \
    (CONTENDER_BIT(REDISSON) | CONTENDER_BIT(REDSYNC) | CONTENDER_BIT(RUEIDISLOCK) | \
     CONTENDER_BIT(SET_NX))
#define ALL_CONTENDERS (LOCKED_CONTENDERS | LOCK_PEERS | CONTENDER_BIT(NO_LOCK))
#define WITH_REDISSON_FAIR (ALL_CONTENDERS | CONTENDER_BIT(REDISSON_FAIR))
#define LOCAL_CACHES \
    (CONTENDER_BIT(ANNOTATION) | CONTENDER_BIT(REDISSON) | CONTENDER_BIT(RUEIDISASIDE))

/* A sample must be longer than `wait_ms`, or no call could be refused. */
#define MANY_PROCESSES(wait, percent)                                               \
    .spread = 1, .processes = 32, .wait_ms = (wait), .duration_percent = (percent), \
    .summarized = true

/* Each write waits for fsync, so a sample is longer to have enough calls. */
#define ZOOKEEPER_ROW(name, title, threads, target, ...) \
    {"zookeeper-" name,                                  \
     "ZooKeeper, " title,                                \
     "lock",                                             \
     LOCKED_CONTENDERS | CONTENDER_BIT(CURATOR),         \
     threads,                                            \
     target,                                             \
     .duration_percent = 500,                            \
     .setup = ON_ZOOKEEPER,                              \
     .summarized = true,                                 \
     __VA_ARGS__}

/* The 64-thread row is first, because it warms the JVM for the other in fewer samples. */
#define DATA_ROW(name, title, operation, contenders, threads, size, target) \
    {name,                                                                  \
     title,                                                                 \
     operation,                                                             \
     contenders,                                                            \
     threads,                                                               \
     target,                                                                \
     .value_size = (size),                                                  \
     .duration_percent = 40}
#define SMALL_VALUES(id, title_prefix, contenders)                              \
    DATA_ROW(id "-64", title_prefix ", 64 threads", id, contenders, 64, 16, 2), \
        DATA_ROW(id "-1", title_prefix ", 1 thread", id, contenders, 1, 16, 2)
#define BOTH_SIZES(id, title_prefix, contenders)                                                  \
    SMALL_VALUES(id, title_prefix, contenders),                                                   \
        DATA_ROW(id "-64-large", title_prefix ", 64 threads, 100 kB", id, contenders, 64, 100000, \
                 1),                                                                              \
        DATA_ROW(id "-1-large", title_prefix ", 1 thread, 100 kB", id, contenders, 1, 100000, 1)

/* Rows with the same `setup` are adjacent, because each change of it starts new servers. */
const struct workload workloads[] = {
    {"many", "32 processes, one key", "timed-lock", WITH_REDISSON_FAIR, 1, 6,
     MANY_PROCESSES(300, 300), .max_commands = 20, .charted = true},
    {"many-fair", "32 processes, fair lock", "timed-fair", LOCKED_AND_REDISSON, 1, 6,
     MANY_PROCESSES(300, 300), .charted = true},
    {"many-1ms", "32 processes, one key, 1 ms body", "timed-lock", WITH_REDISSON_FAIR, 1,
     MANY_PROCESSES(300, 300), .body_us = 1000, .min_held_share = 0.85},
    {"many-10ms", "32 processes, one key, 10 ms body", "timed-lock", WITH_REDISSON_FAIR, 1,
     MANY_PROCESSES(1000, 650), .body_us = 10000, .min_held_share = 0.85},
    {"processes", "4 processes of 4 threads, one key, 20 µs body", "lock", ALL_CONTENDERS, 4, 5, 1,
     .spread = 1, .processes = 4, .body_us = 20},

    {"1", "1 thread", "lock", ALL_CONTENDERS, 1, 4, 1.2, .summarized = true, .charted = true},
    {"2", "2 threads, own keys", "lock", ALL_CONTENDERS, 2, 4, 1.2, .summarized = true},
    {"8", "8 threads, own keys", "lock", ALL_CONTENDERS, 8, 4, 1.2, .summarized = true},
    {"64", "64 threads, own keys", "lock", ALL_CONTENDERS, 64, 10, 2.5, .summarized = true,
     .charted = true},
    {"one-key", "16 threads, one key", "lock", ALL_CONTENDERS, 16, 50, 1, .spread = 1,
     .summarized = true, .charted = true},
    {"event-loop", "1 thread, 1,000 acquisitions in flight", "event-loop", API_AND_REDISSON, 1, 5,
     .in_flight = 1000, .duration_percent = 300, .summarized = true, .charted = true},
    {"fair", "16 threads, fair lock", "fair", LOCKED_AND_REDISSON, 16, 3, .spread = 1},
    {"read", "16 threads, read lock", "read", LOCKED_AND_REDISSON, 16, 20, .spread = 1,
     .holders = 16},
    {"write", "16 threads, write lock", "write", LOCKED_AND_REDISSON, 16, 2, .spread = 1},
    {"fenced", "16 threads, fenced lock", "fenced", LOCKED_AND_REDISSON, 16, 4, .spread = 1,
     .summarized = true},
    {"4-keys", "16 threads, 4 keys a call", "multi", LOCKED_AND_REDISSON, 16, 8, .keys = 4},
    {"reentry", "Re-entry", "reentry", LOCKED_AND_REDISSON, 1, .target_vs_java = 1000,
     .summarized = true},
    {"reentry-unread", "Re-entry, status not read", "reentry",
     CONTENDER_BIT(ANNOTATION) | CONTENDER_BIT(REDISSON), 1, .target_vs_java = 1000,
     .locked_operation = "reentry-unread", .summarized = true},
    {"async-1", "1 thread, non-blocking calls", "async", API_AND_REDISSON, 1, .target_vs_java = 2},
    {"async-64", "64 threads, non-blocking calls", "async", API_AND_REDISSON, 64,
     .target_vs_java = 2},
    {"limited", "16 threads, own LIMITED keys", "limited", LOCKED_AND_REDISSON, 16, 4,
     .summarized = true},
    {"limited-shared", "16 threads, LIMITED to 4", "limited", LOCKED_AND_REDISSON, 16, 4,
     .spread = 1, .holders = 4},
    {"semaphore", "16 threads, own semaphores", "semaphore", API_AND_REDISSON, 16, 4,
     .summarized = true},
    {"semaphore-shared", "16 threads, semaphore of 4", "semaphore", API_AND_REDISSON, 16, 4,
     .spread = 1, .holders = 4, .summarized = true},
    {"permit", "16 threads, own expirable semaphores", "permit", API_AND_REDISSON, 16,
     .target_vs_java = 4},
    {"throttled", "16 threads, one rate limit", "throttled", LOCKED_AND_REDISSON, 16, 4,
     .spread = 1, .holders = 16, .summarized = true},
    {"latch", "16 threads, own latches", "latch", API_AND_REDISSON, 16, 4, .summarized = true},

    {"512", "512 threads, own keys", "lock", ALL_CONTENDERS, 512, 1, .target_vs_others = 1},
    {"long-keys", "16 threads, own 1 kB keys", "lock", ALL_CONTENDERS, 16, 1, 1, .key_size = 1000},
    {"skewed", "64 threads, 1,000 skewed keys", "lock", ALL_CONTENDERS, 64, 1, 1, .spread = 1000},
    {"slow-body", "64 threads, own keys, 1 ms body", "lock", ALL_CONTENDERS, 64, 1, 1,
     .body_us = 1000},
    {"32-keys", "16 threads, 32 keys a call", "multi", API_AND_REDISSON, 16, 1, .keys = 32},

    BOTH_SIZES("bucket", "Bucket", API_AND_REDISSON),
    SMALL_VALUES("atomic", "Atomic long", API_AND_REDISSON),
    BOTH_SIZES("map", "Map", API_AND_REDISSON),
    BOTH_SIZES("set", "Set", API_AND_REDISSON),
    BOTH_SIZES("sorted", "Sorted set", API_AND_REDISSON),
    BOTH_SIZES("list", "List", API_AND_REDISSON),
    BOTH_SIZES("queue", "Queue", API_AND_REDISSON),
    BOTH_SIZES("deque", "Deque", API_AND_REDISSON),
    BOTH_SIZES("blocking", "Blocking queue", API_AND_REDISSON),
    BOTH_SIZES("delayed", "Delayed queue", API_AND_REDISSON),
    SMALL_VALUES("bitset", "Bit set", API_AND_REDISSON),
    SMALL_VALUES("geo", "Geo", API_AND_REDISSON),
    BOTH_SIZES("bloom", "Bloom filter", API_AND_REDISSON),
    BOTH_SIZES("topic", "Topic", API_AND_REDISSON),
    BOTH_SIZES("local-map", "Local map", API_AND_REDISSON),
    BOTH_SIZES("transaction", "Transaction", API_AND_REDISSON),
    BOTH_SIZES("cached", "CACHED", CONTENDER_BIT(ANNOTATION) | CONTENDER_BIT(REDISSON)),
    DATA_ROW("idempotent-first", "IDEMPOTENT, first call, 1 thread", "idempotent-first",
             CONTENDER_BIT(ANNOTATION), 1, 16, 0),
    DATA_ROW("idempotent-replay", "IDEMPOTENT, replay, 1 thread", "idempotent-replay",
             CONTENDER_BIT(ANNOTATION), 1, 16, 0),
    {"cached-local-64", "Local cache hit, 64 threads", "cached-local", LOCAL_CACHES, 64,
     .target_vs_others = 2, .value_size = 16, .max_reads = 0.01, .summarized = true},
    {"cached-local-1", "Local cache hit, 1 thread", "cached-local", LOCAL_CACHES, 1,
     .target_vs_others = 2, .value_size = 16, .max_reads = 0.01, .summarized = true},

    {"one-core-1", "1 thread, one core", "lock", ALL_CONTENDERS, 1, 1, 1, .setup = ON_ONE_CORE},
    {"one-core-64", "64 threads, one core", "lock", ALL_CONTENDERS, 64, 1, 1, .setup = ON_ONE_CORE},

    {"tls", "64 threads over TLS", "lock", LOCKED_AND_REDISSON, 64, 2, .setup = OVER_TLS},
    {"replica", "64 threads with a replica", "lock", LOCKED_AND_REDISSON, 64, 2,
     .setup = WITH_REPLICA},
    {"cluster", "64 threads on a cluster", "lock", LOCKED_AND_REDISSON, 64, 2, .setup = ON_CLUSTER},
    {"delay", "64 threads, 1 ms of added delay", "lock", ALL_CONTENDERS, 64, 1, 1,
     .setup = WITH_DELAY},
    {"release-async", "1 thread, 1 ms of added delay, release=async", "lock",
     CONTENDER_BIT(ANNOTATION) | LOCK_PEERS, 1, 1.9, 1.9, .locked_operation = "release-async",
     .setup = WITH_DELAY, .summarized = true},

    ZOOKEEPER_ROW("64", "64 threads, own keys", 64, 2),
    ZOOKEEPER_ROW("1", "1 thread", 1, 1),
    ZOOKEEPER_ROW("one-key", "16 threads, one key", 16, 10, .spread = 1),
    ZOOKEEPER_ROW("many", "32 processes, one key", 1, 0, .spread = 1, .processes = 32),
};

const size_t workload_count = sizeof workloads / sizeof *workloads;
