/* Inside the proxy: one client's connection, and what the faults do to its bytes. */
#ifndef LOCKED_SUPPORT_PROXY_LINK_H
#define LOCKED_SUPPORT_PROXY_LINK_H

#include "support/proxy.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum rule_action {
    RULE_DROP_REQUEST,
    RULE_DELAY_REQUEST,
    RULE_DROP_REPLY,
    RULE_DISCARD_REPLY,
    RULE_DELAY_REPLY,
    RULE_INJECT_REPLY
};

struct proxy_rule {
    struct proxy_rule *next;
    enum rule_action action;
    char match[256];
    int64_t delay_us;
    long request_number; /* once matched: the sequence number of the request, or its xid */
    size_t reply_size;
    char reply[];
};

enum direction {
    REQUESTS,
    REPLIES,
    DIRECTIONS
};

struct proxy_faults {
    bool refuse;
    bool stall;
    bool discards[DIRECTIONS];
    int64_t delay_us[DIRECTIONS];
    struct proxy_rule *rules;
};

struct proxy_flow {
    int from, to;
    char *partial; /* received, but not yet a whole message */
    size_t partial_size;
    struct proxy_chunk *chunks;
    size_t held_bytes;
    long messages;
    bool is_ended; /* nothing more will be read */
    bool blocked;  /* the receiver's buffer is full */
    bool is_muted;
};

struct proxy_link {
    struct proxy_link *next;
    enum proxy_protocol protocol;
    struct proxy_flow flows[DIRECTIONS];
    struct proxy_rule *matched_rules; /* waiting for their replies */
    bool opaque;                      /* not requests and replies: TLS, or replication */
    bool lost_bytes;
};

struct proxy_link *link_open(int client, int server, enum proxy_protocol protocol);
void link_close(struct proxy_link *link);

/* Reads what has arrived, and queues what the faults let through. */
void link_receive(struct proxy_link *link, enum direction direction, struct proxy_faults *faults);

/* Sends what is due. Returns when the next chunk is due, or INT64_MAX. */
int64_t link_send(struct proxy_link *link, enum direction direction);

bool link_is_finished(const struct proxy_link *link);

void rules_free(struct proxy_rule **rules);

#endif
