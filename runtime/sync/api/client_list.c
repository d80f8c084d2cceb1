#include "sync/api/client_list.h"

#include <utlist.h>

#include "core/abandoned_mutex.h"
#include "core/signal_mask.h"
#include "core/thread.h"
#include "sync/context/interrupt.h"

struct locked_client locked_default_client;

static struct locked_client *clients;
static struct session *inherited_sessions;
static pthread_once_t init_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lifecycle_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_mutex(void) {
    block_signals_and_lock(&lifecycle_mutex);
}

void locked_unlock_lifecycle(void) {
    unlock_and_restore_signals(&lifecycle_mutex);
}

/* Other threads may have been anywhere in the parent's sessions, so the child never uses them. */
static void reset_after_fork(void) {
    for (struct locked_client *client = clients; client != nullptr; client = client->next) {
        if (client->session != nullptr)
            LL_PREPEND2(inherited_sessions, client->session, next_inherited);
        client->session = nullptr;
        atomic_store(&client->usage.state, 0);
    }
    locked_reset_blocked_calls();
    locked_usage_reset_waiters();
    locked_unlock_lifecycle();
}

static void initialize(void) {
    DL_APPEND(clients, &locked_default_client);
    pthread_atfork(lock_mutex, locked_unlock_lifecycle, reset_after_fork);
}

void locked_lock_lifecycle(void) {
    pthread_once(&init_once, initialize);
    lock_mutex();
}

void locked_add_client(struct locked_client *client) {
    DL_APPEND(clients, client);
}

void locked_remove_client(struct locked_client *client) {
    DL_DELETE(clients, client);
}

struct locked_client *locked_find_client(client_predicate *matches) {
    struct locked_client *client = clients;
    while (client != nullptr && !matches(client))
        client = client->next;
    return client;
}

void locked_visit_matching_sessions(client_predicate *matches, session_visitor *visit,
                                    void *argument) {
    for (struct locked_client *client = clients; client != nullptr; client = client->next) {
        struct session *session = client->session;
        if (session == nullptr || !matches(client))
            continue;
        retain_session(session);
        locked_unlock_lifecycle();
        visit(session, argument);
        locked_lock_lifecycle();
        locked_session_release(session);
    }
}

static bool is_any_client(struct locked_client *) {
    return true;
}

void locked_visit_sessions(session_visitor *visit, void *argument) {
    int cancel_state = disable_cancellation();
    locked_lock_lifecycle();
    locked_visit_matching_sessions(is_any_client, visit, argument);
    locked_unlock_lifecycle();
    restore_cancellation(cancel_state);
}

void locked_try_visit_sessions(void (*visit)(struct session *session), nanos deadline) {
    int cancel_state = disable_cancellation();
    locked_block_signals();
    if (try_lock_until(&lifecycle_mutex, deadline)) {
        for (struct locked_client *client = clients; client != nullptr; client = client->next)
            if (client->session != nullptr)
                visit(client->session);
        pthread_mutex_unlock(&lifecycle_mutex);
    }
    locked_restore_signals();
    restore_cancellation(cancel_state);
}
