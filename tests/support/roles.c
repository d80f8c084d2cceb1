#include "support/roles.h"

#include "support/wait.h"

#include <stdlib.h>
#include <string.h>

bool is_primary(struct test_server *server) {
    if (!server->pid)
        return false;
    redisReply *reply = nullptr;
    WAIT_UNTIL(
        (reply = server_call(server, "INFO replication"))); /* Sentinel may close connections */
    bool primary = strstr(reply->str, "role:master");
    freeReplyObject(reply);
    return primary;
}

static int find_node_by_port(const struct deployment *deployment, long long port) {
    for (int i = 0; i < deployment->node_count; i++)
        if (deployment_get_port(deployment, i) == port)
            return i;
    return -1;
}

int sentinel_get_primary(struct deployment *deployment, int sentinel) {
    const char *address = server_get_text(deployment->sentinels[sentinel],
                                          "SENTINEL GET-MASTER-ADDR-BY-NAME " SENTINEL_MASTER_NAME);
    const char *port = strchr(address, ' ');
    return port ? find_node_by_port(deployment, strtoll(port, nullptr, 10)) : -1;
}

int cluster_get_primary(struct deployment *deployment, int observer, const char *key) {
    long long slot = server_get_integer(deployment->nodes[observer], "CLUSTER KEYSLOT %s", key);
    redisReply *ranges = server_call(deployment->nodes[observer], "CLUSTER SLOTS");
    REQUIRE(ranges);
    int primary = -1;
    for (size_t i = 0; i < ranges->elements; i++) {
        redisReply **range = ranges->element[i]->element;
        if (range[0]->integer <= slot && slot <= range[1]->integer)
            primary = find_node_by_port(deployment, range[2]->element[1]->integer);
    }
    freeReplyObject(ranges);
    return primary;
}

static bool set_slot(const struct slot_move *move, int node, const char *command_name, int other) {
    struct test_server **nodes = move->deployment->nodes;
    redisReply *reply = server_call(nodes[node], "CLUSTER SETSLOT %lld %s %s", move->slot,
                                    command_name, server_get_text(nodes[other], "CLUSTER MYID"));
    bool done = reply && reply->type == REDIS_REPLY_STATUS;
    freeReplyObject(reply);
    return done;
}

struct slot_move slot_move_begin(struct deployment *deployment, const char *key) {
    struct slot_move move = {
        .deployment = deployment,
        .slot = server_get_integer(deployment->nodes[0], "CLUSTER KEYSLOT %s", key),
        .from = cluster_get_primary(deployment, 0, key)};
    REQUIRE(move.from >= 0);
    move.to = move.from;
    do
        move.to = (move.to + 1) % deployment->node_count;
    while (!is_primary(deployment->nodes[move.to]));
    WAIT_UNTIL(set_slot(&move, move.to, "IMPORTING", move.from));
    WAIT_UNTIL(set_slot(&move, move.from, "MIGRATING", move.to));
    return move;
}

bool slot_move_one_key(const struct slot_move *move) {
    struct test_server **nodes = move->deployment->nodes;
    const char *key =
        server_get_text(nodes[move->from], "CLUSTER GETKEYSINSLOT %lld 1", move->slot);
    if (*key)
        freeReplyObject(server_call(nodes[move->from], "MIGRATE 127.0.0.1 %d %s 0 %d",
                                    nodes[move->to]->port, key, TEST_TIMEOUT_MS));
    return *key;
}

static long long get_config_epoch(struct test_server *node) {
    static const char label[] = "cluster_current_epoch:";
    const char *field = strstr(server_get_text(node, "CLUSTER INFO"), label);
    REQUIRE(field);
    return strtoll(field + strlen(label), nullptr, 10);
}

void slot_move_finish(const struct slot_move *move) {
    struct deployment *deployment = move->deployment;
    WAIT_UNTIL(!slot_move_one_key(move));
    /* With an epoch that lags, the new owner can lose the slot again, and then deletes its keys. */
    for (int i = 0; i < deployment->node_count; i++)
        WAIT_UNTIL(get_config_epoch(deployment->nodes[move->to]) >=
                   get_config_epoch(deployment->nodes[i]));
    WAIT_UNTIL(set_slot(move, move->to, "NODE", move->to));
    for (int i = 0; i < deployment->node_count; i++)
        if (i != move->to && is_primary(deployment->nodes[i]))
            WAIT_UNTIL(set_slot(move, i, "NODE", move->to));
}
