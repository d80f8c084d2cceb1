#include "store/zookeeper/listing.h"

#include <stdio.h>

#include "store/zookeeper/claim.h"
#include "store/zookeeper/claim_driver.h"
#include "store/zookeeper/key.h"
#include "store/zookeeper/listing_request.h"
#include "store/zookeeper/notification.h"
#include "store/zookeeper/operation.h"
#include "store/zookeeper/rpc.h"
#include "store/zookeeper/watch.h"

struct listing {
    struct rpc rpc;
    struct key *key;
    uint64_t error_count; /* the session's; if it changes, the barrier may have failed */
    enum listing_flags flags;
};

static void lose_unlisted_claims(struct key *key) {
    for (struct claim *claim = key->queue, *next; claim != nullptr; claim = next) {
        next = claim->next;
        if (claim->listing_number == key->finished_listing_count)
            continue;
        locked_zookeeper_lose_claim(claim);
        locked_zookeeper_advance_claim(claim);
    }
}

static void delete_orphan(const struct key *key, const char *node_name) {
    char *path;
    if (asprintf(&path, "%s/%s", key->path, node_name) < 0)
        return;
    locked_zookeeper_send_deletion(key->store, path);
    free(path);
}

/* False if the node belongs to no claim of this client. */
static bool match_claim(struct key *key, const struct child_node *node) {
    if (node->info.client_id != key->store->session.client_id.random)
        return false;
    struct claim *claim = locked_zookeeper_find_claim(key, node->info.serial);
    if (claim != nullptr && claim->is_uncertain)
        locked_zookeeper_set_claim_node(claim, node->name);
    if (claim == nullptr || claim->state < CLAIM_WAITING ||
        strcmp(claim->node_name, node->name) != 0) {
        delete_orphan(key, node->name);
        return false;
    }
    claim->listing_number = key->finished_listing_count;
    return true;
}

/* Takes over `list`. */
static void apply_children(struct key *key, struct child_list *list) {
    size_t foreign_count = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!match_claim(key, &list->nodes[i]))
            list->nodes[foreign_count++] = list->nodes[i];
    list->count = foreign_count;
    free(key->foreign_nodes);
    key->foreign_nodes = list;
    lose_unlisted_claims(key);
    if (key->waiting_count > 0)
        locked_zookeeper_mark_key_pending(key);
}

static void resume_claim(struct claim *claim) {
    if (claim->is_uncertain && claim->state == CLAIM_CREATING)
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
    claim->is_uncertain = false;
    if (claim->operations != nullptr)
        claim->operations->has_listing = true;
}

/* The position of the claim's node, if it has one, cannot be known. A later listing that succeeds
 * deletes it, as does the end of the session. */
static void abandon_claim(struct claim *claim, int code) {
    struct key *key = claim->id.key;
    if (claim->operations != nullptr) {
        locked_zookeeper_fail(get_operation_error(claim->operations), code, key->path);
        locked_zookeeper_fail_operation(key->store, claim->operations);
    }
    claim->is_uncertain = false;
    if (claim->state == CLAIM_WAITING)
        locked_zookeeper_set_claim_state(claim, CLAIM_DELETING);
    else if (claim->state == CLAIM_CREATING)
        locked_zookeeper_set_claim_state(claim, CLAIM_ABSENT);
}

/* Advancing a claim may append it to the waiters again, but then for a later listing. */
static void resume_waiters(struct key *key, int code, bool is_synchronized) {
    for (struct claim *claim = key->listing_waiters, *next; claim != nullptr; claim = next) {
        next = claim->listing_next;
        if (claim->awaited_listing_number > key->finished_listing_count)
            continue;
        if (code == ZOK && claim->needs_synchronized_listing && !is_synchronized) {
            locked_zookeeper_request_listing(key, LISTING_SYNCHRONIZED);
            continue;
        }
        locked_zookeeper_stop_awaiting_listing(claim);
        if (code == ZOK)
            resume_claim(claim);
        else
            abandon_claim(claim, code);
        locked_zookeeper_advance_claim(claim);
    }
}

static void apply_reply(const struct listing *listing, int code,
                        const struct String_vector *names) {
    struct key *key = listing->key;
    if (is_connection_error(code) || code == ZTHROTTLEDOP) {
        locked_zookeeper_request_listing(key, listing->flags);
        return;
    }
    if (code != ZOK && (listing->flags & LISTING_WATCHED) != 0)
        locked_zookeeper_remove_watch(key->store, key->path);
    if (code == ZOK || code == ZNONODE) {
        struct child_list *list = locked_zookeeper_sort_children(
            code == ZOK ? names->data : nullptr, code == ZOK ? (size_t)names->count : 0);
        code = list != nullptr ? ZOK : ZSYSTEMERROR;
        if (list != nullptr)
            apply_children(key, list);
    }
    if (code != ZOK)
        locked_zookeeper_notify_monitor(key);
    resume_waiters(key, code,
                   (listing->flags & LISTING_SYNCHRONIZED) != 0 &&
                       listing->error_count == key->store->session.error_count);
}

static void handle_reply(int code, const struct String_vector *names, const void *data) {
    struct listing *listing = locked_zookeeper_begin_completion(data, code);
    if (listing == nullptr)
        return;
    listing->key->finished_listing_count++;
    apply_reply(listing, code, names);
    locked_zookeeper_release_key(listing->key);
    locked_zookeeper_end_completion(&listing->rpc);
}

void locked_zookeeper_send_listing(struct key *key, bool *has_barrier) {
    struct zookeeper_store *store = key->store;
    enum listing_flags flags = key->next_listing;
    if ((flags & LISTING_SYNCHRONIZED) != 0 && !*has_barrier)
        *has_barrier = locked_zookeeper_send_barrier(store);
    if (!*has_barrier)
        flags &= ~LISTING_SYNCHRONIZED;
    struct listing *listing =
        flags != LISTING_NONE ? locked_zookeeper_create_rpc(store, sizeof *listing) : nullptr;
    if (listing == nullptr)
        return;
    listing->key = key;
    listing->error_count = store->session.error_count;
    listing->flags = flags;
    bool is_watched = (flags & LISTING_WATCHED) != 0;
    if (!locked_zookeeper_check_sent(
            &listing->rpc,
            zoo_aget_children(store->session.handle, key->path, is_watched, handle_reply, listing)))
        return;
    key->next_listing = LISTING_NONE;
    key->sent_listing_count++;
    key->reference_count++;
}
