#include "support/proxy.h"

#include "support/port.h"
#include "support/proxy_link.h"
#include "support/server.h"
#include "support/wait.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

enum {
    MAX_LINKS = 1024,
    LEADER_CONNECT_TIMEOUT_MS = 2000
};
enum {
    WAKE_SLOT,
    LISTENER_SLOT,
    FIRST_LINK_SLOT
};

/* Only the thread opens and closes sockets. Callers change the fault settings and wait for its next
 * iteration.
 */
struct fault_proxy {
    int target_port;
    enum proxy_protocol protocol;
    struct reserved_port port;
    char *url;
    int wake;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t iteration_done;
    unsigned long iteration_count;
    struct proxy_faults faults;
    bool cut, stop;
    int listener; /* -1 while refusing */
    struct proxy_link *links;
    long accepted, open, requests;
    struct pollfd slots[FIRST_LINK_SLOT + MAX_LINKS * DIRECTIONS * 2];
};

static void close_finished_links(struct fault_proxy *proxy) {
    bool healed = !proxy->faults.discards[REPLIES];
    for (struct proxy_link **list_link = &proxy->links; *list_link;) {
        struct proxy_link *link = *list_link;
        if (proxy->cut || (link->lost_bytes && healed) ||
            (link_is_finished(link) && !proxy->faults.stall)) {
            *list_link = link->next;
            link_close(link);
            proxy->open--;
        } else {
            list_link = &link->next;
        }
    }
    proxy->cut = false;
}

static void update_listener(struct fault_proxy *proxy) {
    if (proxy->faults.refuse && proxy->listener >= 0) {
        shutdown(proxy->listener, SHUT_RDWR); /* a forked child may have the descriptor too */
        close(proxy->listener);
        proxy->listener = -1;
    } else if (!proxy->faults.refuse && proxy->listener < 0) {
        proxy->listener = port_listen(proxy->port);
        fcntl(proxy->listener, F_SETFL, O_NONBLOCK);
    }
}

/* A ZooKeeper follower retries while its new leader refuses connections, but a connection that is
 * accepted and closed fails the election. So the proxy retries in its place. */
static int connect_to_target(const struct fault_proxy *proxy) {
    int64_t timeout_ms = proxy->protocol == PROXY_ZOOKEEPER_QUORUM ? LEADER_CONNECT_TIMEOUT_MS : -1;
    int server = -1;
    POLL_UNTIL((server = port_connect(proxy->target_port)) >= 0, timeout_ms, )
    return server;
}

static void accept_client(struct fault_proxy *proxy) {
    int client = accept4(proxy->listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0)
        return;
    proxy->accepted++;
    int server = connect_to_target(proxy);
    if (server < 0) {
        close(client);
        return;
    }
    REQUIRE(++proxy->open <= MAX_LINKS);
    struct proxy_link *link = link_open(client, server, proxy->protocol);
    LL_PREPEND(proxy->links, link);
}

static int64_t send_due(struct fault_proxy *proxy) {
    int64_t next_us = INT64_MAX;
    for (struct proxy_link *link = proxy->links; link && !proxy->faults.stall; link = link->next)
        for (enum direction direction = REQUESTS; direction < DIRECTIONS; direction++) {
            int64_t due_us = link_send(link, direction);
            next_us = due_us < next_us ? due_us : next_us;
        }
    return next_us;
}

/* Each flow has two slots: its sender, then its receiver. */
static void poll_sockets(struct fault_proxy *proxy, int64_t until_us) {
    proxy->slots[WAKE_SLOT] = (struct pollfd){proxy->wake, POLLIN, 0};
    proxy->slots[LISTENER_SLOT] = (struct pollfd){proxy->listener, POLLIN, 0};
    nfds_t count = FIRST_LINK_SLOT;
    for (const struct proxy_link *link = proxy->links; link; link = link->next)
        for (const struct proxy_flow *flow = link->flows; flow < link->flows + DIRECTIONS; flow++) {
            bool awaits_writability = flow->blocked && !proxy->faults.stall;
            proxy->slots[count++] = (struct pollfd){flow->is_ended ? -1 : flow->from, POLLIN, 0};
            proxy->slots[count++] = (struct pollfd){awaits_writability ? flow->to : -1, POLLOUT, 0};
        }
    int64_t now = get_time_us();
    int64_t left_us = until_us > now ? until_us - now : 0;
    struct timespec left = {left_us / 1000000, left_us % 1000000 * 1000};
    pthread_mutex_unlock(&proxy->mutex);
    ppoll(proxy->slots, count, until_us == INT64_MAX ? nullptr : &left, nullptr);
    pthread_mutex_lock(&proxy->mutex);
}

static void receive_traffic(struct fault_proxy *proxy) {
    const struct pollfd *slot = &proxy->slots[FIRST_LINK_SLOT];
    for (struct proxy_link *link = proxy->links; link; link = link->next) {
        long before = link->flows[REQUESTS].messages;
        for (enum direction direction = REQUESTS; direction < DIRECTIONS; direction++, slot += 2)
            if (slot->revents)
                link_receive(link, direction, &proxy->faults);
        proxy->requests += link->flows[REQUESTS].messages - before;
    }
    if (proxy->slots[LISTENER_SLOT].revents)
        accept_client(proxy);
    if (proxy->slots[WAKE_SLOT].revents)
        eventfd_read(proxy->wake, &(eventfd_t){0});
}

static void *serve(void *argument) {
    struct fault_proxy *proxy = argument;
    prctl(PR_SET_TIMERSLACK, 1UL); /* the default would add 50 microseconds to each delay */
    pthread_mutex_lock(&proxy->mutex);
    for (;;) {
        int64_t next_us = send_due(proxy);
        update_listener(proxy);
        close_finished_links(proxy);
        proxy->iteration_count++;
        pthread_cond_broadcast(&proxy->iteration_done);
        if (proxy->stop)
            break;
        poll_sockets(proxy, next_us);
        receive_traffic(proxy);
    }
    pthread_mutex_unlock(&proxy->mutex);
    return nullptr;
}

static struct proxy_faults *begin_change(struct fault_proxy *proxy) {
    pthread_mutex_lock(&proxy->mutex);
    return &proxy->faults;
}

static void finish_change(struct fault_proxy *proxy) {
    eventfd_write(proxy->wake, 1);
    for (unsigned long iteration = proxy->iteration_count; proxy->iteration_count == iteration;)
        pthread_cond_wait(&proxy->iteration_done, &proxy->mutex);
    pthread_mutex_unlock(&proxy->mutex);
}

struct fault_proxy *proxy_start(int target_port) {
    return proxy_start_for_protocol(target_port, PROXY_REDIS);
}

struct fault_proxy *proxy_start_for_protocol(int target_port, enum proxy_protocol protocol) {
    struct fault_proxy *proxy = allocate_zeroed(sizeof *proxy);
    proxy->protocol = protocol;
    proxy->target_port = target_port;
    proxy->port = port_reserve();
    proxy->url = protocol == PROXY_REDIS
                     ? format_string("redis://127.0.0.1:%d?" NO_RESTART_GRACE, proxy->port.number)
                     : format_string("zookeeper://127.0.0.1:%d", proxy->port.number);
    proxy->listener = -1;
    proxy->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    REQUIRE(proxy->wake >= 0);
    pthread_mutex_init(&proxy->mutex, nullptr);
    pthread_cond_init(&proxy->iteration_done, nullptr);
    update_listener(proxy);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    REQUIRE(pthread_create(&proxy->thread, nullptr, serve, proxy) == 0);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return proxy;
}

void proxy_stop(struct fault_proxy *proxy) {
    begin_change(proxy)->refuse = true;
    proxy->cut = proxy->stop = true;
    finish_change(proxy);
    pthread_join(proxy->thread, nullptr);
    rules_free(&proxy->faults.rules);
    pthread_cond_destroy(&proxy->iteration_done);
    pthread_mutex_destroy(&proxy->mutex);
    close(proxy->wake);
    port_release(proxy->port);
    free(proxy->url);
    free(proxy);
}

int proxy_get_port(const struct fault_proxy *proxy) {
    return proxy->port.number;
}

const char *proxy_get_url(const struct fault_proxy *proxy) {
    return proxy->url;
}

void proxy_close_connections(struct fault_proxy *proxy) {
    begin_change(proxy);
    proxy->cut = true;
    finish_change(proxy);
}

void proxy_refuse(struct fault_proxy *proxy) {
    begin_change(proxy)->refuse = true;
    proxy->cut = true;
    finish_change(proxy);
}

void proxy_discard_traffic(struct fault_proxy *proxy) {
    struct proxy_faults *faults = begin_change(proxy);
    faults->discards[REQUESTS] = faults->discards[REPLIES] = true;
    finish_change(proxy);
}

void proxy_discard_replies(struct fault_proxy *proxy) {
    begin_change(proxy)->discards[REPLIES] = true;
    finish_change(proxy);
}

void proxy_stall(struct fault_proxy *proxy) {
    begin_change(proxy)->stall = true;
    finish_change(proxy);
}

void proxy_delay(struct fault_proxy *proxy, int64_t request_us, int64_t reply_us) {
    struct proxy_faults *faults = begin_change(proxy);
    faults->delay_us[REQUESTS] = request_us;
    faults->delay_us[REPLIES] = reply_us;
    finish_change(proxy);
}

void proxy_set_target(struct fault_proxy *proxy, int target_port) {
    begin_change(proxy);
    proxy->target_port = target_port;
    finish_change(proxy);
}

void proxy_clear_faults(struct fault_proxy *proxy) {
    struct proxy_faults *faults = begin_change(proxy);
    rules_free(&faults->rules);
    *faults = (struct proxy_faults){0};
    finish_change(proxy);
}

static struct proxy_rule *new_rule(enum rule_action action, const char *match, size_t reply_size) {
    struct proxy_rule *rule = allocate_zeroed(sizeof *rule + reply_size);
    REQUIRE(strlen(match) < sizeof rule->match);
    snprintf(rule->match, sizeof rule->match, "%s", match);
    rule->action = action;
    rule->reply_size = reply_size;
    return rule;
}

static void add_rule(struct fault_proxy *proxy, struct proxy_rule *rule) {
    struct proxy_faults *faults = begin_change(proxy);
    LL_APPEND(faults->rules, rule);
    finish_change(proxy);
}

static void add_delay(struct fault_proxy *proxy, enum rule_action action, const char *match,
                      int64_t delay_ms) {
    struct proxy_rule *rule = new_rule(action, match, 0);
    rule->delay_us = delay_ms * 1000;
    add_rule(proxy, rule);
}

void proxy_drop_reply(struct fault_proxy *proxy, const char *match) {
    add_rule(proxy, new_rule(RULE_DROP_REPLY, match, 0));
}

void proxy_discard_reply(struct fault_proxy *proxy, const char *match) {
    add_rule(proxy, new_rule(RULE_DISCARD_REPLY, match, 0));
}

void proxy_drop_request(struct fault_proxy *proxy, const char *match) {
    add_rule(proxy, new_rule(RULE_DROP_REQUEST, match, 0));
}

void proxy_delay_request(struct fault_proxy *proxy, const char *match, int64_t delay_ms) {
    add_delay(proxy, RULE_DELAY_REQUEST, match, delay_ms);
}

void proxy_delay_reply(struct fault_proxy *proxy, const char *match, int64_t delay_ms) {
    add_delay(proxy, RULE_DELAY_REPLY, match, delay_ms);
}

void proxy_inject_bytes(struct fault_proxy *proxy, const char *match, const void *reply,
                        size_t size) {
    struct proxy_rule *rule = new_rule(RULE_INJECT_REPLY, match, size);
    memcpy(rule->reply, reply, size);
    add_rule(proxy, rule);
}

void proxy_inject_reply(struct fault_proxy *proxy, const char *match, const char *reply) {
    proxy_inject_bytes(proxy, match, reply, strlen(reply));
}

struct proxy_counts proxy_get_counts(struct fault_proxy *proxy) {
    pthread_mutex_lock(&proxy->mutex);
    struct proxy_counts counts = {
        .accepted = proxy->accepted, .open = proxy->open, .requests = proxy->requests};
    for (const struct proxy_rule *rule = proxy->faults.rules; rule; rule = rule->next)
        counts.pending_rules++;
    for (const struct proxy_link *link = proxy->links; link; link = link->next)
        counts.held_bytes +=
            (long)(link->flows[REQUESTS].held_bytes + link->flows[REPLIES].held_bytes);
    pthread_mutex_unlock(&proxy->mutex);
    return counts;
}
