#include "guard/key_format.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/bytes.h"

__attribute__((format(printf, 3, 0))) static bool
append_printed(struct key_list *keys, struct error *error, const char *format, va_list arguments) {
    char text[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(text, sizeof text, format, arguments);
    char *space = nullptr;
    if (size < 0)
        locked_fail(error, LOCKED_INVALID, "a key cannot be formatted");
    else
        space = locked_key_extend(keys, (size_t)size, error);
    if (space != nullptr && (size_t)size < sizeof text)
        memcpy(space, text, (size_t)size);
    else if (space != nullptr)
        (void)vsnprintf(space, (size_t)size + 1, format, again);
    va_end(again);
    return space != nullptr;
}

/* Every process must spell a key alike, whatever its locale. */
__attribute__((format(printf, 3, 0))) static bool append_in_c_locale(struct key_list *keys,
                                                                     struct error *error,
                                                                     const char *format,
                                                                     va_list arguments) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0)
        return locked_fail_no_memory(error);
    locale_t own = uselocale(plain);
    bool appended = append_printed(keys, error, format, arguments);
    uselocale(own);
    freelocale(plain);
    return appended;
}

/* The generator has checked `format` against the one argument. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static bool append_formatted(struct key_list *keys, struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool appended = append_in_c_locale(keys, error, format, arguments);
    va_end(arguments);
    return appended;
}
#pragma GCC diagnostic pop

static bool append_spaces(struct key_list *keys, size_t count, struct error *error) {
    char *space = locked_key_extend(keys, count, error);
    if (space != nullptr)
        memset(space, ' ', count);
    return space != nullptr;
}

static bool append_hex(struct key_list *keys, struct locked_bytes bytes, struct error *error) {
    size_t size = bytes.size > LOCKED_MAX_KEY_SIZE ? SIZE_MAX : 2 * bytes.size;
    char *space = locked_key_extend(keys, size, error);
    const unsigned char *data = bytes.data;
    for (size_t i = 0; space != nullptr && i < size; i++)
        space[i] = "0123456789abcdef"[i % 2 == 0 ? data[i / 2] >> 4 : data[i / 2] & 15];
    return space != nullptr;
}

static bool append_padded(struct key_list *keys, const struct locked_part *part,
                          struct locked_bytes bytes, struct error *error) {
    bool is_hex = part->type == LOCKED_PART_HEX;
    size_t width = (size_t)llabs(part->width), size = is_hex ? 2 * bytes.size : bytes.size;
    size_t padding = width > size ? width - size : 0;
    return (part->width <= 0 || append_spaces(keys, padding, error)) &&
           (is_hex ? append_hex : locked_key_append)(keys, bytes, error) &&
           (part->width >= 0 || append_spaces(keys, padding, error));
}

static bool append_data(struct key_list *keys, const struct locked_part *part,
                        struct error *error) {
    if (part->data == nullptr)
        return locked_fail(error, LOCKED_INVALID, "a string or buffer for the key is NULL");
    size_t size = part->size;
    if (part->type == LOCKED_PART_STRING || part->type == LOCKED_PART_PATTERN)
        size = strnlen(part->data, size > LOCKED_MAX_KEY_SIZE ? LOCKED_MAX_KEY_SIZE + 1 : size);
    return append_padded(keys, part, (struct locked_bytes){part->data, size}, error);
}

static bool append_part(struct key_list *keys, const struct locked_part *part,
                        struct error *error) {
    char text[DECIMAL_SIZE];
    switch (part->type) {
    case LOCKED_PART_TEXT:
        return locked_key_append(keys, (struct locked_bytes){part->data, part->size}, error);
    case LOCKED_PART_SIGNED:
        if (part->format != nullptr)
            return append_formatted(keys, error, part->format, (long long)part->integer);
        return locked_key_append(keys, format_signed((int64_t)part->integer, text), error);
    case LOCKED_PART_UNSIGNED:
        if (part->format != nullptr)
            return append_formatted(keys, error, part->format, part->integer);
        return locked_key_append(keys, format_unsigned(part->integer, text), error);
    case LOCKED_PART_CHAR:
        text[0] = (char)part->integer;
        return append_padded(keys, part, (struct locked_bytes){text, 1}, error);
    case LOCKED_PART_REAL:
        if (strchr(part->format, 'L') != nullptr)
            return append_formatted(keys, error, part->format, *(const long double *)part->data);
        return append_formatted(keys, error, part->format,
                                (double)*(const long double *)part->data);
    case LOCKED_PART_NEXT_KEY:
        locked_key_end(keys);
        return locked_key_begin(keys, error);
    default:
        return append_data(keys, part, error);
    }
}

bool locked_keys_from_parts(struct key_list *keys, const struct locked_part *parts, size_t count,
                            struct error *error) {
    if (!locked_key_begin(keys, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!append_part(keys, &parts[i], error))
            return false;
    locked_key_end(keys);
    return true;
}

/* The length modifier of the conversion whose percent sign precedes `at`. */
static const char *find_length_modifier(const char *at) {
    return at + strspn(at, "0123456789$-+ #'I*.");
}

/* C23's wN and wfN, or a decimal floating type's H, D or DD. glibc before 2.38 prints these as
 * text, which would give every value one key and shift the arguments after it. */
static const char *find_c23_modifier(const char *format) {
    while ((format = strchr(format, '%')) != nullptr) {
        format = find_length_modifier(format + 1);
        if (*format == 'w' || *format == 'H' || *format == 'D')
            return format;
        format += *format == '%';
    }
    return nullptr;
}

#define MODIFIER_OF(type) \
    _Generic((type)0, signed char: "hh", short: "h", int: "", long: "l", long long: "ll")

/* Replaces each wN and wfN in `format` with the C99 modifier of its type, which is never longer. */
static bool replace_c23_modifiers(char *format, struct error *error) {
    static const struct {
        const char *c23, *c99;
    } modifiers[] = {{"w8", MODIFIER_OF(int8_t)},         {"w16", MODIFIER_OF(int16_t)},
                     {"w32", MODIFIER_OF(int32_t)},       {"w64", MODIFIER_OF(int64_t)},
                     {"wf8", MODIFIER_OF(int_fast8_t)},   {"wf16", MODIFIER_OF(int_fast16_t)},
                     {"wf32", MODIFIER_OF(int_fast32_t)}, {"wf64", MODIFIER_OF(int_fast64_t)}};
    constexpr size_t MODIFIER_COUNT = sizeof modifiers / sizeof *modifiers;
    char *output = format;
    for (const char *input = format;;) {
        const char *found = find_c23_modifier(input);
        size_t literal_size = found != nullptr ? (size_t)(found - input) : strlen(input) + 1;
        output = (char *)memmove(output, input, literal_size) + literal_size;
        if (found == nullptr)
            return true;
        size_t size = strspn(found, "wf0123456789"), index = 0;
        while (index < MODIFIER_COUNT && (strlen(modifiers[index].c23) != size ||
                                          strncmp(found, modifiers[index].c23, size) != 0))
            index++;
        if (index == MODIFIER_COUNT || found[size] == '\0' || !strchr("bBdiouxX", found[size]))
            return locked_fail(error, LOCKED_INVALID,
                               "a key format has an unsupported length modifier at '%.8s'", found);
        output = mempcpy(output, modifiers[index].c99, strlen(modifiers[index].c99));
        input = found + size;
    }
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
__attribute__((format(printf, 3, 0))) static bool append_c23_format(struct key_list *keys,
                                                                    struct error *error,
                                                                    const char *format,
                                                                    va_list arguments) {
    if (find_c23_modifier(format) == nullptr)
        return append_in_c_locale(keys, error, format, arguments);
    char *copy = strdup(format);
    if (copy == nullptr)
        return locked_fail_no_memory(error);
    bool appended =
        replace_c23_modifiers(copy, error) && append_in_c_locale(keys, error, copy, arguments);
    free(copy);
    return appended;
}
#pragma GCC diagnostic pop

bool locked_key_from_format(struct key_list *keys, struct error *error, const char *format,
                            va_list arguments) {
    if (!locked_key_begin(keys, error) || !append_c23_format(keys, error, format, arguments))
        return false;
    locked_key_end(keys);
    return true;
}
