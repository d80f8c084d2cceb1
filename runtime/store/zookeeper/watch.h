/* The watches that the server has for this session. Where none can be set, the engine polls. */
#ifndef LOCKED_STORE_ZOOKEEPER_WATCH_H
#define LOCKED_STORE_ZOOKEEPER_WATCH_H

#include "store/zookeeper/state.h"

/* After the next change, each has the key listed again. The first needs a connection. */
void locked_zookeeper_watch_child(struct key *key, const char *node_name);
void locked_zookeeper_watch_children(struct key *key);

/* Tells the monitor of the next change to the key's children. False if it cannot. */
bool locked_zookeeper_track_key(struct key *key);

/* For a watch that its request failed to set. */
void locked_zookeeper_remove_watch(struct zookeeper_store *store, const char *path);

void locked_zookeeper_handle_watch_event(struct zookeeper_store *store, const char *path);
void locked_zookeeper_clear_watches(struct zookeeper_store *store);

#endif
