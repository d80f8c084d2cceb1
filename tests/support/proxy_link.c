#include "support/proxy_link.h"

#include "support/resp.h"
#include "support/wait.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

enum {
    READ_SIZE = 64 * 1024,
    CHUNKS_PER_WRITE = 256,
    /* A ZooKeeper client's frame starts with its length and its xid. */
    XID_OFFSET = 4,
    /* An election connection starts with a version, a server id and the length of an address. */
    SERVER_ID_OFFSET = 8,
    ADDRESS_LENGTH_OFFSET = 16
};

struct proxy_chunk {
    struct proxy_chunk *prev, *next;
    int64_t due_us;
    size_t size, sent;
    char bytes[];
};

struct message {
    const char *bytes;
    size_t size;
    int64_t due_us;
};

static bool starts_with(struct message message, const char *text) {
    return message.size >= strlen(text) && memcmp(message.bytes, text, strlen(text)) == 0;
}

static bool contains(struct message message, const char *text) {
    return memmem(message.bytes, message.size, text, strlen(text)) != nullptr;
}

static int32_t read_int32(struct message message, size_t offset) {
    uint32_t value = 0;
    if (message.size >= offset + sizeof value)
        memcpy(&value, message.bytes + offset, sizeof value);
    return (int32_t)be32toh(value);
}

/* The size of a message that ends with a length at `length_offset` and that many bytes; 0 if it is
 * incomplete, -1 if the length is negative. */
static ssize_t get_frame_size(struct message message, size_t length_offset) {
    int32_t length = read_int32(message, length_offset);
    size_t size = length_offset + sizeof length + (size_t)length;
    if (length < 0)
        return -1;
    return size <= message.size ? (ssize_t)size : 0;
}

/* As resp_message_size(), in the protocol of `link`. */
static ssize_t get_message_size(const struct proxy_link *link, struct message message) {
    if (link->opaque)
        return -1;
    if (link->protocol == PROXY_REDIS)
        return resp_message_size(message.bytes, message.size);
    return get_frame_size(message,
                          link->protocol == PROXY_ZOOKEEPER_ELECTION ? ADDRESS_LENGTH_OFFSET : 0);
}

/* A ZooKeeper server connects back to the address in a peer's first message, which would bypass
 * every proxy. Given only the server id, it uses the address in its own configuration. */
static struct message strip_election_address(struct message message) {
    return (struct message){message.bytes + SERVER_ID_OFFSET, sizeof(int64_t), message.due_us};
}

static void enqueue(struct proxy_flow *flow, struct message message) {
    if (flow->is_muted || message.size == 0)
        return;
    struct proxy_chunk *chunk = allocate_zeroed(sizeof *chunk + message.size);
    chunk->due_us = message.due_us;
    chunk->size = message.size;
    memcpy(chunk->bytes, message.bytes, message.size);
    DL_APPEND(flow->chunks, chunk);
    flow->held_bytes += message.size;
}

static void consume(struct proxy_flow *flow, size_t size) {
    flow->held_bytes -= size;
    while (flow->chunks && size >= flow->chunks->size - flow->chunks->sent) {
        struct proxy_chunk *chunk = flow->chunks;
        size -= chunk->size - chunk->sent;
        DL_DELETE(flow->chunks, chunk);
        free(chunk);
    }
    if (flow->chunks)
        flow->chunks->sent += size;
}

static struct proxy_rule *match_rule(struct proxy_link *link, struct proxy_faults *faults,
                                     struct message request) {
    struct proxy_rule *rule = faults->rules;
    while (rule && !contains(request, rule->match))
        rule = rule->next;
    if (rule) {
        LL_DELETE(faults->rules, rule);
        LL_APPEND(link->matched_rules, rule);
        rule->request_number = link->protocol == PROXY_REDIS ? link->flows[REQUESTS].messages
                                                             : read_int32(request, XID_OFFSET);
    }
    return rule;
}

static void forward_request(struct proxy_link *link, struct proxy_faults *faults,
                            struct message request) {
    /* Replaces a request whose reply is injected, so that replies keep their order. */
    static const char ping[] = "*1\r\n$4\r\nPING\r\n";
    struct proxy_flow *flow = &link->flows[REQUESTS];
    flow->messages++;
    link->opaque = starts_with(request, "*3\r\n$5\r\nPSYNC\r\n");
    const struct proxy_rule *rule = match_rule(link, faults, request);
    if (rule && rule->action == RULE_DROP_REQUEST)
        flow->is_ended = flow->is_muted = true;
    else if (rule && rule->action == RULE_DELAY_REQUEST)
        request.due_us += rule->delay_us;
    else if (rule && rule->action == RULE_INJECT_REPLY)
        request = (struct message){ping, strlen(ping), request.due_us};
    enqueue(flow, request);
}

/* The `request_number` of the request that `reply` answers; LONG_MIN for a Redis push message. */
static long identify_request(struct proxy_link *link, struct message reply) {
    if (link->protocol != PROXY_REDIS)
        return read_int32(reply, XID_OFFSET);
    long *replies = &link->flows[REPLIES].messages;
    if (starts_with(reply, "*3\r\n$7\r\nmessage\r\n") ||
        starts_with(reply, "*3\r\n$8\r\nsmessage\r\n") ||
        *replies == link->flows[REQUESTS].messages)
        return LONG_MIN;
    return ++*replies;
}

/* The matched rule whose request this reply answers, if any. */
static struct proxy_rule *take_answered_rule(struct proxy_link *link, struct message reply) {
    long request_number = identify_request(link, reply);
    struct proxy_rule *rule = link->matched_rules;
    if (!rule || rule->request_number != request_number)
        return nullptr;
    link->matched_rules = rule->next;
    return rule;
}

static void forward_reply(struct proxy_link *link, struct proxy_faults *faults,
                          struct message reply) {
    struct proxy_flow *flow = &link->flows[REPLIES];
    struct proxy_rule *rule = take_answered_rule(link, reply);
    if (rule && starts_with(reply, "-NOSCRIPT")) {
        LL_PREPEND(faults->rules, rule);
        rule = nullptr;
    }
    if (rule && rule->action == RULE_DROP_REPLY)
        flow->is_ended = flow->is_muted = true;
    else if (rule && rule->action == RULE_DISCARD_REPLY)
        flow->is_muted = true;
    else if (rule && rule->action == RULE_DELAY_REPLY)
        reply.due_us += rule->delay_us;
    else if (rule && rule->action == RULE_INJECT_REPLY)
        reply = (struct message){rule->reply, rule->reply_size, reply.due_us};
    enqueue(flow, reply);
    free(rule);
}

static void forward_messages(struct proxy_link *link, enum direction direction,
                             struct proxy_faults *faults) {
    struct proxy_flow *flow = &link->flows[direction];
    struct message rest = {flow->partial, flow->partial_size,
                           get_time_us() + faults->delay_us[direction]};
    while (rest.size > 0 && !flow->is_ended) {
        ssize_t size = get_message_size(link, rest);
        if (size == 0)
            break;
        struct message message = {rest.bytes, size < 0 ? rest.size : (size_t)size, rest.due_us};
        link->opaque = size < 0 || link->protocol == PROXY_ZOOKEEPER_ELECTION;
        if (link->opaque)
            enqueue(flow, size < 0 ? message : strip_election_address(message));
        else if (direction == REQUESTS)
            forward_request(link, faults, message);
        else
            forward_reply(link, faults, message);
        rest.bytes += message.size;
        rest.size -= message.size;
    }
    memmove(flow->partial, rest.bytes, rest.size);
    flow->partial_size = rest.size;
}

void link_receive(struct proxy_link *link, enum direction direction, struct proxy_faults *faults) {
    struct proxy_flow *flow = &link->flows[direction];
    char bytes[READ_SIZE];
    ssize_t size = recv(flow->from, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size <= 0) {
        flow->is_ended = size == 0 || errno != EAGAIN;
    } else if (faults->discards[direction]) {
        /* TCP delivers nothing after a gap, even between healing and the close. */
        link->lost_bytes = flow->is_muted = true;
    } else {
        char *grown = realloc(flow->partial, flow->partial_size + (size_t)size);
        REQUIRE(grown);
        memcpy(grown + flow->partial_size, bytes, (size_t)size);
        flow->partial = grown;
        flow->partial_size += (size_t)size;
        forward_messages(link, direction, faults);
    }
}

int64_t link_send(struct proxy_link *link, enum direction direction) {
    struct proxy_flow *flow = &link->flows[direction];
    struct iovec parts[CHUNKS_PER_WRITE];
    struct msghdr due = {.msg_iov = parts};
    int64_t now = get_time_us();
    for (struct proxy_chunk *chunk = flow->chunks;
         chunk && chunk->due_us <= now && due.msg_iovlen < CHUNKS_PER_WRITE; chunk = chunk->next)
        parts[due.msg_iovlen++] =
            (struct iovec){chunk->bytes + chunk->sent, chunk->size - chunk->sent};
    if (due.msg_iovlen > 0) {
        ssize_t sent = sendmsg(flow->to, &due, MSG_DONTWAIT | MSG_NOSIGNAL);
        flow->blocked = sent < 0 && errno == EAGAIN;
        if (!flow->blocked)
            consume(flow, sent < 0 ? flow->held_bytes : (size_t)sent);
    }
    return flow->chunks && !flow->blocked ? flow->chunks->due_us : INT64_MAX;
}

bool link_is_finished(const struct proxy_link *link) {
    const struct proxy_flow *flows = link->flows;
    return (flows[REQUESTS].is_ended && !flows[REQUESTS].chunks) ||
           (flows[REPLIES].is_ended && !flows[REPLIES].chunks);
}

struct proxy_link *link_open(int client, int server, enum proxy_protocol protocol) {
    struct proxy_link *link = allocate_zeroed(sizeof *link);
    link->protocol = protocol;
    link->opaque = protocol == PROXY_ZOOKEEPER_QUORUM;
    link->flows[REQUESTS] = (struct proxy_flow){.from = client, .to = server};
    link->flows[REPLIES] = (struct proxy_flow){.from = server, .to = client};
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return link;
}

void link_close(struct proxy_link *link) {
    for (struct proxy_flow *flow = link->flows; flow < link->flows + DIRECTIONS; flow++) {
        shutdown(flow->from, SHUT_RDWR); /* a forked child may have the descriptor too */
        close(flow->from);
        consume(flow, flow->held_bytes);
        free(flow->partial);
    }
    rules_free(&link->matched_rules);
    free(link);
}

void rules_free(struct proxy_rule **rules) {
    while (*rules) {
        struct proxy_rule *rule = *rules;
        *rules = rule->next;
        free(rule);
    }
}
