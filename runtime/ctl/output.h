/* Error messages, text and JSON. Control characters are escaped, so that a key cannot send commands
 * to the terminal. */
#ifndef LOCKED_CTL_OUTPUT_H
#define LOCKED_CTL_OUTPUT_H

#include <jansson.h>

#include <locked/base.h>

#include "ctl/commands.h"

/* Prints one line on stderr, and returns `exit_code`. */
[[gnu::format(printf, 2, 3)]] int print_error(int exit_code, const char *format, ...);

/* Print `failure`, or the error of this thread's last library call, and return the exit code for
 * its status. */
int report_failure(const struct error *error);
int report_last_error(void);

/* Prints `question` on stderr, and reads the answer from stdin. Returns EXIT_OK for yes. */
int ask_for_confirmation(const char *question);

/* Returns `allocated`, or exits with an error message if it is nullptr. */
[[gnu::returns_nonnull]] void *check_allocation(void *allocated);

/* Returns a copy of `bytes` with a NUL after it. The caller frees the result. */
[[gnu::returns_nonnull]] char *copy_bytes(struct locked_bytes bytes);

/* Returns the array `items`, which only this function allocates, with room for `count` + 1. */
[[gnu::returns_nonnull]] void *reserve_item(void *items, size_t count, size_t item_size);

/* asprintf() that exits on failure. The caller frees the result. */
[[gnu::format(printf, 1, 2), gnu::returns_nonnull]] char *format_string(const char *format, ...);

/* Returns `bytes` with \xNN for each unprintable byte, and a backslash before each character in
 * `special`. The caller frees the result. */
[[gnu::returns_nonnull]] char *escape_bytes(struct locked_bytes bytes, const char *special);

/* Prints `bytes` with unprintable bytes and backslashes escaped. */
void print_bytes(FILE *out, struct locked_bytes bytes);

/* A JSON string of `bytes` if they are valid UTF-8, and otherwise of their escaped form. */
json_t *bytes_to_json(struct locked_bytes bytes);

/* Prints `value` on stdout with no line break, and releases it. */
void print_json(json_t *value);

#endif
