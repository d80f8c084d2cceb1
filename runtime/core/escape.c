#include "core/escape.h"

#include <stdio.h>
#include <string.h>

static bool is_printable(uint32_t code_point) {
    bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    bool layout = (code_point >= 0x2028 && code_point <= 0x202e) ||
                  (code_point >= 0x2066 && code_point <= 0x2069);
    bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    return !control && !layout && !surrogate && code_point <= 0x10ffff;
}

/* mbrtowc() would answer for the program's locale, which is usually "C". */
size_t locked_get_printable_size(struct locked_bytes bytes) {
    static const uint32_t min_code_point[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = bytes.data;
    if (byte[0] < 0x80)
        return is_printable(byte[0]) ? 1 : 0;
    size_t size = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    if (byte[0] < 0xc0 || byte[0] >= 0xf8 || size > bytes.size)
        return 0;
    uint32_t code_point = byte[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << 6 | (byte[i] & 0x3fU);
    }
    return code_point >= min_code_point[size] && is_printable(code_point) ? size : 0;
}

size_t locked_escape_text(struct locked_bytes bytes, const char *special, char *out,
                          size_t capacity) {
    size_t consumed = 0;
    size_t used = 0;
    while (consumed < bytes.size) {
        const char *next = (const char *)bytes.data + consumed;
        size_t size = locked_get_printable_size((struct locked_bytes){next, bytes.size - consumed});
        char escaped[8];
        if (size == 0)
            snprintf(escaped, sizeof escaped, "\\x%02x", (unsigned char)*next);
        else
            snprintf(escaped, sizeof escaped, "%s%.*s",
                     strchr(special, *next) != nullptr ? "\\" : "", (int)size, next);
        size_t length = strlen(escaped);
        if (used + length >= capacity)
            break;
        memcpy(out + used, escaped, length);
        used += length;
        consumed += size == 0 ? 1 : size;
    }
    out[used] = '\0';
    return consumed;
}
