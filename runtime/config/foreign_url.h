/* Recognizes the URL forms of other clients, for error messages. */
#ifndef LOCKED_CONFIG_FOREIGN_URL_H
#define LOCKED_CONFIG_FOREIGN_URL_H

#define SENTINEL_URL_TAIL "://HOST1:26379?topology=sentinel&master_name=NAME&addr=HOST2:26379"
#define CLUSTER_URL_TAIL "://HOST1:PORT?topology=cluster&addr=HOST2:PORT"
#define ZOOKEEPER_URL "zookeeper://HOST1:2181/CHROOT?addr=HOST2:2181&addr=HOST3:2181"

/* Returns the equivalent of `url`, which has no known scheme, or NULL. The result is static, and
 * has placeholders in place of values, since any of those could be a password. */
const char *locked_get_equivalent_url(const char *url);

#endif
