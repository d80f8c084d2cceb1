/* The ACL of key nodes and claims. ZooKeeper has no inheritance, so the store copies the entries of
 * its user from the chroot. During a rotation, clients with either password then share all keys. */
#ifndef LOCKED_STORE_ZOOKEEPER_NODE_ACL_H
#define LOCKED_STORE_ZOOKEEPER_NODE_ACL_H

#include "store/zookeeper/state.h"

static inline const struct ACL_vector *get_node_acl(const struct zookeeper_store *store) {
    const struct ACL_vector *inherited = &store->session.acl.inherited;
    return inherited->count > 0 ? inherited : get_creator_acl(store->settings);
}

void locked_zookeeper_inherit_acl(struct zookeeper_store *store,
                                  const struct ACL_vector *chroot_acl);

/* At the end of a session, since the next may have none of the inherited identities. */
void locked_zookeeper_reset_acl(struct zookeeper_store *store);

/* Writes the ACL to the nodes in use that have an earlier version. Needs a connection. */
void locked_zookeeper_update_node_acls(struct zookeeper_store *store);

#endif
