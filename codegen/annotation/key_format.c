#include "annotation/key_format.h"

#include <ctype.h>
#include <string.h>

#include <locked/options.h>

#include "lexer/literal.h"

/* A longer modifier comes before one that it starts with. */
const struct length key_lengths[LENGTH_COUNT] = {
    [LENGTH_CHAR] = {"hh", "signed char", "unsigned char"},
    [LENGTH_SHORT] = {"h", "short", "unsigned short"},
    [LENGTH_LONG_LONG] = {"ll", "long long", "unsigned long long"},
    [LENGTH_LONG] = {"l", "long", "unsigned long"},
    [LENGTH_MAX] = {"j", "intmax_t", "uintmax_t"},
    [LENGTH_SIZE] = {"z", "ptrdiff_t", "size_t"},
    [LENGTH_DIFFERENCE] = {"t", "ptrdiff_t", "size_t"},
    [LENGTH_LONG_REAL] = {"L", nullptr, nullptr},
    [LENGTH_NONE] = {"", "int", "unsigned"},
};

/* Saturates just above the largest key. */
static int read_amount(const char **at) {
    if (**at == '*') {
        ++*at;
        return AMOUNT_FROM_ARGUMENT;
    }
    if (!isdigit((unsigned char)**at))
        return AMOUNT_ABSENT;
    int amount = 0;
    for (; isdigit((unsigned char)**at); ++*at)
        if (amount <= LOCKED_MAX_KEY_SIZE)
            amount = amount * 10 + (**at - '0');
    return amount;
}

static enum length_id read_length(const char **at) {
    enum length_id id = 0;
    while (strncmp(*at, key_lengths[id].modifier, strlen(key_lengths[id].modifier)) != 0)
        id++;
    *at += strlen(key_lengths[id].modifier);
    return id;
}

/* C23's wN and wfN name types that other modifiers name too, in glibc's ABI. */
static bool read_width_modifier(const char **at, enum length_id *length) {
    static const struct {
        const char *modifier;
        enum length_id length;
    } aliases[] = {{"w8", LENGTH_CHAR},       {"w16", LENGTH_SHORT},     {"w32", LENGTH_NONE},
                   {"w64", LENGTH_LONG_LONG}, {"wf8", LENGTH_CHAR},      {"wf16", LENGTH_LONG},
                   {"wf32", LENGTH_LONG},     {"wf64", LENGTH_LONG_LONG}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        size_t size = strlen(aliases[i].modifier);
        if (strncmp(*at, aliases[i].modifier, size) == 0 && (*at)[size] &&
            strchr("bBdiouxX", (*at)[size])) {
            *at += size;
            *length = aliases[i].length;
            return true;
        }
    }
    return false;
}

static enum segment_type classify_conversion(char letter) {
    static const char *const letters[] = {[SEGMENT_SIGNED] = "di",
                                          [SEGMENT_UNSIGNED] = "bBouxX",
                                          [SEGMENT_REAL] = "aAeEfFgG",
                                          [SEGMENT_CHAR] = "c",
                                          [SEGMENT_STRING] = "s"};
    for (enum segment_type type = SEGMENT_SIGNED; letter && type <= SEGMENT_STRING; type++)
        if (strchr(letters[type], letter))
            return type;
    return SEGMENT_TEXT;
}

/* `*at` is the percent sign. */
static struct segment read_conversion(struct arena *arena, const char **at) {
    const char *start = (*at)++;
    struct segment segment = {.precision = AMOUNT_ABSENT};
    size_t flag_count = strspn(*at, "-+ #0");
    segment.flags = arena_copy(arena, *at, flag_count);
    *at += flag_count;
    segment.width = read_amount(at);
    if (**at == '.') {
        ++*at;
        segment.precision = read_amount(at);
        if (segment.precision == AMOUNT_ABSENT)
            segment.precision = 0;
    }
    if (!read_width_modifier(at, &segment.length))
        segment.length = read_length(at);
    segment.letter = **at;
    *at += **at != '\0';
    segment.type = classify_conversion(segment.letter);
    segment.text = arena_copy(arena, start, (size_t)(*at - start));
    return segment;
}

static const char *describe_invalid_letter(char letter) {
    switch (letter) {
    case 'n':
        return "writes to memory and is not allowed in a key; remove it";
    case 'p':
        return "is an address, which differs between processes; use an id that they share";
    case 'w':
        return "needs a width of 8, 16, 32 or 64 and an integer conversion, as in %w64d";
    case '$':
        return "numbers its argument; order the expressions in args= instead";
    case '\'':
        return "depends on the locale, which differs between processes; remove the apostrophe";
    default:
        return "is not a conversion that a key can use; write %% for a percent sign";
    }
}

static const char *find_conversion_error(const struct segment *segment) {
    if (segment->type == SEGMENT_TEXT)
        return describe_invalid_letter(segment->letter);
    if (segment->width > LOCKED_MAX_KEY_SIZE || segment->precision > LOCKED_MAX_KEY_SIZE)
        return "is wider than the 64 KiB that a key may have";
    if (segment->type == SEGMENT_CHAR || segment->type == SEGMENT_STRING) {
        if (segment->length != LENGTH_NONE)
            return "takes wide characters, whose bytes depend on the locale; pass UTF-8 to %s";
        if (segment->flags[strspn(segment->flags, "-")] ||
            (segment->type == SEGMENT_CHAR && segment->precision != AMOUNT_ABSENT))
            return "has a flag or precision that printf does not define for it; remove that";
        return nullptr;
    }
    bool suits_real = segment->length == LENGTH_NONE || segment->length == LENGTH_LONG ||
                      segment->length == LENGTH_LONG_REAL;
    if (segment->type == SEGMENT_REAL ? !suits_real : segment->length == LENGTH_LONG_REAL)
        return "has a length modifier that printf does not define for it; change or remove that";
    return nullptr;
}

static struct segment read_text(struct arena *arena, const char **at) {
    const char *end = *at;
    while (*end && (*end != '%' || end[1] == '%'))
        end += *end == '%' ? 2 : 1;
    char *text = arena_alloc(arena, (size_t)(end - *at) + 1);
    for (char *out = text; *at < end; *at += **at == '%' ? 2 : 1)
        *out++ = **at;
    return (struct segment){.type = SEGMENT_TEXT, .text = text};
}

static bool parse_segments(struct diagnostics *diagnostics, const struct literal *literal,
                           size_t *next_argument, struct key *key) {
    bool is_valid = true;
    for (const char *at = key->format; *at;) {
        size_t offset = literal->offsets.items[at - key->format];
        bool is_conversion = at[0] == '%' && at[1] != '%';
        struct segment segment =
            (is_conversion ? read_conversion : read_text)(diagnostics->arena, &at);
        segment.offset = offset;
        if (is_conversion) {
            const char *error = find_conversion_error(&segment);
            if (error)
                diagnostics_report(diagnostics, offset, "'%s' %s", segment.text, error);
            is_valid &= !error;
            segment.first_argument = *next_argument;
            *next_argument += segment.width == AMOUNT_FROM_ARGUMENT;
            *next_argument += segment.precision == AMOUNT_FROM_ARGUMENT;
            segment.argument = (*next_argument)++;
        }
        APPEND(diagnostics->arena, key->segments, segment);
    }
    return is_valid;
}

static const char *decode_format(struct arena *arena, struct span tokens, struct literal *literal) {
    if (!is_string_literal(tokens))
        return "a key must be a string literal, or a macro for one; for text known only at run "
               "time, write keys=\"%s\", args=(text)";
    if (literal_decode(arena, tokens, literal))
        return "this key has an escape sequence that C does not define";
    size_t size = literal->bytes.count - 1;
    if (size == 0)
        return "a key cannot be empty; leave keys= out to use the function's name";
    if (strlen(literal->bytes.items) != size)
        return "a NUL would end this format early; pass binary data through %.*s or LOCKED_HEX";
    if (size > LOCKED_MAX_KEY_SIZE)
        return "this key is longer than the 64 KiB that a key may have";
    return nullptr;
}

bool key_parse(struct diagnostics *diagnostics, struct span written, struct span expanded,
               size_t *next_argument, struct key *key) {
    struct arena *arena = diagnostics->arena;
    bool is_plain = is_string_literal(written);
    struct literal literal;
    const char *error =
        decode_format(arena, is_plain ? written : span_strip_parentheses(expanded), &literal);
    if (error) {
        diagnostics_report(diagnostics, written.begin->offset, "%s", error);
        return false;
    }
    if (!is_plain)
        EACH(offset, literal.offsets)
            *offset = written.begin->offset;

    *key = (struct key){.format = literal.bytes.items};
    return parse_segments(diagnostics, &literal, next_argument, key);
}

struct key make_text_key(struct arena *arena, const char *text) {
    struct key key = {.format = text};
    APPEND(arena, key.segments, (struct segment){.type = SEGMENT_TEXT, .text = text});
    return key;
}
