#include "redis/transport/capabilities.h"

#include <stdatomic.h>
#include <stdio.h>

#include "redis/protocol/error_reply.h"
#include "redis/transport/setup_reply.h"
#include "telemetry/log.h"

static constexpr int MAX_REPLICA_COUNT = 1000;
static constexpr int MIN_COUNT_TIMEOUT_MS = 20;

static bool is_permission_error(const redisReply *reply) {
    struct error error;
    locked_parse_error_reply("", reply_text(reply), &error);
    return error.code == ERROR_NO_PERMISSION;
}

/* WAIT returns how many replicas acknowledged. If INFO gives no upper bound it always times out, so
 * its timeout is short. */
static void encode_replica_count(struct stream *stream, const struct settings *settings,
                                 const struct server_info *info) {
    bool has_bound = info->has_info && info->connected_replicas > 0;
    locked_encode_start(&stream->out, 3);
    locked_encode_text(&stream->out, "WAIT");
    locked_encode_integer(&stream->out, has_bound ? info->connected_replicas : MAX_REPLICA_COUNT);
    locked_encode_integer(&stream->out,
                          max_i64(has_bound ? settings->timeout_ms / 12 : 0, MIN_COUNT_TIMEOUT_MS));
}

static bool probe_wait(struct stream *stream, const struct settings *settings,
                       struct server_info *info, struct deadline deadline, struct error *error) {
    bool needs_count = !info->has_replica_count && settings->replicas < 0;
    if (settings->replicas == 0 || (info->is_plain_server && !needs_count && info->replicas == 0))
        return true;
    if (needs_count)
        encode_replica_count(stream, settings, info);
    else
        ENCODE_COMMAND(&stream->out, "WAIT", "0", "20");
    redisReply *reply = locked_read_optional_reply(stream, deadline, error);
    if (reply == nullptr)
        return false;
    if (reply->type != REDIS_REPLY_INTEGER) {
        info->missing_capabilities |= CAPABILITY_WAIT;
        info->is_wait_denied = is_permission_error(reply);
    } else if (needs_count) {
        info->has_replica_count = true;
        info->replicas = (int)min_i64(max_i64(reply->integer, 0), MAX_REPLICA_COUNT);
        info->followers.count = (int)min_i64(info->replicas, MAX_FOLLOWERS);
    }
    freeReplyObject(reply);
    return true;
}

/* A sharded service may look like one server, and still require one slot for a script's keys. */
static bool probe_cross_slot_scripts(struct stream *stream, const struct settings *settings,
                                     struct server_info *info, struct deadline deadline,
                                     struct error *error) {
    if (info->is_plain_server || info->is_cluster)
        return true;
    char keys[2][128];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        (void)snprintf(keys[i], sizeof keys[i], "%.100s{%zu}", settings->prefix, i);
    ENCODE_COMMAND(&stream->out, "EVAL", "return 1", "2", keys[0], keys[1]);
    redisReply *reply = locked_read_optional_reply(stream, deadline, error);
    if (reply == nullptr)
        return false;
    if (reply->type == REDIS_REPLY_ERROR && !is_permission_error(reply))
        info->missing_capabilities |= CAPABILITY_CROSS_SLOT_SCRIPTS;
    freeReplyObject(reply);
    return true;
}

/* Whether a cluster node refused a command because it does not serve the slot of its key. */
static bool is_slot_error(const redisReply *reply) {
    struct error error;
    enum recovery_action action = locked_parse_error_reply("", reply_text(reply), &error).action;
    return action == RECOVERY_FOLLOW_MOVED || action == RECOVERY_FOLLOW_ASK ||
           action == RECOVERY_FIND_PRIMARY;
}

static void log_unknown_uptime(const struct stream *stream) {
    static atomic_flag is_logged = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_logged))
        locked_log(LOG_OUTAGE,
                   "scripts cannot read the uptime of Redis at %s, so restart_grace does not apply "
                   "to a restart that leaves its connections open",
                   stream->server);
}

/* An endpoint may keep its connections open while a server behind it restarts, so each grant checks
 * the uptime. Only the script's own result disables that check: an error reply does not show that
 * INFO is denied. The first attempt has a key, which some endpoints require; the second has none,
 * for a node without its slot. */
static bool probe_script_uptime(struct stream *stream, const struct settings *settings,
                                struct server_info *info, struct deadline deadline,
                                struct error *error) {
    static const char script[] =
        "local info = redis.pcall('info', 'server') "
        "return type(info) == 'string' and info:match('uptime_in_seconds:%-?%d') and 1 or 0";
    if (info->is_plain_server || !info->has_info || settings->restart_grace_ms == 0 ||
        settings->topology == TOPOLOGY_QUORUM)
        return true;
    char key[128];
    (void)snprintf(key, sizeof key, "%.100s{0}", settings->prefix);
    int64_t result = -1;
    for (int attempt = 0; attempt < 2 && result < 0; attempt++) {
        ENCODE_COMMAND(&stream->out, "EVAL", script, attempt == 0 ? "1" : "0", key);
        redisReply *reply = locked_stream_read_reply(stream, deadline, error);
        if (reply == nullptr)
            return false;
        bool is_answer = (attempt == 0 && is_slot_error(reply)) ||
                         locked_check_optional_reply(stream, reply, error);
        result = reply_integer(reply, -1);
        freeReplyObject(reply);
        if (!is_answer)
            return false;
    }
    info->checks_uptime_per_grant = result != 0;
    if (result == 0)
        log_unknown_uptime(stream);
    return true;
}

bool locked_probe_capabilities(struct stream *stream, const struct settings *settings,
                               struct server_info *info, struct deadline deadline,
                               struct error *error) {
    return probe_wait(stream, settings, info, deadline, error) &&
           probe_cross_slot_scripts(stream, settings, info, deadline, error) &&
           probe_script_uptime(stream, settings, info, deadline, error);
}
