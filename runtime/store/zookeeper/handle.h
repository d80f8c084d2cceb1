/* Opens a handle of Apache's client from the settings. Paths on it include the chroot, so that the
 * store can create that node. */
#ifndef LOCKED_STORE_ZOOKEEPER_HANDLE_H
#define LOCKED_STORE_ZOOKEEPER_HANDLE_H

#include <netinet/in.h>
#include <zookeeper/zookeeper.h>

#include "config/settings.h"

/* An IPv4 or IPv6 address and port, padded with zeros so that memcmp() compares two. */
struct server_address {
    unsigned char bytes[sizeof(struct sockaddr_in6)];
};

/* What the URL's hosts resolved to when a handle was opened. */
struct server_list {
    struct server_address addresses[16]; /* any more are omitted */
    size_t count;
    bool has_repeated_address; /* the client's own list has a server twice */
};

/* Blocks for name lookups, and starts two threads that inherit the caller's signal mask. `watcher`
 * may run before it returns. NULL on failure. `servers` must be zeroed. */
zhandle_t *locked_zookeeper_open_handle(const struct settings *settings, watcher_fn watcher,
                                        void *context, struct server_list *servers,
                                        struct error *error);

/* Adds an identity, unless `user` is NULL, for all later requests. It may fail between two attempts
 * to connect, and can then be repeated. */
bool locked_zookeeper_authenticate(zhandle_t *handle, const char *user, const char *password);

static inline const char *get_chroot_path(const struct settings *settings) {
    return settings->chroot[0] != '\0' ? settings->chroot : "/";
}

/* For new nodes: with credentials only that user has access, otherwise everyone. */
static inline const struct ACL_vector *get_creator_acl(const struct settings *settings) {
    return settings->user != nullptr ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
}

/* Whether a request that ended with `code` may have run, and can be sent again. */
static inline bool is_connection_error(int code) {
    return code == ZCONNECTIONLOSS || code == ZOPERATIONTIMEOUT || code == ZSESSIONEXPIRED ||
           code == ZSESSIONMOVED || code == ZINVALIDSTATE || code == ZCLOSING ||
           code == ZRUNTIMEINCONSISTENCY;
}

/* Sets `error` for a request about `path` that ended with `code`, and returns false. */
bool locked_zookeeper_fail(struct error *error, int code, const char *path);

#endif
