#include "store/zookeeper/notification.h"

#include "store/zookeeper/key.h"

struct subscriber {
    struct subscriber *prev, *next;                   /* in its key */
    struct subscriber *notified_prev, *notified_next; /* in the store, if the first is set */
    struct store_subscription *subscription;
    struct zookeeper_store *store;
    struct key *key; /* NULL once it is closed */
    uint64_t head_serial;
    bool is_active; /* as last reported */
    bool has_change;
};

struct changed_name {
    struct changed_name *next;
    enum store_kind kind;
    size_t size;
    char name[];
};

static void mark_notified(struct subscriber *subscriber) {
    if (subscriber->notified_prev == nullptr)
        DL_APPEND2(subscriber->store->notified_subscribers, subscriber, notified_prev,
                   notified_next);
}

bool locked_zookeeper_add_subscriber(struct zookeeper_store *store,
                                     struct store_subscription *subscription) {
    struct subscriber *subscriber = malloc(sizeof *subscriber);
    struct key *key = subscriber != nullptr ? locked_zookeeper_retain_key(store, subscription->kind,
                                                                          subscription->name)
                                            : nullptr;
    if (key == nullptr) {
        free(subscriber);
        return false;
    }
    *subscriber = (struct subscriber){.subscription = subscription, .store = store, .key = key};
    subscription->handle = subscriber;
    DL_APPEND(key->subscribers, subscriber);
    mark_notified(subscriber);
    return true;
}

void locked_zookeeper_close_subscriber(struct subscriber *subscriber) {
    if (subscriber->key == nullptr)
        return;
    DL_DELETE(subscriber->key->subscribers, subscriber);
    locked_zookeeper_release_key(subscriber->key);
    subscriber->key = nullptr;
    mark_notified(subscriber);
}

void locked_zookeeper_close_all_subscribers(struct zookeeper_store *store) {
    for (struct key *key = store->keys; key != nullptr; key = key->hh.next)
        while (key->subscribers != nullptr)
            locked_zookeeper_close_subscriber(key->subscribers);
}

void locked_zookeeper_notify_waiter(const struct claim *claim) {
    struct subscriber *subscriber;
    DL_FOREACH(claim->id.key->subscribers, subscriber) {
        uint64_t serial = subscriber->subscription->waiter_serial;
        if (claim->is_fair ? serial != claim->id.serial && serial != STORE_ORDERED_CLIENT
                           : serial != 0)
            continue;
        subscriber->has_change = true;
        subscriber->head_serial = serial == STORE_ORDERED_CLIENT ? claim->id.serial : 0;
        mark_notified(subscriber);
    }
}

void locked_zookeeper_notify_all_subscribers(struct zookeeper_store *store) {
    for (struct key *key = store->keys; key != nullptr; key = key->hh.next) {
        struct subscriber *subscriber;
        DL_FOREACH(key->subscribers, subscriber) {
            subscriber->has_change = true;
            mark_notified(subscriber);
        }
    }
}

void locked_zookeeper_notify_monitor(struct key *key) {
    if (!key->is_tracked)
        return;
    key->is_tracked = false;
    struct changed_name *changed = malloc(sizeof *changed + key->name.size);
    if (changed == nullptr) {
        key->store->needs_full_verification = true;
        return;
    }
    changed->kind = key->is_limit ? STORE_LIMIT : STORE_EXCLUSIVE;
    changed->size = key->name.size;
    memcpy(changed->name, key->name.data, key->name.size);
    LL_PREPEND(key->store->changed_names, changed);
}

/* False if there is none. A change of activity covers any other. */
static bool take_event(struct subscriber *subscriber, struct store_event *event) {
    bool is_active = is_connected(subscriber->store);
    if (subscriber->key == nullptr)
        *event = (struct store_event){.type = STORE_EVENT_CLOSED};
    else if (subscriber->is_active != is_active)
        *event =
            (struct store_event){.type = is_active ? STORE_EVENT_ACTIVE : STORE_EVENT_INACTIVE};
    else if (subscriber->has_change && is_active)
        *event = (struct store_event){STORE_EVENT_CHANGED, subscriber->head_serial};
    else
        return false;
    subscriber->is_active = is_active;
    subscriber->has_change = false;
    subscriber->head_serial = 0;
    return true;
}

static void deliver_event(struct zookeeper_store *store, struct subscriber *subscriber) {
    struct store_subscription *subscription = subscriber->subscription;
    struct store_event event;
    DL_DELETE2(store->notified_subscribers, subscriber, notified_prev, notified_next);
    subscriber->notified_prev = nullptr;
    if (!take_event(subscriber, &event))
        return;
    pthread_mutex_unlock(&store->mutex);
    subscription->on_event(subscription, &event);
    if (event.type == STORE_EVENT_CLOSED)
        free(subscriber);
    pthread_mutex_lock(&store->mutex);
}

static void deliver_to_monitor(struct zookeeper_store *store) {
    struct changed_name *names = store->changed_names;
    bool needs_full_verification = store->needs_full_verification;
    store->changed_names = nullptr;
    store->needs_full_verification = false;
    pthread_mutex_unlock(&store->mutex);
    if (needs_full_verification && store->monitor != nullptr)
        store->monitor->verify_all(store->monitor);
    for (struct changed_name *changed; (changed = names) != nullptr; free(changed)) {
        names = changed->next;
        if (store->monitor != nullptr)
            store->monitor->verify_name(store->monitor, changed->kind,
                                        (struct locked_bytes){changed->name, changed->size});
    }
    pthread_mutex_lock(&store->mutex);
}

void locked_zookeeper_deliver_notifications(struct zookeeper_store *store) {
    /* Bounded, so that a stream of events cannot keep the event loop from its other tasks. */
    for (int i = 0; i < 1024 && store->notified_subscribers != nullptr; i++)
        deliver_event(store, store->notified_subscribers);
    if (store->changed_names != nullptr || store->needs_full_verification)
        deliver_to_monitor(store);
}
