/* A TCP proxy on loopback that injects faults. It runs on a thread of the calling process. Every
 * call is thread-safe, and has taken effect when it returns. */
#ifndef LOCKED_SUPPORT_PROXY_H
#define LOCKED_SUPPORT_PROXY_H

#include <stddef.h>
#include <stdint.h>

/* How the proxy divides traffic into the requests and replies that its rules match. */
enum proxy_protocol {
    PROXY_REDIS, /* and any other traffic, which no rule matches */
    PROXY_ZOOKEEPER_CLIENT,
    PROXY_ZOOKEEPER_QUORUM,  /* no rule matches; see connect_to_target() */
    PROXY_ZOOKEEPER_ELECTION /* no rule matches; see strip_election_address() */
};

struct fault_proxy *proxy_start(int target_port); /* PROXY_REDIS */
struct fault_proxy *proxy_start_for_protocol(int target_port, enum proxy_protocol protocol);
void proxy_stop(struct fault_proxy *proxy); /* and frees it */

int proxy_get_port(const struct fault_proxy *proxy);
const char *proxy_get_url(const struct fault_proxy *proxy); /* as a test server's `url` */

/* Directs new connections to another server, as a failover behind one endpoint does. */
void proxy_set_target(struct fault_proxy *proxy, int target_port);

/* Faults of the whole link. They work on any traffic, TLS and replication included. */

/* Closes the current connections; new ones work. */
void proxy_close_connections(struct fault_proxy *proxy);
/* Closes the current connections and refuses new ones. */
void proxy_refuse(struct fault_proxy *proxy);
/* Accepts connections and discards all bytes. Healing closes the connections that lost some. */
void proxy_discard_traffic(struct fault_proxy *proxy);
/* As proxy_discard_traffic(), but requests still reach the server. */
void proxy_discard_replies(struct fault_proxy *proxy);
/* Buffers all bytes and delivers them on healing, even if their sender has gone. */
void proxy_stall(struct fault_proxy *proxy);
/* Adds latency in each direction. */
void proxy_delay(struct fault_proxy *proxy, int64_t request_us, int64_t reply_us);
/* Ends every fault, and removes the rules below. */
void proxy_clear_faults(struct fault_proxy *proxy);

/* Faults of one request: the next whose bytes contain `match` ("" for any). Several rules may be
 * pending; a request fires the oldest that matches. A rule that meets NOSCRIPT stays pending for
 * the request that runs the script. Not for TLS. */

/* The server executes the request; the connection closes in place of the reply. */
void proxy_drop_reply(struct fault_proxy *proxy, const char *match);
/* The server executes the request; the connection stays open, and forwards no further reply. */
void proxy_discard_reply(struct fault_proxy *proxy, const char *match);
/* The connection closes in place of the request. */
void proxy_drop_request(struct fault_proxy *proxy, const char *match);
/* The request, and what follows it, arrive late, even if their sender has gone. */
void proxy_delay_request(struct fault_proxy *proxy, const char *match, int64_t delay_ms);
/* The server executes the request at once; the reply, and what follows it, arrive late. */
void proxy_delay_reply(struct fault_proxy *proxy, const char *match, int64_t delay_ms);
/* The server never sees the request; the client gets these bytes, such as "-LOADING wait\r\n".
 * Only for Redis. */
void proxy_inject_reply(struct fault_proxy *proxy, const char *match, const char *reply);
void proxy_inject_bytes(struct fault_proxy *proxy, const char *match, const void *reply,
                        size_t size);

struct proxy_counts {
    long accepted;      /* connections so far */
    long open;          /* connections now */
    long requests;      /* commands from clients */
    long pending_rules; /* that no request has fired yet */
    long held_bytes;    /* delayed or stalled now */
};

struct proxy_counts proxy_get_counts(struct fault_proxy *proxy);

#endif
