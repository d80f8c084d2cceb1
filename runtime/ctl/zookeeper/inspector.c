/* Reads the state of keys from their nodes. Writes nothing to ZooKeeper. */
#include <fnmatch.h>
#include <stdlib.h>

#include "core/clock.h"
#include "ctl/inspect/key_state.h"
#include "ctl/output.h"
#include "ctl/target.h"
#include "ctl/zookeeper/check_ensemble.h"
#include "ctl/zookeeper/connection.h"
#include "store/holder_record.h"
#include "store/zookeeper/node_data.h"

struct request_list {
    struct node_request *items;
    size_t count;
};

static void append_request(struct request_list *requests, enum node_operation operation,
                           const char *parent_path, const char *node_name) {
    requests->items = reserve_item(requests->items, requests->count, sizeof *requests->items);
    requests->items[requests->count++] = (struct node_request){
        .operation = operation, .path = format_string("%s/%s", parent_path, node_name)};
}

static void free_requests(struct request_list *requests) {
    for (size_t i = 0; i < requests->count; i++)
        free_node_request(&requests->items[i]);
    free(requests->items);
}

/* Nodes are deleted all the time, so a missing one is no failure. */
static bool check_result(const struct node_request *request, struct error *error) {
    return request->code == ZOK || request->code == ZNONODE ||
           locked_zookeeper_fail(error, request->code, request->path);
}

static bool execute_all(const struct target *target, struct request_list *requests,
                        struct error *error) {
    execute_node_requests(target->zookeeper, requests->items, requests->count);
    for (size_t i = 0; i < requests->count; i++) {
        if (!check_result(&requests->items[i], error))
            return false;
    }
    return true;
}

static void classify_key(struct key_state *state, const struct child_list *children) {
    const char *mode = "";
    state->kind = children != nullptr && children->count > 0 ? KEY_OTHER : KEY_FREE;
    for (size_t i = 0; state->kind == KEY_OTHER && i < children->count; i++) {
        const struct node_info *info = &children->nodes[i].info;
        if (info->role == ROLE_PERMIT || info->style != STYLE_NONE)
            state->kind = info->role == ROLE_PERMIT ? KEY_PERMITS : KEY_LOCK;
        state->limit = info->limit;
        mode = info->role == ROLE_READER         ? "read"
               : info->style == STYLE_READ_WRITE ? "write"
                                                 : "exclusive";
    }
    state->ttl_ms = state->kind == KEY_FREE ? 0 : TTL_OF_SESSION;
    set_mode(state, mode);
}

/* Adds a holder, whose id is the name of its node, and a request for its data, for each child that
 * does not wait. */
static void find_holders(struct key_state *state, const struct node_request *listing,
                         struct request_list *data_requests) {
    classify_key(state, listing->children);
    struct node_load earlier = {};
    for (size_t i = 0; state->kind <= KEY_PERMITS && i < listing->children->count; i++) {
        const struct child_node *child = &listing->children->nodes[i];
        if (is_node_blocked(&child->info, earlier)) {
            state->waiter_count++;
        } else {
            state->used += child->info.cost;
            append_holder(state, to_bytes(child->name))->ttl_ms = TTL_OF_SESSION;
            append_request(data_requests, NODE_GET_DATA, listing->path, child->name);
        }
        add_node_load(&earlier, &child->info, 1);
    }
}

/* Curator stores only the address of its host, so the age is that of the node. */
static void describe_holder(struct holder *holder, const struct node_request *request) {
    struct locked_holder *description = &holder->description;
    if (request->code != ZOK)
        return;
    if (locked_zookeeper_parse_node(holder->id.data).client_id == 0) {
        copy_record_field(request->data, description->host, sizeof description->host);
        description->age_ms =
            max_i64(locked_zookeeper_get_unix_time_ms() - request->creation_time_ms, 0);
        return;
    }
    locked_zookeeper_describe_holder(request->data, description);
    free((void *)holder->id.data);
    holder->id = to_bytes(copy_bytes(to_bytes(description->id)));
}

/* `requests` has one item for each holder of `states`, in order. */
static void describe_holders(struct key_state_list *states, const struct request_list *requests) {
    size_t request_index = 0;
    for (size_t i = 0; i < states->count; i++) {
        struct key_state *state = &states->items[i];
        for (size_t j = 0; j < state->holder_count && request_index < requests->count; j++)
            describe_holder(&state->holders[j], &requests->items[request_index++]);
    }
}

/* `listings` has the request for the children of each of `states`. */
static bool inspect_keys(const struct target *target, struct key_state_list *states,
                         struct request_list *listings, struct error *error) {
    struct request_list data_requests = {};
    bool succeeded = execute_all(target, listings, error);
    for (size_t i = 0; succeeded && i < listings->count; i++)
        find_holders(&states->items[i], &listings->items[i], &data_requests);
    succeeded = succeeded && execute_all(target, &data_requests, error);
    if (succeeded)
        describe_holders(states, &data_requests);
    free_requests(&data_requests);
    free_requests(listings);
    if (!succeeded)
        free_key_states(states);
    return succeeded;
}

static bool read_key_state(const struct target *target, const char *key,
                           struct key_state_list *states, struct error *error) {
    if (!synchronize_connection(target->zookeeper, error))
        return false;
    char *name = add_prefix(target, key);
    char *node_name = check_allocation(malloc(ZOOKEEPER_ESCAPED_SIZE(strlen(name))));
    locked_zookeeper_escape_name(to_bytes(name), node_name);
    struct request_list listings = {};
    append_request(&listings, NODE_LIST_CHILDREN, target->settings.chroot, node_name);
    append_key_state(states, to_bytes(name), strlen(target->settings.prefix));
    free(node_name);
    free(name);
    return inspect_keys(target, states, &listings, error);
}

static void append_if_matching(const struct settings *settings, const char *pattern,
                               const char *node_name, struct key_state_list *states,
                               struct request_list *listings) {
    size_t prefix_size = strlen(settings->prefix);
    char *name = check_allocation(calloc(1, strlen(node_name) + 1));
    size_t size = locked_zookeeper_unescape_name(node_name, name);
    if (strncmp(name, settings->prefix, prefix_size) == 0 &&
        (pattern == nullptr || fnmatch(pattern, name + prefix_size, 0) == 0)) {
        append_key_state(states, (struct locked_bytes){name, size}, prefix_size);
        append_request(listings, NODE_LIST_CHILDREN, settings->chroot, node_name);
    }
    free(name);
}

static int compare_names(const void *a, const void *b) {
    return compare_key_names(a, b);
}

static bool scan_matching_keys(const struct target *target, const char *pattern,
                               struct key_state_list *states, struct error *error) {
    if (!synchronize_connection(target->zookeeper, error))
        return false;
    struct node_request root = execute_node_request(target->zookeeper, NODE_LIST_CHILDREN,
                                                    get_chroot_path(&target->settings));
    struct request_list listings = {};
    for (size_t i = 0; root.code == ZOK && i < root.children->count; i++)
        append_if_matching(&target->settings, pattern, root.children->nodes[i].name, states,
                           &listings);
    bool succeeded = inspect_keys(target, states, &listings, error) && check_result(&root, error);
    free_node_request(&root);
    remove_unused_keys(states, 0);
    if (states->count > 0)
        qsort(states->items, states->count, sizeof *states->items, compare_names);
    return succeeded;
}

static bool open_target(struct target *target, struct error *) {
    target->zookeeper = check_allocation(malloc(sizeof *target->zookeeper));
    *target->zookeeper = (struct zookeeper_connection){.settings = target->settings};
    /* The client leaves a silent server after two thirds of the session timeout. */
    target->zookeeper->settings.watchdog_ms = target->settings.timeout_ms;
    return true;
}

static void close_target(struct target *target) {
    close_connection(target->zookeeper);
    free(target->zookeeper);
}

const struct inspector zookeeper_inspector = {.open = open_target,
                                              .close = close_target,
                                              .scan_matching_keys = scan_matching_keys,
                                              .read_key_state = read_key_state,
                                              .check_deployment = check_ensemble};
