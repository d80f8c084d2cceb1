/* Small helpers for borrowed bytes. */
#ifndef LOCKED_CORE_BYTES_H
#define LOCKED_CORE_BYTES_H

#include <string.h>

#include <locked/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define DECIMAL_SIZE 20 /* any 64-bit integer, with its sign */

static inline struct locked_bytes to_bytes(const char *text) {
    return (struct locked_bytes){text, strlen(text)};
}

static inline bool bytes_equal(struct locked_bytes a, struct locked_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Writes decimal text without a NUL at the end of `buffer`. snprintf() would cost as much as a
 * whole reentrant acquisition. */
static inline struct locked_bytes format_unsigned(uint64_t value, char buffer[DECIMAL_SIZE]) {
    size_t start = DECIMAL_SIZE;
    do {
        buffer[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value != 0);
    return (struct locked_bytes){buffer + start, DECIMAL_SIZE - start};
}

static inline struct locked_bytes format_signed(int64_t value, char buffer[DECIMAL_SIZE]) {
    if (value >= 0)
        return format_unsigned((uint64_t)value, buffer);
    size_t size = format_unsigned(0 - (uint64_t)value, buffer).size + 1;
    buffer[DECIMAL_SIZE - size] = '-';
    return (struct locked_bytes){buffer + DECIMAL_SIZE - size, size};
}

#endif
