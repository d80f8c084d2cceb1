/* The runtime's error type, and the thread-local last error that locked_last_status() returns. */
#ifndef LOCKED_CORE_ERROR_H
#define LOCKED_CORE_ERROR_H

#include <locked/outcome.h>

#include "core/export.h"

#define ERROR_TEXT_SIZE 320

/* The causes that a caller handles specially, so that none has to search the message. */
enum error_code : unsigned char {
    ERROR_UNCLASSIFIED,
    ERROR_CONNECTION_REFUSED, /* nothing listens at the address */
    ERROR_NO_PERMISSION,      /* the user may not use the command, key or channel */
    ERROR_CROSS_SLOT,         /* the keys of one request are in different cluster slots */
    ERROR_SLOT_MIGRATING,     /* a migrating slot has only some of the keys of one request */
    ERROR_WRONG_TYPE,         /* the key has a value of another type */
    ERROR_NOT_AN_INTEGER,
    ERROR_OVERFLOW,
    ERROR_INDEX_OUT_OF_RANGE,
    ERROR_NO_SUCH_KEY,
    ERROR_NAN_RESULT
};

struct error {
    enum locked_status status; /* the other members mean nothing while this is LOCKED_OK */
    bool transient;            /* an outage: the same request may succeed later */
    enum error_code code;      /* the functions below that format a message reset it */
    char text[ERROR_TEXT_SIZE];
};

/* Both return false, so that `return locked_fail(...)` ends a function that returns success. */
LOCKED_FOR_DATA bool locked_fail(struct error *error, enum locked_status status, const char *format,
                                 ...) __attribute__((format(printf, 3, 4)));

/* A transient LOCKED_UNAVAILABLE. */
LOCKED_FOR_DATA bool locked_fail_outage(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Copies `cause`, the failure of a request about `name`. The text of LOCKED_INVALID gets `name` as
 * a prefix.
 */
LOCKED_FOR_DATA bool locked_fail_for_key(struct error *error, struct locked_bytes name,
                                         const struct error *cause);

LOCKED_FOR_DATA bool locked_fail_no_memory(struct error *error);

/* Makes `error` the thread's last error, sets errno unless it is LOCKED_OK, and returns its
 * status. Every public call that returns a status ends here. */
LOCKED_FOR_DATA enum locked_status locked_report_error(const struct error *error);

/* The same, keeping the text of the thread's latest failure. */
LOCKED_FOR_DATA enum locked_status locked_report_status(enum locked_status status);

/* The same, also keeping the site, key and retry time of the thread's last outcome. */
LOCKED_FOR_DATA enum locked_status locked_report_refusal(enum locked_status status);

/* These two add details to the thread's last outcome, after its status was reported. The first
 * copies `key`, and `site` must be valid until the process ends. */
LOCKED_FOR_DATA void locked_set_refusal(const struct locked_site *site, struct locked_bytes key);
LOCKED_FOR_DATA struct locked_outcome *locked_edit_outcome(void);

/* A check that is needed only if the program reads the status of the call that has just ended. */
struct deferred_check {
    /* Leaves `error` LOCKED_OK if the check passes. Keeps errno. */
    void (*run)(const struct deferred_check *check, struct error *error);
    const void *subject; /* may have been freed since */
    uint64_t serial;     /* distinguishes it from a later object at that address */
};

/* Makes the thread's last status, which is LOCKED_OK, depend on `check`. */
void locked_defer_check(struct deferred_check check);

/* A thread's last error, saved around a callback that may call the library itself. */
struct last_error {
    struct locked_outcome outcome;
    struct deferred_check check; /* `run` is NULL once `outcome` is final */
    char key[LOCKED_MAX_OUTCOME_KEY_SIZE + 1];
    char text[ERROR_TEXT_SIZE];
};
LOCKED_FOR_DATA void locked_last_error_save(struct last_error *saved);
LOCKED_FOR_DATA void locked_last_error_restore(const struct last_error *saved);

/* A user's key for a message: in quotes, control characters escaped, and truncated if long.
 * Use as locked_quote_key(key).text, within one expression. */
struct quoted_key {
    char text[104];
};
LOCKED_FOR_DATA struct quoted_key locked_quote_key(struct locked_bytes key);

#endif
