#include "lexer/literal.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

constexpr uint32_t LAST_CODE_POINT = 0x10ffff;

bool is_string_literal(struct span span) {
    for (const struct token *token = span.begin; token < span.end; token++) {
        bool is_prefix = token_is(token, "u8") && token + 1 < span.end && !token[1].spaced;
        if (token->kind != TOKEN_STRING && !is_prefix)
            return false;
    }
    return span.begin < span.end;
}

/* Reads up to `most` digits and returns how many there were. The value saturates. */
static size_t read_digits(const char **at, unsigned base, size_t max_count, uint32_t *value) {
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    const char *digit;
    *value = 0;
    for (; count < max_count && (digit = memchr(digits, tolower((unsigned char)**at), base));
         count++) {
        if (*value <= LAST_CODE_POINT)
            *value = *value * base + (uint32_t)(digit - digits);
        ++*at;
    }
    return count;
}

static size_t encode_utf8(uint32_t code, unsigned char *bytes) {
    if (code > LAST_CODE_POINT || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
    bytes[0] = (unsigned char)(lead[size] | code);
    return size;
}

/* Decodes what follows a backslash into at most four bytes. Returns their number, 0 if invalid. */
static size_t decode_escape(const char **at, unsigned char *bytes) {
    static const char names[] = "abefnrtv\\'\"?", meanings[] = "\a\b\033\f\n\r\t\v\\'\"?";
    uint32_t value;
    if (read_digits(at, 8, 3, &value) == 0) {
        char name = *(*at)++;
        const char *simple = memchr(names, name, sizeof names - 1);
        if (name == 'u' || name == 'U') {
            size_t length = name == 'u' ? 4 : 8;
            return read_digits(at, 16, length, &value) == length ? encode_utf8(value, bytes) : 0;
        }
        if (simple)
            value = (uint32_t)meanings[simple - names];
        else if (name != 'x' || read_digits(at, 16, SIZE_MAX, &value) == 0)
            return 0;
    }
    bytes[0] = (unsigned char)value;
    return value <= UINT8_MAX;
}

static bool decode_token(struct arena *arena, const struct token *token, struct literal *literal) {
    const char *at = token->text + 1;
    while (*at && *at != '"') {
        size_t offset = token->offset + (size_t)(at - token->text);
        unsigned char bytes[4] = {(unsigned char)*at};
        size_t size = *at++ == '\\' ? decode_escape(&at, bytes) : 1;
        if (size == 0)
            return false;
        for (size_t i = 0; i < size; i++) {
            APPEND(arena, literal->bytes, (char)bytes[i]);
            APPEND(arena, literal->offsets, offset);
        }
    }
    return true;
}

const struct token *literal_decode(struct arena *arena, struct span span, struct literal *literal) {
    *literal = (struct literal){};
    for (const struct token *token = span.begin; token < span.end; token++)
        if (token->kind == TOKEN_STRING && !decode_token(arena, token, literal))
            return token;
    APPEND(arena, literal->bytes, '\0');
    APPEND(arena, literal->offsets, span.end[-1].end - 1);
    return nullptr;
}

/* The size of the well-formed multi-byte character at `bytes`, or 0. */
static size_t get_utf8_size(const unsigned char *bytes, size_t available) {
    size_t size = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (size > available)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    unsigned char encoded[4];
    return encode_utf8(code, encoded) == size && !memcmp(encoded, bytes, size) ? size : 0;
}

const char *literal_quote(struct arena *arena, const char *bytes, size_t size) {
    const unsigned char *text = (const unsigned char *)bytes;
    char *quoted = arena_alloc(arena, 4 * size + 3), *end = quoted;
    *end++ = '"';
    for (size_t i = 0; i < size; i++) {
        size_t character_size = get_utf8_size(text + i, size - i);
        bool could_be_trigraph = text[i] == '?' && i > 0 && text[i - 1] == '?';
        if (character_size > 0) {
            end = mempcpy(end, text + i, character_size);
            i += character_size - 1;
        } else if (text[i] == '"' || text[i] == '\\' || could_be_trigraph) {
            *end++ = '\\';
            *end++ = bytes[i];
        } else if (isprint(text[i])) {
            *end++ = bytes[i];
        } else {
            end += snprintf(end, sizeof "\\377", "\\%03o", text[i]);
        }
    }
    *end = '"';
    return quoted;
}
