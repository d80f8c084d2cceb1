#include "store/zookeeper/watch.h"

#include <stdio.h>

#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/rpc.h"

/* The client sends all watches in one packet when it reconnects, and the server closes a connection
 * at a packet of 1 MB. Waiters may use more than holders, whose polls are cheaper. */
constexpr size_t MAX_WATCH_BYTES = 900'000;
constexpr size_t MAX_TRACKING_BYTES = 600'000;

struct watch {
    UT_hash_handle hh;
    char path[];
};

struct watch_request {
    struct rpc rpc;
    char path[];
};

static size_t get_watch_bytes(const char *path) {
    return strlen(path) + sizeof(int32_t);
}

static struct watch *find_watch(struct zookeeper_store *store, const char *path) {
    struct watch *watch;
    HASH_FIND_STR(store->watches, path, watch);
    return watch;
}

/* False if it would exceed `max_bytes`, or if memory ran out. */
static bool add_watch(struct zookeeper_store *store, const char *path, size_t max_bytes) {
    if (store->watch_bytes + get_watch_bytes(path) > max_bytes)
        return false;
    struct watch *watch = malloc(sizeof *watch + strlen(path) + 1);
    if (watch == nullptr)
        return false;
    stpcpy(watch->path, path);
    HASH_ADD_STR(store->watches, path, watch);
    if (watch->hh.tbl == nullptr) {
        free(watch);
        return false;
    }
    store->watch_bytes += get_watch_bytes(path);
    return true;
}

static void free_watch(struct zookeeper_store *store, struct watch *watch) {
    store->watch_bytes -= get_watch_bytes(watch->path);
    HASH_DEL(store->watches, watch);
    free(watch);
}

void locked_zookeeper_remove_watch(struct zookeeper_store *store, const char *path) {
    struct watch *watch = find_watch(store, path);
    if (watch != nullptr)
        free_watch(store, watch);
}

void locked_zookeeper_clear_watches(struct zookeeper_store *store) {
    while (store->watches != nullptr)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the removal advances watches
        free_watch(store, store->watches);
}

/* The child may have been renamed, or have left earlier ones behind, so only a listing tells
 * whether a waiter is unblocked. A sole waiter's attempt makes that listing, which can then grant.
 * A fair waiter needs it at once, since it expires only once it is known to be unblocked. */
static void handle_child_change(struct key *key) {
    struct claim *last = key->queue->prev;
    if (key->waiting_count == 1 && last->state == CLAIM_WAITING && !last->is_fair &&
        !last->is_notified && last->operations == nullptr) {
        last->is_notified = true;
        locked_zookeeper_notify_waiter(last);
    } else {
        locked_zookeeper_request_listing(key, LISTING_REQUESTED);
    }
}

void locked_zookeeper_handle_watch_event(struct zookeeper_store *store, const char *path) {
    locked_zookeeper_remove_watch(store, path);
    const char *key_end = strchrnul(path + strlen(store->settings->chroot) + 1, '/');
    struct key *key =
        locked_zookeeper_find_key(store, (struct locked_bytes){path, (size_t)(key_end - path)});
    if (key == nullptr)
        return;
    if (*key_end == '\0')
        locked_zookeeper_notify_monitor(key);
    if (key->waiting_count > 0 && *key_end != '\0')
        handle_child_change(key);
    else if (key->waiting_count > 0 && key->is_limit)
        locked_zookeeper_watch_children(key);
}

/* After any other refusal the waiter's next attempt tries again. */
static void handle_reply(int code, const char *, int, const struct Stat *, const void *data) {
    struct watch_request *request = locked_zookeeper_begin_completion(data, code);
    if (request == nullptr)
        return;
    if (code == ZNONODE || is_connection_error(code))
        locked_zookeeper_handle_watch_event(request->rpc.store, request->path);
    else if (code != ZOK)
        locked_zookeeper_remove_watch(request->rpc.store, request->path);
    locked_zookeeper_end_completion(&request->rpc);
}

/* zoo_aexists() would leave a watch on a node that is gone, for the rest of the session. */
static bool send_watch_request(struct zookeeper_store *store, const char *path) {
    struct watch_request *request =
        locked_zookeeper_create_rpc(store, sizeof *request + strlen(path) + 1);
    if (request == nullptr)
        return false;
    stpcpy(request->path, path);
    return locked_zookeeper_check_sent(
        &request->rpc, zoo_aget(store->session.handle, path, true, handle_reply, request));
}

void locked_zookeeper_watch_child(struct key *key, const char *node_name) {
    struct zookeeper_store *store = key->store;
    char *path;
    if (asprintf(&path, "%s/%s", key->path, node_name) < 0)
        return;
    if (find_watch(store, path) == nullptr && add_watch(store, path, MAX_WATCH_BYTES) &&
        !send_watch_request(store, path))
        locked_zookeeper_remove_watch(store, path);
    free(path);
}

static bool ensure_children_watch(struct key *key, size_t max_bytes) {
    if (find_watch(key->store, key->path) != nullptr)
        return true;
    if (!add_watch(key->store, key->path, max_bytes))
        return false;
    locked_zookeeper_request_listing(key, LISTING_WATCHED);
    return true;
}

void locked_zookeeper_watch_children(struct key *key) {
    ensure_children_watch(key, MAX_WATCH_BYTES);
}

bool locked_zookeeper_track_key(struct key *key) {
    bool is_watched = ensure_children_watch(key, MAX_TRACKING_BYTES);
    key->is_tracked |= is_watched;
    return is_watched;
}
