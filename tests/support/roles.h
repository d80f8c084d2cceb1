/* The current roles of a deployment's nodes, and slot migration. Nodes are indexes. */
#ifndef LOCKED_SUPPORT_ROLES_H
#define LOCKED_SUPPORT_ROLES_H

#include "support/deployment.h"

/* False for a server that is down. A paused one blocks this, as it does all of these. */
bool is_primary(struct test_server *server);

/* The primary in the view of one Sentinel, or of one node of a cluster; -1 if it knows none. */
int sentinel_get_primary(struct deployment *deployment, int sentinel);
int cluster_get_primary(struct deployment *deployment, int observer, const char *key);

struct slot_move {
    struct deployment *deployment;
    long long slot;
    int from, to;
};

/* Opens the slot of `key` for migration to the next primary, and moves no key yet. */
struct slot_move slot_move_begin(struct deployment *deployment, const char *key);
/* False if no key was left. */
bool slot_move_one_key(const struct slot_move *move);
/* Moves the remaining keys, and then the slot. */
void slot_move_finish(const struct slot_move *move);

#endif
