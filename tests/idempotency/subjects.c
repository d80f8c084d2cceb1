#include "subjects.h"

#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct ledger *ledger;
void (*_Atomic body_callback)(void);

static int run_body(void) {
    void (*callback)(void) = atomic_exchange(&body_callback, nullptr);
    int run_number = ++ledger->run_count;
    if (callback != nullptr)
        callback();
    return run_number;
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, wait = -1, unless = cents < 0)
long charge(const char *id, long cents) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, wait = 0)
long try_charge(const char *id, long cents) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, wait = 0, on_incomplete = run)
long charge_or_resume(const char *id, long cents) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = ttl_ms, wait = 0, fingerprint = ())
long charge_with_ttl(const char *id, long ttl_ms) {
    return run_body();
}

IDEMPOTENT(keys = "pair:%s:%s", ttl = TTL_MS)
long charge_pair(const char *first, const char *second) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%-8s", ttl = TTL_MS)
long charge_padded(const char *id) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
void notify(const char *id, int channel) {
    run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, on_incomplete = run)
LOCKED(keys = "account", wait = 0)
long charge_then_lock(const char *id, long cents) {
    return run_body();
}

LOCKED(keys = "account", wait = 0)
IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
long lock_then_charge(const char *id, long cents) {
    return run_body();
}

LOCKED(keys = "account", wait = 0)
CACHED(keys = "receipt:%s:%ld", ttl = TTL_MS, unless = true)
IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
long lock_then_cache_then_charge(const char *id, long cents) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
long charge_in_block(const char *id, long cents) {
    LOCKED_BLOCK(REFUSED, nullptr, "customer");
    LOCKED_BLOCK(REFUSED, nullptr, "account");
    return run_body();
}

static const struct locked_options *get_no_wait_options(void) {
    static struct locked_options options = LOCKED_DEFAULTS;
    options.wait = 0;
    return &options;
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, unless = cents < 0)
long charge_before_block(const char *id, long cents) {
    long run_number = run_body();
    LOCKED_BLOCK(REFUSED, get_no_wait_options(), "account");
    return run_number;
}

CACHED(keys = "balance", ttl = TTL_MS, args = ())
long read_balance_in_block(void) {
    LOCKED_BLOCK(REFUSED, get_no_wait_options(), "account");
    return run_body();
}

EVICTS(keys = "balance", args = ())
LOCKED(keys = "customer", args = ())
long write_balance_before_block(void) {
    long run_number = run_body();
    LOCKED_BLOCK(REFUSED, get_no_wait_options(), "account");
    return run_number;
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
THROTTLED(keys = "inner", rate = 1, per = TTL_MS)
long charge_then_throttle(const char *id) {
    return run_body();
}

THROTTLED(keys = "outer", rate = 1, per = TTL_MS)
IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
long throttle_then_charge(const char *id) {
    return run_body();
}

IDEMPOTENT(keys = "%s", args = (strcat((char[64]){"charge:"}, request)), fingerprint = (amount),
           ttl = TTL_MS)
long renamed_charge(const char *request, int amount) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, fail = REFUSED)
double charge_as_real(const char *id, long cents) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS)
long pay_by_value(const char *id, struct payment payment) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, fingerprint = (*payment))
long pay_by_pointer(const char *id, const struct payment *payment, int attempt) {
    return run_body();
}

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, fingerprint = (LOCKED_HEX(data, size)))
long pay_bytes(const char *id, const void *data, size_t size) {
    return run_body();
}

static bool encode_text(const void *result, char **data, size_t *size) {
    const char *text = *(char *const *)result;
    *size = strlen(text);
    return strcmp(text, "unencodable") != 0 && (*data = strdup(text)) != nullptr;
}

static bool decode_text(const char *data, size_t, void *result) {
    return strcmp(data, "undecodable") != 0 && (*(char **)result = strdup(data)) != nullptr;
}

/* Used only in the annotation below, which clang-tidy does not expand. */
[[maybe_unused]] static const struct locked_codec text_codec = {"text", encode_text, decode_text};

IDEMPOTENT(keys = "charge:%s", ttl = TTL_MS, codec = &text_codec)
char *echo(const char *id, const char *text) {
    run_body();
    return strdup(text);
}
