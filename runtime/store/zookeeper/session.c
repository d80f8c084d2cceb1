#include "store/zookeeper/session.h"

#include "core/signal_mask.h"
#include "core/thread.h"
#include "core/thread_registry.h"
#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/client_socket.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/login.h"
#include "store/zookeeper/node_acl.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/query.h"
#include "store/zookeeper/rpc.h"
#include "store/zookeeper/watch.h"
#include "store/zookeeper/write_queue.h"

/* While requests wait for a connection. Otherwise the client pauses for a sixtieth of the session
 * timeout after it has tried every server. */
#define RECONNECT_INTERVAL (100 * MILLISECOND)

#define REOPEN_DELAY (250 * MILLISECOND)

/* For the password file and the chroot's ACL. */
#define ACCESS_POLL_INTERVAL (500 * MILLISECOND)

/* The client tries a repeated address up to three times in a row. */
constexpr int MAX_SKIP_COUNT = 2;

static void update_closer(struct zookeeper_store *store) {
    const struct zookeeper_session *session = &store->session;
    struct closer_target target = {.id = session->id, .servers = session->servers};
    target.has_current_address =
        is_connected(store) && locked_zookeeper_get_server_address(session->handle, store->settings,
                                                                   &target.current_address);
    locked_zookeeper_set_closer_target(&store->closer, &target);
}

static void set_disconnected(struct zookeeper_store *store, enum session_state state) {
    if (is_connected(store)) {
        store->session.disconnected_at = read_clock();
        locked_zookeeper_notify_all_subscribers(store);
    }
    store->session.state = state;
    store->session.is_draining = false;
}

static void end_session(struct zookeeper_store *store) {
    set_disconnected(store, SESSION_ENDED);
    store->session.handle = nullptr;
    store->session.silent_server.remaining_skip_count = 0;
    store->session.is_established = store->session.is_authenticated = false;
    store->session.id = (clientid_t){};
    update_closer(store);
    store->session.login_version = 0;
    store->needs_full_verification = true;
    locked_zookeeper_reset_acl(store);
    locked_zookeeper_clear_watches(store);
    locked_zookeeper_clear_writes(store);
    locked_zookeeper_reset_keys(store);
    locked_zookeeper_reset_claims(store);
    locked_zookeeper_reset_queries(store);
    pthread_cond_broadcast(&store->changed);
}

static void handle_connection(struct zookeeper_store *store, zhandle_t *handle) {
    struct zookeeper_session *session = &store->session;
    session->handle = handle;
    if (!session->is_established)
        session->id = *zoo_client_id(handle);
    session->is_established = true;
    session->silent_server.remaining_skip_count = 0;
    if (!locked_zookeeper_log_in(store))
        return; /* the connection is lost again */
    session->state = SESSION_CONNECTED;
    session->open_error.status = LOCKED_OK;
    session->last_sent_at = session->silent_since = read_clock();
    record_connection(&session->lease, zoo_recv_timeout(handle) * MILLISECOND);
    locked_zookeeper_poll_access(store);
    locked_zookeeper_set_close_on_exec(handle, store->settings);
    set_store_reachable(&store->health, true);
    locked_zookeeper_notify_all_subscribers(store);
}

static void handle_state(struct zookeeper_store *store, zhandle_t *handle, int state) {
    if (state == ZOO_CONNECTED_STATE) {
        handle_connection(store, handle);
    } else if (state == ZOO_EXPIRED_SESSION_STATE) {
        end_session(store);
    } else if (state == ZOO_AUTH_FAILED_STATE) {
        locked_zookeeper_fail(&store->session.open_error, ZAUTHFAILED, "/");
        end_session(store);
    } else {
        set_disconnected(store, SESSION_DISCONNECTED);
    }
    update_closer(store);
}

/* On the client's completion thread, in order with the completions. */
static void handle_event(zhandle_t *handle, int type, int state, const char *path, void *context) {
    struct zookeeper_store *store = context;
    pthread_mutex_lock(&store->mutex);
    if (store->session.state != SESSION_ENDED && type == ZOO_SESSION_EVENT)
        handle_state(store, handle, state);
    else if (store->session.state != SESSION_ENDED)
        locked_zookeeper_handle_watch_event(store, path);
    store->unlock(store);
}

/* Releases the mutex meanwhile. NULL on failure. */
static zhandle_t *open_handle(struct zookeeper_store *store) {
    struct zookeeper_session *session = &store->session;
    if (!locked_generate_client_id(&session->client_id, &session->open_error))
        return nullptr;
    struct error error;
    struct server_list servers = {};
    session->state = SESSION_DISCONNECTED;
    record_disconnection(&session->lease, read_clock());
    pthread_mutex_unlock(&store->mutex);
    zhandle_t *handle =
        locked_zookeeper_open_handle(store->settings, handle_event, store, &servers, &error);
    pthread_mutex_lock(&store->mutex);
    session->servers = servers;
    if (handle == nullptr)
        session->open_error = error;
    else if (session->state != SESSION_ENDED)
        session->handle = handle;
    update_closer(store);
    locked_zookeeper_log_in(store);
    return handle;
}

/* Releases the mutex meanwhile. */
static void close_handle(struct zookeeper_store *store, zhandle_t *handle) {
    pthread_mutex_unlock(&store->mutex);
    zookeeper_close(handle);
    pthread_mutex_lock(&store->mutex);
    for (struct rpc *rpc; (rpc = store->session.rpcs) != nullptr; free(rpc))
        store->session.rpcs = rpc->next;
}

/* Releases the mutex meanwhile. */
static void wait_for_session_end(struct zookeeper_store *store) {
    while (store->session.state != SESSION_ENDED) {
        struct timespec poll_time = to_monotonic_deadline(read_clock() + ACCESS_POLL_INTERVAL);
        if (store->settings->user == nullptr) {
            pthread_cond_wait(&store->changed, &store->mutex);
        } else if (pthread_cond_clockwait(&store->changed, &store->mutex, CLOCK_MONOTONIC,
                                          &poll_time) != 0) {
            locked_zookeeper_refresh_credentials(store);
            locked_zookeeper_poll_access(store);
            store->unlock(store); /* schedules the request's timeout */
            pthread_mutex_lock(&store->mutex);
        }
    }
}

static void *run_connector(void *argument) {
    struct zookeeper_store *store = argument;
    pthread_setname_np(pthread_self(), LIBRARY_THREAD_NAME);
    pthread_mutex_lock(&store->mutex);
    while (!store->is_closed) {
        struct timespec reopen_time = to_monotonic_deadline(read_clock() + REOPEN_DELAY);
        locked_zookeeper_refresh_credentials(store);
        zhandle_t *handle = store->is_closed ? nullptr : open_handle(store);
        if (handle != nullptr) {
            wait_for_session_end(store);
            close_handle(store, handle);
        }
        while (!store->is_closed && pthread_cond_clockwait(&store->changed, &store->mutex,
                                                           CLOCK_MONOTONIC, &reopen_time) == 0) {
        }
    }
    pthread_mutex_unlock(&store->mutex);
    return nullptr;
}

bool locked_zookeeper_start_session(struct zookeeper_store *store, struct error *error) {
    struct zookeeper_session *session = &store->session;
    if (session->state != SESSION_UNUSED)
        return true;
    int error_number = locked_thread_start(&session->connector, run_connector, store);
    if (error_number != 0)
        return locked_fail_outage(error, "cannot start a thread for ZooKeeper: %s",
                                  strerror(error_number));
    session->state = SESSION_DISCONNECTED;
    session->disconnected_at = session->last_sent_at = read_clock();
    return true;
}

void locked_zookeeper_stop_session(struct zookeeper_store *store) {
    block_signals_and_lock(&store->mutex);
    bool has_connector = store->session.state != SESSION_UNUSED;
    store->is_closed = true;
    end_session(store);
    unlock_and_restore_signals(&store->mutex);
    if (has_connector)
        pthread_join(store->session.connector, nullptr);
}

/* Every lease has ended long before. A server that has lost its data refuses the client for ever,
 * instead of reporting that the session has expired. */
static nanos get_abandonment_time(const struct zookeeper_session *session) {
    return session->is_established ? session->disconnected_at + 2 * session->lease.timeout : NEVER;
}

static nanos get_heartbeat_time(const struct zookeeper_store *store) {
    const struct zookeeper_session *session = &store->session;
    if (is_connected(store))
        return session->last_sent_at + get_heartbeat_interval(&session->lease);
    if (session->state == SESSION_UNUSED || store->is_closed)
        return NEVER;
    /* Each failure also bounds the time of the next handshake. */
    bool is_awaited = store->operation_timers.first != nullptr;
    return session->last_sent_at +
           (is_awaited ? RECONNECT_INTERVAL : store->settings->watchdog_ms * MILLISECOND / 16);
}

/* The client leaves a silent server only after two thirds of the session timeout, also while it
 * connects, and every lease has ended by then. A lease lasts for at least 40% of that timeout. */
static nanos get_silence_timeout(const struct zookeeper_store *store) {
    const struct zookeeper_session *session = &store->session;
    nanos session_timeout = session->is_established ? session->lease.timeout
                                                    : store->settings->watchdog_ms * MILLISECOND;
    return min_i64(max_i64(store->settings->timeout_ms * MILLISECOND, session_timeout / 8),
                   session_timeout / 4);
}

static nanos get_interruption_time(const struct zookeeper_store *store) {
    const struct zookeeper_session *session = &store->session;
    if (session->handle == nullptr || session->rpcs == nullptr)
        return NEVER;
    return max_i64(session->rpcs->sent_at, session->silent_since) + get_silence_timeout(store);
}

static nanos get_skip_check_interval(const struct zookeeper_store *store) {
    return get_silence_timeout(store) / 16;
}

/* `skip_count` is how many of the client's next connections to the same server are ended too. */
static void interrupt_connection(struct zookeeper_store *store, int skip_count, nanos now) {
    struct zookeeper_session *session = &store->session;
    struct silent_server *server = &session->silent_server;
    *server = (struct silent_server){.error_count = session->error_count,
                                     .check_time = now + get_skip_check_interval(store)};
    if (locked_zookeeper_get_server_address(session->handle, store->settings, &server->address))
        server->remaining_skip_count = skip_count;
    session->silent_since = now;
    locked_zookeeper_shut_down_socket(session->handle, store->settings);
}

static nanos get_skip_check_time(const struct zookeeper_session *session) {
    const struct silent_server *server = &session->silent_server;
    return server->remaining_skip_count > 0 ? server->check_time : NEVER;
}

/* A lease does not last for two silence timeouts, so the client must not wait for the same server
 * again when its list repeats that address. */
static void skip_silent_server(struct zookeeper_store *store, nanos now) {
    struct zookeeper_session *session = &store->session;
    struct silent_server *server = &session->silent_server;
    if (now < get_skip_check_time(session))
        return;
    server->check_time = now + get_skip_check_interval(store);
    struct server_address address;
    if (session->error_count == server->error_count ||
        !locked_zookeeper_get_server_address(session->handle, store->settings, &address))
        return;
    if (memcmp(&address, &server->address, sizeof address) == 0)
        interrupt_connection(store, server->remaining_skip_count - 1, now);
    else
        server->remaining_skip_count = 0;
}

static void interrupt_silent_connection(struct zookeeper_store *store, nanos now) {
    nanos due = get_interruption_time(store);
    if (now < due)
        return;
    /* After a pause of this process, the client first gets the time to read what has arrived. */
    nanos timeout = get_silence_timeout(store);
    if (now - due > timeout / 4)
        store->session.silent_since = now - timeout + timeout / 8;
    else
        interrupt_connection(store,
                             store->session.servers.has_repeated_address ? MAX_SKIP_COUNT : 0, now);
}

nanos locked_zookeeper_get_maintenance_time(const struct zookeeper_store *store) {
    nanos due = min_i64(get_heartbeat_time(store), get_interruption_time(store));
    due = min_i64(due, get_skip_check_time(&store->session));
    return min_i64(due, is_connected(store) ? NEVER : get_abandonment_time(&store->session));
}

void locked_zookeeper_maintain_session(struct zookeeper_store *store, nanos now) {
    struct zookeeper_session *session = &store->session;
    if (!is_connected(store) && now >= get_abandonment_time(session))
        end_session(store);
    interrupt_silent_connection(store, now);
    skip_silent_server(store, now);
    if (now < get_heartbeat_time(store))
        return;
    session->last_sent_at = now;
    /* Without a connection, any request makes the client try the next server. */
    bool may_pipeline = is_connected(store) && !session->is_draining;
    if (locked_zookeeper_log_in(store) && (may_pipeline || session->rpcs == nullptr))
        locked_zookeeper_send_heartbeat(store);
}
