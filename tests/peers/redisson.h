/* Starts the Java drivers, and generates their Redisson configuration. */
#ifndef PEERS_REDISSON_H
#define PEERS_REDISSON_H

#include "peers/peer.h"
#include "support/deployment.h"

/* Starts the main class `class_name` from java/. `argument` may be nullptr. */
struct peer redisson_start(const char *class_name, const char *argument);

/* The same on Redisson 4.8, which the target `peers_java_previous` fetches. */
struct peer redisson_start_previous(const char *class_name, const char *argument);

/* Returns a configuration as one line of YAML, which the caller frees: Redisson's defaults, with
 * StringCodec. On a cluster, `sharded` selects sharded pub/sub, the default from Redis 7 on, over
 * classic pub/sub. */
char *make_redisson_config(const struct deployment *deployment, bool sharded);

#endif
