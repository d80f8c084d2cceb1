#include "redis/transport/connector.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/backoff.h"
#include "redis/protocol/error_reply.h"
#include "redis/transport/handshake.h"

static constexpr struct backoff_policy retry_policy = {5 * MILLISECOND, 50 * MILLISECOND};

bool locked_transport_init(struct transport *transport, struct client_context *context) {
    const struct settings *settings = context->settings;
    transport->context = context;
    pthread_mutex_init(&transport->tls.mutex, nullptr);
    bool for_servers = locked_credentials_init(&transport->credentials, settings->user,
                                               settings->password, settings->password_path);
    transport->credentials.provider_settings = settings;
    bool for_sentinels =
        locked_credentials_init(&transport->sentinel_credentials, settings->sentinel_user,
                                settings->sentinel_password, settings->sentinel_password_path);
    return for_servers && for_sentinels;
}

void locked_transport_destroy(struct transport *transport) {
    locked_credentials_destroy(&transport->credentials);
    locked_credentials_destroy(&transport->sentinel_credentials);
    locked_tls_reset(&transport->tls);
    pthread_mutex_destroy(&transport->tls.mutex);
}

static char *format_name(const struct address *address) {
    char *name = nullptr;
    if (address->port == 0)
        return strdup(address->host);
    bool ipv6 = strchr(address->host, ':') != nullptr;
    int size = asprintf(&name, ipv6 ? "[%s]:%d" : "%s:%d", address->host, address->port);
    return size < 0 ? nullptr : name;
}

bool locked_server_init(struct server *server, struct transport *transport,
                        struct locked_bytes host, int port) {
    *server =
        (struct server){.transport = transport, .address = {strndup(host.data, host.size), port}};
    return server->address.host != nullptr &&
           (server->name = format_name(&server->address)) != nullptr &&
           (server->resolver = locked_resolver_new(&server->address)) != nullptr;
}

void locked_server_destroy(struct server *server) {
    if (server->resolver != nullptr)
        locked_resolver_release(server->resolver);
    free(server->address.host);
    free(server->name);
}

static struct stream *connect_to(struct server *server, struct deadline deadline,
                                 struct error *error) {
    struct client_context *context = server->transport->context;
    struct endpoints endpoints;
    SSL *tls = nullptr;
    if (!locked_resolve(server->resolver, &endpoints, deadline, error))
        return nullptr;
    if (context->settings->tls &&
        (tls = locked_tls_create_session(&server->transport->tls, context->settings,
                                         server->address.host, error)) == nullptr)
        return nullptr;
    struct stream *stream = locked_stream_connect(&endpoints, server->name, tls, deadline, error);
    if (stream != nullptr && tls == nullptr)
        stream->hint = "; a TLS port needs rediss://, and twemproxy needs topology=proxy";
    return stream;
}

/* A permanent error may come from an expired certificate, so the next attempt reloads the files. */
static struct stream *fail_connect(struct server *server, struct stream *stream,
                                   const struct error *error) {
    locked_stream_close(stream);
    if (!error->transient)
        locked_tls_reset(&server->transport->tls);
    return nullptr;
}

struct stream *locked_connect_server(struct server *server, struct server_info *info,
                                     struct deadline deadline, struct error *error) {
    struct client_context *context = server->transport->context;
    *info = (struct server_info){};
    struct stream *stream = connect_to(server, deadline, error);

    if (stream == nullptr ||
        !locked_log_in(stream, &server->transport->credentials, deadline, error) ||
        !context->ops->handshake(stream, context, info, deadline, error))
        return fail_connect(server, stream, error);
    stream->hint = nullptr;
    return stream;
}

struct stream *locked_connect_sentinel(struct server *server, struct deadline deadline,
                                       struct error *error) {
    struct stream *stream = connect_to(server, deadline, error);
    if (stream == nullptr ||
        !locked_log_in(stream, &server->transport->sentinel_credentials, deadline, error))
        return fail_connect(server, stream, error);
    return stream;
}

bool locked_check_eviction(const struct server *server, const struct server_info *info,
                           struct error *error) {
    if (info->eviction == EVICTION_NEVER || server->transport->context->settings->allow_eviction)
        return true;
    bool needs_wait = info->replicas > 0 || !info->has_replica_count;
    const char *further_setting = needs_wait && (info->missing_capabilities & CAPABILITY_WAIT)
                                      ? "; without WAIT it also needs replicas=0"
                                      : "";
    if (info->eviction == EVICTION_UNKNOWN)
        return locked_fail(error, LOCKED_UNAVAILABLE,
                           "the eviction policy of Redis at %s is unknown, so it may evict held "
                           "locks; %s, or accept that with allow_eviction=true%s",
                           server->name,
                           info->has_info ? "use a server whose INFO reports maxmemory_policy"
                                          : "grant the user +info",
                           further_setting);
    return locked_fail(error, LOCKED_UNAVAILABLE,
                       "Redis at %s may evict held locks (maxmemory-policy %s); set its "
                       "maxmemory-policy to noeviction, or accept that with allow_eviction=true%s",
                       server->name, info->policy, further_setting);
}

static bool check_primary(const struct server *server, const struct server_info *info,
                          struct error *error) {
    const struct topology_ops *ops = server->transport->context->ops;
    if (ops->check_server != nullptr && !ops->check_server(server, info, error))
        return false;
    if (info->is_replica && !info->is_cluster)
        return locked_fail_outage(error, "Redis at %s is a replica, which is READONLY",
                                  server->name);
    /* restart_grace must count from a connection to a server that already serves. */
    if (info->is_loading)
        return locked_fail_outage(error, "Redis at %s is LOADING its data", server->name);
    return locked_check_eviction(server, info, error);
}

struct stream *locked_connect_primary(struct server *server, struct server_info *info,
                                      struct deadline deadline, struct error *error) {
    struct stream *stream = locked_connect_server(server, info, deadline, error);
    if (stream == nullptr)
        return nullptr;
    if (!check_primary(server, info, error)) {
        locked_stream_close(stream);
        return nullptr;
    }
    stream->parser.size_limit = DATA_REPLY_LIMIT;
    return stream;
}

bool locked_connector_read_integer(struct connector *connector, struct deadline deadline,
                                   int64_t *integer) {
    redisReply *reply = locked_stream_read_reply(connector->stream, deadline, &connector->error);
    bool answered = reply != nullptr && reply->type != REDIS_REPLY_ERROR;
    if (reply != nullptr && !answered)
        connector->is_unsupported =
            locked_parse_error_reply(connector->server->name, reply->str, &connector->error)
                .meaning == MEANING_UNSUPPORTED;
    *integer = reply_integer(reply, 0);
    freeReplyObject(reply);
    return answered;
}

static void run_attempt(struct job *job) {
    struct connector *connector = CONTAINER_OF(job, struct connector, job);
    struct transport *transport = connector->server->transport;
    struct client_context *context = transport->context;
    struct server_info info;
    locked_job_sleep_until(context, connector->ended + connector->retry_delay);
    nanos started_at = read_clock();
    struct deadline deadline = make_deadline(
        context, started_at + (connector->timeout != 0 ? connector->timeout : context->timeout));
    connector->is_unsupported = false;
    connector->stream =
        locked_connect_primary(connector->server, &info, deadline, &connector->error);
    if (connector->stream != nullptr && connector->prepare != nullptr &&
        !connector->prepare(connector, deadline)) {
        locked_stream_close(connector->stream);
        connector->stream = nullptr;
    }

    locked_context_lock(context);
    connector->is_running = false;
    connector->ended = read_clock();
    connector->duration = connector->ended - started_at;
    connector->retry_delay =
        connector->stream != nullptr ? 0 : get_backoff_delay(retry_policy, connector->retry_delay);
    transport->on_attempt_finished(connector, &info);
    locked_job_end(context);
}

void locked_connector_start(struct connector *connector) {
    if (connector->is_running || atomic_load(&connector->server->transport->context->closing))
        return;
    connector->is_running = true;
    connector->started = read_clock();
    locked_job_start(connector->server->transport->context, &connector->job, run_attempt);
}
