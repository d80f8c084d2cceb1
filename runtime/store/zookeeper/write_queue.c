#include "store/zookeeper/write_queue.h"

static void enqueue_write(struct write *write, bool is_first) {
    struct zookeeper_store *store = write->key->store;
    write->state = WRITE_QUEUED;
    store->queued_write_count++;
    if (is_first)
        DL_PREPEND(store->write_queue, write);
    else
        DL_APPEND(store->write_queue, write);
}

void locked_zookeeper_queue_write(struct write *write, enum write_type type,
                                  struct operation *operation) {
    write->type = type;
    write->operation = operation;
    /* The tokens of one transaction are equal, and only readers share a key. */
    write->is_unbatched = type == WRITE_SET_DATA && write->claim->node.role == ROLE_READER &&
                          operation != nullptr && operation->request->operation == STORE_DRAW_TOKEN;
    enqueue_write(write, false);
}

void locked_zookeeper_requeue_unbatched(struct write *write) {
    write->is_unbatched = true;
    enqueue_write(write, true);
}

void locked_zookeeper_dequeue_write(struct write *write) {
    DL_DELETE(write->key->store->write_queue, write);
    write->key->store->queued_write_count--;
    write->state = WRITE_IDLE;
}

void locked_zookeeper_clear_writes(struct zookeeper_store *store) {
    store->write_queue = nullptr;
    store->queued_write_count = store->sent_batch_count = 0;
}
