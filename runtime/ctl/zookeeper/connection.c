#include "ctl/zookeeper/connection.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/clock.h"
#include "ctl/output.h"

static constexpr size_t MAX_BATCH_SIZE = 256;
static constexpr nanos RETRY_INTERVAL = 20 * MILLISECOND;

struct request_batch {
    pthread_mutex_t mutex;
    pthread_cond_t completed;
    size_t pending_count;
};

static void complete_request(struct node_request *request, int code) {
    struct request_batch *batch = request->batch;
    pthread_mutex_lock(&batch->mutex);
    request->code = code;
    if (--batch->pending_count == 0)
        pthread_cond_signal(&batch->completed);
    pthread_mutex_unlock(&batch->mutex);
}

static void handle_status(int code, const void *context) {
    complete_request((struct node_request *)context, code);
}

static void handle_path(int code, const char *, const void *context) {
    handle_status(code, context);
}

static void handle_children(int code, const struct String_vector *names, const void *context) {
    struct node_request *request = (struct node_request *)context;
    if (code == ZOK)
        request->children =
            check_allocation(locked_zookeeper_sort_children(names->data, (size_t)names->count));
    complete_request(request, code);
}

static void handle_data(int code, const char *data, int size, const struct Stat *stat,
                        const void *context) {
    struct node_request *request = (struct node_request *)context;
    if (code == ZOK) {
        struct locked_bytes bytes =
            size > 0 ? (struct locked_bytes){data, (size_t)size} : to_bytes("");
        request->data = (struct locked_bytes){copy_bytes(bytes), bytes.size};
        request->creation_time_ms = stat->ctime;
    }
    complete_request(request, code);
}

static void handle_acl(int code, struct ACL_vector *acl, struct Stat *, const void *context) {
    struct node_request *request = (struct node_request *)context;
    for (int i = 0; code == ZOK && i < acl->count; i++) {
        if (strcmp(acl->data[i].id.scheme, "world") == 0)
            request->anonymous_permissions |= acl->data[i].perms;
    }
    complete_request(request, code);
}

static int send_request(const struct zookeeper_connection *connection,
                        struct node_request *request) {
    zhandle_t *handle = connection->handle;
    if (handle == nullptr)
        return ZCONNECTIONLOSS;
    switch (request->operation) {
    case NODE_SYNC:
        return zoo_async(handle, request->path, handle_path, request);
    case NODE_LIST_CHILDREN:
        return zoo_aget_children(handle, request->path, 0, handle_children, request);
    case NODE_GET_DATA:
        return zoo_aget(handle, request->path, 0, handle_data, request);
    case NODE_GET_ACL:
        return zoo_aget_acl(handle, request->path, handle_acl, request);
    case NODE_CREATE_EPHEMERAL:
        return zoo_acreate(handle, request->path, "", 0, get_creator_acl(&connection->settings),
                           ZOO_EPHEMERAL, handle_path, request);
    case NODE_DELETE:
        return zoo_adelete(handle, request->path, -1, handle_status, request);
    }
    unreachable();
}

static bool wait_for_batch(struct request_batch *batch, nanos deadline) {
    struct timespec time = to_timespec(deadline);
    pthread_mutex_lock(&batch->mutex);
    while (batch->pending_count > 0 &&
           pthread_cond_clockwait(&batch->completed, &batch->mutex, CLOCK_MONOTONIC, &time) == 0) {
    }
    bool is_complete = batch->pending_count == 0;
    pthread_mutex_unlock(&batch->mutex);
    return is_complete;
}

static void execute_batch(struct zookeeper_connection *connection, struct node_request *requests,
                          size_t count, nanos deadline) {
    struct request_batch batch = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count};
    for (size_t i = 0; i < count; i++) {
        requests[i].batch = &batch;
        requests[i].code = ZOPERATIONTIMEOUT;
        int code = send_request(connection, &requests[i]);
        if (code != ZOK)
            complete_request(&requests[i], code);
    }
    if (!wait_for_batch(&batch, deadline))
        close_connection(connection); /* no callback runs after this */
    for (size_t i = 0; i < count; i++) {
        requests[i].batch = nullptr;
        if (requests[i].code == ZCLOSING)
            requests[i].code = ZOPERATIONTIMEOUT;
    }
}

static nanos get_deadline(const struct zookeeper_connection *connection) {
    return add_ms(read_clock(), connection->settings.timeout_ms);
}

void execute_node_requests(struct zookeeper_connection *connection, struct node_request *requests,
                           size_t count) {
    for (size_t first = 0; first < count; first += MAX_BATCH_SIZE)
        execute_batch(connection, requests + first,
                      count - first < MAX_BATCH_SIZE ? count - first : MAX_BATCH_SIZE,
                      get_deadline(connection));
}

struct node_request execute_node_request(struct zookeeper_connection *connection,
                                         enum node_operation operation, const char *path) {
    struct node_request request = {.operation = operation, .path = copy_bytes(to_bytes(path))};
    execute_node_requests(connection, &request, 1);
    return request;
}

void free_node_request(struct node_request *request) {
    free(request->path);
    free(request->children);
    free((void *)request->data.data);
}

/* Returns the code of one attempt. The client tries the next address after each failure. */
static int try_synchronize(struct zookeeper_connection *connection, bool *is_authenticated,
                           nanos deadline) {
    *is_authenticated = *is_authenticated ||
                        locked_zookeeper_authenticate(connection->handle, connection->settings.user,
                                                      connection->settings.password);
    if (!*is_authenticated)
        return ZCONNECTIONLOSS;
    struct node_request request = {.operation = NODE_SYNC, .path = (char[]){"/"}};
    execute_batch(connection, &request, 1, deadline);
    return request.code;
}

static bool fail_to_connect(const struct settings *settings, int code, struct error *error) {
    if (!is_connection_error(code))
        return locked_zookeeper_fail(error, code, get_chroot_path(settings));
    return locked_fail_outage(error, "ZooKeeper at %s:%d%s did not answer within %lld ms",
                              settings->addresses[0].host, settings->addresses[0].port,
                              settings->address_count > 1 ? " and the other addresses" : "",
                              (long long)settings->timeout_ms);
}

bool synchronize_connection(struct zookeeper_connection *connection, struct error *error) {
    nanos deadline = get_deadline(connection);
    bool is_authenticated = connection->handle != nullptr;
    for (;;) {
        if (connection->handle == nullptr) {
            is_authenticated = false;
            connection->handle = locked_zookeeper_open_handle(
                &connection->settings, nullptr, nullptr, &(struct server_list){}, error);
            if (connection->handle == nullptr)
                return false;
        }
        int code = try_synchronize(connection, &is_authenticated, deadline);
        if (code == ZOK)
            return true;
        bool is_final = !is_connection_error(code) || read_clock() + RETRY_INTERVAL >= deadline;
        if (is_final || code == ZSESSIONEXPIRED || code == ZINVALIDSTATE)
            close_connection(connection);
        if (is_final)
            return fail_to_connect(&connection->settings, code, error);
        struct timespec interval = to_timespec(RETRY_INTERVAL);
        nanosleep(&interval, nullptr);
    }
}

void close_connection(struct zookeeper_connection *connection) {
    if (connection->handle != nullptr)
        zookeeper_close(connection->handle);
    connection->handle = nullptr;
}
