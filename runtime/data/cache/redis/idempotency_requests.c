#include "data/cache/redis/idempotency_requests.h"

#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>

#include "data/cache/redis/redis_cache.h"
#include "data/command/command.h"
#include "data_scripts.h"

/* The elements of a reply from describe_record() in idempotency.lua. */
enum record_element {
    ELEMENT_STATE,
    ELEMENT_AGE,
    ELEMENT_TTL,
    ELEMENT_TOKEN,
    ELEMENT_FINGERPRINT,
    ELEMENT_FUNCTION,
    ELEMENT_FORMAT,
    ELEMENT_RESULT,
    ELEMENT_LOST,
    ELEMENT_COUNT
};

/* The caller frees `request->reply`, also after a failure. */
static bool send_request(struct redis_cache *cache, struct locked_bytes name,
                         struct redis_request *request, struct error *error) {
    request->keys = &name;
    request->key_count = 1;
    request->flags |= REQUEST_IDEMPOTENT | REQUEST_DATA;
    locked_redis_call(cache->context->redis, &request, 1, get_request_deadline(cache->context));
    request->keys = nullptr;
    return request->error.status == LOCKED_OK || locked_fail_for_key(error, name, &request->error);
}

static const char *get_text(const redisReply *element) {
    return element->type == REDIS_REPLY_STRING ? element->str : "";
}

static bool parse_record(redisReply *reply, struct idempotency_record *record,
                         struct error *error) {
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements != ELEMENT_COUNT ||
        (unsigned long long)reply->element[ELEMENT_STATE]->integer > IDEMPOTENCY_COMPLETED)
        return locked_fail(error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
    redisReply **elements = reply->element;
    record->state = (enum idempotency_state)elements[ELEMENT_STATE]->integer;
    record->age_ms = elements[ELEMENT_AGE]->integer;
    record->ttl_ms = elements[ELEMENT_TTL]->integer;
    record->token = strtoull(get_text(elements[ELEMENT_TOKEN]), nullptr, 10);
    (void)snprintf(record->fingerprint.text, sizeof record->fingerprint.text, "%s",
                   get_text(elements[ELEMENT_FINGERPRINT]));
    (void)snprintf(record->function, sizeof record->function, "%s",
                   get_text(elements[ELEMENT_FUNCTION]));
    (void)snprintf(record->format.text, sizeof record->format.text, "%s",
                   get_text(elements[ELEMENT_FORMAT]));
    record->is_lost = elements[ELEMENT_LOST]->type == REDIS_REPLY_STRING;
    locked_reply_move_value(&elements[ELEMENT_RESULT], &record->result);
    return record->state != IDEMPOTENCY_COMPLETED || record->result.data != nullptr ||
           locked_fail(error, LOCKED_UNAVAILABLE, MESSAGE_UNEXPECTED_REPLY);
}

static bool start_claim_lease(struct redis_cache *cache, struct idempotency_claim *claim,
                              struct error *error) {
    int64_t lease_ms = cache->context->settings->watchdog_ms;
    struct background_request renewal = {
        .script = &locked_idempotency_update_lua,
        .args = {LITERAL("renew"), UNSIGNED(claim->registration.id), INTEGER(lease_ms)},
        .arg_count = 3};
    claim->registration.lease =
        locked_lease_start(&cache->renewer, claim->keys, &renewal, lease_ms, true);
    claim->is_granted = claim->registration.lease != nullptr;
    claim->has_unanswered_request |= !claim->is_granted; /* so that it is rolled back */
    return claim->is_granted || locked_fail_no_memory(error);
}

static bool claim_record(struct cache_backend *backend, struct idempotency_claim *claim,
                         struct idempotency_record *record, struct error *error) {
    struct redis_cache *cache = get_redis_cache(backend);
    while (claim->registration.id == 0)
        claim->registration.id = generate_cache_id(cache);
    struct locked_bytes args[] = {UNSIGNED(claim->registration.id),
                                  to_bytes(claim->fingerprint.text), to_bytes(claim->function),
                                  INTEGER(cache->context->settings->watchdog_ms),
                                  INTEGER(claim->replaces_incomplete)};
    struct redis_request request = {.script = &locked_idempotency_claim_lua,
                                    .args = args,
                                    .arg_count = COUNT_OF(args),
                                    .flags = REQUEST_RAW_REPLY | REQUEST_NEW_RECORD |
                                             REQUEST_REPLICATED};
    bool succeeded = send_request(cache, get_store_name(claim->keys->ids), &request, error);
    claim->has_unanswered_request |= request.resent || request.uncertain;
    if (succeeded)
        succeeded = request.integer == 0 ? start_claim_lease(cache, claim, error)
                                         : parse_record(request.reply, record, error);
    freeReplyObject(request.reply);
    return succeeded;
}

static bool release_claim(struct cache_backend *backend, const struct idempotency_claim *claim,
                          const struct claim_release *release, struct error *error) {
    static const char *const actions[] = {[CLAIM_STORE] = "store",
                                          [CLAIM_REMOVE] = "remove",
                                          [CLAIM_CANCEL] = "cancel",
                                          [CLAIM_ABANDON] = "abandon"};
    struct redis_cache *cache = get_redis_cache(backend);
    struct background_request write = {
        .script = &locked_idempotency_update_lua,
        .name = get_store_name(claim->keys->ids),
        .args = {to_bytes(actions[release->ending]), UNSIGNED(claim->registration.id),
                 INTEGER(claim->has_unanswered_request), INTEGER(release->ttl_ms),
                 to_bytes(claim->fingerprint.text), to_bytes(release->format.text), release->result,
                 INTEGER(release->is_lost)},
        .arg_count = release->ending == CLAIM_STORE ? 8 : 3};
    struct redis_request request = {.script = write.script,
                                    .args = write.args,
                                    .arg_count = write.arg_count,
                                    .flags = REQUEST_REPLICATED};
    if (send_request(cache, write.name, &request, error))
        return request.integer == 1 || locked_fail(error, LOCKED_LOST, MESSAGE_RECORD_LOST);
    /* Without a WAIT, which would delay the renewals on the event loop's connection. */
    locked_pending_writes_add(&cache->record_writes, &write);
    return false;
}

static void roll_back_claim(struct cache_backend *backend, const struct idempotency_claim *claim) {
    struct background_request write = {
        .script = &locked_idempotency_update_lua,
        .name = get_store_name(claim->keys->ids),
        .args = {LITERAL("cancel"), UNSIGNED(claim->registration.id), LITERAL("1")},
        .arg_count = 3};
    locked_pending_writes_add(&get_redis_cache(backend)->record_writes, &write);
}

static bool read_record(struct cache_backend *backend, struct locked_bytes name,
                        struct idempotency_record *record, struct error *error) {
    struct redis_request request = {.script = &locked_idempotency_read_lua,
                                    .flags = REQUEST_RAW_REPLY};
    bool succeeded = send_request(get_redis_cache(backend), name, &request, error) &&
                     parse_record(request.reply, record, error);
    freeReplyObject(request.reply);
    return succeeded;
}

static bool clear_record(struct cache_backend *backend, struct locked_bytes name,
                         const struct idempotency_record *expected, struct error *error) {
    struct locked_bytes args[] = {LITERAL("clear"), UNSIGNED(expected->token),
                                  INTEGER(expected->state)};
    struct redis_request request = {.script = &locked_idempotency_update_lua,
                                    .args = args,
                                    .arg_count = COUNT_OF(args),
                                    .flags = REQUEST_REPLICATED};
    return send_request(get_redis_cache(backend), name, &request, error) &&
           (request.integer == 1 || locked_fail(error, LOCKED_BUSY, MESSAGE_RECORD_CHANGED));
}

const struct idempotency_operations locked_redis_idempotency_operations = {
    .claim = claim_record,
    .release = release_claim,
    .roll_back = roll_back_claim,
    .read = read_record,
    .clear = clear_record,
};
