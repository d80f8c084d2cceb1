/* Classifies a server's error reply. */
#ifndef LOCKED_REDIS_PROTOCOL_ERROR_REPLY_H
#define LOCKED_REDIS_PROTOCOL_ERROR_REPLY_H

#include <hiredis/hiredis.h>

#include "core/error.h"

/* How the client can recover from an error reply. */
enum recovery_action {
    RECOVERY_NONE,
    RECOVERY_SEND_UNMERGED,    /* the error may concern only one of the requests in a merged script
                                  call */
    RECOVERY_SEND_SCRIPT_TEXT, /* the server does not know the script */
    RECOVERY_RESEND,           /* a proxy lost its own connection */
    RECOVERY_FOLLOW_MOVED,
    RECOVERY_FOLLOW_ASK,
    RECOVERY_FIND_PRIMARY
};

/* The meanings that the client itself acts on, whatever a vendor's wording. */
enum error_meaning {
    MEANING_OTHER,
    MEANING_UNSUPPORTED, /* the server lacks the command or one of its options */
    MEANING_MOVED,
    MEANING_NO_SCRIPT,
    MEANING_LOADING,
    MEANING_BUSY,
    MEANING_LOGIN_REQUIRED,
    MEANING_LOGIN_UNNEEDED, /* AUTH reached a server that has no password */
    MEANING_PROTECTED_MODE,
    MEANING_NOT_A_CLUSTER
};

struct error_handling {
    enum recovery_action action;
    bool wrote_nothing; /* holds also for an error from within a script */
    enum error_meaning meaning;
};

/* Sets `error` from `text`, an error reply of `server`, possibly wrapped in a script's error. */
struct error_handling locked_parse_error_reply(const char *server, const char *text,
                                               struct error *error);

enum error_meaning locked_get_error_meaning(const char *text);

/* MEANING_OTHER unless `reply` is an error reply. Accepts nullptr. */
static inline enum error_meaning get_reply_meaning(const redisReply *reply) {
    return reply != nullptr && reply->type == REDIS_REPLY_ERROR
               ? locked_get_error_meaning(reply->str)
               : MEANING_OTHER;
}

/* Whether the error reply `text` quotes `command`, which is in lower case, as the one refused. */
bool locked_error_names_command(const char *text, const char *command);

#endif
