#include "redis/pipeline/replica_count.h"

int64_t locked_replicas_get_required(const struct redis_node *node) {
    int64_t configured = node->context->settings->replicas;
    if (configured >= 0)
        return configured;
    bool is_unknown = !node->info.has_replica_count && lacks_capability(node, CAPABILITY_WAIT);
    return max_i64(node->replicas.needed, is_unknown) + node->replicas.is_unverified;
}

bool locked_replicas_check_limit(const struct redis_node *node, struct error *error) {
    const struct topology_ops *ops = node->context->ops;
    return node->replicas.online <= MAX_FOLLOWERS || node->context->settings->replicas >= 0 ||
           !(ops->tracks_each_replica || ops->lists_replicas) ||
           locked_fail(
               error, LOCKED_UNAVAILABLE,
               "Redis at %s has %d replicas, and the client tracks %d at most; set replicas "
               "to the number that must acknowledge a write",
               node->server.name, node->replicas.online, MAX_FOLLOWERS);
}

/* A lease has two thirds of its duration left when its renewal first fails, so it outlasts this. */
nanos locked_replicas_get_loss_timeout(const struct client_context *context) {
    return context->settings->watchdog_ms * MILLISECOND / 2;
}

/* A follower that stayed this long is a permanent replica, as opposed to a backup or a migration.
 */
#define LONG_LIVED_AGE (60 * SECOND)

/* For this many leases after a follower left, a failover may still move the URL to it. */
#define VERIFIED_WATCHDOGS 10

static void extend_verification(struct redis_node *node, nanos now) {
    node->replicas.verify_until =
        add_ms(now, VERIFIED_WATCHDOGS * node->context->settings->watchdog_ms);
}

static bool is_long_lived(const struct follower *follower, nanos now) {
    nanos until = follower->missing_since != 0 ? follower->missing_since : now;
    return until - follower->present_since >= LONG_LIVED_AGE;
}

static bool has_timed_out(const struct client_context *context, const struct follower *follower,
                          nanos now) {
    return follower->missing_since != 0 &&
           now - follower->missing_since >= locked_replicas_get_loss_timeout(context);
}

static void add_new_followers(struct replica_count *count, const struct server_info *info,
                              nanos now) {
    struct follower_reports reports = info->followers;
    int unused;
    for (int i = 0; i < count->follower_count; i++)
        locked_info_remove_follower(&reports, count->followers[i].id, &unused);
    /* Its age is unknown, so it is taken to be as old as it can be. */
    nanos since = info->has_info ? info->started_earliest : now - LONG_LIVED_AGE;
    if (count->observed_at != 0)
        since = count->observed_at;
    for (int i = 0; i < reports.count && count->follower_count < MAX_FOLLOWERS; i++)
        count->followers[count->follower_count++] =
            (struct follower){.id = reports.items[i].address.id, .present_since = since};
}

/* Returns whether to keep `follower` in the list. */
static bool update_follower(struct redis_node *node, struct follower *follower,
                            struct follower_reports *reports, bool is_new_connection, nanos now) {
    int lag_seconds = 0;
    bool listed = locked_info_remove_follower(reports, follower->id, &lag_seconds);
    if (listed && lag_seconds < SILENT_LAG_SECONDS) {
        follower->missing_since = 0;
        follower->is_down = false;
        return true;
    }
    if (follower->missing_since == 0)
        follower->missing_since = now - max_i64(lag_seconds - 1, 0) * SECOND;
    extend_verification(node, now);
    follower->is_down |= is_new_connection && (has_timed_out(node->context, follower, now) ||
                                               (!listed && !is_long_lived(follower, now)));
    return listed || !follower->is_down;
}

static void update_followers(struct redis_node *node, const struct server_info *info,
                             bool is_new_connection) {
    struct replica_count *count = &node->replicas;
    nanos now = read_clock();
    add_new_followers(count, info, now);
    struct follower_reports reports = info->followers;
    int kept_count = 0, needed = 0;
    for (int i = 0; i < count->follower_count; i++) {
        struct follower follower = count->followers[i];
        if (update_follower(node, &follower, &reports, is_new_connection, now))
            count->followers[kept_count++] = follower;
        needed += !follower.is_down;
    }
    /* Without a run_id, only reconnecting ensures that requests go where the URL leads. */
    if (needed < count->needed && !info->has_info)
        node->pool->discovery->retire_connections(node);
    count->follower_count = kept_count;
    count->needed = needed;
    count->observed_at = now;
}

void locked_replicas_mark_present(struct redis_node *node) {
    for (int i = 0; i < node->replicas.follower_count; i++)
        if (!node->replicas.followers[i].is_down)
            node->replicas.followers[i].missing_since = 0;
}

bool locked_replicas_can_shrink(const struct redis_node *node) {
    nanos now = read_clock();
    for (int i = 0; i < node->replicas.follower_count; i++) {
        const struct follower *follower = &node->replicas.followers[i];
        if (!follower->is_down &&
            (!is_long_lived(follower, now) || has_timed_out(node->context, follower, now)))
            return true;
    }
    return false;
}

void locked_replicas_observe(struct redis_node *node, const struct server_info *info,
                             bool is_new_connection) {
    struct replica_count *count = &node->replicas;
    count->online = info->replicas;
    count->connected = info->connected_replicas;
    count->counted_at = info->requested_at;
    if (node->context->ops->tracks_each_replica) {
        update_followers(node, info, is_new_connection);
    } else if (node->context->ops->lists_replicas) {
        locked_replica_set_add_followers(&count->set, info->followers, read_clock());
        count->needed = locked_replica_set_count_required(&count->set);
    } else if (count->needed < count->online - count->down) {
        count->needed = count->online - count->down;
    }
}

bool locked_replicas_needs_sync_count(const struct redis_node *node) {
    const struct topology_ops *ops = node->context->ops;
    return (ops->tracks_each_replica || ops->may_have_stale_primary) &&
           node->context->settings->replicas < 0 && node->info.is_plain_server &&
           node->info.has_replica_count && !lacks_capability(node, CAPABILITY_WAIT);
}

/* Whether a replica may have been promoted without the client ever having required it. */
static bool has_missed_replica(const struct redis_node *node, struct sync_sample sample) {
    const struct replica_count *count = &node->replicas;
    struct sync_sample previous = count->sync_sample;
    /* Elsewhere, discovery has just taken the first sample itself. */
    if (previous.taken_at == 0 && !node->context->ops->lists_replicas)
        return false;
    /* A restart or CONFIG RESETSTAT lowers the count, and may hide a disconnection. */
    if (sample.disconnect_count != previous.disconnect_count)
        return true;
    /* After a partition the primary lists a promoted replica as silent, for up to repl-timeout. */
    return count->needed < count->online &&
           (sample.sync_count != previous.sync_count ||
            sample.taken_at - previous.taken_at >= SILENT_LAG_SECONDS * SECOND);
}

void locked_replicas_observe_sync_count(struct redis_node *node, int64_t sync_count) {
    struct replica_count *count = &node->replicas;
    nanos now = read_clock();
    struct sync_sample sample = {sync_count, sync_count - count->connected, now};
    bool has_missed = has_missed_replica(node, sample);
    count->sync_sample = sample;
    if (!has_missed || !is_node_primary(node) || !locked_replicas_needs_sync_count(node))
        return;
    count->is_unverified = true;
    count->unverified_at = now;
    if (node->context->ops->tracks_each_replica)
        extend_verification(node, now);
    locked_replicas_request_recount(node);
}

void locked_replicas_request_recount(struct redis_node *node) {
    node->pool->discovery->request_refresh(node->pool);
    if (node->context->ops->tracks_each_replica)
        node->pool->discovery->start(node->pool);
}

void locked_replicas_apply_listing(struct redis_node *node, struct replica_listing listing) {
    struct replica_count *count = &node->replicas;
    locked_replica_set_apply_listing(&count->set, listing, read_clock());
    count->needed = locked_replica_set_count_required(&count->set);
}

void locked_replicas_set_authoritative_count(struct redis_node *node, int healthy, int down) {
    struct replica_count *count = &node->replicas;
    /* The authority may not know a new replica yet, and the primary may still list a dead one. */
    count->needed = healthy > count->online - down ? healthy : count->online - down;
    count->down = down;
}
