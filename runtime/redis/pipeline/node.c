#include "redis/pipeline/node.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "core/fd_registry.h"

static void free_node(struct redis_node *node) {
    assert(node->idle_connections == nullptr);
    locked_tokens_free(&node->check_tokens);
    free(node->key_samples.items);
    locked_server_destroy(&node->server);
    free(node);
}

struct redis_node *locked_pool_get_node(struct node_pool *pool, struct locked_bytes host,
                                        int port) {
    struct redis_node *node;
    LL_FOREACH(pool->nodes, node)
        if (node->server.address.port == port &&
            bytes_equal(to_bytes(node->server.address.host), host))
            return node;
    node = calloc(1, sizeof *node);
    if (node == nullptr)
        return nullptr;
    if (!locked_server_init(&node->server, pool->transport, host, port)) {
        free_node(node);
        return nullptr;
    }
    node->context = pool->context;
    node->pool = pool;
    for (size_t i = 0; i < IO_KIND_COUNT; i++)
        node->queues[i] = (struct send_queue){.io = &pool->io_contexts[i], .node = node};
    node->queues[DATA_QUEUE_INDEX] = node->queues[IO_CALLERS];
    LL_APPEND(pool->nodes, node);
    return node;
}

bool locked_pool_init(struct node_pool *pool, struct transport *transport, struct error *error) {
    pool->context = transport->context;
    pool->transport = transport;
    for (enum io_kind kind = 0; kind < IO_KIND_COUNT; kind++)
        pool->io_contexts[kind] = (struct io_context){.pool = pool, .kind = kind, .epoll = -1};
    for (size_t i = 0; i < IO_KIND_COUNT; i++)
        if ((pool->io_contexts[i].epoll = locked_fd_register(epoll_create1(EPOLL_CLOEXEC))) < 0)
            return locked_fail_outage(error, "cannot open a descriptor: %s",
                                      strerrordesc_np(errno));
    const struct settings *settings = pool->context->settings;
    for (size_t i = 0; i < settings->address_count; i++) {
        const struct address *address = &settings->addresses[i];
        struct redis_node *node =
            locked_pool_get_node(pool, to_bytes(address->host), address->port);
        if (node == nullptr)
            return locked_fail_no_memory(error);
        node->configured = true;
    }
    return true;
}

void locked_pool_destroy(struct node_pool *pool) {
    struct redis_node *node, *next_item;
    LL_FOREACH_SAFE(pool->nodes, node, next_item)
        free_node(node);
    for (size_t i = 0; i < IO_KIND_COUNT; i++)
        locked_fd_close(pool->io_contexts[i].epoll);
}

void locked_node_record_login(struct redis_node *node, const struct stream *stream) {
    if (stream->login_version <= node->login_version)
        return;
    bool rotated = node->login_version != 0;
    node->login_version = stream->login_version;
    if (rotated)
        node->pool->observer->on_connections_outdated(node);
}
