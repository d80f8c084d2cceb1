#include "redis/protocol/error_reply.h"

#include <stdio.h>

#include "core/bytes.h"

enum error_class {
    CLASS_TRANSIENT,
    CLASS_PERMANENT,
    CLASS_INVALID
};

/* In order of precedence. */
enum match {
    MATCH_WHOLE,
    MATCH_PREFIX, /* also after the prefix of a script's error */
    MATCH_ANYWHERE
};

struct error_kind {
    enum match match;
    const char *pattern;
    enum error_class error_class;
    enum recovery_action action;
    bool wrote_nothing;
    enum error_meaning meaning;
    enum error_code code;
    const char *remedy; /* appended to the message */
};

#define KIND(how, text, class_name, ...) \
    {.match = MATCH_##how, .pattern = text, .error_class = CLASS_##class_name, __VA_ARGS__}
#define REJECTED(how, text, class_name, ...) \
    KIND(how, text, class_name, .wrote_nothing = true, __VA_ARGS__)

static const struct error_kind kinds[] = {
    REJECTED(PREFIX, "MOVED ", TRANSIENT, .action = RECOVERY_FOLLOW_MOVED,
             .meaning = MEANING_MOVED),
    REJECTED(PREFIX, "ASK ", TRANSIENT, .action = RECOVERY_FOLLOW_ASK),
    REJECTED(PREFIX, "NOSCRIPT", TRANSIENT, .action = RECOVERY_SEND_SCRIPT_TEXT,
             .meaning = MEANING_NO_SCRIPT),
    REJECTED(PREFIX, "READONLY ", TRANSIENT, .action = RECOVERY_FIND_PRIMARY),
    REJECTED(PREFIX, "MASTERDOWN ", TRANSIENT, .action = RECOVERY_FIND_PRIMARY),
    REJECTED(PREFIX, "CLUSTERDOWN ", TRANSIENT, .action = RECOVERY_FIND_PRIMARY),
    REJECTED(PREFIX, "TRYAGAIN ", TRANSIENT, .action = RECOVERY_SEND_UNMERGED,
             .code = ERROR_SLOT_MIGRATING),
    REJECTED(PREFIX, "LOADING ", TRANSIENT, .meaning = MEANING_LOADING),
    REJECTED(PREFIX, "BUSY ", TRANSIENT, .meaning = MEANING_BUSY),
    REJECTED(PREFIX, "OOM ", TRANSIENT),
    REJECTED(PREFIX, "NOREPLICAS ", TRANSIENT),
    REJECTED(PREFIX, "MISCONF ", TRANSIENT),
    REJECTED(PREFIX, "ERR max number of clients", TRANSIENT),
    KIND(PREFIX, "UNBLOCKED ", TRANSIENT),
    KIND(ANYWHERE, "non local key", TRANSIENT),
    KIND(ANYWHERE, "cluster is down", TRANSIENT),
    KIND(ANYWHERE, "Script killed", TRANSIENT),

    /* twemproxy passes on the errno of its own connection. It sends the last two when a server
     * closed that connection, and when twemproxy closed it after LOADING, BUSY or OOM. */
    KIND(PREFIX, "ERR Connection ", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(PREFIX, "ERR Broken pipe", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(PREFIX, "ERR Host is down", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(PREFIX, "ERR No route to host", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(PREFIX, "ERR Network is ", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(WHOLE, "ERR unknown", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(WHOLE, "ERR Invalid argument", TRANSIENT, .action = RECOVERY_RESEND),

    /* Envoy's outages have no code. */
    KIND(PREFIX, "upstream failure", TRANSIENT, .action = RECOVERY_RESEND),
    KIND(PREFIX, "upstream protocol error", TRANSIENT, .action = RECOVERY_RESEND),
    REJECTED(PREFIX, "no upstream host", TRANSIENT),

    REJECTED(PREFIX, "NOPERM ", PERMANENT, .action = RECOVERY_SEND_UNMERGED,
             .code = ERROR_NO_PERMISSION),
    REJECTED(PREFIX, "NOAUTH", PERMANENT, .meaning = MEANING_LOGIN_REQUIRED),
    REJECTED(PREFIX, "DENIED", PERMANENT, .meaning = MEANING_PROTECTED_MODE),
    REJECTED(ANYWHERE, "without any password", PERMANENT, .meaning = MEANING_LOGIN_UNNEEDED),
    REJECTED(ANYWHERE, "no password is set", PERMANENT, .meaning = MEANING_LOGIN_UNNEEDED),

    REJECTED(ANYWHERE, "cluster support disabled", PERMANENT, .meaning = MEANING_NOT_A_CLUSTER),
    REJECTED(PREFIX, "ERR SELECT is not allowed in cluster mode", INVALID,
             .remedy = "a cluster has only database 0, except Valkey 9 with cluster-databases"),
    REJECTED(PREFIX, "ERR bad lua script for redis cluster", PERMANENT,
             .remedy = "set the instance's parameter script_check_enable to 0"),
    REJECTED(PREFIX, "ERR unknown command", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "unknown command", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "unknown subcommand", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "unknown sentinel subcommand", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "unsupported command", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "not supported", PERMANENT, .meaning = MEANING_UNSUPPORTED),
    KIND(ANYWHERE, "command is not available", PERMANENT, .meaning = MEANING_UNSUPPORTED),

    /* The first comes from inside a script, which may have written already. */
    KIND(ANYWHERE, "Script attempted to access keys", INVALID),
    REJECTED(PREFIX, "CROSSSLOT ", INVALID, .action = RECOVERY_SEND_UNMERGED,
             .code = ERROR_CROSS_SLOT),
    REJECTED(ANYWHERE, "CROSSSLOT", INVALID, .action = RECOVERY_SEND_UNMERGED,
             .code = ERROR_CROSS_SLOT),
    REJECTED(ANYWHERE, "same slot", INVALID, .action = RECOVERY_SEND_UNMERGED,
             .code = ERROR_CROSS_SLOT),

    REJECTED(PREFIX, "INVALID ", INVALID),
    KIND(PREFIX, "WRONGTYPE ", INVALID, .code = ERROR_WRONG_TYPE),
    KIND(ANYWHERE, "not an integer", INVALID, .code = ERROR_NOT_AN_INTEGER),
    KIND(ANYWHERE, "not a valid float", INVALID),
    KIND(ANYWHERE, "would overflow", INVALID, .code = ERROR_OVERFLOW),
    KIND(ANYWHERE, "index out of range", INVALID, .code = ERROR_INDEX_OUT_OF_RANGE),
    KIND(ANYWHERE, "out of range", INVALID),
    KIND(ANYWHERE, "invalid expire time", INVALID),
    KIND(ANYWHERE, "invalid longitude", INVALID),
    KIND(ANYWHERE, "no such key", PERMANENT, .code = ERROR_NO_SUCH_KEY),
    KIND(ANYWHERE, "(NaN)", PERMANENT, .code = ERROR_NAN_RESULT),
};

static const struct error_kind unknown = KIND(ANYWHERE, "", PERMANENT);

/* A script may wrap any of these in its own error, so every pattern is matched anywhere. */
static enum error_code get_error_code(const char *text) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].code != ERROR_UNCLASSIFIED && strstr(text, kinds[i].pattern) != nullptr)
            return kinds[i].code;
    return ERROR_UNCLASSIFIED;
}

/* Returns the text after the next "user_script:12: ", which Lua and Redis 6 put before an error, or
 * nullptr. */
static const char *skip_script_prefix(const char *text) {
    static const char mark[] = "user_script:";
    text = strstr(text, mark);
    return text == nullptr ? nullptr
                           : text + strlen(mark) + strspn(text + strlen(mark), "0123456789: -");
}

static bool is_match(const struct error_kind *kind, const char *text) {
    switch (kind->match) {
    case MATCH_WHOLE:
        return strcmp(text, kind->pattern) == 0;
    case MATCH_PREFIX:
        return strncmp(text, kind->pattern, strlen(kind->pattern)) == 0;
    case MATCH_ANYWHERE:
        break;
    }
    return strcasestr(text, kind->pattern) != nullptr;
}

static const struct error_kind *find_match(enum match match, const char *text) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].match == match && is_match(&kinds[i], text))
            return &kinds[i];
    return nullptr;
}

/* Advances `*text` past the wrapping of a known prefix. */
static const struct error_kind *find_error_kind(const char **text) {
    /* Redis 7 puts its own code before an error that a script raises. */
    if (strncmp(*text, "ERR INVALID ", strlen("ERR INVALID ")) == 0)
        *text += strlen("ERR ");
    const struct error_kind *kind = find_match(MATCH_WHOLE, *text);
    for (const char *inner = *text; kind == nullptr && inner != nullptr;
         inner = skip_script_prefix(inner))
        if ((kind = find_match(MATCH_PREFIX, inner)) != nullptr)
            *text = inner;
    if (kind == nullptr)
        kind = find_match(MATCH_ANYWHERE, *text);
    return kind != nullptr ? kind : &unknown;
}

enum error_meaning locked_get_error_meaning(const char *text) {
    return find_error_kind(&text)->meaning;
}

bool locked_error_names_command(const char *text, const char *command) {
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "'%s'", command);
    return strcasestr(text, quoted) != nullptr;
}

/* Removes the script's hash and line number, which Redis 7 appends. */
static void strip_script_suffix(char *text) {
    char *suffix = strstr(text, " script: ");
    if (suffix != nullptr && strstr(suffix, ", on @user_script") != nullptr)
        *suffix = '\0';
}

struct error_handling locked_parse_error_reply(const char *server, const char *text,
                                               struct error *error) {
    static const char own[] = "INVALID ";
    const struct error_kind *kind = find_error_kind(&text);
    enum locked_status status =
        kind->error_class == CLASS_INVALID ? LOCKED_INVALID : LOCKED_UNAVAILABLE;
    if (strcmp(kind->pattern, own) == 0)
        locked_fail(error, LOCKED_INVALID, "%s", text + strlen(own));
    else if (kind->remedy != nullptr)
        locked_fail(error, status, "Redis at %s answered: %.100s; %s", server, text, kind->remedy);
    else
        locked_fail(error, status, "Redis at %s answered: %s", server, text);
    error->transient = kind->error_class == CLASS_TRANSIENT;
    error->code = get_error_code(text);
    strip_script_suffix(error->text);
    return (struct error_handling){kind->action, kind->wrote_nothing, kind->meaning};
}
