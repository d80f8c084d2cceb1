/* IDEMPOTENT and locked_idempotent(): one call, from its claim to the end of its body. */
#include <errno.h>
#include <locked/idempotent.h>
#include <locked/internal/woven_idempotent.h>
#include <stdlib.h>

#include "core/fork.h"
#include "data/cache/claim.h"
#include "data/cache/result.h"
#include "guard/outcome.h"
#include "guard/verification.h"
#include "sync/context/call_span.h"
#include "sync/context/cleanup_stack.h"
#include "sync/context/options.h"
#include "telemetry/log.h"
#include "telemetry/metrics.h"

struct idempotent_call {
    struct cleanup_handler cleanup; /* while the body runs */
    struct claim_attempt attempt;
    struct key_list keys;
    struct span *span; /* nullptr unless the call is traced */
    nanos entered_at;
};

static void abandon_call(struct cleanup_handler *cleanup);

static struct idempotent_call *get_call(struct cleanup_handler *cleanup) {
    return CONTAINER_OF(cleanup, struct idempotent_call, cleanup);
}

static bool is_inherited(const struct cleanup_handler *cleanup) {
    return cleanup->fork_generation != get_fork_generation();
}

static bool is_own_token(uint64_t token) {
    for (auto cleanup = locked_cleanup_get_newest(); cleanup != nullptr; cleanup = cleanup->older)
        if (cleanup->abandon == abandon_call && !is_inherited(cleanup) &&
            get_call(cleanup)->attempt.claim.registration.id == token)
            return true;
    return false;
}

static struct locked_bytes get_key(const struct idempotent_call *idempotent) {
    return idempotent->attempt.claim.keys != nullptr ? get_user_key(idempotent->keys.ids)
                                                     : LITERAL("");
}

static void free_call(struct idempotent_call *idempotent, enum locked_status status) {
    if (idempotent->span != nullptr)
        locked_span_end(idempotent->span, status, read_clock());
    locked_keys_free(&idempotent->keys);
    free(idempotent);
}

static bool read_options(const struct locked_options *given, struct locked_options *options,
                         struct error *error) {
    return locked_options_read(given, options, error) &&
           locked_result_check_options(options, error) &&
           locked_check_range("on_incomplete", options->on_incomplete, LOCKED_INCOMPLETE_REFUSE,
                              LOCKED_INCOMPLETE_RUN, error) &&
           ((!options->local && options->stale_ttl == 0) ||
            locked_fail(error, LOCKED_INVALID, "local and stale_ttl apply only to caches"));
}

static void claim_key(struct data_call *call, struct idempotent_call *idempotent,
                      const struct locked_part *parts, size_t part_count,
                      struct locked_lookup *lookup) {
    struct claim_attempt *attempt = &idempotent->attempt;
    size_t key_part_count = 0;
    while (key_part_count < part_count && parts[key_part_count].type != LOCKED_PART_NEXT_KEY)
        key_part_count++;
    if (!locked_data_begin(call, DATA_IDEMPOTENCY, attempt->options.client) ||
        !locked_cache_build_names_in(call, IDEMPOTENCY_NAMESPACE, parts, key_part_count,
                                     &idempotent->keys))
        return;
    attempt->claim.keys = &idempotent->keys;
    attempt->claim.replaces_incomplete = attempt->options.on_incomplete == LOCKED_INCOMPLETE_RUN;
    attempt->format = locked_compute_result_format(lookup, attempt->options.codec);
    attempt->is_own_token = is_own_token;
    struct cache_backend *backend = locked_cache_get_backend(call);
    if (backend == nullptr ||
        !locked_compute_fingerprint(parts, key_part_count, part_count, &attempt->claim.fingerprint,
                                    &call->error))
        return;
    idempotent->span = begin_call_span(idempotent->attempt.metrics, LOCKED_ANNOTATION_IDEMPOTENT,
                                       &idempotent->keys);
    locked_claim_or_replay(call, backend, attempt, lookup);
}

static void record_entry_metrics(const struct idempotent_call *idempotent, nanos started_at,
                                 enum locked_status status) {
    const struct claim_attempt *attempt = &idempotent->attempt;
    nanos waited = idempotent->entered_at - started_at;
    if (idempotent->span != nullptr)
        locked_span_end_wait(idempotent->span, status == LOCKED_OK, attempt->is_contended,
                             started_at, idempotent->entered_at);
    if (status != LOCKED_OK) {
        locked_record_refusal(idempotent->attempt.metrics, get_key(idempotent), waited, status);
        return;
    }
    locked_record_acquisition(idempotent->attempt.metrics, get_key(idempotent), waited,
                              attempt->is_contended);
    if (!attempt->claim.is_granted)
        locked_add_to_counter(idempotent->attempt.metrics, COUNTER_REPLAYS, 1);
}

static void report_lost_replay(struct locked_guard *guard, struct locked_bytes key) {
    struct error loss;
    locked_fail(
        &loss, LOCKED_LOST,
        "the first call of %s lost a lock or an eviction; its body ran, and this is its result",
        locked_quote_key(key).text);
    locked_report_guard_loss(guard, &loss);
}

/* `site` may be nullptr. After true without `lookup->hit`, the caller must end the call. */
bool locked_claim_record(struct locked_guard *guard, struct locked_call_site *site,
                         const struct locked_options *options, const struct locked_part *parts,
                         size_t part_count, struct locked_lookup *lookup) {
    int saved_errno = errno;
    nanos started_at = read_clock();
    struct idempotent_call *idempotent = calloc(1, sizeof *idempotent);
    if (idempotent == nullptr) {
        locked_data_fail_no_memory();
        return locked_refuse_call(guard, site);
    }
    idempotent->attempt.metrics = locked_get_site_metrics(site);
    idempotent->attempt.claim.function = site != nullptr ? site->info.function : "";
    struct data_call call = {};
    if (read_options(options, &idempotent->attempt.options, &call.error))
        claim_key(&call, idempotent, parts, part_count, lookup);
    idempotent->entered_at = read_clock();
    bool is_granted = idempotent->attempt.claim.is_granted;
    if (is_granted) {
        idempotent->cleanup = (struct cleanup_handler){
            .frame = lookup, .session = call.session, .abandon = abandon_call};
        locked_cleanup_push(&idempotent->cleanup);
        lookup->call_number = idempotent->cleanup.number;
    }
    record_entry_metrics(idempotent, started_at, call.error.status);
    errno = saved_errno;
    enum locked_status status = locked_data_end(&call);
    if (status != LOCKED_OK)
        locked_set_refusal(
            locked_get_reported_site(idempotent->attempt.metrics, LOCKED_ANNOTATION_IDEMPOTENT),
            get_key(idempotent));
    guard->is_body_skipped = guard->is_replayed = lookup->hit;
    if (idempotent->attempt.is_lost)
        report_lost_replay(guard, get_key(idempotent));
    if (!is_granted)
        free_call(idempotent, idempotent->attempt.is_lost ? LOCKED_LOST : status);
    return status == LOCKED_OK || locked_refuse_call(guard, site);
}

/* Sets `cause` if the store does not confirm it. */
static void release_claim(const struct idempotent_call *idempotent,
                          const struct claim_release *release, struct error *cause) {
    if (is_inherited(&idempotent->cleanup)) {
        locked_fail(cause, LOCKED_LOST, "its record belongs to the parent process");
        return;
    }
    struct data_call call = {};
    struct cache_backend *backend =
        locked_cache_begin_call(&call, idempotent->attempt.options.client);
    if (backend == nullptr || !backend->operations->idempotency->release(
                                  backend, &idempotent->attempt.claim, release, &call.error))
        *cause = call.error;
    locked_data_release_session(&call);
}

/* Frees the call. Sets `loss` to LOCKED_LOST, and logs it, if the record may not reflect the call.
 * It fills in the `format` and `ttl_ms` of `release`. */
static void finish_call(struct idempotent_call *idempotent, struct claim_release release,
                        struct error *loss) {
    struct claim_attempt *attempt = &idempotent->attempt;
    release.format = attempt->format;
    release.ttl_ms = attempt->options.ttl;
    struct error cause = {};
    char *storage = nullptr;
    if (release.ending == CLAIM_ABANDON)
        locked_fail(&cause, LOCKED_INCOMPLETE, "its body did not complete");
    if (release.ending == CLAIM_STORE &&
        !locked_result_encode(attempt->options.codec, &release.result, &storage)) {
        locked_fail(&cause, LOCKED_INCOMPLETE,
                    "the codec failed, or the result is larger than LOCKED_MAX_VALUE_SIZE");
        release.ending = CLAIM_ABANDON;
    }
    release_claim(idempotent, &release, &cause);
    stop_lease(&attempt->claim.registration);
    free(storage);
    locked_cleanup_remove(&idempotent->cleanup);
    if (cause.status != LOCKED_OK) {
        locked_fail(loss, LOCKED_LOST, "the outcome of %s may not be recorded: %s",
                    locked_quote_key(get_key(idempotent)).text, cause.text);
        locked_log(LOG_LOSS, "%s", loss->text);
        locked_record_loss(idempotent->attempt.metrics, get_key(idempotent));
    }
    enum locked_status status = release.is_lost ? LOCKED_LOST : loss->status;
    locked_record_hold_end(idempotent->attempt.metrics, get_key(idempotent),
                           read_clock() - idempotent->entered_at, status);
    free_call(idempotent, status);
}

/* finish_call() that keeps errno and the last error. `cleanup` is nullptr if the call is not this
 * thread's. */
static void end_call(struct cleanup_handler *cleanup, struct claim_release release,
                     struct error *loss) {
    int saved_errno = errno;
    struct last_error saved_error;
    locked_last_error_save(&saved_error);
    if (cleanup != nullptr)
        finish_call(get_call(cleanup), release, loss);
    else
        locked_fail(loss, LOCKED_LOST,
                    "the call unwound or changed thread before its result was stored");
    locked_last_error_restore(&saved_error);
    errno = saved_errno;
}

static void abandon_call(struct cleanup_handler *cleanup) {
    end_call(cleanup, (struct claim_release){.ending = CLAIM_ABANDON}, &(struct error){});
}

bool locked_cancel_unless_run(struct locked_guard *guard, struct locked_lookup *lookup) {
    locked_end_inner_call(guard);
    if (has_body_begun(guard))
        return true;
    end_call(locked_cleanup_find(lookup, lookup->call_number),
             (struct claim_release){.ending = CLAIM_CANCEL}, &(struct error){});
    return false;
}

void locked_complete_record(struct locked_guard *guard, struct locked_lookup *lookup,
                            const void *result, bool is_excluded) {
    /* It has no result, but a second run would repeat what preceded the refused block. */
    if (guard->is_body_partial && !is_excluded) {
        abandon_call(locked_cleanup_find(lookup, lookup->call_number));
        return;
    }
    /* The locks of outer annotations are released only after the record is written. */
    if (!is_excluded && !guard->lost)
        locked_verify_guard(guard);
    struct claim_release release = {
        .ending = is_excluded ? CLAIM_REMOVE : CLAIM_STORE,
        .result = result != nullptr ? locked_binary(result, lookup->size) : LITERAL(""),
        .is_lost = guard->lost};
    struct error loss = {};
    end_call(locked_cleanup_find(lookup, lookup->call_number), release, &loss);
    if (loss.status != LOCKED_OK)
        locked_report_guard_loss(guard, &loss);
}

/* It has a guard, as a wrapper does, so that an exception or a jump out of `body` ends the call. */
[[gnu::noinline]] static void run_plain_call(const char *key, struct locked_bytes fingerprint,
                                             const struct locked_options *options,
                                             struct locked_lookup *lookup, locked_compute_fn *body,
                                             void *context) {
    [[gnu::cleanup(locked_leave)]] struct locked_guard guard = LOCKED_NEW_GUARD;
    LOCKED_RECORD_FRAME(guard);
    struct locked_part parts[] = {
        make_key_part(key),
        {.type = LOCKED_PART_NEXT_KEY},
        {.type = LOCKED_PART_BYTES, .data = fingerprint.data, .size = fingerprint.size}};
    if (locked_claim_record(&guard, nullptr, options, parts, COUNT_OF(parts), lookup) &&
        !lookup->hit)
        locked_complete_record(&guard, lookup, lookup->result, !body(lookup->result, context));
}

enum locked_status locked_idempotent(const char *key, struct locked_bytes fingerprint,
                                     const char *format, const struct locked_options *options,
                                     void *result, size_t size, locked_compute_fn *body,
                                     void *context) {
    if (format == nullptr || body == nullptr || (result == nullptr && size > 0))
        return locked_data_refuse(locked_named(key),
                                  "format and body must not be NULL, nor result unless size is 0");
    struct locked_lookup lookup = {.format = format, .result = result, .size = size};
    run_plain_call(key, fingerprint, options, &lookup, body, context);
    return locked_report_refusal(locked_last_status()); /* sets errno, also for LOCKED_LOST */
}
