#include "worker.h"

#include "cards.h"
#include "database.h"
#include "orders.h"

#include <locked/locked.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

constexpr int POLL_INTERVAL_MS = 200;
constexpr int RETRY_DELAY_MS = 1000;

static pthread_t worker_thread;
static atomic_bool stopping;

/* Makes every later write of an earlier leader fail. False if there is a later one. */
static bool claim_leadership(uint64_t token) {
    struct row row = query_row("UPDATE worker SET token = $1 WHERE token <= $1 RETURNING token",
                               INTEGER(token), nullptr);
    return row.found;
}

/* The order records the decision before the processor gets it. That decision is final, so the next
 * leader repeats it after a crash in between. */
static bool settle_next_charge(uint64_t token) {
    struct charge charge;
    if (!find_authorized_charge(&charge))
        return false;
    struct row row = query_row(
        "UPDATE orders SET charge = CASE WHEN NOT expired THEN coalesce(charge, $2) END "
        "WHERE id = $1 AND EXISTS (SELECT FROM worker WHERE token = $3 FOR SHARE) RETURNING charge",
        INTEGER(charge.order_id), INTEGER(charge.id), INTEGER(token), nullptr);
    return row.found && finish_charge(charge.id, row.columns[0] == charge.id);
}

static bool expire_next_order(uint64_t token) {
    struct row row = query_row("SELECT id FROM orders WHERE charge IS NULL AND NOT expired "
                               "AND deadline < now() ORDER BY deadline LIMIT 1",
                               nullptr);
    struct order order;
    return row.found && find_order(row.columns[0], &order) == RESULT_OK &&
           expire_order(&order, token) == RESULT_OK;
}

LOCKED(keys = "worker", wait = -1, fenced = true, fail = (void)0)
static void run_as_leader() {
    uint64_t token = locked_token();
    while (claim_leadership(token)) {
        bool made_progress = settle_next_charge(token) || expire_next_order(token);
        if (locked_sleep(made_progress ? 0 : POLL_INTERVAL_MS) != LOCKED_OK)
            break; /* the lock is lost, or the process is shutting down */
    }
}

static void *run_worker(void *) {
    while (!stopping) {
        run_as_leader();
        locked_sleep(RETRY_DELAY_MS);
    }
    return nullptr;
}

bool start_worker() {
    return pthread_create(&worker_thread, nullptr, run_worker, nullptr) == 0;
}

bool stop_worker() {
    stopping = true;
    if (locked_shutdown(15 * 1000) != LOCKED_OK) {
        fprintf(stderr, "shutdown: %s\n", locked_last_error());
        return false;
    }
    return pthread_join(worker_thread, nullptr) == 0;
}
