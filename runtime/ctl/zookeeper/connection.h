/* A ZooKeeper session whose blocking calls end within the `timeout` setting. For one thread. */
#ifndef LOCKED_CTL_ZOOKEEPER_CONNECTION_H
#define LOCKED_CTL_ZOOKEEPER_CONNECTION_H

#include "store/zookeeper/handle.h"
#include "store/zookeeper/node_name.h"

struct zookeeper_connection {
    struct settings settings; /* a shallow copy */
    zhandle_t *handle;        /* nullptr while there is no session */
};

enum node_operation {
    NODE_SYNC,
    NODE_LIST_CHILDREN,
    NODE_GET_DATA,
    NODE_GET_ACL,
    NODE_CREATE_EPHEMERAL,
    NODE_DELETE
};

struct node_request {
    enum node_operation operation;
    char *path; /* owned */

    int code;                    /* the rest is set only with ZOK */
    struct child_list *children; /* owned */
    struct locked_bytes data;    /* owned, and followed by a NUL */
    int64_t creation_time_ms;    /* of NODE_GET_DATA, in Unix time */
    int anonymous_permissions;   /* of NODE_GET_ACL: the ZOO_PERM_ bits that everyone has */

    struct request_batch *batch;
};

/* Opens a session if there is none, and waits until its server has caught up with the leader. */
bool synchronize_connection(struct zookeeper_connection *connection, struct error *error);
void close_connection(struct zookeeper_connection *connection);

/* Pipelines `requests`, and sets the result of each. A timeout closes the connection. */
void execute_node_requests(struct zookeeper_connection *connection, struct node_request *requests,
                           size_t count);

/* The same for one request, on a copy of `path`. */
struct node_request execute_node_request(struct zookeeper_connection *connection,
                                         enum node_operation operation, const char *path);
void free_node_request(struct node_request *request);

/* The chroot as a path, which is "/" if the URL has none. */
#endif
