#include "data/transaction/multi_exec.h"

#include <hiredis/hiredis.h>

#include "redis/dedicated_connection.h"

struct multi_commit {
    struct redis_connection *connection;
    nanos deadline;
    bool omits_values; /* the writes are only queued, for the ACL check */
    struct error error;
};

#define SEND(commit, ...)                                                              \
    locked_connection_send((commit)->connection, (struct locked_bytes[]){__VA_ARGS__}, \
                           COUNT_OF(((struct locked_bytes[]){__VA_ARGS__})))

static redisReply *receive_reply(struct multi_commit *commit) {
    return locked_connection_receive(commit->connection, commit->deadline, &commit->error);
}

/* Whether the next reply is one of these two statuses. */
static bool receive_status(struct multi_commit *commit, const char *expected,
                           const char *alternative) {
    redisReply *reply = receive_reply(commit);
    bool succeeded = reply && reply->type == REDIS_REPLY_STATUS &&
                     (strcmp(reply->str, expected) == 0 || strcmp(reply->str, alternative) == 0);
    freeReplyObject(reply);
    return succeeded;
}

static bool receive_unchanged(struct multi_commit *commit, const struct locked_value *read) {
    redisReply *reply = receive_reply(commit);
    bool is_unchanged = false;
    if (reply && reply->type == REDIS_REPLY_INTEGER)
        is_unchanged = (reply->integer == 1) == (read->data != nullptr);
    else if (reply && reply->type == REDIS_REPLY_STRING)
        is_unchanged = read->data && bytes_equal(locked_reply_get_bytes(reply),
                                                 locked_binary(read->data, read->size));
    else if (reply && reply->type == REDIS_REPLY_NIL)
        is_unchanged = !read->data;
    freeReplyObject(reply);
    return is_unchanged;
}

static void send_checks(struct multi_commit *commit, const struct transaction_object *object) {
    struct locked_bytes name = to_bytes(object->name);
    SEND(commit, LITERAL("WATCH"), name);
    if (object->type != OBJECT_ANY)
        SEND(commit, LITERAL("TYPE"), name);
    for (const struct transaction_item *item = object->items; item; item = item->hh.next) {
        struct locked_bytes read[] = {to_bytes(get_redis_type(object->type).read_command), name,
                                      get_item_field(item)};
        if (item->was_read)
            locked_connection_send(commit->connection, read, object->type == OBJECT_BUCKET ? 2 : 3);
    }
}

static bool receive_checks(struct multi_commit *commit, const struct transaction_object *object) {
    bool succeeded = receive_status(commit, "OK", "OK") &&
                     (object->type == OBJECT_ANY ||
                      receive_status(commit, get_redis_type(object->type).name, "none"));
    for (const struct transaction_item *item = object->items; succeeded && item;
         item = item->hh.next)
        succeeded = !item->was_read || receive_unchanged(commit, &item->read);
    return succeeded;
}

/* Also sends MULTI and checks its reply: had MULTI failed, the writes would run non-atomically. */
static bool watch_and_verify(struct multi_commit *commit, const struct read_write_set *set) {
    for (const struct transaction_object *object = set->objects; object; object = object->hh.next)
        send_checks(commit, object);
    SEND(commit, LITERAL("MULTI"));
    for (const struct transaction_object *object = set->objects; object; object = object->hh.next)
        if (!receive_checks(commit, object))
            return false;
    return receive_status(commit, "OK", "OK");
}

static void send_write(struct multi_commit *commit, const struct transaction_object *object,
                       const struct transaction_item *item) {
    struct locked_bytes name = to_bytes(object->name),
                        value = {item->value.data, commit->omits_values ? 0 : item->value.size};
    if (object->type == OBJECT_LIST)
        SEND(commit, LITERAL("RPUSH"), name, value);
    else if (object->type == OBJECT_SET)
        SEND(commit, value.data ? LITERAL("SADD") : LITERAL("SREM"), name, get_item_field(item));
    else if (object->type == OBJECT_MAP && value.data)
        SEND(commit, LITERAL("HSET"), name, get_item_field(item), value);
    else if (object->type == OBJECT_MAP)
        SEND(commit, LITERAL("HDEL"), name, get_item_field(item));
    else if (item->ttl_ms == LOCKED_NO_TTL)
        SEND(commit, LITERAL("SET"), name, value);
    else if (item->ttl_ms == LOCKED_KEEP_TTL)
        SEND(commit, LITERAL("SET"), name, value, LITERAL("KEEPTTL"));
    else
        SEND(commit, LITERAL("SET"), name, value, LITERAL("PX"), INTEGER(item->ttl_ms));
}

/* Returns the number of commands sent. */
static size_t send_writes(struct multi_commit *commit, const struct transaction_object *object) {
    if (object->is_deleted) {
        SEND(commit, LITERAL("UNLINK"), to_bytes(object->name));
        return 1;
    }
    size_t count = 0;
    for (const struct transaction_item *item = object->items; item; item = item->hh.next) {
        if (item->is_written)
            send_write(commit, object, item);
        count += item->is_written;
    }
    return count;
}

/* After MULTI: queues the writes and sends `final_command`, whose reply is left to receive. False,
 * with `commit->error` set, if the ACL denies a write. */
static bool queue_writes(struct multi_commit *commit, const struct read_write_set *set,
                         struct locked_bytes final_command) {
    size_t queued_count = 0;
    for (const struct transaction_object *object = set->objects; object; object = object->hh.next)
        queued_count += send_writes(commit, object);
    SEND(commit, final_command);
    while (queued_count-- > 0)
        if (!receive_status(commit, "QUEUED", "QUEUED") &&
            commit->error.code == ERROR_NO_PERMISSION)
            return false;
    return true;
}

/* Whether EXEC ran. A write that is refused makes Redis refuse the EXEC as well. */
static bool execute_writes(struct multi_commit *commit, const struct read_write_set *set) {
    if (!queue_writes(commit, set, LITERAL("EXEC")))
        return false;
    redisReply *reply = receive_reply(commit);
    bool was_executed = reply && reply->type == REDIS_REPLY_ARRAY;
    freeReplyObject(reply);
    return was_executed;
}

/* The server that has `key`, with a current count of its replicas, or nullptr. */
static struct redis_node *find_counted_node(struct redis *redis, struct locked_bytes key,
                                            struct multi_commit *commit) {
    struct redis_node *node = locked_redis_find_node(redis, key, commit->deadline, &commit->error);
    if (node == nullptr || locked_node_needs_replicas(node) ||
        !locked_node_is_replica_count_outdated(node))
        return node;
    struct locked_bytes args[] = {to_bytes("EXISTS"), key};
    struct redis_request probe = {.keys = &key,
                                  .key_count = 1,
                                  .args = args,
                                  .arg_count = COUNT_OF(args),
                                  .flags = REQUEST_IDEMPOTENT | REQUEST_REPLICATED | REQUEST_DATA};
    locked_redis_call(redis, (struct redis_request *[]){&probe}, 1, commit->deadline);
    if (probe.error.status == LOCKED_OK)
        return locked_redis_find_node(redis, key, commit->deadline, &commit->error);
    commit->error = probe.error;
    return nullptr;
}

static void record_failure(const struct read_write_set *set, struct data_call *call,
                           struct redis_request *request) {
    struct data_step step = {.object = locked_named(set->objects->name), .command.is_write = true};
    locked_data_handle_reply(call, &step, request);
}

bool locked_commit_with_multi(const struct read_write_set *set, struct data_call *call) {
    struct multi_commit commit = {.deadline = locked_data_get_deadline(call)};
    struct redis_node *node = find_counted_node(locked_session_get_redis(call->session),
                                                to_bytes(set->objects->name), &commit);
    if (node != nullptr && locked_node_needs_replicas(node))
        return false; /* only the shared connections wait for replicas */
    commit.connection =
        node ? locked_connection_open(node, commit.deadline, &commit.error) : nullptr;
    bool sent = commit.connection && watch_and_verify(&commit, set);
    if (sent && execute_writes(&commit, set)) {
        locked_connection_release(commit.connection);
        return true;
    }
    struct redis_request request = {.uncertain =
                                        sent && !locked_connection_has_answered(commit.connection),
                                    .error = commit.error};
    /* Not reusable: WATCH or MULTI may still be active on it. */
    locked_connection_close(commit.connection);
    bool timed_out = commit.error.status != LOCKED_OK && read_clock() >= commit.deadline;
    if (!request.uncertain && !timed_out)
        return false;
    record_failure(set, call, &request);
    return true;
}

/* Redis checks the ACL first, so any other error reply, such as ASK, is left to the script. */
static bool check_acl(struct multi_commit *commit, const struct read_write_set *set,
                      bool *needs_probes) {
    SEND(commit, LITERAL("MULTI"));
    bool is_in_multi = receive_status(commit, "OK", "OK");
    *needs_probes = !is_in_multi;
    bool is_allowed = !commit->error.transient;
    if (is_in_multi) {
        is_allowed = queue_writes(commit, set, LITERAL("DISCARD"));
        is_in_multi = !is_allowed || !receive_status(commit, "OK", "OK");
    }
    is_allowed = is_allowed && locked_connection_has_answered(commit->connection);
    if (is_in_multi)
        locked_connection_close(commit->connection);
    else
        locked_connection_release(commit->connection);
    return is_allowed;
}

bool locked_check_acl_with_multi(const struct read_write_set *set, struct data_call *call,
                                 bool *needs_probes) {
    *needs_probes = false;
    struct redis *redis = locked_session_get_redis(call->session);
    struct locked_bytes key = to_bytes(set->objects->name);
    /* Finding the node can wait for a discovery, which a script on an open connection does not. */
    if (locked_redis_get_server_info(redis, key).is_version_7_or_newer)
        return true;
    struct multi_commit commit = {.deadline = locked_data_get_deadline(call), .omits_values = true};
    struct redis_node *node = locked_redis_find_node(redis, key, commit.deadline, &commit.error);
    if (node != nullptr && locked_redis_get_server_info(redis, key).is_version_7_or_newer)
        return true;
    commit.connection =
        node ? locked_connection_open(node, commit.deadline, &commit.error) : nullptr;
    if (commit.connection && check_acl(&commit, set, needs_probes))
        return true;
    record_failure(set, call, &(struct redis_request){.error = commit.error});
    return false;
}
