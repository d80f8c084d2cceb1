/* Builds phrases such as "a, b or c" for error messages. */
#ifndef LOCKED_CONFIG_WORD_LIST_H
#define LOCKED_CONFIG_WORD_LIST_H

#include <stdio.h>
#include <string.h>

/* Appends `word` to the string in `text`, and truncates the result to `capacity`. */
static inline void append_alternative(char *text, size_t capacity, const char *word, bool is_last) {
    size_t length = strlen(text);
    const char *separator = is_last ? " or " : ", ";
    snprintf(text + length, capacity - length, "%s%s", length > 0 ? separator : "", word);
}

#endif
