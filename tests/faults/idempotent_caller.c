#include "faults/idempotent_caller.h"

#include "faults/prng.h"
#include "support/support.h"

#include <locked/locked.h>

enum {
    KEY_PERIOD_MS = 20, /* between new keys */
    KEY_WINDOW = 500,   /* how many of the latest keys are repeated; longer than a fault lasts */
    LONG_BODY_PERIOD = 40,
    REQUEST_PERIOD_US = 16000,
    RESULT_TTL_MS = 24 * 3600 * 1000
};

static struct history *history;

IDEMPOTENT(keys = "request:%lld", args = (key), fingerprint = (), ttl = RESULT_TTL_MS,
           wait = WAIT_MS)
static long run_request([[maybe_unused]] long long key, long index, int duration_us) {
    history->requests[index].entered = get_time_us();
    sleep_us(duration_us);
    return index;
}

/* Every worker draws from the same keys, because they derive from the clock. */
static void make_request(struct prng *prng, int worker_number) {
    long index = history->request_count++;
    REQUIRE(index < MAX_REQUESTS);
    struct request *request = &history->requests[index];
    int age = draw_random(prng, 1 + draw_random(prng, 1 + draw_random(prng, KEY_WINDOW)));
    bool is_long = draw_random(prng, LONG_BODY_PERIOD) == 0;
    int duration_us = draw_random(prng, is_long ? 2 * WATCHDOG_MS * (int)MS : (int)MS);
    request->worker = worker_number;
    request->key = get_time_ms() / KEY_PERIOD_MS - age;
    request->called = get_time_us();
    request->result = run_request(request->key, index, duration_us);
    request->status = locked_last_status();
    request->is_replayed = locked_get_last_outcome()->replayed;
    request->returned = get_time_us();
}

int run_idempotent_caller(void *argument, int worker_number) {
    struct shared_state *shared_state = argument;
    struct prng prng = seed_prng(shared_state->seed, -1 - worker_number);
    history = &shared_state->history;
    while (shared_state->phase == PHASE_WORK) {
        make_request(&prng, worker_number);
        sleep_us(draw_random(&prng, REQUEST_PERIOD_US));
    }
    return 0;
}
