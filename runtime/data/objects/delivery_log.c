#include "data/objects/delivery_log.h"

#include <stdlib.h>
#include <string.h>

#include "core/thread.h"
#include "data/objects/lru.h"

/* About 50,000 items that have not been acknowledged here. */
constexpr size_t MAX_LOG_BYTES = (size_t)16 << 20;

/* The value of an item is an array of these, latest first, with at most one for each thread. */
struct delivery_record {
    uint64_t thread_number;
    int64_t attempt;
};

constexpr size_t MAX_RECORDS_PER_ITEM = 256;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static struct lru items = {.max_bytes = MAX_LOG_BYTES};
static uint64_t thread_count;

/* 0 until the thread takes an item. Unlike a pthread_t, it is never reused. */
static thread_local uint64_t thread_number;

HOLD_ACROSS_FORK(mutex, nullptr)

/* The caller frees `value`, which owns the returned records. */
static const struct delivery_record *find_records(struct locked_bytes id,
                                                  struct locked_value *value, size_t *count) {
    *value = (struct locked_value){};
    locked_lru_get(&items, id, value);
    *count = value->size / sizeof(struct delivery_record);
    return (const void *)value->data;
}

void locked_delivery_log_add(struct locked_bytes id, int64_t attempt) {
    pthread_mutex_lock(&mutex);
    if (thread_number == 0)
        thread_number = ++thread_count;
    struct locked_value old_value;
    size_t old_count, count = 0;
    const struct delivery_record *old_records = find_records(id, &old_value, &old_count);
    locked_lru_remove(&items, id);
    struct delivery_record *records = malloc((old_count + 1) * sizeof *records);
    if (records != nullptr) {
        records[count++] = (struct delivery_record){thread_number, attempt};
        for (size_t i = 0; i < old_count && count < MAX_RECORDS_PER_ITEM; i++)
            if (old_records[i].thread_number != thread_number)
                records[count++] = old_records[i];
        struct locked_value value = {(char *)records, count * sizeof *records, records, free};
        locked_lru_put(&items, id, &value);
        locked_value_free(&value);
    }
    pthread_mutex_unlock(&mutex);
    locked_value_free(&old_value);
}

int64_t locked_delivery_log_get_attempt(struct locked_bytes id) {
    struct locked_value value;
    size_t count;
    pthread_mutex_lock(&mutex);
    const struct delivery_record *records = find_records(id, &value, &count);
    pthread_mutex_unlock(&mutex);
    int64_t attempt = 1;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || records[i].thread_number == thread_number)
            attempt = records[i].attempt;
    locked_value_free(&value);
    return attempt;
}

void locked_delivery_log_remove(struct locked_bytes id) {
    pthread_mutex_lock(&mutex);
    locked_lru_remove(&items, id);
    pthread_mutex_unlock(&mutex);
}
