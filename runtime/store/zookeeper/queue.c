#include "store/zookeeper/queue.h"

#include "store/zookeeper/claim.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/watch.h"

/* The key's foreign nodes before `sequence`. */
struct predecessors {
    struct node_load load;
    const struct child_node *last, *last_writer; /* or NULL */
    bool has_mutex_only, has_read_write_only;    /* nodes of Curator */
};

static struct predecessors find_predecessors(const struct key *key, int32_t sequence) {
    const struct child_list *list = key->foreign_nodes;
    struct predecessors found = {};
    for (size_t i = 0; list != nullptr && i < list->count; i++) {
        const struct child_node *node = &list->nodes[i];
        if (node->info.sequence > sequence)
            break;
        add_node_load(&found.load, &node->info, 1);
        found.last = node;
        if (get_node_weight(&node->info) > 0)
            found.last_writer = node;
        if (node->info.client_id == 0) {
            found.has_mutex_only |= node->info.style == STYLE_MUTEX;
            found.has_read_write_only |= node->info.style == STYLE_READ_WRITE;
        }
    }
    return found;
}

/* Counts from the end, where the waiters are. */
static struct node_load get_earlier_load(const struct claim *claim) {
    const struct key *key = claim->id.key;
    struct node_load load = find_predecessors(key, claim->node.sequence).load;
    load.count += key->queue_load.count;
    load.weight += key->queue_load.weight;
    for (const struct claim *later = is_in_queue(claim) ? claim : nullptr; later != nullptr;
         later = later->next)
        add_node_load(&load, &later->node, -1);
    return load;
}

bool locked_zookeeper_is_claim_blocked(const struct claim *claim) {
    return is_node_blocked(&claim->node, get_earlier_load(claim));
}

bool locked_zookeeper_follows_local_waiter(const struct claim *claim) {
    const struct claim *previous = claim->prev;
    return claim != claim->id.key->queue && previous->state == CLAIM_WAITING &&
           (claim->node.role == ROLE_WRITER || previous->node.role == ROLE_WRITER);
}

bool locked_zookeeper_follows_other_style(const struct claim *claim) {
    struct predecessors found = find_predecessors(claim->id.key, claim->node.sequence);
    return (claim->node.style == STYLE_MUTEX && found.has_read_write_only) ||
           (claim->node.style == STYLE_READ_WRITE && found.has_mutex_only);
}

bool locked_zookeeper_is_held_by_readers(const struct key *key) {
    const struct child_list *list = key->foreign_nodes;
    const struct node_info *first = key->queue != nullptr ? &key->queue->node : nullptr;
    if (list != nullptr && list->count > 0 &&
        (first == nullptr || list->nodes[0].info.sequence < first->sequence))
        first = &list->nodes[0].info;
    return first != nullptr && first->role == ROLE_READER;
}

int64_t locked_zookeeper_count_available(const struct claim *claim) {
    const struct key *key = claim->id.key;
    int64_t taken_count = find_predecessors(key, INT32_MAX).load.weight + key->queue_load.weight;
    return max_i64(claim->node.limit - taken_count, 0) / claim->node.cost;
}

static struct claim *find_first_waiter(const struct key *key) {
    struct claim *claim = key->queue; /* whose `prev` is the last */
    for (size_t count = 0; count < key->waiting_count; count += claim->state == CLAIM_WAITING)
        claim = claim->prev;
    return key->waiting_count > 0 ? claim : nullptr;
}

static void notify_waiter(struct claim *claim) {
    if (claim->is_notified || claim->operations != nullptr)
        return;
    claim->is_notified = true;
    locked_zookeeper_notify_waiter(claim);
    if (claim->expires_at == NEVER) {
        claim->expires_at = add_ms(read_clock(), claim->waiter_ttl_ms);
        locked_heap_insert(&get_claim_store(claim)->claim_timers, &claim->timer, claim->expires_at);
    }
}

static bool has_pending_listing(const struct key *key) {
    return key->next_listing != LISTING_NONE ||
           key->finished_listing_count < key->sent_listing_count;
}

/* A lock's waiter watches one node, so that a release wakes one client. While a listing is pending,
 * that node is usually gone. Any permit that is released may unblock a waiter. */
static void watch_blocker(const struct claim *claim) {
    struct key *key = claim->id.key;
    struct predecessors found = find_predecessors(key, claim->node.sequence);
    const struct child_node *blocker =
        claim->node.role == ROLE_READER ? found.last_writer : found.last;
    if (blocker != nullptr && claim->node.role == ROLE_PERMIT)
        locked_zookeeper_watch_children(key);
    else if (blocker != nullptr && !has_pending_listing(key))
        locked_zookeeper_watch_child(key, blocker->name);
}

void locked_zookeeper_update_waiters(struct key *key) {
    struct error error;
    while (key->deferred_claims != nullptr && key->fair_count < MAX_FAIR_NODE_COUNT &&
           locked_zookeeper_check_node_budget(key, &error))
        locked_zookeeper_begin_create(key->deferred_claims, nullptr);
    for (struct claim *claim = find_first_waiter(key); claim != nullptr; claim = claim->next) {
        if (claim->state != CLAIM_WAITING || claim->listing_number == 0)
            continue;
        if (!locked_zookeeper_is_claim_blocked(claim)) {
            notify_waiter(claim);
            continue;
        }
        if (claim->operations == nullptr)
            watch_blocker(claim);
        if (claim->node.role != ROLE_PERMIT)
            break; /* all later ones are blocked too */
    }
}
