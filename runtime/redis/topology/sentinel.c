#include "redis/topology/sentinel.h"

#include <stdlib.h>

#include "redis/pipeline/replica_count.h"
#include "redis/protocol/error_reply.h"
#include "redis/topology/ops_tables.h"

/* A replica counts as down after this long. By then a partitioned Sentinel has noticed that it has
 * no quorum. */
#define MIN_DOWN_TIME_MS 1100

enum query {
    QUERY_ADDRESS,
    QUERY_PRIMARY,
    QUERY_REPLICAS,
    QUERY_QUORUM,
    QUERY_COUNT
};

struct sentinel_report {
    struct redis_node *sentinel;
    nanos queried_at;
    redisReply *replies[QUERY_COUNT];
};

static void clear_report(struct sentinel_report *report) {
    for (size_t i = 0; i < QUERY_COUNT; i++)
        freeReplyObject(report->replies[i]);
    *report = (struct sentinel_report){};
}

static int64_t get_integer_field(const redisReply *reply, const char *name) {
    return strtoll(locked_reply_field(reply, name), nullptr, 10);
}

static bool has_flag(const redisReply *instance, const char *flag) {
    return strstr(locked_reply_field(instance, "flags"), flag) != nullptr;
}

static long get_primary_port(const struct sentinel_report *report) {
    return strtol(reply_text(reply_element(report->replies[QUERY_ADDRESS], 1)), nullptr, 10);
}

static int64_t get_epoch(const struct sentinel_report *report) {
    return get_integer_field(report->replies[QUERY_PRIMARY], "config-epoch");
}

static bool is_failing_over(const struct sentinel_report *report) {
    return has_flag(report->replies[QUERY_PRIMARY], "failover_in_progress");
}

static bool has_quorum(const struct sentinel_report *report) {
    return report->replies[QUERY_QUORUM]->type == REDIS_REPLY_STATUS;
}

static bool validate_report(const struct sentinel_report *report, struct error *error) {
    const char *name = report->sentinel->server.name;
    if (report->replies[QUERY_ADDRESS]->type == REDIS_REPLY_NIL)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "the Sentinel at %s does not know master_name=%s", name,
                           report->sentinel->context->settings->master_name);
    enum error_meaning meaning = get_reply_meaning(report->replies[QUERY_ADDRESS]);
    if (meaning == MEANING_UNSUPPORTED)
        return locked_fail(error, LOCKED_INVALID,
                           "%s is no Sentinel: topology=sentinel takes the Sentinels' addresses",
                           name);
    if (meaning == MEANING_LOGIN_REQUIRED)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "the Sentinel at %s needs a password (NOAUTH): set sentinel_password",
                           name);
    for (size_t i = 0; i < QUERY_QUORUM; i++)
        if (report->replies[i]->type == REDIS_REPLY_ERROR) {
            locked_parse_error_reply(name, report->replies[i]->str, error);
            return false;
        }
    return (get_primary_port(report) > 0 && get_primary_port(report) <= UINT16_MAX) ||
           locked_fail_unexpected(error, name, "SENTINEL");
}

static bool query_sentinel(struct sentinel_report *report, struct deadline deadline,
                           struct error *error) {
    static const char *const subcommands[QUERY_COUNT] = {"GET-MASTER-ADDR-BY-NAME", "MASTER",
                                                         "REPLICAS", "CKQUORUM"};
    const char *master_name = report->sentinel->context->settings->master_name;
    struct stream *stream = locked_connect_sentinel(&report->sentinel->server, deadline, error);
    bool answered = stream != nullptr;
    report->queried_at = read_clock();
    for (size_t i = 0; answered && i < QUERY_COUNT; i++)
        ENCODE_COMMAND(&stream->out, "SENTINEL", subcommands[i], master_name);
    for (size_t i = 0; answered && i < QUERY_COUNT; i++)
        answered =
            (report->replies[i] = locked_stream_read_reply(stream, deadline, error)) != nullptr;
    /* The discovery service of Redis Software has only the older name. */
    redisReply **replicas = &report->replies[QUERY_REPLICAS];
    if (answered && get_reply_meaning(*replicas) == MEANING_UNSUPPORTED) {
        freeReplyObject(*replicas);
        ENCODE_COMMAND(&stream->out, "SENTINEL", "SLAVES", master_name);
        answered = (*replicas = locked_stream_read_reply(stream, deadline, error)) != nullptr;
    }
    locked_stream_close(stream);
    return answered && validate_report(report, error);
}

bool locked_sentinel_check(struct redis_node *sentinel, struct deadline deadline,
                           struct error *error) {
    struct sentinel_report report = {.sentinel = sentinel};
    bool is_healthy =
        query_sentinel(&report, deadline, error) &&
        (has_quorum(&report) ||
         get_reply_meaning(report.replies[QUERY_QUORUM]) == MEANING_UNSUPPORTED ||
         locked_fail_outage(error, "the Sentinel at %s could not fail over: %s",
                            sentinel->server.name, reply_text(report.replies[QUERY_QUORUM])));
    clear_report(&report);
    return is_healthy;
}

static bool has_address_of(const redisReply *replica, const struct redis_node *node) {
    return get_integer_field(replica, "port") == node->server.address.port &&
           strcmp(locked_reply_field(replica, "ip"), node->server.address.host) == 0;
}

/* Whether the client has followed a failover to `replica` that `report` does not know yet. */
static bool is_newer_primary(const struct sentinel_report *report, const redisReply *replica) {
    const struct topology_state *topology = get_topology(report->sentinel);
    return topology->primary != nullptr && get_epoch(report) < topology->discovery.epoch &&
           has_address_of(replica, topology->primary);
}

static bool is_link_up(const redisReply *replica) {
    return strcmp(locked_reply_field(replica, "master-link-status"), "ok") == 0;
}

static enum listed_state get_listed_state(const struct sentinel_report *report,
                                          const redisReply *replica) {
    if (has_quorum(report) && get_integer_field(replica, "s-down-time") >= MIN_DOWN_TIME_MS)
        return LISTED_DOWN;
    if (has_flag(replica, "promoted") || is_newer_primary(report, replica))
        return LISTED_PROMOTED;
    int64_t link_down_time = get_integer_field(replica, "master-link-down-time");
    if (link_down_time > 0 || is_link_up(replica))
        return LISTED_SYNCHRONIZED;
    return link_down_time < 0 ? LISTED_SYNCHRONIZING : LISTED_UNKNOWN;
}

static struct listed_replica parse_replica(const struct sentinel_report *report,
                                           const redisReply *replica) {
    int64_t age_ms = min_i64(max_i64(get_integer_field(replica, "info-refresh"), 0), INT32_MAX);
    return (struct listed_replica){
        .address = locked_info_make_address(locked_reply_field(replica, "ip"),
                                            (uint16_t)get_integer_field(replica, "port")),
        .run_id = locked_info_hash_run_id(locked_reply_field(replica, "runid")),
        .state = get_listed_state(report, replica),
        .is_link_up = is_link_up(replica),
        .refreshed_at = report->queried_at - age_ms * MILLISECOND};
}

/* Returns false if memory ran out. */
static bool record_replicas(const struct sentinel_report *report, struct redis_node *primary) {
    const redisReply *replicas = report->replies[QUERY_REPLICAS], *replica;
    struct listed_replica *items = calloc(replicas->elements + 1, sizeof *items);
    if (items == nullptr)
        return false;
    struct replica_listing listing = {.items = items, .has_quorum = has_quorum(report)};
    for (size_t i = 0; (replica = reply_element(replicas, i)) != nullptr; i++)
        if (!has_address_of(replica, primary)) /* listed until the failover has ended */
            items[listing.count++] = parse_replica(report, replica);
    locked_replicas_apply_listing(primary, listing);
    free(items);
    return true;
}

static bool adopt_report(struct topology_state *topology, const struct sentinel_report *report,
                         struct error *error) {
    struct locked_bytes host = reply_bytes(reply_element(report->replies[QUERY_ADDRESS], 0));
    locked_context_lock(topology->pool.context);
    struct redis_node *primary =
        locked_pool_get_node(&topology->pool, host, (int)get_primary_port(report));
    bool adopted = primary != nullptr && record_replicas(report, primary);
    if (adopted) {
        topology->discovery.seed = report->sentinel;
        topology->discovery.epoch = get_epoch(report);
        locked_topology_set_primary(primary);
    }
    locked_context_unlock(topology->pool.context);
    return adopted || locked_fail_no_memory(error);
}

static bool is_better(const struct sentinel_report *a, const struct sentinel_report *b) {
    if (b->sentinel == nullptr)
        return true;
    if (get_epoch(a) != get_epoch(b))
        return get_epoch(a) > get_epoch(b);
    if (is_failing_over(a) != is_failing_over(b))
        return is_failing_over(a);
    return has_quorum(a) && !has_quorum(b);
}

static bool is_authoritative(const struct topology_state *topology,
                             const struct sentinel_report *report) {
    return report->sentinel != nullptr && has_quorum(report) &&
           get_epoch(report) >= topology->discovery.epoch;
}

/* Whether the client has seen every replica that the primary in `report` has had lately. Otherwise
 * one may have been promoted, which at first only the Sentinel that leads the failover knows. */
static bool has_watched_primary(struct topology_state *topology,
                                const struct sentinel_report *report) {
    locked_context_lock(topology->pool.context);
    const struct redis_node *primary = topology->primary;
    bool has_watched = primary != nullptr && !primary->replicas.is_unverified &&
                       get_epoch(report) == topology->discovery.epoch;
    locked_context_unlock(topology->pool.context);
    return has_watched;
}

/* Replaces `*best` if `sentinel` gives a better report. */
static void compare_sentinel(struct redis_node *sentinel, nanos timeout,
                             struct sentinel_report *best, struct error *error) {
    struct sentinel_report report = {.sentinel = sentinel};
    struct error cause;
    if (!query_sentinel(&report, make_deadline(sentinel->context, read_clock() + timeout),
                        &cause)) {
        locked_discovery_merge_error(error, &cause);
    } else if (is_better(&report, best)) {
        clear_report(best);
        *best = report;
        return;
    }
    clear_report(&report);
}

static struct sentinel_report get_best_report(struct topology_state *topology,
                                              struct seed_list seeds, struct error *error) {
    struct sentinel_report best = {};
    struct redis_node **node = seeds.nodes;
    for (; *node != nullptr && !is_authoritative(topology, &best); node++)
        compare_sentinel(*node, seeds.timeout, &best, error);
    if (*node == nullptr || has_watched_primary(topology, &best))
        return best;
    /* The others share two timeouts, so that unreachable Sentinels delay a start by no more. */
    nanos other_count = (nanos)topology->pool.context->settings->address_count - 1;
    nanos timeout = min_i64(seeds.timeout, 2 * seeds.timeout / other_count);
    for (; *node != nullptr; node++)
        compare_sentinel(*node, timeout, &best, error);
    return best;
}

static bool discover_primary(struct topology_state *topology, struct seed_list seeds,
                             struct error *error) {
    struct sentinel_report best = get_best_report(topology, seeds, error);
    /* A lower epoch is accepted only with a quorum, which means that the Sentinels were
     * reinstalled. */
    bool stale = best.sentinel != nullptr && !has_quorum(&best) &&
                 get_epoch(&best) < topology->discovery.epoch;
    if (stale)
        locked_fail_outage(error, "the Sentinel at %s is cut off and out of date",
                           best.sentinel->server.name);
    bool found = best.sentinel != nullptr && !stale && adopt_report(topology, &best, error);
    clear_report(&best);
    return found;
}

const struct topology_ops *locked_sentinel_get_ops(void) {
    static const struct topology_ops ops = {
        SERVER_CONNECTION_OPS,
        .discover = discover_primary,
        .failover = FAILOVER_BY_AUTHORITY,
        .may_have_stale_primary = true,
        .lists_replicas = true,
    };
    return &ops;
}
