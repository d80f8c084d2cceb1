/* Converts arbitrary bytes to text that is safe to print. */
#ifndef LOCKED_CORE_ESCAPE_H
#define LOCKED_CORE_ESCAPE_H

#include <locked/base.h>

/* The largest size of the escaped form of `size` bytes, with its NUL. */
#define ESCAPED_SIZE(size) (4 * (size) + 1)

/* The size of the character that non-empty `bytes` start with, or 0 if that is not UTF-8, or is a
 * control character or one that reorders or breaks a line. */
size_t locked_get_printable_size(struct locked_bytes bytes);

/* Copies whole characters while they fit, and ends `out` with a NUL. Each byte that is not
 * printable becomes \xNN, and each one listed in `special` gets a backslash. Returns the number of
 * bytes consumed. */
size_t locked_escape_text(struct locked_bytes bytes, const char *special, char *out,
                          size_t capacity);

#endif
