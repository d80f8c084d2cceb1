/* Inspects and changes an ensemble's nodes, through Apache's C client. */
#include "support/zookeeper.h"

#include "support/wait.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zookeeper/zookeeper.h>

#define SUPERUSER_CREDENTIALS "super:super"

/* A connection may break at any time after a fault, so each call below is repeated. */
#define REPEAT_WHILE_DISCONNECTED(result, call) \
    WAIT_UNTIL(((result) = (call)) != ZCONNECTIONLOSS && (result) != ZOPERATIONTIMEOUT)

typedef void node_visitor(zhandle_t *session, const char *path, void *context);

static void discard_log_message(const char *) {
}

static zhandle_t *open_session(struct zookeeper_ensemble *ensemble) {
    int server = ensemble_find_leader(ensemble); /* a follower may lag */
    char *host = format_string("127.0.0.1:%d", ensemble->servers[server].port);
    zhandle_t *session =
        zookeeper_init2(host, nullptr, TEST_TIMEOUT_MS, nullptr, nullptr, 0, discard_log_message);
    REQUIRE(session);
    free(host);
    /* It fails between two attempts to connect. */
    WAIT_UNTIL(zoo_add_auth(session, "digest", SUPERUSER_CREDENTIALS, strlen(SUPERUSER_CREDENTIALS),
                            nullptr, nullptr) == ZOK);
    return session;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void visit_descendants(zhandle_t *session, const char *path, node_visitor *visit,
                              void *context) {
    struct String_vector children = {};
    int result = ZOK;
    REPEAT_WHILE_DISCONNECTED(result, zoo_get_children(session, path, 0, &children));
    if (result != ZOK && result != ZNONODE)
        exit_with_error("cannot list %s: %s", path, zerror(result));
    if (children.count > 0)
        qsort((void *)children.data, (size_t)children.count, sizeof *children.data, compare_names);
    for (int i = 0; i < children.count; i++) {
        char *child = format_string("%s/%s", path[1] ? path : "", children.data[i]);
        if (strcmp(child, "/zookeeper") != 0) {
            visit_descendants(session, child, visit, context);
            visit(session, child, context);
        }
        free(child);
    }
    deallocate_String_vector(&children);
}

static void visit_nodes(struct zookeeper_ensemble *ensemble, const char *path, node_visitor *visit,
                        void *context) {
    zhandle_t *session = open_session(ensemble);
    visit_descendants(session, path, visit, context);
    zookeeper_close(session);
}

static void print_path(zhandle_t *, const char *path, void *file) {
    fprintf(file, "%s\n", path);
}

char *ensemble_list_nodes(struct zookeeper_ensemble *ensemble, const char *path) {
    char *text = nullptr;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    REQUIRE(file);
    visit_nodes(ensemble, path, print_path, file);
    REQUIRE(fclose(file) == 0);
    return text;
}

int ensemble_count_nodes(struct zookeeper_ensemble *ensemble, const char *path) {
    char *text = ensemble_list_nodes(ensemble, path);
    int count = 0;
    for (const char *character = text; *character; character++)
        count += *character == '\n';
    free(text);
    return count;
}

/* A parent remains if a client has added a child to it meanwhile. */
static void delete_node(zhandle_t *session, const char *path, void *) {
    int result = ZOK;
    REPEAT_WHILE_DISCONNECTED(result, zoo_delete(session, path, -1));
    if (result != ZOK && result != ZNONODE && result != ZNOTEMPTY)
        exit_with_error("cannot delete %s: %s", path, zerror(result));
}

void ensemble_delete_nodes(struct zookeeper_ensemble *ensemble, const char *path) {
    zhandle_t *session = open_session(ensemble);
    visit_descendants(session, path, delete_node, nullptr);
    if (path[1])
        delete_node(session, path, nullptr);
    zookeeper_close(session);
}

/* False if the node does not exist. */
static bool read_stat(zhandle_t *session, const char *path, struct Stat *stat) {
    int result = ZOK;
    REPEAT_WHILE_DISCONNECTED(result, zoo_exists(session, path, 0, stat));
    if (result != ZOK && result != ZNONODE)
        exit_with_error("cannot read %s: %s", path, zerror(result));
    return result == ZOK;
}

/* A server does not tell clients whether a node is a container. */
static void print_node(zhandle_t *session, const char *path, void *out) {
    struct Stat stat;
    if (!read_stat(session, path, &stat))
        return;
    if (stat.ephemeralOwner != 0)
        fprintf(out, "node %s: ephemeral, session %#" PRIx64 "\n", path,
                (uint64_t)stat.ephemeralOwner);
    else
        fprintf(out, "node %s: container or persistent, %d children, cversion %d\n", path,
                stat.numChildren, stat.cversion);
}

void ensemble_print_nodes(struct zookeeper_ensemble *ensemble, FILE *out) {
    visit_nodes(ensemble, "/", print_node, out);
}

struct zxid_range {
    int64_t min, max;
};

static void extend_creation_range(zhandle_t *session, const char *path, void *context) {
    struct zxid_range *range = context;
    struct Stat stat;
    if (!read_stat(session, path, &stat) || stat.ephemeralOwner == 0)
        return;
    range->min = stat.czxid < range->min ? stat.czxid : range->min;
    range->max = stat.czxid > range->max ? stat.czxid : range->max;
}

/* Of the transactions that created the ephemeral nodes. */
static struct zxid_range read_creation_range(struct zookeeper_ensemble *ensemble) {
    struct zxid_range range = {.min = INT64_MAX, .max = 0};
    visit_nodes(ensemble, "/", extend_creation_range, &range);
    return range;
}

void ensemble_await_ephemeral_turnover(struct zookeeper_ensemble *ensemble) {
    int64_t latest_zxid = read_creation_range(ensemble).max;
    POLL_UNTIL(read_creation_range(ensemble).min > latest_zxid, TEST_TIMEOUT_MS, )
}

static void delete_node_if_empty(zhandle_t *session, const char *path, void *) {
    struct Stat stat;
    if (read_stat(session, path, &stat) && stat.ephemeralOwner == 0 && stat.numChildren == 0)
        delete_node(session, path, nullptr);
}

void ensemble_delete_empty_nodes(struct zookeeper_ensemble *ensemble) {
    visit_nodes(ensemble, "/", delete_node_if_empty, nullptr);
}

void ensemble_create_node(struct zookeeper_ensemble *ensemble, const char *path) {
    zhandle_t *session = open_session(ensemble);
    int result = ZOK;
    REPEAT_WHILE_DISCONNECTED(result, zoo_create(session, path, nullptr, -1, &ZOO_OPEN_ACL_UNSAFE,
                                                 ZOO_PERSISTENT, nullptr, 0));
    if (result != ZOK && result != ZNODEEXISTS)
        exit_with_error("cannot create %s: %s", path, zerror(result));
    zookeeper_close(session);
}

void ensemble_set_digest_acl(struct zookeeper_ensemble *ensemble, const char *path,
                             const char *const ids[]) {
    struct ACL entries[4];
    struct ACL_vector acl = {.data = entries};
    for (; ids[acl.count] != nullptr; acl.count++) {
        REQUIRE((size_t)acl.count < sizeof entries / sizeof *entries);
        entries[acl.count] = (struct ACL){ZOO_PERM_ALL, {(char *)"digest", (char *)ids[acl.count]}};
        if (strcmp(ids[acl.count], "anyone") == 0)
            entries[acl.count] = ZOO_READ_ACL_UNSAFE.data[0];
    }
    zhandle_t *session = open_session(ensemble);
    int result = ZOK;
    REPEAT_WHILE_DISCONNECTED(result, zoo_set_acl(session, path, -1, &acl));
    if (result != ZOK)
        exit_with_error("cannot set the ACL of %s: %s", path, zerror(result));
    zookeeper_close(session);
}
