#include "sync/engine/wait_graph.h"

#include <stdio.h>
#include <uthash.h>

#include "store/wait_record.h"

struct hold {
    struct hold *next; /* of the same name */
    struct waiter *waiter;
    struct wait_record *record; /* owned; `edge` points into it */
    struct wait_edge edge;
};

struct name_node {
    UT_hash_handle hh;
    struct locked_bytes name;
    enum store_kind kind; /* STORE_LIMIT, or STORE_EXCLUSIVE for a lock of any mode */
    struct hold *holds;
    int64_t held_counts[HOLD_TYPE_COUNT]; /* by members */
    /* For each type of hold: a wait that the origin reaches, and that such a hold blocks. */
    struct waiter *blocked_waiters[HOLD_TYPE_COUNT];
    unsigned returning_types; /* a bit for each type of hold from which the origin is reached */
};

struct waiter {
    UT_hash_handle hh;
    const struct wait *wait;
    struct name_node *awaited;
    int64_t min_sequence, max_sequence; /* among its edges */
    struct waiter *predecessor;         /* on a path from the origin; NULL if there is none */
    const struct hold *blocking_hold;   /* its own, which blocks `predecessor` */
    bool reaches_origin;
    bool is_member;
};

struct wait_graph {
    const struct wait *origin_wait;
    struct waiter *origin;   /* NULL unless one of its edges was read */
    struct name_node *names; /* in order of discovery */
    struct name_node *last_name, *next_unread;
    struct waiter *waiters;
    size_t edge_count;
};

static struct name_node *find_name(const struct wait_graph *graph, struct locked_bytes name) {
    struct name_node *node;
    HASH_FIND(hh, graph->names, name.data, (unsigned)name.size, node);
    return node;
}

static struct waiter *find_waiter(const struct wait_graph *graph, const char *id) {
    struct waiter *waiter;
    HASH_FIND(hh, graph->waiters, id, STORE_PERMIT_ID_SIZE, waiter);
    return waiter;
}

/* NULL if memory ran out. */
static struct name_node *add_name(struct wait_graph *graph, const struct wait *wait) {
    struct name_node *node = calloc(1, sizeof *node);
    if (node == nullptr)
        return nullptr;
    node->name = wait->name;
    node->kind = wait->requested_type == HOLD_PERMITS ? STORE_LIMIT : STORE_EXCLUSIVE;
    HASH_ADD_KEYPTR(hh, graph->names, node->name.data, (unsigned)node->name.size, node);
    if (node->hh.tbl == nullptr) {
        free(node);
        return nullptr;
    }
    graph->last_name = node;
    if (graph->next_unread == nullptr)
        graph->next_unread = node;
    return node;
}

struct wait_graph *locked_wait_graph_create(const struct wait *origin) {
    struct wait_graph *graph = calloc(1, sizeof *graph);
    if (graph == nullptr || add_name(graph, origin) == nullptr) {
        free(graph);
        return nullptr;
    }
    graph->origin_wait = origin;
    return graph;
}

void locked_wait_graph_free(struct wait_graph *graph) {
    if (graph == nullptr)
        return;
    struct name_node *node = graph->names;
    struct waiter *waiter = graph->waiters;
    HASH_CLEAR(hh, graph->names);
    HASH_CLEAR(hh, graph->waiters);
    for (struct waiter *next; waiter != nullptr; waiter = next) {
        next = waiter->hh.next;
        free(waiter);
    }
    for (struct name_node *next; node != nullptr; node = next) {
        for (struct hold *hold; (hold = node->holds) != nullptr; free(hold)) {
            node->holds = hold->next;
            free(hold->record);
        }
        next = node->hh.next;
        free(node);
    }
    free(graph);
}

bool locked_wait_graph_take_name(struct wait_graph *graph, struct locked_bytes *name,
                                 enum store_kind *kind) {
    if (graph->next_unread == nullptr)
        return false;
    *name = graph->next_unread->name;
    *kind = graph->next_unread->kind;
    graph->next_unread = graph->next_unread->hh.next;
    return true;
}

/* NULL if memory ran out. */
static struct waiter *add_waiter(struct wait_graph *graph, const struct wait *wait,
                                 struct name_node *awaited) {
    struct waiter *waiter = malloc(sizeof *waiter);
    if (waiter == nullptr)
        return nullptr;
    *waiter = (struct waiter){
        .wait = wait, .awaited = awaited, .min_sequence = INT64_MAX, .is_member = true};
    HASH_ADD_KEYPTR(hh, graph->waiters, wait->id, STORE_PERMIT_ID_SIZE, waiter);
    if (waiter->hh.tbl == nullptr) {
        free(waiter);
        return nullptr;
    }
    if (strcmp(wait->id, graph->origin_wait->id) == 0)
        graph->origin = waiter;
    return waiter;
}

/* Takes ownership of `record`. After a failure the graph can only be freed. */
static bool add_edge(struct wait_graph *graph, struct name_node *held, struct wait_record *record,
                     const struct wait_edge *edge) {
    struct hold *hold = malloc(sizeof *hold);
    if (hold == nullptr) {
        free(record);
        return false;
    }
    *hold = (struct hold){held->holds, find_waiter(graph, edge->wait.id), record, *edge};
    held->holds = hold;
    graph->edge_count++;
    struct name_node *awaited = find_name(graph, edge->wait.name);
    if ((awaited == nullptr && (awaited = add_name(graph, &edge->wait)) == nullptr) ||
        (hold->waiter == nullptr &&
         (hold->waiter = add_waiter(graph, &hold->edge.wait, awaited)) == nullptr))
        return false;
    hold->waiter->min_sequence = min_i64(hold->waiter->min_sequence, edge->sequence);
    hold->waiter->max_sequence = max_i64(hold->waiter->max_sequence, edge->sequence);
    return true;
}

static bool has_capacity(const struct wait_graph *graph, const struct wait_edge *edge) {
    return graph->edge_count < MAX_GRAPH_EDGES && (HASH_COUNT(graph->names) < MAX_GRAPH_NAMES ||
                                                   find_name(graph, edge->wait.name) != nullptr);
}

bool locked_wait_graph_add_records(struct wait_graph *graph, struct locked_bytes name,
                                   struct wait_record *records) {
    struct name_node *held = find_name(graph, name);
    bool succeeded = true;
    for (struct wait_record *record; (record = records) != nullptr;) {
        records = record->next;
        struct wait_edge edge;
        if (succeeded &&
            locked_decode_wait_edge((struct locked_bytes){record->data, record->size}, &edge) &&
            has_capacity(graph, &edge))
            succeeded = add_edge(graph, held, record, &edge);
        else
            free(record);
    }
    return succeeded;
}

/* A bit for each type of hold that can block the waiter. */
static unsigned get_blocking_types(const struct waiter *waiter) {
    static const unsigned types[HOLD_TYPE_COUNT] = {
        [HOLD_EXCLUSIVE] = 1U << HOLD_EXCLUSIVE | 1U << HOLD_READ,
        [HOLD_READ] = 1U << HOLD_EXCLUSIVE | 1U << HOLD_READER_BLOCK,
        [HOLD_PERMITS] = 1U << HOLD_PERMITS};
    return types[waiter->wait->requested_type];
}

static bool is_blocked_by_members(const struct waiter *waiter) {
    int64_t count = 0;
    for (unsigned type = 0; type < HOLD_TYPE_COUNT; type++)
        count += get_blocking_types(waiter) >> type & 1 ? waiter->awaited->held_counts[type] : 0;
    return count > (waiter->wait->requested_type == HOLD_PERMITS
                        ? max_i64(waiter->wait->max_held_permits, 0)
                        : 0);
}

static void count_holds(struct name_node *node) {
    memset(node->held_counts, 0, sizeof node->held_counts);
    for (const struct hold *hold = node->holds; hold != nullptr; hold = hold->next)
        if (hold->waiter->is_member)
            node->held_counts[hold->edge.held_type] +=
                hold->edge.held_type == HOLD_PERMITS ? hold->edge.held_permits : 1;
}

/* The next three make one pass, in the order in which a chain needs no second one. Each returns
 * whether it changed anything. */

static bool remove_unblocked_members(struct wait_graph *graph) {
    bool has_changed = false;
    for (struct name_node *node = graph->names; node != nullptr; node = node->hh.next)
        count_holds(node);
    for (struct name_node *node = graph->last_name; node != nullptr; node = node->hh.prev) {
        for (struct hold *hold = node->holds; hold != nullptr; hold = hold->next) {
            if (hold->waiter->is_member && !is_blocked_by_members(hold->waiter)) {
                hold->waiter->is_member = false;
                has_changed = true;
            }
        }
        count_holds(node);
    }
    return has_changed;
}

static void mark_blocked(struct waiter *waiter) {
    for (unsigned type = 0; type < HOLD_TYPE_COUNT; type++)
        if (get_blocking_types(waiter) >> type & 1 &&
            waiter->awaited->blocked_waiters[type] == nullptr)
            waiter->awaited->blocked_waiters[type] = waiter;
}

static bool extend_paths_from_origin(struct wait_graph *graph) {
    bool has_changed = false;
    for (struct name_node *node = graph->names; node != nullptr; node = node->hh.next) {
        for (struct hold *hold = node->holds; hold != nullptr; hold = hold->next) {
            struct waiter *waiter = hold->waiter;
            struct waiter *blocked = node->blocked_waiters[hold->edge.held_type];
            if (!waiter->is_member || waiter->predecessor != nullptr || blocked == nullptr)
                continue;
            waiter->predecessor = blocked;
            waiter->blocking_hold = hold;
            mark_blocked(waiter);
            has_changed = true;
        }
    }
    return has_changed;
}

static bool extend_paths_to_origin(struct wait_graph *graph) {
    bool has_changed = false;
    for (struct name_node *node = graph->last_name; node != nullptr; node = node->hh.prev) {
        unsigned previous_types = node->returning_types;
        for (struct hold *hold = node->holds; hold != nullptr; hold = hold->next) {
            struct waiter *waiter = hold->waiter;
            waiter->reaches_origin |= waiter->is_member && (waiter->awaited->returning_types &
                                                            get_blocking_types(waiter)) != 0;
            node->returning_types |= (unsigned)waiter->reaches_origin << hold->edge.held_type;
        }
        has_changed |= node->returning_types != previous_types;
    }
    return has_changed;
}

static void find_paths(struct wait_graph *graph) {
    for (struct name_node *node = graph->names; node != nullptr; node = node->hh.next) {
        memset((void *)node->blocked_waiters, 0, sizeof node->blocked_waiters);
        node->returning_types = 0;
    }
    for (struct waiter *waiter = graph->waiters; waiter != nullptr; waiter = waiter->hh.next) {
        waiter->predecessor = nullptr;
        waiter->reaches_origin = waiter == graph->origin;
    }
    mark_blocked(graph->origin);
    while (extend_paths_from_origin(graph) || extend_paths_to_origin(graph))
        continue;
}

/* Returns whether there were any. */
static bool remove_members_outside_cycles(struct wait_graph *graph) {
    bool has_changed = false;
    find_paths(graph);
    for (struct waiter *waiter = graph->waiters; waiter != nullptr; waiter = waiter->hh.next) {
        if (waiter->is_member && (waiter->predecessor == nullptr || !waiter->reaches_origin)) {
            waiter->is_member = false;
            has_changed = true;
        }
    }
    return has_changed;
}

static bool has_higher_priority(const struct wait *a, const struct wait *b) {
    return a->priority != b->priority ? a->priority > b->priority : strcmp(a->id, b->id) > 0;
}

/* A writer that only keeps readers out is never the victim: the next writer would take its role in
 * the cycle. Such a writer is blocked by a grant, so every cycle has another member. */
static const struct waiter *select_victim(const struct wait_graph *graph) {
    const struct waiter *victim = nullptr;
    for (const struct name_node *node = graph->names; node != nullptr; node = node->hh.next) {
        for (const struct hold *hold = node->holds; hold != nullptr; hold = hold->next) {
            enum hold_type type = hold->edge.held_type;
            if (hold->waiter->is_member && type != HOLD_READER_BLOCK &&
                node->blocked_waiters[type] != nullptr &&
                (victim == nullptr || has_higher_priority(hold->waiter->wait, victim->wait)))
                victim = hold->waiter;
        }
    }
    return victim;
}

enum wait_verdict locked_wait_graph_analyze(struct wait_graph *graph) {
    const struct waiter *origin = graph->origin;
    while (origin != nullptr && origin->is_member &&
           (remove_unblocked_members(graph) || remove_members_outside_cycles(graph)))
        continue;
    if (origin == nullptr || !origin->is_member)
        return VERDICT_NO_CYCLE;
    return select_victim(graph) == origin ? VERDICT_VICTIM : VERDICT_MEMBER;
}

bool locked_wait_graph_confirms(const struct wait_graph *graph, const struct wait_graph *earlier,
                                int64_t min_increase) {
    for (const struct waiter *waiter = graph->waiters; waiter != nullptr;
         waiter = waiter->hh.next) {
        if (!waiter->is_member)
            continue;
        const struct waiter *same = find_waiter(earlier, waiter->wait->id);
        if (same == nullptr || !same->is_member ||
            (min_increase > 0 && waiter->min_sequence < same->max_sequence + min_increase))
            return false;
    }
    return true;
}

static struct quoted_key format_function(struct locked_bytes function) {
    struct quoted_key result = {"a plain call"};
    if (function.size > 0)
        (void)snprintf(result.text, sizeof result.text, "%.*s()",
                       (int)min_i64((int64_t)function.size, sizeof result.text - sizeof "()"),
                       (const char *)function.data);
    return result;
}

/* The waiter after `waiter` on the cycle. */
static const struct waiter *get_successor(const struct wait_graph *graph,
                                          const struct waiter *waiter) {
    const struct waiter *successor = graph->origin;
    while (successor->predecessor != waiter)
        successor = successor->predecessor;
    return successor;
}

void locked_wait_graph_describe(const struct wait_graph *graph, char *text, size_t capacity) {
    static constexpr char ellipsis[] = "; ...";
    const struct waiter *waiter = graph->origin;
    size_t size = 0;
    do {
        const struct wait *wait = waiter->wait;
        struct locked_bytes key = get_awaited_key(wait);
        waiter = get_successor(graph, waiter);
        const struct wait_edge *edge = &waiter->blocking_hold->edge;
        size_t added_size = (size_t)snprintf(
            text + size, capacity - size, "%s%s waits for %s, %s %s",
            size > 0 ? "; " : "deadlock: ", format_function(wait->function).text,
            locked_quote_key(key).text, edge->held_type == HOLD_READER_BLOCK ? "behind" : "held by",
            format_function(edge->holding_function).text);
        if (size + added_size + sizeof ellipsis > capacity) {
            if (size > 0)
                memcpy(text + size, ellipsis, sizeof ellipsis);
            return;
        }
        size += added_size;
    } while (waiter != graph->origin);
}
