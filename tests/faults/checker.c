#include "faults/checker.h"

#include "faults/request_checker.h"
#include "support/require.h"

#include <inttypes.h>
#include <stdlib.h>

struct checker {
    const struct history *history;
    FILE *out;
    struct check_result result;
};

const char *get_rule_name(enum rule rule) {
    static const char *const names[RULE_COUNT] = {"exclusion", "restore",      "tokens", "counter",
                                                  "status",    "notification", "bound",  "progress",
                                                  "cleanup",   "idempotency"};
    return names[rule];
}

long count_violations(const struct check_result *result) {
    long count = 0;
    for (int rule = 0; rule < RULE_COUNT; rule++)
        count += result->violations[rule];
    return count;
}

static double to_seconds(int64_t time) {
    return (double)time / 1e6;
}

static void describe_call(const struct checker *checker, const struct call *call) {
    static const char *const names[OPERATIONS] = {"exclusive", "fixed lease", "list",   "read",
                                                  "write",     "fair",        "fenced", "limited"};
    fprintf(checker->out,
            "  worker %d, %s on %d and %d, token %" PRIu64 ", %s\n"
            "    called %.6f, entered %.6f, last held %.6f, left %.6f, returned %.6f\n",
            call->worker, names[call->operation], call->key, call->second_key, call->token,
            call->returned ? locked_status_name(call->status) : "killed", to_seconds(call->called),
            to_seconds(call->entered), to_seconds(call->last_held_at), to_seconds(call->left),
            to_seconds(call->returned));
}

static void describe_faults_near(const struct checker *checker, int64_t time) {
    const struct history *history = checker->history;
    int64_t margin = history->parameters.watchdog_ms * MS;
    for (const struct fault *fault = history->faults;
         fault < history->faults + history->fault_count; fault++)
        if (fault->began <= time + margin && time <= fault->healed + margin)
            fprintf(checker->out, "  fault \"%s\" from %.6f to %.6f\n", fault->name,
                    to_seconds(fault->began), to_seconds(fault->healed));
}

/* Counts a violation of `rule`. Either call may be nullptr. Returns whether it was printed. */
static bool record_violation(struct checker *checker, enum rule rule, const char *what,
                             const struct call *call, const struct call *other) {
    if (++checker->result.violations[rule] > EXAMPLES_PER_RULE || !checker->out)
        return false;
    fprintf(checker->out, "%s: %s\n", get_rule_name(rule), what);
    if (other)
        describe_call(checker, other);
    if (call) {
        describe_call(checker, call);
        describe_faults_near(checker, call->entered ? call->entered : call->called);
    }
    return true;
}

static bool has_ended_with(const struct call *call, enum locked_status status) {
    return call->returned && call->status == status;
}

/* Returns the time until which `call` considered its lock held, or 0. With LOCKED_OK that is the
 * end of the body. */
static int64_t get_held_until(const struct call *call) {
    return has_ended_with(call, LOCKED_OK) ? call->left : call->last_held_at;
}

/* Rules about a single call */

static void check_status(struct checker *checker, const struct call *call) {
    struct check_result *result = &checker->result;
    bool ran = has_ended_with(call, LOCKED_OK) || has_ended_with(call, LOCKED_LOST);
    result->granted += ran;
    result->granted_by_operation[call->operation] += ran;
    result->lost += has_ended_with(call, LOCKED_LOST);
    result->busy += has_ended_with(call, LOCKED_BUSY);
    result->unavailable += has_ended_with(call, LOCKED_UNAVAILABLE);
    result->stale_write_count += call->write_rejected;
    if (!call->returned)
        return;
    bool is_refused = call->status == LOCKED_BUSY || call->status == LOCKED_UNAVAILABLE ||
                      (call->status == LOCKED_INTERRUPTED && call->is_cancelled);
    if (!ran && !is_refused)
        record_violation(checker, RULE_STATUS, "no injected fault explains this status", call,
                         nullptr);
    else if (ran != (call->entered != 0))
        record_violation(checker, RULE_STATUS, "the status misreports whether the body ran", call,
                         nullptr);
    else if (call->saw_loss && call->status != LOCKED_LOST)
        record_violation(checker, RULE_STATUS,
                         "the body saw a loss, but the status is not LOCKED_LOST", call, nullptr);
}

static int64_t get_stall_duration(const struct history *history, int worker, enum stall_cause cause,
                                  int64_t from, int64_t to) {
    int64_t total = 0;
    for (unsigned i = 0; i < history->stall_count && from < to; i++) {
        const struct stall *stall = &history->stalls[i];
        if (stall->worker == worker && stall->cause == cause && stall->began < to &&
            from < stall->ended)
            total += (stall->ended < to ? stall->ended : to) -
                     (stall->began > from ? stall->began : from);
    }
    return total;
}

int64_t get_unreachable_duration(const struct history *history, int worker, int64_t from,
                                 int64_t to) {
    return get_stall_duration(history, worker, STALL_NOT_RUNNING, from, to) +
           get_stall_duration(history, worker, STALL_NETWORK, from, to);
}

/* Returns the time by which `call` must have detected the data loss, extended by its worker's
 * stalls up to `time`. */
static int64_t get_notification_deadline(const struct history *history, const struct fault *fault,
                                         const struct call *call, int64_t time) {
    return fault->data_lost_by + NOTIFICATION_LIMIT_MS * MS +
           get_unreachable_duration(history, call->worker, fault->data_lost_by, time);
}

static void check_span(struct checker *checker, const struct call *call, int64_t from, int64_t to,
                       int64_t bound_ms, const char *what) {
    if (!to)
        to = checker->history->workers[call->worker].last_seen;
    int64_t overrun = to - from - bound_ms * MS;
    if (overrun > 0)
        overrun -= get_stall_duration(checker->history, call->worker, STALL_NOT_RUNNING, from, to);
    if (overrun > checker->result.worst_overrun_us)
        checker->result.worst_overrun_us = overrun;
    if (overrun > checker->history->parameters.slack_ms * MS)
        record_violation(checker, RULE_BOUND, what, call, nullptr);
}

static void check_bounds(struct checker *checker, const struct call *call) {
    int64_t timeout_ms = checker->history->parameters.timeout_ms;
    check_span(checker, call, call->called, call->entered ? call->entered : call->returned,
               call->wait_ms + timeout_ms, "the acquisition took too long");
    if (call->left)
        check_span(checker, call, call->left, call->returned, timeout_ms,
                   "the release took too long");
}

/* Rules about the calls on one key */

/* Whether `call` may have been running at `time` without having detected that its key was deleted,
 * or was lost in a restart while its worker could not reach the server. */
static bool may_have_deleted_key(const struct history *history, const struct call *call,
                                 int64_t time) {
    for (int i = 0; i < history->fault_count && !has_ended_with(call, LOCKED_OK); i++) {
        const struct fault *fault = &history->faults[i];
        bool has_missed_grace = fault->data_loss == DATA_LOST_IN_RESTART &&
                                get_unreachable_duration(history, call->worker, fault->began,
                                                         time) >= RESTART_GRACE_MS * MS / 2;
        if ((fault->data_loss == DATA_DELETED || has_missed_grace) && fault->began <= time &&
            time <= get_notification_deadline(history, fault, call, time))
            return true;
    }
    return false;
}

/* Whether `call` had a renewed lock when a server restarted empty, and had time to restore it. */
static bool must_restore(const struct history *history, const struct call *call) {
    for (int i = 0; i < history->fault_count && !call->has_fixed_lease; i++) {
        const struct fault *fault = &history->faults[i];
        if (fault->data_loss != DATA_LOST_IN_RESTART || call->entered > fault->began ||
            call->last_held_at < fault->began || call->left > fault->healed)
            continue;
        /* A stall before the restart may have used up most of the lease. */
        int64_t lease = history->parameters.watchdog_ms * MS;
        int64_t lease_start =
            call->called > fault->began - lease ? call->called : fault->began - lease;
        int64_t unavailable =
            fault->data_lost_by - fault->began +
            get_unreachable_duration(history, call->worker, lease_start, call->left);
        return unavailable < lease / 3 && unavailable < RESTART_GRACE_MS * MS / 2;
    }
    return false;
}

struct holders {
    const struct call **calls;
    size_t count;
};

static int compare_entry_times(const void *a, const void *b) {
    const struct call *const *first = a, *const *second = b;
    return ((*first)->entered > (*second)->entered) - ((*first)->entered < (*second)->entered);
}

/* Returns the calls that acquired the lock on `key`, or with `limit` its permits, in order of
 * entry. */
static struct holders collect_holders(const struct history *history, int key, bool limit) {
    struct holders holders = {allocate_zeroed((history->call_count + 1) * sizeof(struct call *)),
                              0};
    for (const struct call *call = history->calls; call < history->calls + history->call_count;
         call++)
        if (call->entered && (call->key == key || call->second_key == key) &&
            (call->operation == OP_LIMITED) == limit)
            holders.calls[holders.count++] = call;
    qsort((void *)holders.calls, holders.count, sizeof(struct call *), compare_entry_times);
    return holders;
}

static int count_permits(struct holders holders) {
    int count = 0;
    for (size_t i = 0; i < holders.count; i++)
        count += 1 + holders.calls[i]->extra_permit_count;
    return count;
}

/* A call among `active` that should have excluded `call`, or nullptr. */
static const struct call *find_conflict(const struct call *call, struct holders active) {
    if (call->operation == OP_LIMITED)
        return count_permits(active) + call->extra_permit_count >= PERMITS ? active.calls[0]
                                                                           : nullptr;
    for (size_t i = 0; i < active.count; i++)
        if (call->operation != OP_READ || active.calls[i]->operation != OP_READ)
            return active.calls[i];
    return nullptr;
}

/* A mutual exclusion rule: the time until which a call excludes others (0 if it never does), and
 * the handler for a call that entered before that time. */
struct exclusion_rule {
    int64_t (*get_end)(const struct history *history, const struct call *call);
    void (*handle_overlap)(struct checker *checker, const struct call *call, struct holders active);
};

static void find_overlaps(struct checker *checker, struct holders holders,
                          struct exclusion_rule rule) {
    struct holders active = {allocate_zeroed((holders.count + 1) * sizeof(struct call *)), 0};
    for (size_t i = 0; i < holders.count; i++) {
        const struct call *call = holders.calls[i];
        if (rule.get_end(checker->history, call) == 0)
            continue;
        for (size_t j = active.count; j-- > 0;)
            if (rule.get_end(checker->history, active.calls[j]) <= call->entered)
                active.calls[j] = active.calls[--active.count];
        if (find_conflict(call, active) != nullptr)
            rule.handle_overlap(checker, call, active);
        active.calls[active.count++] = call;
    }
    free((void *)active.calls);
}

static int64_t get_hold_end(const struct history *, const struct call *call) {
    return get_held_until(call);
}

/* find_conflict(), ignoring the calls that may have lost their keys undetected. */
static const struct call *find_unexcused_conflict(const struct checker *checker,
                                                  const struct call *call, struct holders active) {
    struct holders intact = {allocate_zeroed(active.count * sizeof(struct call *)), 0};
    for (size_t i = 0; i < active.count; i++)
        if (!may_have_deleted_key(checker->history, active.calls[i], call->entered))
            intact.calls[intact.count++] = active.calls[i];
    const struct call *conflict = find_conflict(call, intact);
    free((void *)intact.calls);
    return may_have_deleted_key(checker->history, call, call->entered) ? nullptr : conflict;
}

static void handle_hold_overlap(struct checker *checker, const struct call *call,
                                struct holders active) {
    const struct call *conflict = find_unexcused_conflict(checker, call, active);
    if (conflict == nullptr)
        checker->result.overlaps_after_deletion++;
    else
        record_violation(checker, RULE_EXCLUSION, "both calls considered the lock held", call,
                         conflict);
}

/* A restored lock is reported as lost, but excludes others until its body ends. */
static int64_t get_restored_hold_end(const struct history *history, const struct call *call) {
    return call->left != 0 && must_restore(history, call) ? call->left : get_held_until(call);
}

static void handle_restored_hold_overlap(struct checker *checker, const struct call *call,
                                         struct holders active) {
    if (find_unexcused_conflict(checker, call, active) == nullptr)
        return;
    for (size_t i = 0; i < active.count; i++)
        if (get_held_until(active.calls[i]) <= call->entered) {
            record_violation(checker, RULE_RESTORE, "a call entered a key that was to be restored",
                             call, active.calls[i]);
            return;
        }
}

static int64_t get_body_end(const struct history *, const struct call *call) {
    return call->left != 0 ? call->left : call->last_held_at;
}

static void count_entry_after_loss(struct checker *checker, const struct call *call,
                                   struct holders active) {
    bool follows_loss = false;
    for (size_t i = 0; i < active.count; i++)
        follows_loss |= get_held_until(active.calls[i]) <= call->entered;
    checker->result.entries_after_loss += follows_loss;
}

/* Tokens must increase, except that an in-flight call whose lock was lost may enter late with an
 * older token. */
static void check_tokens(struct checker *checker, struct holders holders) {
    const struct call *highest = nullptr;
    for (size_t i = 0; i < holders.count; i++) {
        const struct call *call = holders.calls[i];
        if (call->operation != OP_FENCED)
            continue;
        if (call->token > (highest ? highest->token : 0)) {
            highest = call;
            continue;
        }
        bool overtaken =
            highest && call->token < highest->token && call->called < highest->entered &&
            (!get_held_until(call) || may_have_deleted_key(checker->history, call, call->entered));
        if (!overtaken)
            record_violation(checker, RULE_TOKENS, "a token did not increase", call, highest);
    }
}

/* Each write adds one to what it read, so a value that was written twice is a lost update. */
static void check_counter(struct checker *checker, struct holders holders) {
    const struct call **writers = allocate_zeroed((holders.count + 1) * sizeof(struct call *));
    for (size_t i = 0; i < holders.count; i++) {
        const struct call *call = holders.calls[i];
        REQUIRE(call->written_value <= holders.count);
        if (call->written_value && writers[call->written_value])
            record_violation(checker, RULE_COUNTER, "an update was lost", call,
                             writers[call->written_value]);
        writers[call->written_value] = call;
    }
    free((void *)writers);
}

static void check_key(struct checker *checker, int key, bool limit) {
    struct holders holders = collect_holders(checker->history, key, limit);
    find_overlaps(checker, holders, (struct exclusion_rule){get_hold_end, handle_hold_overlap});
    find_overlaps(checker, holders,
                  (struct exclusion_rule){get_restored_hold_end, handle_restored_hold_overlap});
    find_overlaps(checker, holders, (struct exclusion_rule){get_body_end, count_entry_after_loss});
    check_tokens(checker, holders);
    check_counter(checker, holders);
    free((void *)holders.calls);
}

/* Rules about a single fault */

static void check_notification(struct checker *checker, const struct fault *fault) {
    const struct history *history = checker->history;
    for (const struct call *call = history->calls; call < history->calls + history->call_count;
         call++)
        if (call->entered && call->entered < fault->began && !fault->loads_snapshot &&
            get_held_until(call) >
                get_notification_deadline(history, fault, call, get_held_until(call)))
            record_violation(checker, RULE_NOTIFICATION,
                             "a holder did not detect the loss of its key in time", call, nullptr);
}

static bool has_resumed(const struct history *history, const struct fault *fault) {
    bool seen[WORKERS][SHORT_HOLD_KEYS] = {};
    const struct run_parameters *parameters = &history->parameters;
    int missing = parameters->live_worker_count * parameters->progress_key_count;
    for (const struct call *call = history->calls;
         missing > 0 && call < history->calls + history->call_count; call++) {
        if (call->called < fault->healed || call->called > fault->healed + RESUME_LIMIT_MS * MS ||
            call->key >= parameters->progress_key_count || !has_ended_with(call, LOCKED_OK))
            continue;
        for (int i = 0; i < parameters->live_worker_count; i++)
            if (fault->workers[i] == call->worker && !seen[i][call->key]) {
                seen[i][call->key] = true;
                missing--;
            }
    }
    return missing == 0;
}

static void check_fault(struct checker *checker, const struct fault *fault) {
    checker->result.faults++;
    if (fault->data_loss != DATA_KEPT) {
        checker->result.data_losses++;
        check_notification(checker, fault);
    }
    if (!has_resumed(checker->history, fault) &&
        record_violation(checker, RULE_PROGRESS, "work did not resume", nullptr, nullptr))
        describe_faults_near(checker, fault->healed);
}

static void check_cleanup(struct checker *checker) {
    const struct history *history = checker->history;
    if (history->keys_left > 0)
        record_violation(checker, RULE_CLEANUP, "keys remain in the store", nullptr, nullptr);
    for (int i = 0; i < history->worker_count; i++) {
        const struct worker *worker = &history->workers[i];
        if ((worker->threads_left > 0 || worker->descriptors_left > 0 || worker->exit_status) &&
            record_violation(checker, RULE_CLEANUP, "a worker did not exit cleanly", nullptr,
                             nullptr))
            fprintf(checker->out, "  worker %d: %d threads, %d descriptors, exit status %d\n", i,
                    worker->threads_left, worker->descriptors_left, worker->exit_status);
    }
}

struct check_result check_history(const struct history *history, FILE *out) {
    struct checker checker = {.history = history, .out = out};
    for (const struct call *call = history->calls; call < history->calls + history->call_count;
         call++) {
        if (!call->called)
            continue;
        checker.result.calls++;
        check_status(&checker, call);
        check_bounds(&checker, call);
    }
    for (int key = 0; key < history->parameters.key_count; key++) {
        check_key(&checker, key, false);
        check_key(&checker, key, true);
    }
    for (int i = 0; i < history->fault_count; i++)
        check_fault(&checker, &history->faults[i]);
    check_cleanup(&checker);
    check_requests(history, &checker.result, out);
    return checker.result;
}
