/* Checks that end the process. For any thread or child, and for set-up that must work. */
#ifndef LOCKED_SUPPORT_REQUIRE_H
#define LOCKED_SUPPORT_REQUIRE_H

#include <stddef.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : exit_with_error("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Prints a line and exits with status 99. */
_Noreturn void exit_with_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory, and formatted text. Free both with free(). */
void *allocate_zeroed(size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

#endif
