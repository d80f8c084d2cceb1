#include "simulation/endpoint.h"

#include "core/bytes.h"
#include "simulation/server.h"
#include "simulation/trace.h"
#include "store/memory/permit_id.h"

#include <assert.h>

static struct network_config network_config;
static struct endpoint endpoints[MAX_CLIENTS];

nanos draw_latency(const struct endpoint *endpoint) {
    return draw_between(endpoint->config->min_latency, endpoint->config->max_latency);
}

bool is_connected(const struct endpoint *endpoint) {
    return endpoint->link_state <= LINK_LOSSY && is_server_running();
}

/* Client tracking */

static void deliver_invalidations(struct loop_task *task) {
    struct endpoint *endpoint = CONTAINER_OF(task, struct endpoint, invalidation);
    unsigned names = endpoint->invalidated_names;
    bool is_all = endpoint->is_all_invalidated;
    endpoint->invalidated_names = 0;
    endpoint->is_all_invalidated = false;
    if (is_all && endpoint->monitor != nullptr)
        endpoint->monitor->verify_all(endpoint->monitor);
    for (int i = 0; i < MAX_NAMES && endpoint->monitor != nullptr; i++)
        if (names & 1U << i)
            endpoint->monitor->verify_name(endpoint->monitor, get_name_kind(i), get_name(i));
}

/* A message that a disconnected client misses is made up for when it reconnects. */
static void send_invalidations(struct endpoint *endpoint, unsigned names, bool is_all) {
    endpoint->tracked_names &= is_all ? 0 : ~names;
    if (endpoint->monitor == nullptr || !is_connected(endpoint))
        return;
    endpoint->invalidated_names |= names;
    endpoint->is_all_invalidated |= is_all;
    schedule_task(endpoint->store.clock, &endpoint->invalidation,
                  get_virtual_time() + draw_latency(endpoint));
}

void invalidate_name(struct locked_bytes name) {
    unsigned names = name.size == 0 ? ~0U : 1U << get_name_index(name);
    for (struct endpoint *endpoint = endpoints; endpoint < endpoints + MAX_CLIENTS; endpoint++)
        if (endpoint->tracked_names & names)
            send_invalidations(endpoint, endpoint->tracked_names & names, false);
}

static void set_monitor(struct store *store, struct store_monitor *monitor) {
    assert(is_on_timer_thread());
    CONTAINER_OF(store, struct endpoint, store)->monitor = monitor;
}

/* Links */

static void reset_connection(struct endpoint *endpoint) {
    reset_subscriptions(endpoint);
    send_invalidations(endpoint, 0, true);
}

void reset_connections(void) {
    for (int i = 0; i < MAX_CLIENTS; i++)
        reset_connection(&endpoints[i]);
}

enum link_state get_link_state(int client) {
    return endpoints[client].link_state;
}

void set_link_state(int client, enum link_state state) {
    endpoints[client].link_state = state;
    if (state == LINK_UP || state >= LINK_REFUSES)
        reset_connection(&endpoints[client]);
}

void delay_next_request(int client, nanos delay) {
    endpoints[client].next_request_delay = delay;
}

int publish_change(const struct memory_notification *notification, int client) {
    int name_index = get_name_index(notification->name);
    int listener_count = 0;
    for (int i = 0; i < MAX_CLIENTS; i++)
        if (client < 0 || client == i)
            listener_count += notify_subscriptions(&endpoints[i], name_index, notification);
    return listener_count;
}

void start_network(struct network_config config) {
    network_config = config;
    for (int i = 0; i < MAX_CLIENTS; i++)
        endpoints[i] = (struct endpoint){
            .config = &network_config, .index = i, .invalidation.run = deliver_invalidations};
}

/* The store's operations */

static void close_endpoint(void *argument) {
    struct endpoint *endpoint = argument;
    endpoint->monitor = nullptr;
    cancel_task(endpoint->store.clock, &endpoint->invalidation);
    fail_exchanges(endpoint);
    free_subscriptions(endpoint);
    endpoint->process = nullptr;
}

static void close_store(struct store *store) {
    call_on_timer_thread(store->clock, close_endpoint, CONTAINER_OF(store, struct endpoint, store));
}

static bool check_support(struct store *, enum store_kind kind, bool, struct error *error) {
    return kind != STORE_PERMIT ||
           locked_fail(error, LOCKED_INVALID, "the simulation has no permit ids");
}

static size_t get_scratch_size(const struct store *, size_t) {
    return 0;
}

static void format_permit_id(const struct store *store, uint64_t serial,
                             char id[STORE_PERMIT_ID_SIZE]) {
    int index = CONTAINER_OF(store, struct endpoint, store)->index;
    locked_memory_format_permit_id((struct memory_owner){(uint64_t)index + 1, serial}, id);
}

/* See platform.h. */
struct store *simulated_store_open(const struct settings *settings, struct error *error);

struct store *simulated_store_open(const struct settings *settings, struct error *) {
    static const struct store_operations operations = {.close = close_store,
                                                       .check_support = check_support,
                                                       .get_scratch_size = get_scratch_size,
                                                       .call = call_requests,
                                                       .submit = submit_request,
                                                       .subscribe = open_subscription,
                                                       .unsubscribe = close_subscription,
                                                       .set_monitor = set_monitor,
                                                       .format_permit_id = format_permit_id};
    struct process *process = get_current_process();
    struct endpoint *endpoint = &endpoints[process->index];
    endpoint->process = process;
    endpoint->timeout = settings->timeout_ms * MILLISECOND;
    endpoint->store = (struct store){.operations = &operations,
                                     .name = "the simulated store",
                                     .clock = &process->clock,
                                     .ordered_kinds = 1U << STORE_FAIR,
                                     .queued_kinds = STORE_QUEUED_KINDS,
                                     .keeps_holder_records = endpoint->config->has_records,
                                     .reads_records = endpoint->config->has_records};
    return &endpoint->store;
}
