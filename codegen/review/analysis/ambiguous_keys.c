/* Finds key formats that print the same key for different arguments. */
#include <ctype.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

/* The literal text between two conversions of variable width. */
struct separator {
    bool has_non_digit, has_alphanumeric;
};

static void scan_separator(struct separator *separator, const char *text) {
    for (; *text; text++) {
        separator->has_non_digit |= !isdigit((unsigned char)*text);
        separator->has_alphanumeric |= isalnum((unsigned char)*text) != 0;
    }
}

/* Why the boundary between two of the key's arguments can move, or NULL. Strings around a word, as
 * in "tenant:%s:user:%s", are unlikely to contain that word, and pass. */
static const char *find_ambiguity(const struct site_key *key) {
    const struct key_segment *previous = nullptr;
    struct separator separator = {};
    EACH(segment, key->segments) {
        if (segment->text)
            scan_separator(&separator, segment->text);
        if (segment->text || segment->has_fixed_width)
            continue;
        if (previous && !separator.has_non_digit)
            return "nothing separates two of its conversions; put a character such as ':' between "
                   "them";
        if (previous && previous->is_string && segment->is_string && !separator.has_alphanumeric)
            return "either string may contain the separator; print the first one's length before "
                   "it, or use LOCKED_HEX";
        /* In "%zu:%s:%s", the number can be the length that makes the key unambiguous. */
        bool is_length_prefixed = previous && previous->is_size && segment->is_string;
        previous = is_length_prefixed ? nullptr : segment;
        separator = (struct separator){};
    }
    return nullptr;
}

/* The cause is the format, so one finding and one accepting comment cover all of its uses. */
static void check_pattern(struct program *program, const struct pattern *pattern) {
    struct arena *arena = &program->arena;
    struct finding finding = {.check = CHECK_AMBIGUOUS_KEY, .is_warning = true};
    EACH(entry, pattern->uses) {
        const struct site_key *key = *entry;
        const char *cause = find_ambiguity(key);
        /* With all=true, every key that the format can print is meant. */
        if (!cause || key->operation->site->settings[OPTION_ALL].constant != 0)
            continue;
        if (!finding.message) {
            finding.location = key->operation->location;
            finding.message =
                arena_printf(arena, "different arguments can print the same key with '%s': %s",
                             key->format, cause);
        }
        if (!finding.reason)
            finding.reason = get_suppression(key->operation, CHECK_AMBIGUOUS_KEY);
        if (finding.path.count < MAX_CALLS_SHOWN)
            APPEND(arena, finding.path, make_key_note(arena, key, "uses"));
    }
    if (finding.message)
        APPEND(arena, program->findings, finding);
}

void find_ambiguous_keys(struct program *program) {
    EACH(pattern, program->patterns)
        check_pattern(program, pattern);
}
