#include "redis/transport/handshake.h"

#include <stdlib.h>

#include "redis/protocol/error_reply.h"
#include "redis/transport/capabilities.h"
#include "redis/transport/marker.h"
#include "redis/transport/setup_reply.h"

/* After this many lease durations, no lease from before a restart is still valid. */
#define RECENT_START_WATCHDOGS 10

/* The server's error may quote the password, so only its code is copied into `error`. */
static bool fail_login(const char *server, const char *error_text, struct error *error) {
    bool is_unneeded =
        locked_parse_error_reply(server, error_text, error).meaning == MEANING_LOGIN_UNNEEDED;
    if (error->transient)
        return locked_fail_outage(error, "Redis at %s takes no login now (%.*s)", server,
                                  (int)strspn(error_text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
                                  error_text);
    return locked_fail(error, LOCKED_UNAVAILABLE, "authentication failed at %s: %s", server,
                       is_unneeded ? "a password was given, but the server has none"
                                   : "wrong user name or password (WRONGPASS)");
}

/* Sets `*latest_version` to the version of the first credentials that it tries. */
static bool try_credentials(struct stream *stream, struct credentials_source *source,
                            uint64_t *latest_version, struct deadline deadline,
                            struct error *error) {
    bool accepted = true;
    uint64_t version = UINT64_MAX;
    while ((version = locked_encode_login(source, version, &stream->out)) != 0) {
        if (version > *latest_version)
            *latest_version = version;
        redisReply *reply = locked_stream_read_reply(stream, deadline, error);
        if (reply == nullptr)
            return false;
        accepted = reply->type == REDIS_REPLY_STATUS ||
                   (reply->type == REDIS_REPLY_ERROR
                        ? fail_login(stream->server, reply->str, error)
                        : locked_fail_unexpected(error, stream->server, "AUTH"));
        freeReplyObject(reply);
        if (accepted) {
            error->status = LOCKED_OK;
            stream->login_version = version;
            locked_credentials_mark_accepted(source, version);
        }
        if (accepted || error->transient)
            break;
    }
    return accepted;
}

bool locked_log_in(struct stream *stream, struct credentials_source *source,
                   struct deadline deadline, struct error *error) {
    uint64_t version = 0;
    if (!locked_credentials_wait(source, deadline, error))
        return false;
    return try_credentials(stream, source, &version, deadline, error) ||
           (!error->transient && locked_credentials_replace(source, version, deadline) &&
            try_credentials(stream, source, &version, deadline, error));
}

/* HELLO gives the role, mode and version also to a user who may not run INFO. */
static bool apply_hello(const redisReply *reply, const char *server, struct server_info *info,
                        struct error *error) {
    info->is_replica = strcmp(locked_reply_field(reply, "role"), "replica") == 0;
    info->is_cluster = strcmp(locked_reply_field(reply, "mode"), "cluster") == 0;
    info->is_version_7_or_newer = strtol(locked_reply_field(reply, "version"), nullptr, 10) >= 7;
    return strcmp(locked_reply_field(reply, "mode"), "sentinel") != 0 ||
           locked_fail(error, LOCKED_INVALID,
                       "%s is a Sentinel: set topology=sentinel and master_name", server);
}

/* Such a proxy routes a script by its first key alone, and hides the restart of a server. */
static bool is_routing_proxy(const redisReply *hello, const redisReply *info) {
    return strcasestr(locked_reply_field(hello, "server"), "envoy") != nullptr ||
           (hello->type == REDIS_REPLY_ERROR && get_reply_meaning(info) == MEANING_UNSUPPORTED);
}

/* Reads the replies to HELLO and INFO. */
static bool read_identity(struct stream *stream, struct server_info *info, struct deadline deadline,
                          struct error *error) {
    redisReply *hello = locked_read_optional_reply(stream, deadline, error);
    redisReply *text = hello != nullptr && apply_hello(hello, stream->server, info, error)
                           ? locked_read_optional_reply(stream, deadline, error)
                           : nullptr;
    bool is_usable =
        text != nullptr &&
        (!is_routing_proxy(hello, text) ||
         locked_fail(error, LOCKED_INVALID, "%s is a proxy such as Envoy: set topology=proxy",
                     stream->server));
    if (is_usable && text->type == REDIS_REPLY_STRING)
        locked_info_read(text->str, info);
    freeReplyObject(hello);
    freeReplyObject(text);
    return is_usable;
}

static bool read_selection(struct stream *stream, struct deadline deadline, struct error *error) {
    redisReply *reply = locked_read_success_reply(stream, deadline, error);
    bool selected = reply != nullptr;
    freeReplyObject(reply);
    return selected;
}

static bool read_uptime_marker(struct stream *stream, const struct settings *settings,
                               struct server_info *info, struct deadline deadline,
                               struct error *error) {
    struct marker marker = locked_marker_format_uptime(settings);
    locked_marker_encode_test(stream, &marker);
    redisReply *reply = locked_stream_read_reply(stream, deadline, error);
    bool answered = reply != nullptr;
    info->is_loading |= get_reply_meaning(reply) == MEANING_LOADING;
    info->has_uptime_marker = reply_integer(reply, 0) == 1;
    freeReplyObject(reply);
    return answered;
}

int64_t locked_get_recent_start_ms(const struct settings *settings) {
    return max_i64(RECENT_START_WATCHDOGS * settings->watchdog_ms, settings->restart_grace_ms);
}

/* Whether the uptime cannot show how long the server has been serving: it is unknown, or includes
 * the time spent on loading data, in which no holder could restore a lock. */
static bool needs_uptime_marker(const struct server_info *info, const struct settings *settings) {
    bool started_recently =
        read_clock() < add_ms(info->started, locked_get_recent_start_ms(settings));
    return settings->restart_grace_ms > 0 &&
           (!info->has_uptime || (info->may_have_loaded_data && started_recently));
}

bool locked_handshake_with_server(struct stream *stream, struct client_context *context,
                                  struct server_info *info, struct deadline deadline,
                                  struct error *error) {
    const struct settings *settings = context->settings;
    nanos sent_at = read_clock();
    ENCODE_COMMAND(&stream->out, "HELLO", "2");
    ENCODE_COMMAND(&stream->out, "INFO");
    if (settings->database != 0) {
        locked_encode_start(&stream->out, 2);
        locked_encode_text(&stream->out, "SELECT");
        locked_encode_integer(&stream->out, settings->database);
    }
    if (!read_identity(stream, info, deadline, error) ||
        (settings->database != 0 && !read_selection(stream, deadline, error)))
        return false;
    info->requested_at = sent_at;
    info->started_earliest -= read_clock() - sent_at;
    stream->run_id = locked_info_hash_run_id(info->run_id);
    if (!info->has_uptime)
        info->started = read_clock();
    info->needs_uptime_marker = needs_uptime_marker(info, settings);
    info->serving_since = info->needs_uptime_marker ? read_clock() : info->started;
    if (info->is_replica)
        return true;
    if (info->needs_uptime_marker && !read_uptime_marker(stream, settings, info, deadline, error))
        return false;
    return info->is_loading || locked_probe_capabilities(stream, settings, info, deadline, error);
}

uint64_t locked_encode_login(struct credentials_source *source, uint64_t version_limit,
                             struct buffer *out) {
    pthread_mutex_lock(&source->mutex);
    struct credentials chosen =
        source->latest.version < version_limit ? source->latest : source->previous;
    if (chosen.password == nullptr || chosen.version >= version_limit)
        chosen.version = 0;
    else if (chosen.user != nullptr)
        ENCODE_COMMAND(out, "AUTH", chosen.user, chosen.password);
    else
        ENCODE_COMMAND(out, "AUTH", chosen.password);
    pthread_mutex_unlock(&source->mutex);
    return chosen.version;
}
