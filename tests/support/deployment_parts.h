/* Inside support: the steps that turn running nodes into a deployment. */
#ifndef LOCKED_SUPPORT_DEPLOYMENT_PARTS_H
#define LOCKED_SUPPORT_DEPLOYMENT_PARTS_H

#include "support/deployment.h"

void form_replication(struct deployment *deployment);
void await_replicas(struct test_server *primary, int count);
void start_sentinels(struct deployment *deployment, int failover_ms);
void form_cluster(struct deployment *deployment, int failover_ms);
void start_nutcracker(struct deployment *deployment);

#endif
