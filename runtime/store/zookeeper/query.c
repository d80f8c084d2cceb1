#include "store/zookeeper/query.h"

#include <stdio.h>

#include "store/wait_record.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/rpc.h"

/* The oldest holder with a description is among the first. */
constexpr size_t MAX_DESCRIBED_HOLDER_COUNT = 64;

/* It lasts until it has no operation and no request in flight. */
struct query {
    struct query *prev, *next;
    struct key *key;
    struct operation *operation; /* NULL once that has finished */
    size_t request_count;        /* in flight */
    size_t holder_count;
    int64_t result_count; /* of deleted nodes, described holders or wait records */
    struct locked_holder holder;
    struct wait_record *wait_records;
    bool is_sent;
};

struct query_request {
    struct rpc rpc;
    struct query *query;
};

/* Unsent queries are at the front. */
bool locked_zookeeper_add_query(struct zookeeper_store *store, struct operation *operation) {
    const struct store_request *request = operation->request;
    struct query *query = malloc(sizeof *query);
    struct key *key = query != nullptr
                          ? locked_zookeeper_retain_key(store, request->kind, request->name)
                          : nullptr;
    if (key == nullptr) {
        free(query);
        return false;
    }
    *query = (struct query){.key = key, .operation = operation, .holder.age_ms = -1};
    operation->query = query;
    DL_PREPEND(store->queries, query);
    return true;
}

static void free_query(struct query *query) {
    DL_DELETE(query->key->store->queries, query);
    locked_zookeeper_release_key(query->key);
    free_wait_records(&query->wait_records);
    free(query);
}

void locked_zookeeper_remove_from_query(struct operation *operation) {
    struct query *query = operation->query;
    query->operation = nullptr;
    if (query->request_count == 0)
        free_query(query);
}

static void fail_query(struct query *query, int code) {
    if (query->operation == nullptr)
        return;
    locked_zookeeper_fail(get_operation_error(query->operation), code, query->key->path);
    locked_zookeeper_fail_operation(query->key->store, query->operation);
    query->operation = nullptr;
}

static void finish_query(struct query *query) {
    struct store_request *request = query->operation->request;
    bool is_accepted = true;
    if (request->operation == STORE_GET_REMAINING) {
        /* Only the holder's client knows its lease. */
        is_accepted = query->holder_count > 0;
        request->result.remaining_ms = is_accepted ? STORE_FOREVER_MS : 0;
    } else if (request->operation == STORE_FORCE_UNLOCK) {
        is_accepted = query->result_count > 0;
        if (query->key->queue != nullptr)
            locked_zookeeper_request_listing(query->key, LISTING_REQUESTED);
    } else if (request->operation == STORE_GET_HOLDER) {
        query->holder.count = (int64_t)query->holder_count;
        *request->parameters.holder = query->holder;
    } else if (query->result_count <= request->parameters.limit) {
        request->result.wait_records = query->wait_records;
        query->wait_records = nullptr;
    }
    locked_zookeeper_finish_operation(query->key->store, query->operation,
                                      is_accepted ? STORE_ACCEPTED : STORE_REJECTED);
}

/* May free the query. */
static void end_request(struct query *query, int code) {
    if (code != ZOK && code != ZNONODE)
        fail_query(query, code);
    if (--query->request_count > 0)
        return;
    if (query->operation != nullptr)
        finish_query(query);
    free_query(query);
}

static void end_completion(struct query_request *request, int code) {
    end_request(request->query, code);
    locked_zookeeper_end_completion(&request->rpc);
}

static void handle_deletion(int code, const void *data) {
    struct query_request *request = locked_zookeeper_begin_completion(data, code);
    if (request == nullptr)
        return;
    request->query->result_count += code == ZOK;
    end_completion(request, code);
}

static void describe_holder(struct query *query, struct locked_bytes data) {
    struct locked_holder holder;
    locked_zookeeper_describe_holder(data, &holder);
    if (query->result_count++ == 0 || holder.age_ms > query->holder.age_ms)
        query->holder = holder;
}

static int collect_wait_records(struct query *query, struct locked_bytes data) {
    locked_zookeeper_take_owner_id(&data);
    for (struct node_record record; locked_zookeeper_take_record(&data, &record);) {
        if (record.type != RECORD_TYPE_WAIT)
            continue;
        query->result_count++;
        if (!push_wait_record(&query->wait_records, record.bytes))
            return ZSYSTEMERROR;
    }
    return ZOK;
}

static void handle_data(int code, const char *value, int size, const struct Stat *,
                        const void *data) {
    struct query_request *request = locked_zookeeper_begin_completion(data, code);
    if (request == nullptr)
        return;
    struct query *query = request->query;
    struct locked_bytes bytes =
        size > 0 ? (struct locked_bytes){value, (size_t)size} : to_bytes("");
    if (code == ZOK && query->operation != nullptr) {
        if (query->operation->request->operation == STORE_GET_HOLDER)
            describe_holder(query, bytes);
        else
            code = collect_wait_records(query, bytes);
    }
    end_completion(request, code);
}

/* NULL if memory ran out. */
static struct query_request *create_request(struct query *query) {
    struct query_request *request = locked_zookeeper_create_rpc(query->key->store, sizeof *request);
    if (request != nullptr)
        request->query = query;
    return request;
}

static bool send_child_request(struct query *query, const char *node_name) {
    zhandle_t *handle = query->key->store->session.handle;
    bool is_deletion = query->operation->request->operation == STORE_FORCE_UNLOCK;
    char *path;
    if (asprintf(&path, "%s/%s", query->key->path, node_name) < 0)
        return false;
    struct query_request *request = create_request(query);
    bool is_sent =
        request != nullptr &&
        locked_zookeeper_check_sent(
            &request->rpc, is_deletion ? zoo_adelete(handle, path, -1, handle_deletion, request)
                                       : zoo_aget(handle, path, false, handle_data, request));
    free(path);
    query->request_count += is_sent;
    query->operation->may_have_run |= is_sent && is_deletion;
    return is_sent;
}

/* The first waiter has the wait records of a writer that blocks later readers. */
static bool needs_child(const struct query *query, size_t index, bool is_holder) {
    const struct store_request *request = query->operation->request;
    switch (request->operation) {
    case STORE_FORCE_UNLOCK:
        return is_holder;
    case STORE_GET_HOLDER:
        return is_holder && query->holder_count <= MAX_DESCRIBED_HOLDER_COUNT;
    case STORE_LIST_WAITS:
        return index <= query->holder_count && index <= (size_t)request->parameters.limit + 1;
    default:
        return false;
    }
}

static int visit_children(struct query *query, const struct String_vector *names) {
    struct child_list *list = locked_zookeeper_sort_children(names->data, (size_t)names->count);
    bool is_sent = list != nullptr;
    struct node_load earlier = {};
    for (size_t i = 0; is_sent && i < list->count; i++) {
        const struct child_node *node = &list->nodes[i];
        bool is_holder = !is_node_blocked(&node->info, earlier);
        add_node_load(&earlier, &node->info, 1);
        query->holder_count += is_holder;
        if (needs_child(query, i, is_holder))
            is_sent = send_child_request(query, node->name);
    }
    free(list);
    return is_sent ? ZOK : ZINVALIDSTATE;
}

static void handle_children(int code, const struct String_vector *names, const void *data) {
    struct query_request *request = locked_zookeeper_begin_completion(data, code);
    if (request == nullptr)
        return;
    if (code == ZOK && request->query->operation != nullptr)
        code = visit_children(request->query, names);
    end_completion(request, code);
}

static bool send_listing(struct query *query) {
    struct query_request *request = create_request(query);
    return request != nullptr &&
           locked_zookeeper_check_sent(
               &request->rpc, zoo_aget_children(query->key->store->session.handle, query->key->path,
                                                false, handle_children, request));
}

void locked_zookeeper_send_queries(struct zookeeper_store *store) {
    if (store->queries == nullptr || store->queries->is_sent)
        return;
    bool has_barrier = locked_zookeeper_send_barrier(store);
    for (struct query *query = store->queries, *next; query != nullptr && !query->is_sent;
         query = next) {
        next = query->next;
        query->is_sent = true;
        query->request_count = 1;
        if (!has_barrier || !send_listing(query))
            end_request(query, ZINVALIDSTATE);
    }
}

void locked_zookeeper_reset_queries(struct zookeeper_store *store) {
    for (struct query *query = store->queries, *next; query != nullptr; query = next) {
        next = query->next;
        if (!query->is_sent)
            continue;
        query->request_count = 1;
        end_request(query, ZSESSIONEXPIRED);
    }
}
