/* The inline functions with which woven code builds a key. Not for programs. Parameter names have a
 * prefix, so that no macro or global of the including file collides with them. */
#ifndef LOCKED_INTERNAL_KEY_PARTS_H
#define LOCKED_INTERNAL_KEY_PARTS_H

#include <locked/internal/woven.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Waggregate-return"

LOCKED_BEGIN_DECLS

/* The value of LOCKED_HEX. */
struct locked_hex {
    const void *data;
    size_t size;
};

LOCKED_END_DECLS

LOCKED_INLINE struct locked_hex locked_mark_hex(const void *locked_data, size_t locked_size) {
    struct locked_hex locked_result;
    locked_result.data = locked_data;
    locked_result.size = locked_size;
    return locked_result;
}

LOCKED_INLINE size_t locked_min_size(size_t locked_a, size_t locked_b) {
    return locked_a < locked_b ? locked_a : locked_b;
}

/* Refuses the call with LOCKED_INVALID, and returns false, if the pointer is NULL. */
LOCKED_INLINE bool locked_check_pointer(struct locked_guard *locked_guard,
                                        struct locked_call_site *locked_site,
                                        const volatile void *locked_pointer,
                                        const char *locked_expression) {
    if (locked_pointer == NULL)
        locked_refuse_null(locked_guard, locked_site, locked_expression);
    return locked_pointer != NULL;
}

LOCKED_INLINE struct locked_part locked_make_part(enum locked_part_type locked_type,
                                                  const void *locked_data, size_t locked_size,
                                                  unsigned long long locked_integer) {
    struct locked_part locked_result = {locked_type,    locked_data, locked_size,
                                        locked_integer, NULL,        0};
    return locked_result;
}

LOCKED_INLINE struct locked_part locked_set_format(const char *locked_format,
                                                   struct locked_part locked_number) {
    locked_number.format = locked_format;
    return locked_number;
}

/* As in printf, a negative width aligns left. */
LOCKED_INLINE struct locked_part locked_align_right(int locked_width,
                                                    struct locked_part locked_text) {
    locked_text.width = locked_width;
    return locked_text;
}

LOCKED_INLINE struct locked_part locked_align_left(int locked_width,
                                                   struct locked_part locked_text) {
    return locked_align_right(locked_width > 0 ? -locked_width : locked_width, locked_text);
}

LOCKED_INLINE struct locked_part locked_make_text(const char *locked_literal) {
    return locked_make_part(LOCKED_PART_TEXT, locked_literal, __builtin_strlen(locked_literal), 0);
}

LOCKED_INLINE struct locked_part locked_make_wildcard(const char *locked_conversion) {
    return locked_make_part(LOCKED_PART_PATTERN, locked_conversion, SIZE_MAX, 0);
}

LOCKED_INLINE struct locked_part locked_make_key_separator(void) {
    return locked_make_part(LOCKED_PART_NEXT_KEY, NULL, 0, 0);
}

LOCKED_INLINE struct locked_part locked_make_signed(long long locked_value) {
    return locked_make_part(LOCKED_PART_SIGNED, NULL, 0, (unsigned long long)locked_value);
}

LOCKED_INLINE struct locked_part locked_make_unsigned(unsigned long long locked_value) {
    return locked_make_part(LOCKED_PART_UNSIGNED, NULL, 0, locked_value);
}

LOCKED_INLINE struct locked_part locked_make_char(unsigned char locked_value) {
    return locked_make_part(LOCKED_PART_CHAR, NULL, 0, locked_value);
}

LOCKED_INLINE struct locked_part locked_make_real(const char *locked_format,
                                                  const long double *locked_value) {
    return locked_set_format(locked_format, locked_make_part(LOCKED_PART_REAL, locked_value, 0, 0));
}

LOCKED_INLINE struct locked_part locked_make_bounded_string(const void *locked_string,
                                                            size_t locked_max_size) {
    return locked_make_part(LOCKED_PART_STRING, locked_string, locked_max_size, 0);
}

LOCKED_INLINE struct locked_part locked_make_string(const void *locked_string) {
    return locked_make_bounded_string(locked_string, SIZE_MAX);
}

/* A size beyond the array's becomes SIZE_MAX, which the runtime refuses without reading. */
LOCKED_INLINE struct locked_part locked_make_bytes(const void *locked_data, size_t locked_size,
                                                   size_t locked_array_size) {
    return locked_make_part(LOCKED_PART_BYTES, locked_data,
                            locked_size <= locked_array_size ? locked_size : SIZE_MAX, 0);
}

LOCKED_INLINE struct locked_part locked_make_hex(struct locked_hex locked_bytes) {
    return locked_make_part(LOCKED_PART_HEX, locked_bytes.data, locked_bytes.size, 0);
}

/* Copies a number's format to the buffer, with the width and the precision in place of its stars,
 * and returns the buffer. As in printf, a negative precision counts as none. */
LOCKED_INLINE const char *locked_replace_stars(char *locked_buffer, const char *locked_format,
                                               int locked_width, size_t locked_precision) {
    char *locked_output = locked_buffer;
    for (; *locked_format; locked_format++) {
        if (*locked_format != '*')
            *locked_output++ = *locked_format;
        else if (locked_format[-1] != '.' && locked_width != 0)
            locked_output += __builtin_snprintf(locked_output, 24, "%d", locked_width);
        else if (locked_format[-1] == '.' && locked_precision <= SIZE_MAX / 2)
            locked_output += __builtin_snprintf(locked_output, 24, "%zu", locked_precision);
        else if (locked_format[-1] == '.')
            locked_output--;
    }
    *locked_output = '\0';
    return locked_buffer;
}

#pragma GCC diagnostic pop

#endif
