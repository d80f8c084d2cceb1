#include "store/zookeeper/rpc.h"

void *locked_zookeeper_create_rpc(struct zookeeper_store *store, size_t size) {
    struct rpc *rpc = calloc(1, size);
    if (rpc == nullptr)
        return nullptr;
    rpc->store = store;
    rpc->sent_at = store->session.last_sent_at = read_clock();
    DL_APPEND(store->session.rpcs, rpc);
    return rpc;
}

static void free_rpc(struct rpc *rpc) {
    DL_DELETE(rpc->store->session.rpcs, rpc);
    free(rpc);
}

bool locked_zookeeper_check_sent(struct rpc *rpc, int code) {
    if (code != ZOK)
        free_rpc(rpc);
    return code == ZOK;
}

void *locked_zookeeper_begin_completion(const void *data, int code) {
    struct rpc *rpc = (struct rpc *)data;
    struct zookeeper_session *session = &rpc->store->session;
    pthread_mutex_lock(&rpc->store->mutex);
    if (session->state == SESSION_ENDED) {
        pthread_mutex_unlock(&rpc->store->mutex);
        return nullptr;
    }
    session->silent_since = read_clock();
    if (is_connection_error(code)) {
        session->error_count++;
        if (!is_connected(rpc->store))
            record_disconnection(&session->lease, rpc->sent_at);
    } else {
        record_activity(&session->lease, rpc->sent_at, session->silent_since);
        set_store_reachable(&rpc->store->health, true);
    }
    return rpc;
}

void locked_zookeeper_end_completion(struct rpc *rpc) {
    struct zookeeper_store *store = rpc->store;
    free_rpc(rpc);
    store->unlock(store);
}

static void ignore_result(int code, const void *data) {
    struct rpc *rpc = locked_zookeeper_begin_completion(data, code);
    if (rpc != nullptr)
        locked_zookeeper_end_completion(rpc);
}

static void ignore_stat(int code, const struct Stat *, const void *data) {
    ignore_result(code, data);
}

static void ignore_path(int code, const char *, const void *data) {
    ignore_result(code, data);
}

/* zoo_async() would not do: on the leader it does not wait for writes that are yet to commit. The
 * check is ordered with them even if it fails. */
bool locked_zookeeper_send_barrier(struct zookeeper_store *store) {
    struct barrier {
        struct rpc rpc;
        zoo_op_result_t result;
    } *barrier = locked_zookeeper_create_rpc(store, sizeof *barrier);
    zoo_op_t check;
    zoo_check_op_init(&check, "/", -1);
    return barrier != nullptr &&
           locked_zookeeper_check_sent(&barrier->rpc,
                                       zoo_amulti(store->session.handle, 1, &check,
                                                  &barrier->result, ignore_result, barrier));
}

bool locked_zookeeper_send_heartbeat(struct zookeeper_store *store) {
    struct rpc *rpc = locked_zookeeper_create_rpc(store, sizeof *rpc);
    return rpc != nullptr && locked_zookeeper_check_sent(
                                 rpc, zoo_aexists(store->session.handle, "/", 0, ignore_stat, rpc));
}

bool locked_zookeeper_send_deletion(struct zookeeper_store *store, const char *path) {
    struct rpc *rpc = locked_zookeeper_create_rpc(store, sizeof *rpc);
    return rpc != nullptr &&
           locked_zookeeper_check_sent(
               rpc, zoo_adelete(store->session.handle, path, -1, ignore_result, rpc));
}

static void create_persistent_node(struct zookeeper_store *store, const char *path) {
    struct rpc *rpc = locked_zookeeper_create_rpc(store, sizeof *rpc);
    if (rpc != nullptr)
        locked_zookeeper_check_sent(rpc, zoo_acreate(store->session.handle, path, "", 0,
                                                     get_creator_acl(store->settings),
                                                     ZOO_PERSISTENT, ignore_path, rpc));
}

void locked_zookeeper_create_chroot(struct zookeeper_store *store) {
    const char *chroot = store->settings->chroot;
    for (const char *end = chroot; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        char *path = strndup(chroot, (size_t)(end - chroot));
        if (path != nullptr)
            create_persistent_node(store, path);
        free(path);
    }
}
