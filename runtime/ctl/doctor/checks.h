/* The checks of `lockedctl doctor`. Each adds its results to `context->findings`. */
#ifndef LOCKED_CTL_DOCTOR_CHECKS_H
#define LOCKED_CTL_DOCTOR_CHECKS_H

#include "ctl/doctor/findings.h"
#include "ctl/doctor/product.h"
#include "ctl/target.h"
#include "redis/protocol/resp_reader.h"

struct check_context {
    const struct target *target;
    struct redis *strict_client; /* rejects an evicting server, which `target->redis` accepts */
    struct findings *findings;
};

/* Checks the configuration and latency of the primary at the other end of `connection`. */
void check_server(const struct check_context *context, struct redis_node *node,
                  struct redis_connection *connection);

void check_version(const struct check_context *context, const struct product *product);

/* Checks the capabilities that the latest handshake with `node` found. */
void check_service(const struct check_context *context, struct redis_node *node);

/* For topology=proxy, in place of the checks of each node. */
void check_proxy(const struct check_context *context);

/* Checks the user's ACL. Leaves `connection` in subscriber mode, so call it last. */
void check_acl(const struct check_context *context, struct redis_connection *connection);

/* The same for a server of any role, but adds only a warning, and only if a permission is missing.
 */
void check_standby_acl(const struct check_context *context, struct redis_connection *connection);

/* Both add a finding only for a server that could not serve after a failover. The first checks the
 * addresses in the URL, the second the replicas in `info`, which is a primary's INFO reply. */
void check_listed_addresses(const struct check_context *context);
void check_announced_replicas(const struct check_context *context, const char *info);

#endif
