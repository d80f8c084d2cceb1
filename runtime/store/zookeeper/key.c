#include "store/zookeeper/key.h"

#include "store/zookeeper/node_acl.h"
#include "store/zookeeper/rpc.h"
#include "store/zookeeper/write_queue.h"

/* Curator creates a key's node and its child in two requests, and fails after a few tries if the
 * node is deleted between them. So it must not be deleted after every release. */
#define IDLE_TIMEOUT SECOND

/* So that deletions share a transaction. */
#define CLEANUP_DELAY (50 * MILLISECOND)

struct key *locked_zookeeper_find_key(struct zookeeper_store *store, struct locked_bytes path) {
    struct key *key;
    HASH_FIND(hh, store->keys, path.data, path.size, key);
    return key;
}

static struct key *create_key(struct zookeeper_store *store, struct locked_bytes name) {
    const char *chroot = store->settings->chroot;
    size_t path_size = strlen(chroot) + 1 + ZOOKEEPER_ESCAPED_SIZE(name.size);
    struct key *key = malloc(sizeof *key + path_size + name.size);
    if (key == nullptr)
        return nullptr;
    *key = (struct key){.store = store, .write.key = key};
    char *node_name = stpcpy(stpcpy(key->path, chroot), "/");
    key->path_length =
        (size_t)(node_name - key->path) + locked_zookeeper_escape_name(name, node_name);
    key->name =
        (struct locked_bytes){memcpy(key->path + path_size, name.data, name.size), name.size};
    return key;
}

static void add_reference(struct key *key) {
    if (key->prev != nullptr)
        DL_DELETE(key->store->idle_keys, key);
    key->prev = nullptr;
    key->reference_count++;
}

struct key *locked_zookeeper_retain_key(struct zookeeper_store *store, enum store_kind kind,
                                        struct locked_bytes name) {
    struct key *created = create_key(store, name);
    if (created == nullptr)
        return nullptr;
    struct key *key = locked_zookeeper_find_key(
        store, (struct locked_bytes){created->path, created->path_length});
    if (key == nullptr) {
        HASH_ADD_KEYPTR(hh, store->keys, created->path, created->path_length, created);
        key = created->hh.tbl != nullptr ? created : nullptr;
    }
    if (key != created)
        free(created);
    if (key != nullptr) {
        key->is_limit = kind == STORE_LIMIT;
        add_reference(key);
    }
    return key;
}

void locked_zookeeper_release_key(struct key *key) {
    if (--key->reference_count > 0)
        return;
    key->idle_since = read_clock();
    DL_APPEND(key->store->idle_keys, key);
}

void locked_zookeeper_mark_key_pending(struct key *key) {
    if (key->pending_prev != nullptr)
        return;
    add_reference(key);
    DL_APPEND2(key->store->pending_keys, key, pending_prev, pending_next);
}

/* The key may be freed before the reply. */
struct key_creation {
    struct rpc rpc;
    uint64_t acl_version;
    char path[];
};

static void handle_creation(int code, const char *, const struct Stat *, const void *data) {
    struct key_creation *creation = locked_zookeeper_begin_completion(data, code);
    if (creation == nullptr)
        return;
    struct key *key = locked_zookeeper_find_key(creation->rpc.store, to_bytes(creation->path));
    if (key != nullptr)
        key->creation_code = code;
    if (key != nullptr && code == ZOK)
        key->acl_version = creation->acl_version;
    locked_zookeeper_end_completion(&creation->rpc);
}

/* Not in a transaction: version 3.8 of the client aborts on the result of a container in one. */
void locked_zookeeper_create_key_node(struct key *key) {
    struct zookeeper_store *store = key->store;
    struct key_creation *creation =
        locked_zookeeper_create_rpc(store, sizeof *creation + key->path_length + 1);
    if (creation == nullptr)
        return;
    creation->acl_version = store->session.acl.version;
    stpcpy(creation->path, key->path);
    key->may_exist = locked_zookeeper_check_sent(
        &creation->rpc, zoo_acreate2(store->session.handle, key->path, "", 0, get_node_acl(store),
                                     ZOO_CONTAINER, handle_creation, creation));
}

void locked_zookeeper_delete_key_node(struct key *key) {
    if (key->write.state != WRITE_IDLE)
        return;
    add_reference(key);
    key->may_exist = false;
    locked_zookeeper_queue_write(&key->write, WRITE_DELETE_KEY, nullptr);
}

/* After ZNOTEMPTY, the client that has a child deletes the node. */
void locked_zookeeper_finish_key_deletion(struct key *key, int code) {
    key->needs_deletion |= is_connection_error(code) || code == ZTHROTTLEDOP;
    locked_zookeeper_release_key(key);
}

static void free_key(struct key *key) {
    HASH_DEL(key->store->keys, key);
    free(key->foreign_nodes);
    free(key);
}

nanos locked_zookeeper_get_cleanup_time(const struct zookeeper_store *store) {
    const struct key *key = store->idle_keys;
    return key != nullptr ? key->idle_since + IDLE_TIMEOUT + CLEANUP_DELAY : NEVER;
}

void locked_zookeeper_clean_idle_keys(struct zookeeper_store *store, nanos now) {
    for (struct key *key = store->idle_keys, *next;
         key != nullptr && key->idle_since <= now - IDLE_TIMEOUT; key = next) {
        next = key->next;
        if (key->needs_deletion) {
            key->needs_deletion = false;
            locked_zookeeper_delete_key_node(key);
        } else {
            DL_DELETE(store->idle_keys, key);
            free_key(key);
        }
    }
}

void locked_zookeeper_reset_keys(struct zookeeper_store *store) {
    for (struct key *key = store->keys; key != nullptr; key = key->hh.next) {
        for (; key->finished_listing_count < key->sent_listing_count; key->finished_listing_count++)
            locked_zookeeper_release_key(key);
        if (key->write.state != WRITE_IDLE)
            locked_zookeeper_finish_key_deletion(key, ZSESSIONEXPIRED);
        key->write.state = WRITE_IDLE;
        key->is_tracked = false;
        key->next_listing = LISTING_NONE;
    }
}

void locked_zookeeper_free_keys(struct zookeeper_store *store) {
    while (store->keys != nullptr)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the removal advances keys
        free_key(store->keys);
}
