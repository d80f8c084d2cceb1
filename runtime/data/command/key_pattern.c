#include "data/command/key_pattern.h"

#include <limits.h>
#include <locked/options.h>
#include <string.h>

#define DIGITS "0123456789"

struct conversion {
    char letter; /* '%' for "%%"; 0 if the conversion is not valid */
    bool has_alternate_form, has_precision;
    bool pads_left, pads_right;
};

/* A set of offsets into `key`: the ends of the prefixes that the pattern has matched so far. Only
 * the bits from `first` to `last` count, and there are none if `first` is larger. */
struct matcher {
    const char *key;
    size_t key_size;
    size_t first, last;
    unsigned char bits[(LOCKED_MAX_KEY_SIZE + 1) / CHAR_BIT + 1];
};

/* A `set` of nullptr has every byte. */
static bool is_in_set(const char *set, char byte) {
    return set == nullptr || (byte != '\0' && strchr(set, byte) != nullptr);
}

static struct locked_bytes skip_set(const char **cursor, const char *end, const char *set) {
    const char *start = *cursor;
    while (*cursor < end && is_in_set(set, **cursor))
        ++*cursor;
    return (struct locked_bytes){start, (size_t)(*cursor - start)};
}

static bool has_flag(struct locked_bytes flags, char flag) {
    return memchr(flags.data, flag, flags.size) != nullptr;
}

/* `*cursor` is after a percent sign, and moves past the conversion. */
static struct conversion parse_conversion(const char **cursor, const char *end) {
    if (*cursor < end && **cursor == '%')
        return (struct conversion){.letter = *(*cursor)++};
    struct locked_bytes flags = skip_set(cursor, end, "-+ #0");
    bool has_width = skip_set(cursor, end, DIGITS "*").size > 0;
    bool has_precision = skip_set(cursor, end, DIGITS ".*").size > 0;
    skip_set(cursor, end, "hljztL");
    if (*cursor == end || !is_in_set("diuoxXbBfFeEgGaAcs", **cursor))
        return (struct conversion){};
    return (struct conversion){.letter = *(*cursor)++,
                               .has_alternate_form = has_flag(flags, '#'),
                               .has_precision = has_precision,
                               .pads_left = has_width || has_flag(flags, ' '),
                               .pads_right = has_width};
}

static bool has_offset(const struct matcher *matcher, size_t offset) {
    return offset >= matcher->first && offset <= matcher->last &&
           (matcher->bits[offset / CHAR_BIT] & 1U << offset % CHAR_BIT) != 0;
}

static void set_offset(struct matcher *matcher, size_t offset, bool is_member) {
    unsigned char *byte = &matcher->bits[offset / CHAR_BIT];
    unsigned mask = 1U << offset % CHAR_BIT;
    *byte = (unsigned char)(is_member ? *byte | mask : *byte & ~mask);
}

/* Advances each offset over one byte that is in `set`, or equals `*literal` if that is given. */
static void advance_offsets(struct matcher *matcher, const char *set, const char *literal,
                            bool is_optional) {
    size_t first = SIZE_MAX, last = 0;
    for (size_t offset = matcher->last + 2; offset-- > matcher->first;) {
        bool is_member = is_optional && has_offset(matcher, offset);
        if (offset > 0 && offset <= matcher->key_size && has_offset(matcher, offset - 1)) {
            char byte = matcher->key[offset - 1];
            is_member |= literal != nullptr ? byte == *literal : is_in_set(set, byte);
        }
        set_offset(matcher, offset, is_member);
        first = is_member ? offset : first;
        last = is_member && offset > last ? offset : last;
    }
    matcher->first = first;
    matcher->last = last;
}

static void match_one(struct matcher *matcher, const char *set) {
    advance_offsets(matcher, set, nullptr, false);
}

static void match_optional(struct matcher *matcher, const char *set) {
    advance_offsets(matcher, set, nullptr, true);
}

static void match_zero_or_more(struct matcher *matcher, const char *set) {
    for (size_t offset = matcher->first; offset <= matcher->last && offset < matcher->key_size;
         offset++) {
        if (!has_offset(matcher, offset) || !is_in_set(set, matcher->key[offset]))
            continue;
        set_offset(matcher, offset + 1, true);
        matcher->last += offset == matcher->last;
    }
}

/* For a floating-point number, also the letters of "inf" and "nan", and of an exponent. */
static const char *get_digit_set(char letter) {
    static const struct {
        const char *letters, *digits;
    } sets[] = {{"diu", DIGITS},
                {"o", "01234567"},
                {"bB", "01"},
                {"x", DIGITS "abcdef"},
                {"X", DIGITS "ABCDEF"},
                {"fF", DIGITS ".infaINFA"},
                {"eEgG", DIGITS ".infaINFAeE+-"},
                {"aA", DIGITS ".inINabcdefABCDEFxXpP+-"}};
    size_t index = 0;
    while (!is_in_set(sets[index].letters, letter))
        index++;
    return sets[index].digits;
}

static void match_number(struct matcher *matcher, struct conversion conversion) {
    const char *digits = get_digit_set(conversion.letter);
    if (!is_in_set("uoxXbB", conversion.letter))
        match_optional(matcher, "+-");
    if (conversion.has_alternate_form && is_in_set("xXbB", conversion.letter)) {
        match_optional(matcher, "0");
        match_optional(matcher, "xXbB");
    }
    if (!conversion.has_precision) /* "%.0d" prints nothing for 0 */
        match_one(matcher, digits);
    match_zero_or_more(matcher, digits);
}

static void match_conversion(struct matcher *matcher, struct conversion conversion) {
    if (conversion.pads_left)
        match_zero_or_more(matcher, " ");
    if (conversion.letter == '%')
        match_one(matcher, "%");
    else if (conversion.letter == 'c')
        match_one(matcher, nullptr);
    else if (conversion.letter == 's')
        match_zero_or_more(matcher, nullptr);
    else if (conversion.letter != 0)
        match_number(matcher, conversion);
    if (conversion.pads_right)
        match_zero_or_more(matcher, " ");
}

bool locked_pattern_matches(struct locked_bytes pattern, struct locked_bytes key) {
    if (key.size > LOCKED_MAX_KEY_SIZE)
        return false;
    struct matcher matcher; /* an initializer would clear all 8 KiB for each key */
    matcher.key = key.data;
    matcher.key_size = key.size;
    matcher.first = matcher.last = 0;
    memset(matcher.bits, 0, (key.size + 1) / CHAR_BIT + 1);
    set_offset(&matcher, 0, true);
    const char *cursor = pattern.data, *end = cursor + pattern.size;
    while (cursor < end && matcher.first <= matcher.last) {
        const char *byte = cursor++;
        if (*byte == '%')
            match_conversion(&matcher, parse_conversion(&cursor, end));
        else
            advance_offsets(&matcher, nullptr, byte, false);
    }
    return has_offset(&matcher, key.size);
}

bool locked_pattern_validate(struct locked_bytes pattern, struct error *error) {
    const char *start = pattern.data, *cursor = start, *end = start + pattern.size;
    while (cursor < end) {
        ptrdiff_t offset = cursor - start;
        if (*cursor++ == '%' && parse_conversion(&cursor, end).letter == 0)
            return locked_fail(error, LOCKED_INVALID,
                               "the pattern %s has an unsupported conversion at offset %td; write "
                               "%%%% for a percent sign",
                               locked_quote_key(pattern).text, offset);
    }
    return true;
}

struct locked_bytes locked_pattern_get_prefix(struct locked_bytes pattern) {
    const char *percent = memchr(pattern.data, '%', pattern.size);
    if (percent != nullptr)
        pattern.size = (size_t)(percent - (const char *)pattern.data);
    return pattern;
}

char *locked_pattern_append_literal(char *output, struct locked_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = ((const char *)text.data)[i];
        *output++ = byte;
        if (byte == '%')
            *output++ = '%';
    }
    return output;
}
