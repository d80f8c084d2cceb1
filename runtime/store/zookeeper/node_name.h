/* The names of nodes. They are a stored format that Curator reads too; see docs/architecture.md. */
#ifndef LOCKED_STORE_ZOOKEEPER_NODE_NAME_H
#define LOCKED_STORE_ZOOKEEPER_NODE_NAME_H

#include <stdint.h>

#include "core/bytes.h"

/* Of a name: the prefix, the namespace and the key. */
constexpr size_t ZOOKEEPER_MAX_NAME_SIZE = 1024;

/* With its NUL. */
#define ZOOKEEPER_ESCAPED_SIZE(size) (3 * (size) + 2)

/* Writes the name of the node of `name`, and returns its length. Different names give different
 * nodes. */
size_t locked_zookeeper_escape_name(struct locked_bytes name, char *node_name);

/* The inverse, for which strlen(node_name) bytes suffice. Returns the size, and writes no NUL. */
size_t locked_zookeeper_unescape_name(const char *node_name, char *name);

enum node_role : uint8_t {
    ROLE_WRITER, /* exclusive, fair or write; also a child that has no known format */
    ROLE_READER,
    ROLE_PERMIT
};

/* The Curator classes that sort a child by its sequence number. */
enum node_style : uint8_t {
    STYLE_NONE = 0,
    STYLE_MUTEX = 1,      /* InterProcessMutex */
    STYLE_READ_WRITE = 2, /* InterProcessReadWriteLock */
    STYLE_BOTH = STYLE_MUTEX | STYLE_READ_WRITE
};

/* What the name of a key's child says. */
struct node_info {
    uint64_t client_id, serial; /* 0 unless this library created it */
    int32_t sequence;           /* its position; -1, which precedes all others, if unknown */
    int32_t cost, limit;        /* of ROLE_PERMIT */
    enum node_role role;
    enum node_style style;
};

/* With its NUL, of any child that this library creates. */
constexpr size_t NODE_NAME_SIZE = 88;

/* Accepts any name. */
struct node_info locked_zookeeper_parse_node(const char *node_name);

/* Writes the name for a sequential create, to which the server appends the sequence number. With
 * STYLE_BOTH the name is complete, and has `info->sequence`. */
void locked_zookeeper_format_node(const struct node_info *info, char node_name[NODE_NAME_SIZE]);

/* The sum of some nodes of one key. */
struct node_load {
    int64_t count;
    int64_t weight; /* writers, or permits */
};

static inline int64_t get_node_weight(const struct node_info *info) {
    return info->role == ROLE_PERMIT ? info->cost : info->role == ROLE_WRITER;
}

/* `sign` is 1 to add the node, and -1 to remove it. */
static inline void add_node_load(struct node_load *load, const struct node_info *info, int sign) {
    load->count += sign;
    load->weight += sign * get_node_weight(info);
}

/* Whether a node is a waiter, given the nodes with lower sequence numbers. Otherwise it holds. */
static inline bool is_node_blocked(const struct node_info *info, struct node_load earlier) {
    if (info->role == ROLE_PERMIT)
        return earlier.weight + info->cost > info->limit;
    return (info->role == ROLE_READER ? earlier.weight : earlier.count) > 0;
}

struct child_node {
    struct node_info info;
    const char *name;
};

/* One allocation, which also holds the names. */
struct child_list {
    size_t count;
    struct child_node nodes[];
};

/* Parses and copies `names`, and sorts them by sequence number. NULL if memory ran out. */
struct child_list *locked_zookeeper_sort_children(char *const *names, size_t count);

#endif
