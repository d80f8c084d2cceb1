#include "cached_functions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/wait.h"

struct database *database;

static long read_price(void) {
    long cents = database->price;
    database->run_count++;
    WAIT_UNTIL(!database->is_blocked);
    errno = ERANGE;
    return cents;
}

CACHED(keys = "price:%ld", ttl = 60000, wait = TEST_TIMEOUT_MS, unless = result < 0)
long price(long item) {
    return read_price() * item;
}

CACHED(keys = "price:%ld", ttl = 60000)
long cost(long item) {
    return read_price() * item / 2;
}

CACHED(keys = "price:%ld", ttl = 60000, local = true)
long local_price(long item) {
    return read_price() * item;
}

CACHED(keys = "price:%ld", ttl = 100)
long short_ttl_price(long item) {
    return read_price() * item;
}

CACHED(keys = "no_wait:%ld", ttl = 60000, wait = 0, fail = -errno)
long no_wait_price(long item) {
    return read_price() * item;
}

CACHED(keys = "unlimited_wait:%ld", ttl = 60000, wait = -1, fail = -errno)
long unlimited_wait_price(long item) {
    return read_price() * item;
}

CACHED(keys = "long_wait:%ld", ttl = 60000, wait = LONG_WAIT_MS)
long long_wait_price(long item) {
    return read_price() * item;
}

CACHED(keys = "price:%ld", ttl = (int)database->ttl_ms, stale_ttl = (int)database->stale_ttl_ms,
       local = (bool)database->is_local, wait = 0, unless = result < 0)
long stale_price(long item) {
    return read_price() * item;
}

EVICTS(keys = "price:%ld", all = true)
void set_all_prices(long cents) {
    database->price = cents;
}

EVICTS(keys = {"[a]*%%:%s:%d", "total:%zu"}, args = (name), all = true)
void clear_catalog([[maybe_unused]] const char *name) {
}

EVICTS(keys = {"catalog:%s:%d", "price:%ld"}, args = (catalog), all = true)
LOCKED(keys = "catalog", wait = 0, reentrant = false, fail = (void)0)
void change_all_prices([[maybe_unused]] const char *catalog, void (*callback)(void)) {
    callback();
}

EVICTS(keys = "price:%ld")
int set_price(long item, long cents) {
    item = 0; /* the key was built before this */
    database->price = cents + item;
    errno = EDOM;
    return 7;
}

EVICTS(keys = {"price:%ld", "price:%ld"})
void reset_prices(long first, long second) {
    database->price = first + second;
}

EVICTS(keys = "name:%s")
int rename_item(const char *name) {
    return name == NULL ? 5 : 6;
}

CACHED(keys = "quote:%s", ttl = 60000, fail = (struct quote){.rate = -1})
struct quote get_quote(const char *currency) {
    database->run_count++;
    return (struct quote){1.25, {currency[0], currency[1], currency[2]}};
}

[[gnu::noinline]] static void fill_padded(struct padded *result) {
    memset(result, 'X', sizeof *result);
    result->kind = 1;
    memset(result->amounts, 0, sizeof result->amounts);
}

CACHED(keys = "padded", ttl = 60000, fail = (struct padded){})
struct padded get_padded(void) {
    struct padded result;
    fill_padded(&result);
    return result;
}

CACHED(keys = "pair:%s:%s", ttl = 60000)
long first_length(const char *first, const char *second) {
    (void)second;
    return (long)strlen(first);
}

CACHED(keys = "pair:%d%d", ttl = 60000)
long first_number(int first, int second) {
    (void)second;
    return first;
}

CACHED(keys = "real:%.1f", ttl = 60000)
long thousandths(double value) {
    return (long)(value * 1000);
}

CACHED(keys = "fibonacci:%d", ttl = 60000)
long fibonacci(int n) { // NOLINT(misc-no-recursion): recursion is under test
    database->run_count++;
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static bool encode_text(const void *result, char **data, size_t *size) {
    const char *text = *(char *const *)result;
    *size = strlen(text);
    *data = strdup(text);
    return *data != NULL;
}

static bool decode_text(const char *data, size_t size, void *result) {
    return !database->is_undecodable && (*(char **)result = strndup(data, size)) != NULL;
}

const struct locked_codec text_codec = {"text", encode_text, decode_text};

CACHED(keys = "greeting:%s", ttl = 60000, codec = &text_codec, unless = result == NULL)
char *greeting(const char *name) {
    char *text;
    database->run_count++;
    return asprintf(&text, "Hello, %s", name) < 0 ? NULL : text;
}

THROTTLED(keys = "outer", rate = 4, per = 600000)
CACHED(keys = "guarded:%ld", ttl = 60000)
LOCKED(keys = "inner", wait = 0, reentrant = false)
long price_under_locks(long item) {
    return locked_held_by_me("inner", NULL) ? read_price() * item : 0;
}

CACHED(keys = "maybe:%ld", args = item, ttl = 60000, when = cached)
long price_if(long item, bool cached) {
    (void)cached;
    return read_price() * item;
}

EVICTS(keys = "price:%ld")
void change_price(long item, long cents, void (*callback)(void)) {
    (void)item;
    database->price = cents;
    callback();
}

void (*price_callback)(void);

CACHED(keys = "price:%ld", ttl = 60000)
long price_with_callback(long item) {
    price_callback();
    return item;
}

LOCKED(keys = "outer:%ld")
CACHED(keys = "price:%ld", ttl = 60000)
long locked_price_with_callback(long item) {
    price_callback();
    return database->price * item;
}

CACHED(keys = "price:%ld", ttl = 60000, wait = -1, unless = result > 0)
long uncacheable_price_with_callback(long item) {
    price_callback();
    return item;
}

CACHED(keys = "price:%ld", ttl = 60000, wait = 2000)
LOCKED(keys = "inner", wait = 2000)
long price_under_inner_lock(long item) {
    return read_price() * item;
}
