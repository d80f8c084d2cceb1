#include "telemetry/store_health.h"

#include <locked/metrics.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "core/fork.h"
#include "core/signal_mask.h"
#include "core/thread.h"

/* Fits a DNS name and the path of a Unix socket. */
#define HOST_SIZE 256

/* A copy, so that the visitor runs without the mutex. */
struct store_snapshot {
    char host[HOST_SIZE];
    int port;
    bool is_reachable;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct store_health *stores;

static void reset_in_child(void) {
    stores = nullptr;
}

HOLD_ACROSS_FORK(mutex, reset_in_child)

void locked_register_store_health(struct store_health *health, const char *host, int port) {
    health->host = host;
    health->port = port;
    health->fork_generation = get_fork_generation();
    block_signals_and_lock(&mutex);
    DL_APPEND(stores, health);
    unlock_and_restore_signals(&mutex);
}

void locked_unregister_store_health(struct store_health *health) {
    if (health->host == nullptr || health->fork_generation != get_fork_generation())
        return;
    block_signals_and_lock(&mutex);
    DL_DELETE(stores, health);
    unlock_and_restore_signals(&mutex);
}

static int compare_address(const struct store_health *health, const struct store_snapshot *other) {
    int order = strncmp(health->host, other->host, HOST_SIZE - 1);
    return order != 0 ? order : health->port - other->port;
}

/* Finds the lowest address above that of `previous`, and combines the clients that have it. */
static bool find_next_store(struct store_snapshot previous, struct store_snapshot *next) {
    bool is_found = false;
    block_signals_and_lock(&mutex);
    for (const struct store_health *health = stores; health != nullptr; health = health->next) {
        enum reachability reachability = health->reachability;
        if (reachability == REACHABILITY_UNKNOWN || compare_address(health, &previous) <= 0)
            continue;
        int order = is_found ? compare_address(health, next) : -1;
        if (order < 0) {
            *next = (struct store_snapshot){.port = health->port, .is_reachable = true};
            snprintf(next->host, sizeof next->host, "%s", health->host);
        }
        if (order <= 0 && reachability == REACHABILITY_DOWN)
            next->is_reachable = false;
        is_found = true;
    }
    unlock_and_restore_signals(&mutex);
    return is_found;
}

void locked_metrics_each_store(locked_store_metrics_fn *visit, void *context) {
    for (struct store_snapshot store = {.port = -1}; find_next_store(store, &store);)
        visit(&(struct locked_store_metrics){store.host, store.port, store.is_reachable}, context);
}
