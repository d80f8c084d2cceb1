/* The record of all calls and faults on one deployment, real or simulated. Times are microseconds
 * on one clock, and are 0 until the event occurs. Each member is written immediately, so a record
 * in shared memory survives a killed worker. Only the used prefix of each array is ever accessed.
 */
#ifndef LOCKED_FAULTS_HISTORY_H
#define LOCKED_FAULTS_HISTORY_H

#include <locked/status.h>

#include <stdatomic.h>
#include <stdint.h>

#define MS 1000LL

/* The options and settings of the fault schedule. */
#define WAIT_MS 400
#define TIMEOUT_MS 600
#define WATCHDOG_MS 1500
#define FIXED_LEASE_MS 500
#define PERMITS 2
#define RESTART_GRACE_MS 2000

/* Scheduling delay allowed for a call, in addition to the stalls that its worker recorded. */
#define SLACK_MS 1000

/* How long a holder may take to notice that its key is gone. */
#define NOTIFICATION_LIMIT_MS 1000

/* Maximum time from the end of a fault until acquisitions succeed again. */
#define RESUME_LIMIT_MS 30000

enum {
    WORKERS = 4,         /* alive at one time */
    SHORT_HOLD_KEYS = 8, /* held for up to a millisecond */
    LONG_HOLD_KEYS = 3,  /* numbered after those, and held for up to two leases */
    KEYS = SHORT_HOLD_KEYS + LONG_HOLD_KEYS,

    MAX_CALLS = 1 << 24,
    MAX_REQUESTS = 1 << 22,
    MAX_STALLS = 1 << 20,
    MAX_FAULTS = 1 << 13
};

/* All kinds of lock compete for the same keys. */
enum operation {
    OP_EXCLUSIVE,
    OP_FIXED_LEASE,
    OP_LIST,
    OP_READ,
    OP_WRITE,
    QUORUM_OPERATIONS,
    OP_FAIR = QUORUM_OPERATIONS,
    OP_FENCED,
    OP_LIMITED,
    OPERATIONS
};

struct call {
    int64_t called, entered, left, returned;
    int64_t last_held_at; /* the latest time after which locked_still_held() was still true */
    int64_t wait_ms;      /* its `wait` option */
    uint64_t token;
    uint32_t written_value; /* the value that the fenced store accepted from it */
    int extra_permit_count; /* OP_LIMITED: its cost, less 1 */
    int worker;
    enum operation operation;
    int key, second_key; /* equal, unless the call acquires a key list */
    enum locked_status status;
    bool has_fixed_lease;
    bool saw_loss, write_rejected, is_cancelled;
};

/* One IDEMPOTENT call. */
struct request {
    int64_t called, entered, returned;
    int64_t key;
    long result; /* the index of the request whose body ran */
    int worker;
    enum locked_status status;
    bool is_replayed;
};

/* One worker process. The replacement of a killed worker gets the next index. */
struct worker {
    _Atomic int64_t last_seen;
    _Atomic int64_t last_success[SHORT_HOLD_KEYS]; /* when that call was made */
    atomic_int blocked_body_count;                 /* long bodies that wait for a fault */
    atomic_bool idle;
    atomic_bool must_exit; /* the next body calls exit() */
    int threads_left, descriptors_left, exit_status;
};

enum stall_cause {
    STALL_NOT_RUNNING, /* paused or not scheduled; extends every time limit */
    STALL_NETWORK      /* extends only the limits that need a reply from the store */
};

/* An interval in which a worker could not make progress. */
struct stall {
    int worker;
    int64_t began, ended;
    enum stall_cause cause;
};

enum data_loss {
    DATA_KEPT,
    DATA_DELETED,        /* on a running server, which grants the keys again at once */
    DATA_LOST_IN_RESTART /* every holder can reach the server, and restores its keys */
};

struct fault {
    char name[48];
    int64_t began, healed;
    enum data_loss data_loss;
    int64_t data_lost_by; /* every lock was removed between `began` and this time */
    bool keeps_records;   /* of IDEMPOTENT, despite `data_loss` */
    bool loads_snapshot;  /* a key may have survived the loss of data */
    int workers[WORKERS]; /* the workers that were running when the fault ended */
};

/* What the checker needs to know about the run that produced a history. */
struct run_parameters {
    int64_t timeout_ms, watchdog_ms;
    int64_t slack_ms;
    int live_worker_count;  /* at most WORKERS */
    int key_count;          /* at most KEYS */
    int progress_key_count; /* the first keys, which every worker acquires after each fault */
};

constexpr struct run_parameters FAULT_SCHEDULE_PARAMETERS = {.timeout_ms = TIMEOUT_MS,
                                                             .watchdog_ms = WATCHDOG_MS,
                                                             .slack_ms = SLACK_MS,
                                                             .live_worker_count = WORKERS,
                                                             .key_count = KEYS,
                                                             .progress_key_count = SHORT_HOLD_KEYS};

struct history {
    struct run_parameters parameters;
    atomic_uint call_count, stall_count, request_count;
    int worker_count, fault_count;
    long long keys_left;
    struct worker workers[WORKERS + MAX_FAULTS];
    struct fault faults[MAX_FAULTS];
    struct stall stalls[MAX_STALLS];
    struct request requests[MAX_REQUESTS];
    struct call calls[MAX_CALLS];
};

#endif
