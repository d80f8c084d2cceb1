#include "outcome/subjects.h"

#include <poll.h>

static int run_body(test_body *body) {
    if (body)
        body();
    return 0;
}

LOCKED(keys = "order:%ld", wait = 0)
int lock_order([[maybe_unused]] long id, test_body *body) {
    return run_body(body);
}

LOCKED(keys = {"account:%ld", "account:%ld"}, wait = 0)
int lock_accounts([[maybe_unused]] long from, [[maybe_unused]] long to, test_body *body) {
    return run_body(body);
}

LOCKED(keys = "%s", wait = 0)
int lock_name([[maybe_unused]] const char *name, test_body *body) {
    return run_body(body);
}

THROTTLED(keys = "api:%ld", rate = 2, per = 3600000)
LOCKED(keys = "order:%ld", wait = 0)
int throttle_then_lock([[maybe_unused]] long id, test_body *body) {
    return run_body(body);
}

LOCKED(keys = "order:%ld", wait = 0)
THROTTLED(keys = "api:%ld", rate = 2, per = 3600000)
int lock_then_throttle([[maybe_unused]] long id, test_body *body) {
    return run_body(body);
}

CACHED(keys = "price:%ld", args = (id), ttl = 3600000, wait = -1)
LOCKED(keys = "order:%ld", wait = 0)
int cache_then_lock([[maybe_unused]] long id, const struct cached_body *cached) {
    return run_body(cached != nullptr ? cached->body : nullptr);
}

EVICTS(keys = "price:%ld")
LOCKED(keys = "order:%ld", wait = 0)
int evict_then_lock([[maybe_unused]] long id, test_body *body) {
    return run_body(body);
}

LOCKED(keys = "order:%ld", wait = 0, fail = lock_name("other", nullptr))
int lock_with_nested_failure([[maybe_unused]] long id) {
    return 0;
}

THROTTLED(keys = "api", rate = 2, per = 3600000)
THROTTLED(keys = "api", rate = 1, per = 600000)
int throttle_twice(void) {
    return 0;
}

void remove_lock(const char *key) {
    REQUIRE_OK(locked_force_unlock(key, AS(peer_b), nullptr));
}

void lose_order(void) {
    REQUIRE_OK(locked_force_unlock("order:1", nullptr, nullptr));
    REQUIRE(!locked_still_held());
}

bool is_readable(int fd, int timeout_ms) {
    struct pollfd entry = {.fd = fd, .events = POLLIN};
    REQUIRE(fd >= 0 && poll(&entry, 1, timeout_ms) >= 0 && (entry.revents & ~POLLIN) == 0);
    return entry.revents != 0;
}
