#include "faults/request_checker.h"

#include "support/require.h"

#include <inttypes.h>
#include <stdlib.h>

static void record_violation(struct check_result *result, FILE *out, const char *what,
                             const struct request *request) {
    if (++result->violations[RULE_IDEMPOTENCY] <= EXAMPLES_PER_RULE && out != nullptr)
        fprintf(out, "%s: %s\n  worker %d, key %" PRId64 ", %s, called %.6f, entered %.6f\n",
                get_rule_name(RULE_IDEMPOTENCY), what, request->worker, request->key,
                request->returned ? locked_status_name(request->status) : "killed",
                (double)request->called / 1e6, (double)request->entered / 1e6);
}

/* A result is the index of the request whose body ran. */
static bool has_valid_outcome(const struct history *history, const struct request *request) {
    if (request->entered)
        return (request->status == LOCKED_OK || request->status == LOCKED_LOST) &&
               !request->is_replayed && request->result == request - history->requests;
    if (!request->is_replayed)
        return request->status == LOCKED_BUSY || request->status == LOCKED_UNAVAILABLE ||
               request->status == LOCKED_INCOMPLETE;
    return request->status == LOCKED_OK && request->result >= 0 &&
           request->result < history->request_count && history->requests[request->result].entered &&
           history->requests[request->result].key == request->key;
}

static int compare_runs(const void *left, const void *right) {
    const struct request *a = left, *b = right;
    int64_t difference = a->key != b->key ? a->key - b->key : a->entered - b->entered;
    return (difference > 0) - (difference < 0);
}

/* `first` entered its body before `second`, but may have been called later. */
static bool may_have_lost_record(const struct history *history, const struct request *first,
                                 const struct request *second) {
    int64_t called = first->called < second->called ? first->called : second->called;
    for (const struct fault *fault = history->faults;
         fault < history->faults + history->fault_count; fault++)
        if (fault->data_loss != DATA_KEPT && !fault->keeps_records &&
            fault->began <= second->entered && called <= fault->data_lost_by)
            return true;
    return false;
}

void check_requests(const struct history *history, struct check_result *result, FILE *out) {
    if (history->request_count == 0)
        return;
    struct request *runs = allocate_zeroed(history->request_count * sizeof *runs);
    size_t run_count = 0;
    for (const struct request *request = history->requests;
         request < history->requests + history->request_count; request++) {
        if (request->entered)
            runs[run_count++] = *request;
        result->replay_count += request->is_replayed;
        result->incomplete_count += request->status == LOCKED_INCOMPLETE;
        if (request->returned && !has_valid_outcome(history, request))
            record_violation(result, out, "the status or result misreports the call", request);
    }
    result->request_run_count = (long)run_count;
    qsort(runs, run_count, sizeof *runs, compare_runs);
    for (size_t i = 1; i < run_count; i++)
        if (runs[i].key == runs[i - 1].key &&
            !may_have_lost_record(history, &runs[i - 1], &runs[i]))
            record_violation(result, out, "a body ran twice", &runs[i]);
    free(runs);
}
