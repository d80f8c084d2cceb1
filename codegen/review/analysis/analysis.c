#include "review/analysis/analysis.h"

#include <string.h>

#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

static int compare_notes(const void *left, const void *right) {
    const struct note *a = left, *b = right;
    int order = compare_locations(&a->location, &b->location);
    return order ? order : strcmp(a->message, b->message);
}

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    int order = compare_notes(&(struct note){a->location, a->message},
                              &(struct note){b->location, b->message});
    return order ? order : ORDER(a->reason != nullptr, b->reason != nullptr);
}

static void list_unfollowed(struct program *program, const struct function_summary *function) {
    EACH(entry, function->operations) {
        const struct operation *operation = *entry;
        if (operation->unfollowed && !operation->is_resolved &&
            (operation->is_always_unfollowed || operation->holder || function->locked_call))
            record_unfollowed(
                program, operation,
                arena_printf(&program->arena, "'%s' %s", function->name, operation->unfollowed));
    }
}

/* Clones, and files that are compiled twice, produce duplicates. */
static void sort_results(struct program *program) {
    SORT_DISTINCT(program->findings, compare_findings);
    SORT_DISTINCT(program->unfollowed, compare_notes);
}

void analyze_program(struct program *program) {
    link_calls(program);
    build_call_graph(program);
    find_nestings(program);
    find_cycles(program);
    find_conflicts(program);
    find_similar_keys(program);
    find_ambiguous_keys(program);
    find_short_leases(program);
    find_ignored_refusals(program);
    find_returned_predicates(program);
    find_unread_code(program);
    build_lock_order(program);
    EACH(function, program->functions)
        list_unfollowed(program, *function);
    EACH(finding, program->findings)
        finding->is_warning &= !program->is_strict;
    sort_results(program);
}

void analyze_predicates(struct program *program) {
    link_calls(program);
    find_returned_predicates(program);
    sort_results(program);
}

void free_program(struct program *program) {
    EACH(file, program->files)
        arena_free(&file->arena);
    arena_free(&program->arena);
}
