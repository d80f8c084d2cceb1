#include "sync/testing/history.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static constexpr size_t MAX_TOTAL_KEY_SIZE = 4 << 20;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct history {
    struct locked_test_event *events;
    size_t event_count, event_capacity;
    size_t total_key_size;
    bool has_overflowed;
} history;

static bool reserve_event(void) {
    if (history.event_count < history.event_capacity)
        return true;
    size_t capacity = history.event_capacity > 0 ? 2 * history.event_capacity : 64;
    struct locked_test_event *events = reallocarray(history.events, capacity, sizeof *events);
    if (events == nullptr)
        return false;
    history.events = events;
    history.event_capacity = capacity;
    return true;
}

static bool append_event(enum locked_test_event_type type, enum locked_mode mode,
                         struct locked_bytes key) {
    if (history.event_count == LOCKED_TEST_MAX_EVENTS ||
        history.total_key_size + key.size > MAX_TOTAL_KEY_SIZE || !reserve_event())
        return false;
    char *copy = malloc(key.size + 1);
    if (copy == nullptr)
        return false;
    *(char *)mempcpy(copy, key.data, key.size) = '\0';
    history.events[history.event_count++] = (struct locked_test_event){type, mode, copy, key.size};
    history.total_key_size += key.size;
    return true;
}

void locked_add_history_event(enum locked_test_event_type type, enum locked_mode mode,
                              struct locked_bytes key) {
    pthread_mutex_lock(&mutex);
    history.has_overflowed = history.has_overflowed || !append_event(type, mode, key);
    pthread_mutex_unlock(&mutex);
}

bool locked_copy_history(struct locked_test_event *destination, size_t capacity, size_t *count,
                         struct error *error) {
    pthread_mutex_lock(&mutex);
    *count = history.event_count;
    for (size_t i = 0; i < capacity && i < history.event_count; i++)
        destination[i] = history.events[i];
    bool is_complete = !history.has_overflowed;
    pthread_mutex_unlock(&mutex);
    return is_complete ||
           locked_fail(error, LOCKED_NO_MEMORY,
                       "the history overflowed after %zu events; call locked_test_reset() earlier",
                       *count);
}

void locked_clear_history(void) {
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < history.event_count; i++)
        free((char *)history.events[i].key);
    free(history.events);
    history = (struct history){};
    pthread_mutex_unlock(&mutex);
}
