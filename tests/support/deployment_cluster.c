#include "support/deployment_parts.h"

#include "support/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOT_COUNT = 16384
};

/* Short while the cluster forms, because nodes gossip at half of it. It must still exceed any
 * preemption: a primary that is marked as failed stays so for twice the final timeout. */
enum {
    FORMING_TIMEOUT_MS = 1500
};

/* ADDSLOTSRANGE needs Redis 7. */
static void add_slots(struct test_server *node, int shard) {
    char *command = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&command, &size);
    REQUIRE(out);
    fputs("CLUSTER ADDSLOTS", out);
    for (int slot = shard * SLOT_COUNT / CLUSTER_SHARDS;
         slot < (shard + 1) * SLOT_COUNT / CLUSTER_SHARDS; slot++)
        fprintf(out, " %d", slot);
    REQUIRE(fclose(out) == 0);
    server_execute(node, command);
    free(command);
}

static void meet_nodes(struct deployment *deployment) {
    for (int i = 0; i < deployment->node_count; i++) {
        struct test_server *node = deployment->nodes[i];
        server_execute(node, "CONFIG SET cluster-node-timeout %d", FORMING_TIMEOUT_MS);
        server_execute(node, "CONFIG SET cluster-replica-no-failover yes");
        server_execute(node, "CONFIG SET cluster-announce-port %d",
                       deployment_get_port(deployment, i));
        server_execute(node, "CONFIG SET cluster-announce-bus-port %d", node->reserved_bus.number);
        server_execute(node, "CLUSTER SET-CONFIG-EPOCH %d", i + 1);
        if (i < CLUSTER_SHARDS)
            add_slots(node, i);
    }
    for (int i = 0; i < deployment->node_count; i++)
        for (int j = 0; j < deployment->node_count; j++)
            if (i != j)
                server_execute(deployment->nodes[i], "CLUSTER MEET 127.0.0.1 %d",
                               deployment->nodes[j]->port);
}

static void replicate_primary(struct test_server *replica, struct test_server *primary) {
    char *id = format_string("%s", server_get_text(primary, "CLUSTER MYID"));
    WAIT_UNTIL(strstr(server_get_text(replica, "CLUSTER NODES"), id));
    server_execute(replica, "CLUSTER REPLICATE %s", id);
    free(id);
}

static bool sees_whole_cluster(struct test_server *node, int node_count) {
    if (!strstr(server_get_text(node, "CLUSTER INFO"), "cluster_state:ok"))
        return false;
    redisReply *ranges = server_call(node, "CLUSTER SLOTS");
    REQUIRE(ranges);
    size_t listed = 0;
    for (size_t i = 0; i < ranges->elements; i++)
        listed += ranges->element[i]->elements - 2; /* after the first and last slot */
    freeReplyObject(ranges);
    return listed == (size_t)node_count;
}

void form_cluster(struct deployment *deployment, int failover_ms) {
    struct test_server **nodes = deployment->nodes;
    meet_nodes(deployment);
    for (int i = CLUSTER_SHARDS; i < deployment->node_count; i++)
        replicate_primary(nodes[i], nodes[i - CLUSTER_SHARDS]);
    for (int i = CLUSTER_SHARDS; i < deployment->node_count; i++)
        await_replicas(nodes[i - CLUSTER_SHARDS], 1);
    for (int i = 0; i < deployment->node_count; i++)
        WAIT_UNTIL(sees_whole_cluster(nodes[i], deployment->node_count));
    for (int i = 0; i < deployment->node_count; i++) {
        server_execute(nodes[i], "CONFIG SET cluster-node-timeout %d", failover_ms);
        server_execute(nodes[i], "CONFIG SET cluster-replica-no-failover no");
        server_execute(nodes[i], "CONFIG REWRITE");
    }
    for (int i = 0; i < deployment->node_count; i++)
        WAIT_UNTIL(sees_whole_cluster(nodes[i], deployment->node_count));
}
