/* lockedctl's commands, their parsed arguments and their exit codes. */
#ifndef LOCKED_CTL_COMMANDS_H
#define LOCKED_CTL_COMMANDS_H

#include <locked/options.h>

#include "core/error.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_NEGATIVE = 1, /* not held, not confirmed, held by another owner, or a check failed */
    EXIT_USAGE = 2,
    EXIT_UNAVAILABLE = 69,
    EXIT_OUTPUT = 74,
    EXIT_LOST = 75,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128 /* plus the signal number */
};

struct arguments {
    const char *operand; /* the key or pattern, or nullptr */
    char **program;      /* CMD and its arguments, terminated by nullptr */
    const char *url_file;
    const char *url; /* for the commands that accept --url-file */
    bool json;
    bool yes;
    int64_t interval_ms;
    int64_t min_age_ms; /* -1 without --older-than */
    int64_t busy_exit_code;
    struct locked_options lock;
};

/* Each returns the exit code. */
int execute_list(const struct arguments *arguments);
int execute_show(const struct arguments *arguments);
int execute_watch(const struct arguments *arguments);
int execute_unlock(const struct arguments *arguments);
int execute_record(const struct arguments *arguments);
int execute_records(const struct arguments *arguments);
int execute_clear(const struct arguments *arguments);
int execute_run(const struct arguments *arguments);
int execute_doctor(const struct arguments *arguments);
int execute_sandbox(const struct arguments *arguments);

#endif
