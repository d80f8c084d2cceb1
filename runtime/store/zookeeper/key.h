/* The table of keys, and the deletion of their nodes once they are idle. */
#ifndef LOCKED_STORE_ZOOKEEPER_KEY_H
#define LOCKED_STORE_ZOOKEEPER_KEY_H

#include "store/zookeeper/state.h"

/* Finds or adds the key, with a new reference. NULL if memory ran out. */
struct key *locked_zookeeper_retain_key(struct zookeeper_store *store, enum store_kind kind,
                                        struct locked_bytes name);

/* It stays valid until locked_zookeeper_clean_idle_keys(). */
void locked_zookeeper_release_key(struct key *key);

struct key *locked_zookeeper_find_key(struct zookeeper_store *store, struct locked_bytes path);

/* Makes the next unlock update its waiters, and send its listing. */
void locked_zookeeper_mark_key_pending(struct key *key);

/* Sends the request at once, and sets `creation_code` before the result of any later request. */
void locked_zookeeper_create_key_node(struct key *key);

/* Deletes its node if that has no children. */
void locked_zookeeper_delete_key_node(struct key *key);
void locked_zookeeper_finish_key_deletion(struct key *key, int code);

/* Deletes the nodes of the keys that have been idle long enough at `now`, and frees those keys. */
void locked_zookeeper_clean_idle_keys(struct zookeeper_store *store, nanos now);
nanos locked_zookeeper_get_cleanup_time(const struct zookeeper_store *store);

/* Forgets the requests of a session that has ended. */
void locked_zookeeper_reset_keys(struct zookeeper_store *store);

/* Once there is no claim, subscriber or session. */
void locked_zookeeper_free_keys(struct zookeeper_store *store);

/* With its NUL. */
static inline size_t get_child_path_size(const struct key *key) {
    return key->path_length + 1 + NODE_NAME_SIZE;
}

#endif
