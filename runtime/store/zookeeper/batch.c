#include "store/zookeeper/batch.h"

#include "store/zookeeper/claim_records.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/node_acl.h"
#include "store/zookeeper/rpc.h"
#include "store/zookeeper/write_queue.h"
#include "store/zookeeper/write_result.h"

/* Later writes wait for a reply, unless they fill a batch. */
constexpr size_t MAX_SENT_BATCH_COUNT = 2;

constexpr size_t MAX_BATCH_WRITE_COUNT = 128;
constexpr size_t MAX_OPERATIONS_PER_WRITE = 2;

/* Far below the server's packet limit of 1 MB, at which it closes the connection. */
constexpr size_t MAX_BATCH_TEXT_SIZE = 256 * 1024;

/* With more claims, listing a key costs more than the round trip that is saved if it is needed. */
constexpr int64_t MAX_PIPELINED_LISTING_CLAIM_COUNT = 16;

struct batch_entry {
    struct write *write;
    char *new_path; /* of a create or a rename; the client overwrites it with the result */
    struct Stat stat;
};

/* Followed by the results of all operations, and by their paths and data. */
struct batch {
    struct rpc rpc;
    size_t entry_count;
    struct batch_entry entries[];
};

struct batch_builder {
    const struct ACL_vector *acl;
    char *text; /* free space for paths and data */
    int operation_count;
    zoo_op_t operations[MAX_BATCH_WRITE_COUNT * MAX_OPERATIONS_PER_WRITE];
};

static size_t get_text_size(const struct write *write) {
    return write->claim == nullptr ? write->key->path_length
                                   : 2 * get_child_path_size(write->key) +
                                         locked_zookeeper_get_claim_data_size(write->claim);
}

static char *add_path(struct batch_builder *builder, const struct key *key, const char *node_name) {
    char *path = builder->text;
    stpcpy(stpcpy(mempcpy(path, key->path, key->path_length), "/"), node_name);
    builder->text += get_child_path_size(key);
    return path;
}

static struct locked_bytes add_data(struct batch_builder *builder, struct claim *claim) {
    char *data = builder->text;
    builder->text = locked_zookeeper_write_claim_data(claim, data);
    return (struct locked_bytes){data, (size_t)(builder->text - data)};
}

static zoo_op_t *add_operation(struct batch_builder *builder) {
    return &builder->operations[builder->operation_count++];
}

static void add_create(struct batch_builder *builder, struct batch_entry *entry,
                       struct node_info node, int mode) {
    const struct key *key = entry->write->key;
    char node_name[NODE_NAME_SIZE];
    node.client_id = key->store->session.client_id.random;
    locked_zookeeper_format_node(&node, node_name);
    entry->write->claim->acl_version = key->store->session.acl.version;
    entry->new_path = add_path(builder, key, node_name);
    struct locked_bytes data = add_data(builder, entry->write->claim);
    zoo_create_op_init(add_operation(builder), entry->new_path, data.data, (int)data.size,
                       builder->acl, mode, entry->new_path, (int)get_child_path_size(key));
}

/* While the node of such a claim exists, the key's node is the one that was listed, so its sequence
 * numbers have not restarted. NULL if the create needs a listing. */
static const struct claim *find_listed_claim(const struct write *write) {
    const struct key *key = write->key;
    if (write->is_unbatched || key->queue_load.count < MAX_PIPELINED_LISTING_CLAIM_COUNT)
        return nullptr;
    const struct claim *claim = key->queue->prev;
    while (claim->listing_number == 0 && claim != key->queue)
        claim = claim->prev;
    return claim->listing_number != 0 ? claim : nullptr;
}

static void add_claim_create(struct batch_builder *builder, struct batch_entry *entry) {
    struct key *key = entry->write->key;
    const struct claim *listed = find_listed_claim(entry->write);
    entry->write->checks_listed_node = listed != nullptr;
    key->needs_deletion = true;
    if (!key->may_exist)
        locked_zookeeper_create_key_node(key);
    if (listed != nullptr)
        zoo_check_op_init(add_operation(builder), add_path(builder, key, listed->node_name), -1);
    else
        locked_zookeeper_request_listing(key, LISTING_REQUESTED);
    add_create(builder, entry, entry->write->claim->node, ZOO_EPHEMERAL_SEQUENTIAL);
}

static void add_node_change(struct batch_builder *builder, struct batch_entry *entry) {
    struct claim *claim = entry->write->claim;
    enum write_type type = entry->write->type;
    const char *path = add_path(builder, claim->id.key, claim->node_name);
    if (type == WRITE_RENAME) {
        struct node_info node = claim->node;
        node.role = claim->new_role;
        node.style = STYLE_BOTH;
        add_create(builder, entry, node, ZOO_EPHEMERAL);
    }
    if (type == WRITE_CHECK) {
        zoo_check_op_init(add_operation(builder), path, -1);
    } else if (type == WRITE_SET_DATA) {
        struct locked_bytes data = add_data(builder, claim);
        zoo_set_op_init(add_operation(builder), path, data.data, (int)data.size, -1, &entry->stat);
    } else {
        zoo_delete_op_init(add_operation(builder), path, -1);
    }
}

static void add_write(struct batch_builder *builder, struct batch_entry *entry) {
    struct write *write = entry->write;
    write->checks_listed_node = false;
    if (write->type == WRITE_DELETE_KEY)
        zoo_delete_op_init(add_operation(builder), write->key->path, -1);
    else if (write->type == WRITE_CREATE)
        add_claim_create(builder, entry);
    else
        add_node_change(builder, entry);
}

static void finish_write(struct write *write, struct write_result result) {
    write->state = WRITE_IDLE;
    if (write->claim != nullptr)
        locked_zookeeper_apply_write_result(write->claim, &result);
    else
        locked_zookeeper_finish_key_deletion(write->key, result.code);
}

static void finish_batch(const struct batch *batch, int code) {
    /* One failure aborts a whole transaction. */
    bool is_ambiguous = batch->entry_count > 1 || batch->entries[0].write->checks_listed_node;
    if (code != ZOK && !is_connection_error(code) && is_ambiguous) {
        for (size_t i = batch->entry_count; i-- > 0;)
            locked_zookeeper_requeue_unbatched(batch->entries[i].write);
        return;
    }
    for (size_t i = 0; i < batch->entry_count; i++) {
        const struct batch_entry *entry = &batch->entries[i];
        struct write_result result = {code, batch->rpc.sent_at,
                                      .zxid = (uint64_t)entry->stat.mzxid};
        if (entry->new_path != nullptr)
            result.node_name = entry->new_path + entry->write->key->path_length + 1;
        finish_write(entry->write, result);
    }
}

static void handle_reply(int code, const void *data) {
    struct batch *batch = locked_zookeeper_begin_completion(data, code);
    if (batch == nullptr)
        return;
    batch->rpc.store->sent_batch_count--;
    finish_batch(batch, code);
    locked_zookeeper_end_completion(&batch->rpc);
}

/* Takes `count` writes from the queue. False if the client did not accept them. */
static bool send_batch(struct zookeeper_store *store, size_t count, size_t text_size) {
    size_t result_count = count * MAX_OPERATIONS_PER_WRITE;
    struct batch *batch =
        locked_zookeeper_create_rpc(store, sizeof *batch + count * sizeof *batch->entries +
                                               result_count * sizeof(zoo_op_result_t) + text_size);
    if (batch == nullptr)
        return false;
    zoo_op_result_t *results = (zoo_op_result_t *)&batch->entries[count];
    struct batch_builder builder;
    builder.acl = get_node_acl(store);
    builder.text = (char *)&results[result_count];
    builder.operation_count = 0;
    for (struct write *write = store->write_queue; batch->entry_count < count;
         write = write->next) {
        batch->entries[batch->entry_count].write = write;
        add_write(&builder, &batch->entries[batch->entry_count++]);
    }
    if (!locked_zookeeper_check_sent(&batch->rpc,
                                     zoo_amulti(store->session.handle, builder.operation_count,
                                                builder.operations, results, handle_reply, batch)))
        return false;
    store->sent_batch_count++;
    for (size_t i = 0; i < count; i++) {
        struct write *write = store->write_queue;
        locked_zookeeper_dequeue_write(write);
        write->state = WRITE_SENT;
        if (write->operation != nullptr)
            write->operation->may_have_run = true;
    }
    return true;
}

/* The number of writes at the front of the queue that form the next batch; 0 if they must wait. */
static size_t measure_batch(const struct zookeeper_store *store, size_t *text_size) {
    const struct write *first = store->write_queue;
    if (first == nullptr ||
        (store->sent_batch_count >= MAX_SENT_BATCH_COUNT &&
         store->queued_write_count < MAX_BATCH_WRITE_COUNT && !first->is_unbatched))
        return 0;
    size_t count = 1;
    *text_size = get_text_size(first);
    for (const struct write *write = first->next;
         !first->is_unbatched && write != nullptr && !write->is_unbatched &&
         count < MAX_BATCH_WRITE_COUNT && *text_size < MAX_BATCH_TEXT_SIZE;
         write = write->next, count++)
        *text_size += get_text_size(write);
    return count;
}

void locked_zookeeper_send_writes(struct zookeeper_store *store) {
    size_t text_size;
    for (size_t count; (count = measure_batch(store, &text_size)) > 0;)
        if (!send_batch(store, count, text_size))
            return;
}
