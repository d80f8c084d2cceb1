#include "sync/api/client.h"

#include <assert.h>

#include "core/thread.h"
#include "store/memory/memory_store.h"
#include "store/registry.h"
#include "sync/api/client_list.h"
#include "sync/api/client_resources.h"
#include "sync/api/exit.h"
#include "sync/api/openssl_exit.h"
#include "sync/api/retired_clients.h"
#include "sync/api/thread_cleanup.h"
#include "sync/context/cleanup_stack.h"
#include "sync/context/interrupt.h"
#include "sync/engine/background_release.h"
#include "sync/engine/retry_queue.h"
#include "sync/engine/session_lifecycle.h"
#include "sync/table/grant.h"

/* With a shorter wait_ms, a shutdown right after a call with release=async would be LOCKED_BUSY
 * although the store answers. */
#define MIN_ASYNC_RELEASE_WAIT (250 * MILLISECOND)

/* Returns the cancellation state for end_change(). */
static int begin_change(void) {
    int cancel_state = disable_cancellation();
    locked_lock_lifecycle();
    return cancel_state;
}

static void end_change(int cancel_state) {
    locked_unlock_lifecycle();
    restore_cancellation(cancel_state);
}

static struct settings *parse_url(const char *url, struct error *error) {
    if (url == nullptr) {
        locked_fail(error, LOCKED_INVALID, "the URL is NULL");
        return nullptr;
    }
    struct settings *settings = malloc(sizeof *settings);
    if (settings == nullptr) {
        locked_fail_no_memory(error);
    } else if (!locked_settings_parse(url, settings, error)) {
        free(settings);
        return nullptr;
    } else if (settings->tls) {
        locked_openssl_prevent_exit_handler();
    }
    return settings;
}

static bool load_default_settings(struct locked_client *client, struct error *error) {
    const char *url = getenv("LOCKED_URL");
    if (url == nullptr || *url == '\0')
        locked_fail(error, LOCKED_INVALID,
                    "no store is configured: set LOCKED_URL or call locked_configure()");
    else
        client->settings = parse_url(url, error);
    return client->settings != nullptr;
}

static bool open_session(struct locked_client *client, struct error *error) {
    if (client->settings == nullptr && !load_default_settings(client, error))
        return false;
    /* Checked before the store is opened, so that a refused child starts no threads. */
    bool is_in_memory = client->settings->store_type == STORE_MEMORY;
    if ((is_in_memory && !locked_memory_check_process(error)) ||
        !locked_retain_background_threads(error))
        return false;
    struct store *store = locked_store_open(client->settings, error);
    if (store != nullptr)
        client->session = locked_session_create(store, client->settings, &client->usage, error);
    if (client->session == nullptr) {
        if (store != nullptr)
            store->operations->close(store);
        locked_release_background_threads();
        return false;
    }
    client->session->is_testable = is_in_memory;
    locked_exit_register(client->settings);
    atomic_fetch_or(&client->usage.state, SESSION_OPEN);
    return true;
}

static struct session *join_under_mutex(struct locked_client *client, bool is_nested,
                                        struct error *error) {
    int cancel_state = begin_change();
    struct session *session = nullptr;
    if (atomic_load(&client->usage.is_closing) && !(is_nested && client->session != nullptr)) {
        locked_fail(error, LOCKED_UNAVAILABLE, "the client has been shut down");
    } else if (client->session != nullptr || open_session(client, error)) {
        session = client->session;
        retain_session(session);
    }
    end_change(cancel_state);
    return session;
}

struct session *locked_session_join(struct locked_client *client, bool is_nested,
                                    struct error *error) {
    client = get_client(client);
    /* The load keeps refused calls out of the count that a shutdown waits on. */
    if (atomic_load_explicit(&client->usage.state, memory_order_relaxed) & SESSION_OPEN) {
        if (atomic_fetch_add(&client->usage.state, 1) & SESSION_OPEN)
            return client->session;
        locked_usage_release(&client->usage);
    }
    return join_under_mutex(client, is_nested, error);
}

struct session *locked_session_acquire(struct locked_client *client, struct error *error) {
    struct thread *thread = locked_register_thread();
    bool is_nested =
        refresh_owner(&thread->owner)->refs != nullptr || thread->cleanup_handlers != nullptr;
    return locked_session_join(client, is_nested, error);
}

/* A call with release=async that has returned must not make its client busy. */
static void finish_async_releases(const struct locked_client *client, nanos deadline) {
    int cancel_state = disable_cancellation();
    locked_wait_for_background_releases(&client->usage, deadline);
    restore_cancellation(cancel_state);
}

/* Takes ownership of `settings` if it succeeds. Needs the lifecycle mutex, and may unlock it. */
static bool replace_settings(struct locked_client *client, struct settings *settings,
                             struct error *error) {
    struct locked_client *retired = malloc(sizeof *retired);
    if (retired == nullptr)
        return locked_fail_no_memory(error);
    uint_least64_t idle_state = atomic_load(&client->usage.state) & SESSION_OPEN;
    if (!atomic_compare_exchange_strong(&client->usage.state, &idle_state, 0)) {
        free(retired);
        return locked_fail(error, LOCKED_BUSY, "the client has calls running or locks held");
    }
    *retired = (struct locked_client){.session = client->session, .settings = client->settings};
    client->session = nullptr;
    client->settings = settings;
    atomic_store(&client->usage.is_closing, false);
    locked_retire_client(retired);
    return true;
}

enum locked_status locked_configure(const char *url) {
    struct error error = {.status = LOCKED_OK};
    locked_release_abandoned_frames(locked_get_thread());
    finish_async_releases(&locked_default_client, NEVER);
    int cancel_state = begin_change();
    struct settings *settings = parse_url(url, &error);
    if (settings != nullptr && !replace_settings(&locked_default_client, settings, &error))
        locked_free_settings(settings);
    end_change(cancel_state);
    return locked_report_error(&error);
}

/* Called and returns with the lifecycle mutex locked. Ends early if locked_configure() reopens it.
 */
static bool wait_until_unused(struct locked_client *client, nanos deadline) {
    while (atomic_load(&client->usage.state) != 0) {
        if (read_clock() >= deadline || !atomic_load(&client->usage.is_closing))
            return false;
        locked_unlock_lifecycle();
        locked_usage_wait(&client->usage, min_i64(deadline, read_clock() + SECOND));
        locked_lock_lifecycle();
    }
    return true;
}

/* Waits for the background work that no lease makes redundant, and lowers `*deadline` to one
 * watchdog from now. Called and returns with the lifecycle mutex locked, for an unused client. */
static bool flush_session(struct locked_client *client, nanos *deadline, struct error *error) {
    struct session *session = client->session;
    if (session == nullptr || !atomic_load(&client->usage.is_closing))
        return true;
    *deadline = min_i64(*deadline, add_ms(read_clock(), session->settings->watchdog_ms));
    if (session->extension == nullptr && !locked_retry_queue_has_permits(session->retry_queue))
        return true;
    retain_session(session);
    locked_unlock_lifecycle();
    bool is_flushed = locked_session_flush(session, *deadline, error);
    locked_lock_lifecycle();
    locked_usage_release(&client->usage);
    return is_flushed;
}

static bool is_held_by_caller(const struct locked_client *client) {
    for (struct grant_ref *ref = get_owner(nullptr)->refs; ref != nullptr; ref = ref->next)
        if (get_grant_session(ref->grant) == client->session)
            return true;
    for (struct cleanup_handler *cleanup = locked_get_thread()->cleanup_handlers;
         cleanup != nullptr; cleanup = cleanup->older)
        if (cleanup->session != nullptr && cleanup->session == client->session)
            return true;
    return false;
}

enum locked_status locked_client_close(struct locked_client *client, int64_t wait_ms) {
    struct error error = {.status = LOCKED_OK};
    client = get_client(client);
    nanos deadline = add_ms(read_clock(), wait_ms), flush_deadline = deadline;
    locked_release_abandoned_frames(locked_get_thread());
    finish_async_releases(client, max_i64(deadline, read_clock() + MIN_ASYNC_RELEASE_WAIT));
    int cancel_state = begin_change();
    atomic_store(&client->usage.is_closing, true);
    atomic_fetch_and(&client->usage.state, ~SESSION_OPEN);
    locked_wake_blocked_calls();
    if (wait_ms < 0 && is_held_by_caller(client)) {
        locked_fail(&error, LOCKED_DEADLOCK,
                    "the calling thread still holds a lock of this client, or is in a call of it");
    } else if (wait_until_unused(client, deadline) &&
               !flush_session(client, &flush_deadline, &error)) {
        assert(error.status != LOCKED_OK);
    } else if (!wait_until_unused(client, deadline)) {
        locked_fail(&error, LOCKED_BUSY, "calls are still running or locks still held");
    } else if (atomic_load(&client->usage.is_closing)) {
        locked_free_client_resources(client, flush_deadline);
        if (client == &locked_default_client) {
            locked_close_retired_clients(flush_deadline, &error);
        } else {
            locked_remove_client(client);
            free(client);
        }
    }
    end_change(cancel_state);
    return locked_report_error(&error);
}

enum locked_status locked_shutdown(int64_t wait_ms) {
    return locked_client_close(nullptr, wait_ms);
}

enum locked_status locked_client_open(const char *url, struct locked_client **client) {
    struct error error = {.status = LOCKED_OK};
    if (client == nullptr) {
        locked_fail(&error, LOCKED_INVALID, "locked_client_open: client is NULL");
        return locked_report_error(&error);
    }
    int cancel_state = begin_change();
    struct settings *settings = parse_url(url, &error);
    *client = settings != nullptr ? calloc(1, sizeof **client) : nullptr;
    if (*client != nullptr) {
        (*client)->settings = settings;
        locked_add_client(*client);
    } else if (settings != nullptr) {
        locked_free_settings(settings);
        locked_fail_no_memory(&error);
    }
    end_change(cancel_state);
    return locked_report_error(&error);
}
