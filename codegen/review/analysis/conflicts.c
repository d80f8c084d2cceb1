/* Finds keys that are used with different limits, or with different kinds of annotation. */
#include <string.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

static const struct site *get_site(const struct site_key *key) {
    return key->operation->site;
}

static const char *get_function_name(const struct site_key *key) {
    return key->operation->function->name;
}

static void report_conflict(struct program *program, const struct site_key *key,
                            const struct site_key *other, const char *message) {
    APPEND(&program->arena, program->findings,
           make_pair_finding(&program->arena, CHECK_CONFLICT, key, other, message));
}

/* Each window and scope of a rate limit is a limit of its own. */
static int compare_scopes(const struct site_key *a, const struct site_key *b) {
    const struct setting *first = get_site(a)->settings, *second = get_site(b)->settings;
    int order = ORDER(first[OPTION_PER].constant, second[OPTION_PER].constant);
    return order ? order
                 : ORDER(!first[OPTION_PER_CLIENT].constant, !second[OPTION_PER_CLIENT].constant);
}

/* Accepted sites go last, so that the others are not compared with them. */
static int compare_uses(const void *left, const void *right) {
    const struct site_key *a = *(struct site_key *const *)left,
                          *b = *(struct site_key *const *)right;
    int order = compare_scopes(a, b);
    if (order == 0)
        order = ORDER(!get_suppression(b->operation, CHECK_CONFLICT),
                      !get_suppression(a->operation, CHECK_CONFLICT));
    if (order == 0)
        order = compare_locations(&a->operation->location, &b->operation->location);
    return order ? order : ORDER(a->operation->function->index, b->operation->function->index);
}

static bool is_constant_or_absent(const struct site_key *key, enum option_id option) {
    return !get_site(key)->settings[option].text || get_site(key)->settings[option].is_constant;
}

static void compare_limits(struct program *program, const struct pattern *pattern,
                           enum option_id option) {
    LIST(const struct site_key *) uses = {};
    EACH(key, pattern->uses)
        if (get_site(*key)->settings[option].is_constant &&
            is_constant_or_absent(*key, OPTION_PER) &&
            is_constant_or_absent(*key, OPTION_PER_CLIENT))
            APPEND(&program->arena, uses, *key);
    SORT(uses, compare_uses);
    const char *name = option_rules[option].name;
    const struct site_key *first = nullptr;
    EACH(key, uses) {
        if (!first || compare_scopes(first, *key) != 0)
            first = *key;
        long long value = get_site(*key)->settings[option].constant,
                  expected = get_site(first)->settings[option].constant;
        if (value != expected)
            report_conflict(program, *key, first,
                            arena_printf(&program->arena,
                                         "conflicting limits on '%s': '%s' has %s=%lld but '%s' "
                                         "has %s=%lld; give both one value, or each its own key",
                                         (*key)->format, get_function_name(*key), name, value,
                                         get_function_name(first), name, expected));
    }
}

/* Each kind has its own namespace. That is intended where one function uses both. */
static void compare_kinds(struct program *program, const struct pattern *a,
                          const struct pattern *b) {
    if (are_used_together(a, b))
        return;
    const struct site_key *pair[] = {a->uses.items[0], b->uses.items[0]};
    if (!is_admission_kind(get_site(pair[0])->kind) || !is_admission_kind(get_site(pair[1])->kind))
        return;
    report_conflict(
        program, pair[1], pair[0],
        arena_printf(&program->arena,
                     "conflicting kinds on '%s': '%s' is %s but '%s' is %s, and neither holds the "
                     "other back; give both one kind, or each its own key",
                     pair[1]->format, get_function_name(pair[1]),
                     annotation_kinds[get_site(pair[1])->kind].name, get_function_name(pair[0]),
                     annotation_kinds[get_site(pair[0])->kind].name));
}

void find_conflicts(struct program *program) {
    EACH(pattern, program->patterns) {
        compare_limits(program, pattern, OPTION_PERMITS);
        compare_limits(program, pattern, OPTION_RATE);
        for (const struct pattern *other = pattern + 1;
             other < program->patterns.items + program->patterns.count &&
             strcmp(other->uses.items[0]->normalized_format,
                    pattern->uses.items[0]->normalized_format) == 0;
             other++)
            compare_kinds(program, pattern, other);
    }
}
