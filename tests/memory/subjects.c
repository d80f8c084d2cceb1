#include "memory/subjects.h"

static int run_body(test_body *body) {
    if (body)
        body();
    return 0;
}

LOCKED(keys = "order:%ld", wait = -1)
int lock_order([[maybe_unused]] long order_id, test_body *body) {
    return run_body(body);
}

LOCKED(keys = {"account:%ld", "account:%ld"})
int lock_accounts([[maybe_unused]] long from, [[maybe_unused]] long to, test_body *body) {
    return run_body(body);
}

LOCKED(keys = "leased", wait = 0, lease = 3600000)
int lock_with_lease(test_body *body) {
    return run_body(body);
}

LOCKED(keys = "bounded", wait = 0, at_most = 3600000)
int lock_at_most(test_body *body) {
    return run_body(body);
}

LOCKED(keys = "job", wait = 0, at_least = 3600000)
int lock_at_least(test_body *body) {
    return run_body(body);
}

LOCKED(keys = "config", mode = read, wait = -1)
int read_config(test_body *body) {
    return run_body(body);
}

LIMITED(keys = "lot", permits = 2, wait = -1)
int limit_lot(test_body *body) {
    return run_body(body);
}

THROTTLED(keys = "api", rate = 1, per = 3600000)
int throttle_api(test_body *body) {
    return run_body(body);
}

THROTTLED(keys = "api", rate = 1, per = 3600000, on_outage = run)
int throttle_or_run(test_body *body) {
    return run_body(body);
}

CACHED(keys = "runs:%ld", ttl = 3600000)
long get_cached_run_count([[maybe_unused]] long id) {
    static long run_count;
    return ++run_count;
}

EVICTS(keys = "runs:%ld")
void evict_run_count([[maybe_unused]] long id) {
}
