/* Benchmarks of the data objects. Each call writes a value to a per-thread object and reads it
 * back. */
#include <locked/data.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"

#define WAIT_MS 30000

static thread_local char name[JOB_TEXT_SIZE];
static thread_local struct locked_object object;
static thread_local struct locked_bytes value;
static const struct locked_bytes field = {"field", 5};

static void expect(bool condition) {
    if (!condition)
        driver_fail(name, "wrong result");
}

static void check_and_free_value(struct locked_value *read) {
    expect(read->size == value.size);
    locked_value_free(read);
}

static void set_up(struct worker *worker) {
    format_key(worker, name);
    object = locked_named(name);
    size_t size = (size_t)worker->job->value_size;
    char *bytes = malloc(size);
    expect(bytes);
    value = locked_binary(memset(bytes, 'v', size), size);
}

static void tear_down(struct worker *) {
    free((void *)value.data);
}

static void run_bucket(struct worker *) {
    struct locked_value read;
    check_status(locked_bucket_set(object, value, LOCKED_NO_TTL));
    check_status(locked_bucket_get(object, &read));
    check_and_free_value(&read);
}

static void run_atomic(struct worker *) {
    int64_t sum, read;
    check_status(locked_atomic_add(object, 1, &sum));
    check_status(locked_atomic_get(object, &read));
    expect(read == sum);
}

static void run_map(struct worker *) {
    struct locked_value read;
    check_status(locked_map_put(object, field, value, nullptr));
    check_status(locked_map_get(object, field, &read));
    check_and_free_value(&read);
}

static void run_set(struct worker *) {
    bool removed;
    check_status(locked_set_add(object, value, nullptr));
    check_status(locked_set_remove(object, value, &removed));
    expect(removed);
}

static void run_sorted_set(struct worker *) {
    struct locked_value read;
    check_status(locked_sorted_add(object, value, 1.5, nullptr));
    check_status(locked_sorted_pop_first(object, &read, nullptr));
    check_and_free_value(&read);
}

static void set_up_list(struct worker *worker) {
    set_up(worker);
    check_status(locked_list_add(object, value, nullptr));
}

static void run_list(struct worker *) {
    struct locked_value read;
    check_status(locked_list_set(object, 0, value));
    check_status(locked_list_get(object, 0, &read));
    check_and_free_value(&read);
}

static void run_queue(struct worker *) {
    struct locked_value read;
    check_status(locked_queue_offer(object, value));
    check_status(locked_queue_poll(object, &read));
    check_and_free_value(&read);
}

static void run_deque(struct worker *) {
    struct locked_value read;
    check_status(locked_deque_offer_first(object, value));
    check_status(locked_deque_poll_last(object, &read));
    check_and_free_value(&read);
}

static void run_blocking_queue(struct worker *) {
    struct locked_value read;
    check_status(locked_queue_offer(object, value));
    check_status(locked_queue_take(object, WAIT_MS, &read));
    check_and_free_value(&read);
}

static void run_delayed_queue(struct worker *) {
    struct locked_delivery delivery;
    check_status(locked_delayed_offer(object, value, 0, nullptr));
    check_status(locked_delayed_take(object, WAIT_MS, WAIT_MS, &delivery));
    check_status(locked_delayed_ack(object, delivery.id.text));
    check_and_free_value(&delivery.payload);
}

static void run_bitset(struct worker *) {
    bool bit;
    check_status(locked_bitset_set(object, 1000, true, nullptr));
    check_status(locked_bitset_get(object, 1000, &bit));
    expect(bit);
}

static void run_geo(struct worker *) {
    struct locked_point point = {13.4, 52.5};
    check_status(locked_geo_add(object, value, point, nullptr));
    check_status(locked_geo_position(object, value, &point));
    expect(point.latitude > 52);
}

static thread_local struct locked_bloom filter;

static void set_up_bloom(struct worker *worker) {
    set_up(worker);
    check_status(locked_bloom_create(object, 100000, 0.01, &filter));
}

static void run_bloom(struct worker *) {
    bool found;
    check_status(locked_bloom_add(&filter, value, nullptr));
    check_status(locked_bloom_contains(&filter, value, &found));
    expect(found);
}

static thread_local struct locked_subscription *subscription;
static thread_local sem_t delivered;

static void handle_message(struct locked_bytes, void *context) {
    sem_post(context);
}

static void set_up_topic(struct worker *worker) {
    set_up(worker);
    sem_init(&delivered, 0, 0);
    struct locked_subscriber subscriber = {.message = handle_message, .context = &delivered};
    check_status(locked_topic_subscribe(object, subscriber, &subscription));
}

static void run_topic(struct worker *) {
    check_status(locked_topic_publish(object, value, nullptr));
    sem_wait(&delivered);
}

static void tear_down_topic(struct worker *worker) {
    locked_topic_unsubscribe(subscription);
    tear_down(worker);
}

static thread_local struct locked_local_map *local;

static void set_up_local_map(struct worker *worker) {
    set_up(worker);
    check_status(locked_local_map_open(object, 1 << 20, &local));
    check_status(locked_local_map_put(local, field, value, nullptr));
}

static void run_local_map(struct worker *) {
    struct locked_value read;
    check_status(locked_local_map_get(local, field, &read));
    check_and_free_value(&read);
}

static void tear_down_local_map(struct worker *worker) {
    locked_local_map_close(local);
    tear_down(worker);
}

static void run_transaction(struct worker *) {
    struct locked_transaction *changes;
    struct locked_value read;
    check_status(locked_transaction_begin(nullptr, &changes));
    check_status(locked_transaction_bucket_get(changes, name, &read));
    locked_value_free(&read);
    check_status(locked_transaction_bucket_set(changes, name, value, LOCKED_NO_TTL));
    check_status(locked_transaction_commit(changes));
}

const struct operation data_operations[] = {
    {"bucket", run_bucket, set_up, .finish = tear_down},
    {"atomic", run_atomic, set_up, .finish = tear_down},
    {"map", run_map, set_up, .finish = tear_down},
    {"set", run_set, set_up, .finish = tear_down},
    {"sorted", run_sorted_set, set_up, .finish = tear_down},
    {"list", run_list, set_up_list, .finish = tear_down},
    {"queue", run_queue, set_up, .finish = tear_down},
    {"deque", run_deque, set_up, .finish = tear_down},
    {"blocking", run_blocking_queue, set_up, .finish = tear_down},
    {"delayed", run_delayed_queue, set_up, .finish = tear_down},
    {"bitset", run_bitset, set_up, .finish = tear_down},
    {"geo", run_geo, set_up, .finish = tear_down},
    {"bloom", run_bloom, set_up_bloom, .finish = tear_down},
    {"topic", run_topic, set_up_topic, .finish = tear_down_topic},
    {"local-map", run_local_map, set_up_local_map, .finish = tear_down_local_map},
    {"transaction", run_transaction, set_up, .finish = tear_down},
    {},
};
