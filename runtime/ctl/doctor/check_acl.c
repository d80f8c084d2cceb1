/* Checks that the ACL grants the commands, keys and channels that locks need, by running each
 * command on an unused key. */
#include <stdlib.h>

#include "core/bytes.h"
#include "ctl/doctor/checks.h"
#include "ctl/output.h"
#include "redis/transport/connector.h"
#include "store/redis/key_layout.h"

#define COMMON_PERMISSIONS                                                            \
    "&" INVALIDATION_CHANNEL " "                                                      \
    "+@read +@write +@scripting +@pubsub +@connection -@dangerous +time +wait +info " \
    "+cluster|info +cluster|nodes +cluster|slots +client|id +client|tracking +client|caching"

/* SUBSCRIBE comes last, because it puts the connection in subscriber mode. */
static const struct probe {
    const char *command;
    const char *pattern; /* locked_expand_template() pattern of the first argument, or nullptr */
    const char *last_argument; /* or nullptr */
} probes[] = {
    {"EVAL", "return 0", "0"},
    {"TIME", nullptr, nullptr},
    {"WAIT", "0", "1"},
    {"HDEL", "%N", "none"},
    {"PEXPIRE", "%N", "1"},
    {"DEL", WAITING_WRITER_TEMPLATE, nullptr},
    {"ZREM", FAIR_DEADLINES_TEMPLATE, "none"},
    {"LPOP", FAIR_QUEUE_TEMPLATE, nullptr},
    {"ZREM", FAIR_LIVENESS_TEMPLATE, "none"},
    {"GET", TOKEN_COUNTER_TEMPLATE, nullptr},
    {"PUBLISH", LOCK_CHANNEL_TEMPLATE, "0"},
    {"PUBLISH", READ_WRITE_CHANNEL_TEMPLATE, "0"},
    {"PUBLISH", SEMAPHORE_CHANNEL_TEMPLATE, "0"},
    {"PUBLISH", LATCH_CHANNEL_TEMPLATE, "0"},
    {"PUBLISH", QUEUE_CHANNEL_TEMPLATE, "0"},
    {"SUBSCRIBE", LOCK_CHANNEL_TEMPLATE, nullptr},
};

static char *format_acl_remedy(const struct target *target) {
    char *glob = make_redis_glob(target, "*");
    /* ACL SETUSER rejects a pattern that contains a space, and any key pattern after "~*". */
    for (char *space; (space = strchr(glob, ' ')) != nullptr;)
        *space = '?';
    char *remedy =
        strcmp(glob, "*") == 0
            ? format_string("ACL SETUSER <user> ~* &redisson_* " COMMON_PERMISSIONS)
            : format_string(
                  "ACL SETUSER <user> ~%s ~{%s ~redisson_*%s &redisson_*%s " COMMON_PERMISSIONS,
                  glob, glob, glob, glob);
    free(glob);
    return remedy;
}

/* How a denied probe is reported. */
struct denial {
    const char *check;
    enum verdict verdict;
};

/* Adds a finding if `probe` is denied or gets no reply. Redis checks permissions first, so any
 * error reply other than NOPERM, such as a redirection, means that it is allowed. */
static bool is_granted(const struct check_context *context, struct redis_connection *connection,
                       const struct probe *probe, const char *name, struct denial denial) {
    char *argument = check_allocation(calloc(1, strlen(name) + MAX_TEMPLATE_OVERHEAD + 1));
    if (probe->pattern != nullptr)
        locked_expand_template(probe->pattern, &(struct template_arguments){.name = to_bytes(name)},
                               argument);
    struct error error;
    redisReply *reply = execute_command(context->target, connection, &error, probe->command,
                                        probe->pattern != nullptr ? argument : nullptr,
                                        probe->last_argument, nullptr);
    bool granted = reply != nullptr || error.code != ERROR_NO_PERMISSION;
    if (!locked_connection_has_answered(connection)) {
        granted = false;
        add_finding(context->findings, denial.check, VERDICT_WARN, "run doctor again",
                    "the permissions are unknown, because %s got no reply: %s", probe->command,
                    error.text);
    } else if (!granted) {
        char *remedy = format_acl_remedy(context->target);
        add_finding(context->findings, denial.check, denial.verdict, remedy, "%s %s is denied",
                    probe->command, argument);
        free(remedy);
    }
    freeReplyObject(reply);
    free(argument);
    return granted;
}

static bool are_all_granted(const struct check_context *context,
                            struct redis_connection *connection, struct denial denial) {
    char *name = add_prefix(context->target, "lockedctl-doctor");
    size_t passed = 0;
    while (passed < COUNT_OF(probes) &&
           is_granted(context, connection, &probes[passed], name, denial))
        passed++;
    free(name);
    return passed == COUNT_OF(probes);
}

void check_standby_acl(const struct check_context *context, struct redis_connection *connection) {
    are_all_granted(context, connection, (struct denial){"standby", VERDICT_WARN});
}

enum availability {
    AVAILABLE,
    DENIED,
    UNSUPPORTED
};

/* Frees `reply`, which is nullptr after `error`. */
static enum availability get_availability(redisReply *reply, const struct error *error) {
    if (reply == nullptr)
        return error->code == ERROR_NO_PERMISSION ? DENIED : UNSUPPORTED;
    freeReplyObject(reply);
    return AVAILABLE;
}

/* OPTIN tracks no key until one is asked for. */
static enum availability probe_tracking(const struct target *target,
                                        struct redis_connection *connection) {
    struct error error;
    redisReply *reply = execute_command(target, connection, &error, "CLIENT", "ID", nullptr);
    if (reply != nullptr) {
        char *id = format_string("%lld", reply->integer);
        freeReplyObject(reply);
        reply = execute_command(target, connection, &error, "CLIENT", "TRACKING", "ON", "REDIRECT",
                                id, "OPTIN", nullptr);
        free(id);
    }
    return get_availability(reply, &error);
}

static void add_tracking_finding(const struct check_context *context,
                                 enum availability availability) {
    if (availability == AVAILABLE) {
        add_finding(context->findings, "tracking", VERDICT_OK, nullptr,
                    "the server reports deleted keys");
    } else if (availability == UNSUPPORTED) {
        add_finding(context->findings, "tracking", VERDICT_WARN, "none is needed for locks",
                    "the server has no client tracking, so holders poll their keys");
    } else {
        char *remedy = format_acl_remedy(context->target);
        add_finding(context->findings, "tracking", VERDICT_WARN, remedy,
                    "client tracking is denied, so holders poll their keys");
        free(remedy);
    }
}

void check_acl(const struct check_context *context, struct redis_connection *connection) {
    enum availability tracking = probe_tracking(context->target, connection);
    if (!are_all_granted(context, connection, (struct denial){"acl", VERDICT_FAIL}))
        return;
    add_finding(context->findings, "acl", VERDICT_OK, nullptr,
                "scripts, keys and channels are granted");
    struct error error;
    enum availability subscription =
        get_availability(execute_command(context->target, connection, &error, "SUBSCRIBE",
                                         INVALIDATION_CHANNEL, nullptr),
                         &error);
    if (subscription == UNSUPPORTED)
        add_finding(context->findings, "pub/sub", VERDICT_WARN, "none is needed for locks",
                    "the server has no SUBSCRIBE, so waiters poll");
    add_tracking_finding(context, tracking != AVAILABLE ? tracking : subscription);
}
