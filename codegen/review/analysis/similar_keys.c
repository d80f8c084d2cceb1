/* Finds keys that look as if they were meant to be equal, but are not. */
#include <ctype.h>
#include <string.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

constexpr size_t MAX_TYPO_FORMAT_SIZE = 128; /* longer formats are not searched for typos */
constexpr size_t MIN_WORD_SIZE = 4;          /* shorter words often differ by one letter */

/* Patterns that share a signature are compared with each other, which avoids comparing all pairs.
 */
struct signature {
    const char *text;
    const struct pattern *pattern;
};

typedef LIST(struct signature) signature_list;

static const struct site_key *get_key(const struct pattern *pattern) {
    return pattern->uses.items[0];
}

static void report_pair(struct program *program, const struct site_key *key,
                        const struct site_key *other, const char *difference, bool is_warning) {
    struct arena *arena = &program->arena;
    const char *message = arena_printf(
        arena, "'%s' in '%s' and '%s' in '%s' %s, so they name different keys; use one format",
        key->format, key->operation->function->name, other->format,
        other->operation->function->name, difference);
    struct finding finding = make_pair_finding(arena, CHECK_SIMILAR_KEY, key, other, message);
    finding.is_warning = is_warning;
    APPEND(arena, program->findings, finding);
}

static bool is_accepted(const struct site_key *key) {
    return get_suppression(key->operation, CHECK_SIMILAR_KEY) != nullptr;
}

/* A string may hold a number in any notation, so a difference in which one takes part is only a
 * suspicion. */
static bool has_numeric_difference(const struct site_key *a, const struct site_key *b) {
    for (size_t i = 0; i < a->segments.count && i < b->segments.count; i++) {
        const struct key_segment *first = &a->segments.items[i], *second = &b->segments.items[i];
        if (!first->text && !second->text && !first->is_string && !second->is_string &&
            strcmp(first->notation, second->notation) != 0)
            return true;
    }
    return false;
}

/* Compares each use with the first that no comment accepts. */
static void compare_notations(struct program *program, const struct pattern *pattern) {
    const struct site_key *reference = get_key(pattern);
    EACH(key, pattern->uses)
        if (is_accepted(reference) && !is_accepted(*key))
            reference = *key;
    EACH(key, pattern->uses)
        if (strcmp((*key)->notation, reference->notation) != 0)
            report_pair(program, *key, reference, "print the same value differently",
                        !has_numeric_difference(*key, reference));
}

/* Whether the letter at `index` is text, and not the s of a normalized conversion. */
static bool is_text_letter(const char *format, size_t index) {
    return islower((unsigned char)format[index]) && (index == 0 || format[index - 1] != '%');
}

/* In lower case, and without separators other than those between digits or conversions. */
static const char *fold_format(struct arena *arena, const char *format) {
    char *folded = arena_alloc(arena, strlen(format) + 1), *end = folded;
    for (const char *at = format; *at; at++) {
        bool follows_number =
            at > format && (isdigit((unsigned char)at[-1]) || (at > format + 1 && at[-2] == '%'));
        bool precedes_number = isdigit((unsigned char)at[1]) || at[1] == '%';
        if (!strchr(":-_./| ", *at))
            *end++ = (char)tolower((unsigned char)*at);
        else if (follows_number && precedes_number)
            *end++ = ':';
    }
    return folded;
}

/* Whether one letter is added, replaced or swapped with the next, inside a word of `a`, which is
 * not the shorter. Another first letter, as in lock and block, or last letter, as in nodea and
 * nodeb, makes another word. */
static bool is_typo(const char *a, const char *b) {
    size_t index = 0;
    while (a[index] && a[index] == b[index])
        index++;
    size_t start = index, end = index;
    while (start > 0 && is_text_letter(a, start - 1))
        start--;
    while (is_text_letter(a, end))
        end++;
    if (start == index || end == index || end - start < MIN_WORD_SIZE)
        return false;
    if (strcmp(a + index + 1, b + index) == 0)
        return true;
    if (!is_text_letter(b, index) || end == index + 1)
        return false;
    if (a[index] == b[index + 1] && a[index + 1] == b[index])
        return strcmp(a + index + 2, b + index + 2) == 0;
    return end - start > MIN_WORD_SIZE && strcmp(a + index + 1, b + index + 1) == 0;
}

/* A function that takes both keys means them to differ, as do two keys that are function names. */
static bool may_be_slip(const struct pattern *a, const struct pattern *b) {
    const struct site_key *first = get_key(a), *second = get_key(b);
    return get_namespace_kind(first->operation->site->kind) ==
               get_namespace_kind(second->operation->site->kind) &&
           !(first->is_function_name && second->is_function_name) && !are_used_together(a, b);
}

/* Reports the pattern with fewer uses, or else the later one. */
static void report_slip(struct program *program, const struct pattern *a, const struct pattern *b,
                        const char *difference) {
    int order = ORDER(b->uses.count, a->uses.count);
    if (order == 0)
        order =
            compare_locations(&get_key(a)->operation->location, &get_key(b)->operation->location);
    report_pair(program, get_key(order > 0 ? a : b), get_key(order > 0 ? b : a), difference, true);
}

static int compare_signatures(const void *left, const void *right) {
    const struct signature *a = left, *b = right;
    int order = strcmp(a->text, b->text);
    if (order == 0)
        order = ORDER(get_namespace_kind(get_key(a->pattern)->operation->site->kind),
                      get_namespace_kind(get_key(b->pattern)->operation->site->kind));
    return order ? order : ORDER(a->pattern->index, b->pattern->index);
}

static void find_folding_slips(struct program *program, struct arena *scratch) {
    signature_list signatures = {};
    EACH(pattern, program->patterns)
        APPEND(
            scratch, signatures,
            (struct signature){fold_format(scratch, get_key(pattern)->normalized_format), pattern});
    SORT(signatures, compare_signatures);
    for (size_t i = 1; i < signatures.count; i++) {
        const struct signature *a = &signatures.items[i - 1], *b = a + 1;
        if (strcmp(a->text, b->text) == 0 && may_be_slip(a->pattern, b->pattern))
            report_slip(program, a->pattern, b->pattern, "differ only in case or separators");
    }
}

/* Formats that are one edit apart are equal after deleting at most one letter from each. */
static signature_list list_deletions(const struct program *program, struct arena *scratch) {
    signature_list signatures = {};
    EACH(pattern, program->patterns) {
        const char *format = get_key(pattern)->normalized_format;
        size_t size = strlen(format);
        APPEND(scratch, signatures, (struct signature){format, pattern});
        for (size_t i = 1; size <= MAX_TYPO_FORMAT_SIZE && i < size; i++) {
            if (!is_text_letter(format, i) || !is_text_letter(format, i - 1))
                continue;
            char *text = arena_copy(scratch, format, size);
            memmove(text + i, text + i + 1, size - i);
            APPEND(scratch, signatures, (struct signature){text, pattern});
        }
    }
    SORT_DISTINCT(signatures, compare_signatures);
    return signatures;
}

static void find_typos(struct program *program, struct arena *scratch) {
    signature_list signatures = list_deletions(program, scratch);
    EACH(a, signatures) {
        for (const struct signature *b = a + 1;
             b < signatures.items + signatures.count && strcmp(a->text, b->text) == 0; b++) {
            const char *first = get_key(a->pattern)->normalized_format,
                       *second = get_key(b->pattern)->normalized_format;
            if ((is_typo(first, second) || is_typo(second, first)) &&
                may_be_slip(a->pattern, b->pattern))
                report_slip(program, a->pattern, b->pattern, "differ by one letter");
        }
    }
}

void find_similar_keys(struct program *program) {
    EACH(pattern, program->patterns)
        compare_notations(program, pattern);
    struct arena scratch = {};
    find_folding_slips(program, &scratch);
    find_typos(program, &scratch);
    arena_free(&scratch);
}
