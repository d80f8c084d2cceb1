#include "sync/api/retired_clients.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/fork.h"
#include "core/thread_pool.h"
#include "sync/api/client_resources.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/session_lifecycle.h"

constexpr nanos POLL_INTERVAL = 250 * MILLISECOND;
constexpr nanos CLOSE_TIMEOUT = 5 * SECOND;

/* While a poll is scheduled or queued: the fork generation plus 1. Needs the lifecycle mutex. */
static unsigned poll_generation;

static struct session_usage closing_usage; /* counts the clients that are being closed */

static void reset_after_fork(void) {
    atomic_store(&closing_usage.state, 0);
}

[[gnu::constructor(101)]] static void register_fork_handler(void) {
    pthread_atfork(nullptr, nullptr, reset_after_fork);
}

static bool is_retired(struct locked_client *client) {
    return client->is_retired;
}

/* A forked child's retired clients have no session. */
static bool can_shut_down(struct locked_client *client) {
    return client->is_retired && atomic_load(&client->usage.state) == 0 &&
           (client->session == nullptr ||
            locked_session_flush(client->session, 0, &(struct error){}));
}

static bool is_drained(struct locked_client *client) {
    return can_shut_down(client) && (client->session == nullptr ||
                                     locked_retry_queue_is_empty(client->session->retry_queue));
}

/* Each stays in the list meanwhile, with a reference that keeps other threads from closing it. */
static void close_clients(client_predicate *matches) {
    for (struct locked_client *client; (client = locked_find_client(matches)) != nullptr;) {
        atomic_fetch_add(&client->usage.state, 1);
        atomic_fetch_add(&closing_usage.state, 1);
        locked_free_client_resources(client, 0);
        locked_remove_client(client);
        free(client);
        locked_usage_release(&closing_usage);
    }
}

static void close_drained_clients(void);

static void run_poll(struct job *) {
    locked_lock_lifecycle();
    poll_generation = 0;
    close_drained_clients();
    locked_unlock_lifecycle();
}

/* Closing a session blocks, so a worker does it. */
static void submit_poll(struct loop_task *) {
    static struct job job = {.run = run_poll};
    locked_thread_pool_submit(POOL_SWEEP, &job);
}

static void close_drained_clients(void) {
    static struct loop_task task = {.run = submit_poll};
    close_clients(is_drained);
    if (poll_generation != get_fork_generation() + 1 && locked_find_client(is_retired) != nullptr) {
        poll_generation = get_fork_generation() + 1;
        locked_loop_schedule(&task, read_clock() + POLL_INTERVAL);
    }
}

void locked_retire_client(struct locked_client *client) {
    struct session *session = client->session;
    client->is_retired = true;
    locked_add_client(client);
    if (session != nullptr) {
        session->usage = &client->usage;
        retain_session(session);
        locked_unlock_lifecycle();
        locked_session_retire(session);
        locked_lock_lifecycle();
        locked_session_release(session);
    }
    close_drained_clients();
}

struct shutdown {
    nanos started_at, deadline;
    struct error *error;
};

static void flush_retired_session(struct session *session, void *argument) {
    const struct shutdown *shutdown = argument;
    nanos deadline =
        min_i64(shutdown->deadline, add_ms(shutdown->started_at, session->settings->watchdog_ms));
    locked_retry_queue_flush(session->retry_queue, deadline);
    struct error cause;
    if (!locked_session_flush(session, deadline, &cause))
        locked_fail(shutdown->error, cause.status,
                    "in the store that locked_configure() replaced, %s", cause.text);
}

/* After a shutdown the program may call OPENSSL_cleanup(), so no worker may still use a connection.
 * The timeout covers a shutdown from a signal handler that has interrupted the closing thread. */
static void wait_for_closing_clients(void) {
    nanos deadline = read_clock() + CLOSE_TIMEOUT;
    while (atomic_load(&closing_usage.state) != 0 && read_clock() < deadline) {
        locked_unlock_lifecycle();
        locked_usage_wait(&closing_usage, deadline);
        locked_lock_lifecycle();
    }
}

void locked_close_retired_clients(nanos deadline, struct error *error) {
    locked_visit_matching_sessions(is_retired, flush_retired_session,
                                   &(struct shutdown){read_clock(), deadline, error});
    close_clients(can_shut_down);
    wait_for_closing_clients();
}
