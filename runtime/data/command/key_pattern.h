/* Key patterns: printf formats in which each conversion matches any text that it can print. A
 * pattern and a key may contain NUL bytes. */
#ifndef LOCKED_DATA_COMMAND_KEY_PATTERN_H
#define LOCKED_DATA_COMMAND_KEY_PATTERN_H

#include <locked/base.h>

#include "core/error.h"

/* Fails with LOCKED_INVALID if a percent sign starts neither a conversion nor "%%". */
bool locked_pattern_validate(struct locked_bytes pattern, struct error *error);

/* Does not allocate. Takes time proportional to the product of the two sizes, at most. */
bool locked_pattern_matches(struct locked_bytes pattern, struct locked_bytes key);

/* The text before the first percent sign, with which every matching key starts. */
struct locked_bytes locked_pattern_get_prefix(struct locked_bytes pattern);

/* Writes a pattern that matches only `text`: at most twice its size. Returns the output's end. */
char *locked_pattern_append_literal(char *output, struct locked_bytes text);

#endif
