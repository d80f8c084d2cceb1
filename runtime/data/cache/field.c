/* Integers are written without stdio, which would cost more than all the rest of a local hit. */
#include "data/cache/field.h"

#include <stdio.h>
#include <stdlib.h>

#include "data/command/command.h"

/* For one argument, or for the size and byte order. The longest is a 128-bit long double. */
constexpr size_t MAX_ITEM_SIZE = 48;

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define BYTE_ORDER_TEXT LITERAL("1234")
#else
#define BYTE_ORDER_TEXT LITERAL("4321")
#endif

static char *append_bytes(char *end, char separator, struct locked_bytes bytes) {
    *end++ = separator;
    memcpy(end, bytes.data, bytes.size);
    return end + bytes.size;
}

static char *append_number(char *end, uint64_t value) {
    return append_bytes(end, ' ', UNSIGNED(value));
}

static char *append_hexadecimal(char *end, unsigned long long value) {
    int shift = 0;
    while (value >> shift > 0xf)
        shift += 4;
    for (*end++ = ' '; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[value >> shift & 0xf];
    return end;
}

/* Writes what the key's text may not determine: an argument's length, or its exact value. */
static char *append_argument(char *end, const struct locked_part *part) {
    if (part->type == LOCKED_PART_STRING)
        return append_number(end, strnlen(part->data, part->size < LOCKED_MAX_KEY_SIZE
                                                          ? part->size
                                                          : LOCKED_MAX_KEY_SIZE));
    if (part->type == LOCKED_PART_BYTES || part->type == LOCKED_PART_HEX)
        return append_number(end, part->size);
    if (part->type == LOCKED_PART_REAL)
        return end + snprintf(end, MAX_ITEM_SIZE, " %La", *(const long double *)part->data);
    return part->type != LOCKED_PART_TEXT ? append_hexadecimal(end, part->integer) : end;
}

static bool reserve_capacity(struct field_buffer *buffer, size_t capacity) {
    if (capacity <= buffer->capacity)
        return true;
    char *data = realloc(buffer->data, capacity);
    if (data != nullptr)
        *buffer = (struct field_buffer){data, capacity};
    return data != nullptr;
}

struct locked_bytes locked_cache_build_field(struct field_buffer *buffer,
                                             const struct locked_lookup *lookup,
                                             const struct locked_codec *codec,
                                             const struct locked_part *parts, size_t part_count) {
    struct locked_bytes format = to_bytes(lookup->format);
    struct locked_bytes codec_name = codec != nullptr ? to_bytes(codec->name) : LITERAL("");
    if (!reserve_capacity(buffer, format.size + codec_name.size + (part_count + 1) * MAX_ITEM_SIZE))
        return (struct locked_bytes){};
    char *end = append_bytes(buffer->data, '=', format);
    if (codec != nullptr)
        end = append_bytes(end, ' ', codec_name);
    else
        end = append_bytes(append_number(end, lookup->size), '/', BYTE_ORDER_TEXT);
    for (size_t i = 0; i < part_count; i++)
        end = append_argument(end, &parts[i]);
    return (struct locked_bytes){buffer->data, (size_t)(end - buffer->data)};
}
