#include "store/zookeeper/login.h"

#include "store/zookeeper/node_acl.h"
#include "store/zookeeper/rpc.h"

void locked_zookeeper_refresh_credentials(struct zookeeper_store *store) {
    pthread_mutex_unlock(&store->mutex);
    uint64_t version = locked_credentials_refresh(&store->credentials);
    /* ZooKeeper accepts any password as an identity. */
    locked_credentials_mark_accepted(&store->credentials, version);
    pthread_mutex_lock(&store->mutex);
    store->credentials_version = version;
}

static bool add_identity(const struct credentials *credentials, void *context) {
    struct zookeeper_session *session = context;
    if (credentials->version <= session->login_version)
        return true;
    if (!locked_zookeeper_authenticate(session->handle, credentials->user, credentials->password))
        return false;
    if (session->login_version != 0)
        session->acl.version++; /* the server expands the `auth` entry to one more identity */
    session->login_version = credentials->version;
    return true;
}

bool locked_zookeeper_log_in(struct zookeeper_store *store) {
    struct zookeeper_session *session = &store->session;
    if (!session->is_authenticated && session->handle != nullptr)
        session->is_authenticated =
            locked_credentials_visit(&store->credentials, add_identity, session);
    return session->is_authenticated;
}

/* Version 3.8 of the client puts a login at the front of its send queue, even before the rest of a
 * partly sent packet. That queue is empty once every request has its reply. */
bool locked_zookeeper_finish_draining(struct zookeeper_store *store) {
    struct zookeeper_session *session = &store->session;
    if (session->is_draining && session->rpcs == nullptr) {
        locked_credentials_visit(&store->credentials, add_identity, session);
        session->is_draining = false;
    }
    return !session->is_draining;
}

static void handle_chroot_acl(int code, struct ACL_vector *acl, struct Stat *, const void *data) {
    struct rpc *rpc = locked_zookeeper_begin_completion(data, code);
    if (rpc == nullptr)
        return;
    struct zookeeper_store *store = rpc->store;
    if (code == ZOK)
        locked_zookeeper_inherit_acl(store, acl);
    if (is_connected(store) && !is_connection_error(code)) {
        locked_zookeeper_update_node_acls(store);
        store->session.is_draining = store->session.login_version < store->credentials_version;
    }
    locked_zookeeper_end_completion(rpc);
}

/* No watch reports a change of an ACL. */
void locked_zookeeper_poll_access(struct zookeeper_store *store) {
    if (store->settings->user == nullptr || !is_connected(store) || store->session.is_draining)
        return;
    struct rpc *rpc = locked_zookeeper_create_rpc(store, sizeof *rpc);
    if (rpc != nullptr)
        locked_zookeeper_check_sent(rpc, zoo_aget_acl(store->session.handle,
                                                      get_chroot_path(store->settings),
                                                      handle_chroot_acl, rpc));
}
