#include "store/zookeeper/node_acl.h"

#include <stdio.h>

#include "store/zookeeper/rpc.h"

/* For one call, so that renewals do not wait behind thousands of writes. */
constexpr size_t MAX_UPDATE_COUNT = 1024;

static bool is_digest_entry(const struct ACL *entry) {
    return strcmp(entry->id.scheme, "digest") == 0;
}

static bool is_user_entry(const struct ACL *entry, const char *user) {
    size_t length = strlen(user);
    return is_digest_entry(entry) && strncmp(entry->id.id, user, length) == 0 &&
           entry->id.id[length] == ':';
}

/* A session without the ADMIN permission reads each digest as "x". */
static bool has_masked_password(const struct ACL_vector *acl, const char *user) {
    for (int i = 0; i < acl->count; i++)
        if (is_user_entry(&acl->data[i], user) &&
            strcmp(acl->data[i].id.id + strlen(user), ":x") == 0)
            return true;
    return false;
}

/* Whether a session of `user` can get the ADMIN permission from `entry`. */
static bool can_grant_admin(const struct ACL *entry, const char *user) {
    return (entry->perms & ZOO_PERM_ADMIN) != 0 &&
           (!is_digest_entry(entry) || is_user_entry(entry, user));
}

/* False if memory ran out. */
static bool append_entry(struct ACL_vector *acl, const struct ACL *entry) {
    const char *id = entry->id.id != nullptr ? entry->id.id : "";
    struct ACL *copy = &acl->data[acl->count++];
    *copy = (struct ACL){entry->perms, {strdup(entry->id.scheme), strdup(id)}};
    return copy->id.scheme != nullptr && copy->id.id != nullptr;
}

/* The session has read the digests of `chroot_acl`, so an entry gives it ADMIN. If each entry that
 * can is inherited and has all permissions, the creator's entry is omitted: it would keep a removed
 * password valid. False if memory ran out. */
static bool build_acl(const struct ACL_vector *chroot_acl, const char *user,
                      struct ACL_vector *acl) {
    *acl = (struct ACL_vector){.data = calloc((size_t)chroot_acl->count + 1, sizeof *acl->data)};
    if (acl->data == nullptr)
        return false;
    bool needs_creator = false;
    for (int i = 0; i < chroot_acl->count; i++) {
        const struct ACL *entry = &chroot_acl->data[i];
        bool is_inherited = is_user_entry(entry, user);
        if (can_grant_admin(entry, user))
            needs_creator |= !is_inherited || entry->perms != ZOO_PERM_ALL;
        if (is_inherited && !append_entry(acl, entry))
            return false;
    }
    return (acl->count > 0 && !needs_creator) || append_entry(acl, ZOO_CREATOR_ALL_ACL.data);
}

static bool is_same_acl(const struct ACL_vector *left, const struct ACL_vector *right) {
    if (left->count != right->count)
        return false;
    for (int i = 0; i < left->count; i++)
        if (left->data[i].perms != right->data[i].perms ||
            strcmp(left->data[i].id.id, right->data[i].id.id) != 0)
            return false;
    return true;
}

static int count_passwords(const struct ACL_vector *acl, const char *user) {
    int count = 0;
    for (int i = 0; i < acl->count; i++)
        count += is_user_entry(&acl->data[i], user);
    return count;
}

void locked_zookeeper_inherit_acl(struct zookeeper_store *store,
                                  const struct ACL_vector *chroot_acl) {
    struct node_acl *current = &store->session.acl;
    const char *user = store->settings->user;
    /* As after the removal of the session's password: its own ACL would exclude the valid ones. */
    if (has_masked_password(chroot_acl, user))
        return;
    struct ACL_vector acl;
    if (!build_acl(chroot_acl, user, &acl) || is_same_acl(&acl, &current->inherited)) {
        deallocate_ACL_vector(&acl);
        return;
    }
    /* Until the first read, nodes get the creator's ACL, which suffices for one password. */
    if (current->inherited.count > 0 || count_passwords(&acl, user) > 1)
        current->version++;
    deallocate_ACL_vector(&current->inherited);
    current->inherited = acl;
}

void locked_zookeeper_reset_acl(struct zookeeper_store *store) {
    struct node_acl *acl = &store->session.acl;
    deallocate_ACL_vector(&acl->inherited);
    acl->inherited = (struct ACL_vector){};
}

/* After any other failure the node is gone, or only another client may change it. */
static void handle_update(int code, const void *data) {
    struct rpc *rpc = locked_zookeeper_begin_completion(data, code);
    if (rpc == nullptr)
        return;
    if (is_connection_error(code) || code == ZTHROTTLEDOP)
        rpc->store->session.acl.version++;
    locked_zookeeper_end_completion(rpc);
}

/* Sets `*node_version` if the request was sent. */
static void send_update(struct zookeeper_store *store, const char *path, uint64_t *node_version) {
    struct rpc *rpc = locked_zookeeper_create_rpc(store, sizeof *rpc);
    if (rpc != nullptr &&
        locked_zookeeper_check_sent(rpc, zoo_aset_acl(store->session.handle, path, -1,
                                                      (struct ACL_vector *)get_node_acl(store),
                                                      handle_update, rpc)))
        *node_version = store->session.acl.version;
}

static void update_claim(struct claim *claim) {
    char *path;
    if (asprintf(&path, "%s/%s", claim->id.key->path, claim->node_name) < 0)
        return;
    send_update(get_claim_store(claim), path, &claim->acl_version);
    free(path);
}

/* Keys come first. A claim's ACL only lets other clients watch and describe it. */
void locked_zookeeper_update_node_acls(struct zookeeper_store *store) {
    uint64_t version = store->session.acl.version;
    size_t remaining_count = version != 0 ? MAX_UPDATE_COUNT : 0;
    for (struct key *key = store->keys; key != nullptr && remaining_count > 0; key = key->hh.next) {
        if (key->needs_deletion && key->acl_version != version) {
            send_update(store, key->path, &key->acl_version);
            remaining_count--;
        }
    }
    for (struct claim *claim = store->claims; claim != nullptr && remaining_count > 0;
         claim = claim->hh.next) {
        if (is_in_queue(claim) && claim->acl_version != version) {
            update_claim(claim);
            remaining_count--;
        }
    }
}
