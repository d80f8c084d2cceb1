/* Requests that Apache's client has, and whose completions run on its thread. */
#ifndef LOCKED_STORE_ZOOKEEPER_RPC_H
#define LOCKED_STORE_ZOOKEEPER_RPC_H

#include "store/zookeeper/state.h"

/* The first member of the allocation that a completion gets. The client may write to it until its
 * handle is closed, and drops some completions then, so the session owns it. */
struct rpc {
    struct rpc *prev, *next;
    struct zookeeper_store *store;
    nanos sent_at;
};

/* Zeroed, and `size` bytes long. NULL if memory ran out. */
void *locked_zookeeper_create_rpc(struct zookeeper_store *store, size_t size);

/* `code` is what the client's function returned. Unless it is ZOK no completion follows, so this
 * frees `rpc` and returns false. The client refuses a valid request only if memory ran out or the
 * session has expired, which it then reports. */
bool locked_zookeeper_check_sent(struct rpc *rpc, int code);

/* The first and last call of a completion, which take and release the mutex. If the first returns
 * NULL, the session has ended and the completion must return. */
void *locked_zookeeper_begin_completion(const void *data, int code);
void locked_zookeeper_end_completion(struct rpc *rpc);

/* Requests whose results are ignored. The first passes through the quorum, so that later reads see
 * all that the leader had. They return false if they were not sent. */
bool locked_zookeeper_send_barrier(struct zookeeper_store *store);
bool locked_zookeeper_send_heartbeat(struct zookeeper_store *store);
bool locked_zookeeper_send_deletion(struct zookeeper_store *store, const char *path);
void locked_zookeeper_create_chroot(struct zookeeper_store *store);

#endif
