#include "data/cache/claim.h"

#include "data/cache/poll.h"
#include "data/cache/result.h"

static void refuse(const struct claim_attempt *attempt, enum locked_status status,
                   const char *cause, struct error *error) {
    locked_fail(error, status, "%s %s",
                locked_quote_key(get_user_key(attempt->claim.keys->ids)).text, cause);
}

static void replay_result(struct claim_attempt *attempt, const struct idempotency_record *record,
                          struct locked_lookup *lookup, struct error *error) {
    lookup->hit = strcmp(record->format.text, attempt->format.text) == 0 &&
                  locked_result_decode(attempt->options.codec, &record->result, lookup);
    attempt->is_lost = lookup->hit && record->is_lost;
    if (!lookup->hit)
        refuse(attempt, LOCKED_CONFLICT,
               "has run, but its result cannot be decoded: it has another type or codec", error);
}

/* For a record of another call. LOCKED_BUSY means that the caller may wait. */
static void handle_record(struct claim_attempt *attempt, const struct idempotency_record *record,
                          struct locked_lookup *lookup, struct error *error) {
    if (record->state == IDEMPOTENCY_ABSENT)
        locked_fail(error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    else if (strcmp(record->fingerprint.text, attempt->claim.fingerprint.text) != 0)
        refuse(attempt, LOCKED_CONFLICT, "was first used with other arguments", error);
    else if (record->state == IDEMPOTENCY_COMPLETED)
        replay_result(attempt, record, lookup, error);
    else if (attempt->is_own_token(record->token))
        refuse(attempt, LOCKED_DEADLOCK, "would wait for the result of a call on its own thread",
               error);
    else if (record->state == IDEMPOTENCY_RUNNING)
        refuse(attempt, LOCKED_BUSY, "is still running in its first call", error);
    else
        refuse(attempt, LOCKED_INCOMPLETE,
               "began to run and stored no result; check its effects, then clear it with "
               "locked_clear_idempotent() or lockedctl clear",
               error);
}

static bool is_retryable(const struct error *error) {
    return error->status == LOCKED_BUSY ||
           (error->status == LOCKED_UNAVAILABLE && error->transient);
}

void locked_claim_or_replay(struct data_call *call, struct cache_backend *backend,
                            struct claim_attempt *attempt, struct locked_lookup *lookup) {
    const struct idempotency_operations *operations = backend->operations->idempotency;
    struct idempotency_claim *claim = &attempt->claim;
    struct poll_state poll = {.key = get_user_key(claim->keys->ids),
                              .ttl_ms = attempt->options.ttl,
                              .interrupt_count = locked_session_get_interrupt_count(call->session),
                              .started_at = get_clock_time(backend->clock)};
    poll.deadline = add_ms(poll.started_at, attempt->options.wait);
    nanos now;
    do {
        struct idempotency_record record = {};
        call->error.status = LOCKED_OK;
        if (operations->claim(backend, claim, &record, &call->error) && !claim->is_granted)
            handle_record(attempt, &record, lookup, &call->error);
        locked_value_free(&record.result);
        if (call->error.status == LOCKED_BUSY && !attempt->is_contended) {
            attempt->is_contended = true;
            locked_add_to_counter(attempt->metrics, GAUGE_WAITING, 1);
        }
        now = get_clock_time(backend->clock);
    } while (is_retryable(&call->error) && now < poll.deadline &&
             locked_sleep_until_next_poll(call, &poll, now));
    if (attempt->is_contended)
        locked_add_to_counter(attempt->metrics, GAUGE_WAITING, -1);
    if (claim->has_unanswered_request && !claim->is_granted)
        operations->roll_back(backend, claim);
}
