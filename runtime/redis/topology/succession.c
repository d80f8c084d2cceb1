/* A primary that has lost a replica looks the same whether the replica died or was promoted. So it
 * is chosen only with evidence: its own promotion, a marker, or a port that nothing listens on. */
#include "redis/topology/succession.h"

#include <inttypes.h>

#include "redis/protocol/error_reply.h"
#include "redis/transport/marker.h"

/* This marker stops matching when the server is promoted again, or gains a replica. */
static struct marker format_replaced_marker(const struct server_info *info) {
    return locked_marker_format("replaced %s %" PRId64, info->replication_id, info->sync_count);
}

/* This marker outlasts the previous replication id, which Redis drops after repl-backlog-ttl. It
 * stops matching when a replica attaches or detaches. */
static struct marker format_promoted_marker(const struct server_info *info) {
    return locked_marker_format("promoted %s %" PRId64 " %d", info->run_id, info->sync_count,
                                info->replicas);
}

enum marker_state {
    MARKER_UNKNOWN,
    MARKER_ABSENT,
    MARKER_PRESENT
};

static enum marker_state exchange_marker(const struct candidate *candidate, struct marker marker,
                                         void (*encode)(struct stream *, const struct marker *),
                                         nanos timeout) {
    if (!candidate->info.has_info)
        return MARKER_ABSENT;
    struct deadline deadline = make_deadline(candidate->node->context, read_clock() + timeout);
    struct server_info info;
    struct error ignored;
    struct stream *stream =
        locked_connect_server(&candidate->node->server, &info, deadline, &ignored);
    if (stream == nullptr)
        return MARKER_UNKNOWN;
    encode(stream, &marker);
    redisReply *reply = locked_stream_read_reply(stream, deadline, &ignored);
    enum marker_state state = MARKER_UNKNOWN;
    if (reply_integer(reply, 0) == 1)
        state = MARKER_PRESENT;
    else if (get_reply_meaning(reply) == MEANING_NO_SCRIPT)
        state = MARKER_ABSENT;
    freeReplyObject(reply);
    locked_stream_close(stream);
    return state;
}

void locked_succession_mark_replaced(const struct candidate *former, nanos timeout) {
    exchange_marker(former, format_replaced_marker(&former->info), locked_marker_encode_set,
                    timeout);
}

/* Whether the server replaced the only one that is unaccounted for, and has lost no replica since.
 */
static bool is_latest_promotion(const struct server_info *info,
                                const struct succession *succession) {
    return info->previous_replication_id[0] != '\0' && succession->unaccounted_count <= 1 &&
           (succession->succeeds_current_primary || info->sync_count <= info->replicas);
}

/* A server that was never promoted and never had a replica may be a restarted former primary. It
 * must wait until every lease of a dead successor has ended. */
static bool is_any_successor_down(const struct candidate *candidate,
                                  const struct succession *succession) {
    const struct server_info *info = &candidate->info;
    if (succession->refusing_since == NEVER)
        return false;
    return !info->has_info || info->sync_count > 0 || info->previous_replication_id[0] != '\0' ||
           read_clock() >=
               add_ms(succession->refusing_since, candidate->node->context->settings->watchdog_ms);
}

static enum succession_result classify_candidate(const struct candidate *candidate,
                                                 const struct succession *succession) {
    const struct server_info *info = &candidate->info;
    int64_t configured_replicas = candidate->node->context->settings->replicas;
    if (is_latest_promotion(info, succession)) {
        if (!succession->is_current_primary && !succession->has_detached_replica)
            exchange_marker(candidate, format_promoted_marker(info), locked_marker_encode_set,
                            succession->timeout);
        return SUCCESSION_PRIMARY;
    }
    if (succession->unaccounted_count <= 0)
        return SUCCESSION_PRIMARY;
    if (is_any_successor_down(candidate, succession))
        return SUCCESSION_PRESUMED_PRIMARY;
    /* In the first three cases, the replicas that a grant needs are the safeguard. */
    if (succession->is_current_primary || succession->succeeds_current_primary ||
        (configured_replicas >= 0 && info->replicas >= configured_replicas) ||
        exchange_marker(candidate, format_promoted_marker(info), locked_marker_encode_test,
                        succession->timeout) == MARKER_PRESENT)
        return SUCCESSION_PRIMARY;
    return SUCCESSION_UNKNOWN;
}

enum succession_result locked_succession_verify(const struct candidate *candidate,
                                                const struct succession *succession,
                                                struct error *error) {
    const char *name = candidate->node->server.name;
    enum marker_state replaced = MARKER_ABSENT;
    if (succession->unreachable_node != nullptr || succession->has_other_primary)
        replaced = exchange_marker(candidate, format_replaced_marker(&candidate->info),
                                   locked_marker_encode_test, succession->timeout);
    if (replaced == MARKER_PRESENT) {
        locked_fail_outage(
            error,
            "Redis at %s is a former primary; make it a replica of its successor, or "
            "the successor a replica of it",
            name);
        return SUCCESSION_REPLACED;
    }
    if (replaced == MARKER_UNKNOWN) {
        locked_fail_outage(error, "Redis at %s does not say whether it was replaced", name);
        return SUCCESSION_UNKNOWN;
    }
    enum succession_result result = classify_candidate(candidate, succession);
    /* A permanent error, such as a rejected login, is more informative. */
    if (result == SUCCESSION_UNKNOWN && error->transient && succession->unreachable_node != nullptr)
        locked_fail_outage(error,
                           "Redis at %s does not answer, and may have replaced %s as the primary; "
                           "if it is gone for good, remove it from the URL",
                           succession->unreachable_node->server.name, name);
    return result;
}
