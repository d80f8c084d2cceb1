#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/bytes.h"
#include "core/escape.h"

static const struct {
    const char *name;
    int error_number;
} statuses[] = {
    [LOCKED_OK] = {"LOCKED_OK", 0},
    [LOCKED_BUSY] = {"LOCKED_BUSY", EBUSY},
    [LOCKED_UNAVAILABLE] = {"LOCKED_UNAVAILABLE", EIO},
    [LOCKED_LOST] = {"LOCKED_LOST", ENOLCK},
    [LOCKED_DEADLOCK] = {"LOCKED_DEADLOCK", EDEADLK},
    [LOCKED_NOT_OWNER] = {"LOCKED_NOT_OWNER", EPERM},
    [LOCKED_INTERRUPTED] = {"LOCKED_INTERRUPTED", EINTR},
    [LOCKED_INVALID] = {"LOCKED_INVALID", EINVAL},
    [LOCKED_NO_MEMORY] = {"LOCKED_NO_MEMORY", ENOMEM},
    [LOCKED_CONFLICT] = {"LOCKED_CONFLICT", EEXIST},
    [LOCKED_INCOMPLETE] = {"LOCKED_INCOMPLETE", EOWNERDEAD},
};

static thread_local struct last_error last_error = {.outcome = {.key = "", .remaining = -1}};

/* The program may have kept a pointer to `last_error.outcome`, and read it without a call. */
static thread_local bool is_outcome_exposed;

/* The arguments may point into `error->text`, and may hold a server's raw bytes. */
__attribute__((format(printf, 2, 0))) static void
format_message(struct error *error, const char *format, va_list arguments) {
    char raw[ERROR_TEXT_SIZE +
             4]; /* a character that is truncated here does not fit `text` anyway */
    vsnprintf(raw, sizeof raw, format, arguments);
    locked_escape_text(to_bytes(raw), "", error->text, sizeof error->text);
}

bool locked_fail(struct error *error, enum locked_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    error->status = status;
    error->transient = false;
    error->code = ERROR_UNCLASSIFIED;
    return false;
}

bool locked_fail_outage(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_message(error, format, arguments);
    va_end(arguments);
    error->status = LOCKED_UNAVAILABLE;
    error->transient = true;
    error->code = ERROR_UNCLASSIFIED;
    return false;
}

bool locked_fail_for_key(struct error *error, struct locked_bytes name, const struct error *cause) {
    if (cause->status == LOCKED_INVALID)
        return locked_fail(error, LOCKED_INVALID, "%s: %s", locked_quote_key(name).text,
                           cause->text);
    *error = *cause;
    return false;
}

bool locked_fail_no_memory(struct error *error) {
    return locked_fail(error, LOCKED_NO_MEMORY, "out of memory");
}

static enum locked_status set_errno(enum locked_status status) {
    if (status != LOCKED_OK)
        errno = statuses[status].error_number;
    return status;
}

static enum locked_status set_status(enum locked_status status) {
    last_error.outcome = (struct locked_outcome){.status = status, .key = "", .remaining = -1};
    last_error.check.run = nullptr;
    return set_errno(status);
}

enum locked_status locked_report_error(const struct error *error) {
    if (error->status != LOCKED_OK)
        memcpy(last_error.text, error->text, strlen(error->text) + 1);
    return set_status(error->status);
}

enum locked_status locked_report_status(enum locked_status status) {
    return set_status(status);
}

enum locked_status locked_report_refusal(enum locked_status status) {
    return status == last_error.outcome.status ? set_errno(status) : set_status(status);
}

void locked_set_refusal(const struct locked_site *site, struct locked_bytes key) {
    size_t size = key.size < sizeof last_error.key ? key.size : sizeof last_error.key - 1;
    last_error.outcome.site = site;
    last_error.outcome.key = memcpy(last_error.key, key.data, size);
    last_error.outcome.key_size = size;
    last_error.key[size] = '\0';
}

struct locked_outcome *locked_edit_outcome(void) {
    return &last_error.outcome;
}

[[gnu::noinline]] static void run_deferred_check(void) {
    struct deferred_check check = last_error.check;
    last_error.check.run = nullptr;
    struct error error = {.status = LOCKED_OK};
    check.run(&check, &error);
    last_error.outcome.status = error.status;
    memcpy(last_error.text, error.text, sizeof error.text);
}

void locked_defer_check(struct deferred_check check) {
    last_error.check = check;
    if (is_outcome_exposed)
        run_deferred_check();
}

enum locked_status locked_last_status(void) {
    if (last_error.check.run != nullptr)
        run_deferred_check();
    return last_error.outcome.status;
}

const struct locked_outcome *locked_get_last_outcome(void) {
    is_outcome_exposed = true;
    locked_last_status();
    return &last_error.outcome;
}

struct quoted_key locked_quote_key(struct locked_bytes key) {
    struct quoted_key quoted = {"\""};
    size_t consumed =
        locked_escape_text(key, "\"\\", quoted.text + 1, sizeof quoted.text - strlen("\"\"..."));
    size_t used = strlen(quoted.text);
    snprintf(quoted.text + used, sizeof quoted.text - used, "\"%s",
             consumed < key.size ? "..." : "");
    return quoted;
}

const char *locked_last_error(void) {
    return locked_last_status() == LOCKED_OK ? "" : last_error.text;
}

const char *locked_status_name(enum locked_status status) {
    return (size_t)status < COUNT_OF(statuses) ? statuses[status].name : "(no such status)";
}

void locked_last_error_save(struct last_error *saved) {
    *saved = last_error;
}

void locked_last_error_restore(const struct last_error *saved) {
    last_error = *saved;
}
