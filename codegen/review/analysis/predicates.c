/* Finds annotated functions that return -1 when refused, and otherwise the result of a predicate
 * that weaving their own file could not see. */
#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

/* Where the result of a function comes from. */
struct origin {
    const struct function_summary *source; /* with the property that is traced, or NULL */
    const struct operation *call;          /* the first on the way there; NULL in the source */
    const struct function_summary *callee;
};

struct trace {
    bool finds_numbers; /* and not predicates */
    bool skips_accepted_calls;
    const struct origin *numbers; /* a function with a source in these is left out; may be NULL */
};

static bool is_traced(struct trace trace, const struct function_summary *function) {
    return !trace.numbers || !trace.numbers[function->index].source;
}

/* Returns an origin for each function, by index. */
static struct origin *trace_results(struct program *program, struct trace trace) {
    struct arena *arena = &program->arena;
    struct origin *origins = arena_alloc(arena, program->functions.count * sizeof *origins);
    function_list queue = {};
    EACH(function, program->functions) {
        bool is_source = trace.finds_numbers ? (*function)->returns_number
                                             : (*function)->predicate_evidence != nullptr;
        if (is_source && is_traced(trace, *function)) {
            origins[(*function)->index].source = *function;
            APPEND(arena, queue, *function);
        }
    }
    for (size_t next = 0; next < queue.count; next++) {
        const struct function_summary *callee = queue.items[next];
        EACH(call, callee->callers) {
            struct function_summary *caller = (*call)->function;
            if (!(*call)->is_result_returned || origins[caller->index].source ||
                !is_traced(trace, caller) ||
                (trace.skips_accepted_calls && get_suppression(*call, CHECK_PREDICATE)))
                continue;
            origins[caller->index] = (struct origin){origins[callee->index].source, *call, callee};
            APPEND(arena, queue, caller);
        }
    }
    return origins;
}

static void report_predicate(struct program *program, const struct operation *annotation,
                             struct origin first, const struct origin *predicates) {
    struct arena *arena = &program->arena;
    struct finding finding = {
        .check = CHECK_PREDICATE,
        .location = annotation->location,
        .message = arena_printf(arena,
                                "'%s' returns the result of the predicate '%s', where the default "
                                "-1 would read as true; add fail= with the value that a refused "
                                "call returns",
                                annotation->function->name, first.source->name),
        .reason = get_suppression(annotation, CHECK_PREDICATE)};
    for (struct origin step = first; step.call && finding.path.count < MAX_CALLS_SHOWN;
         step = predicates[step.callee->index]) {
        APPEND(arena, finding.path, make_call_note(arena, step.call, step.callee));
        if (!finding.reason)
            finding.reason = get_suppression(step.call, CHECK_PREDICATE);
    }
    APPEND(arena, finding.path,
           (struct note){first.source->location,
                         arena_printf(arena, "'%s' looks like a predicate (%s)", first.source->name,
                                      first.source->predicate_evidence)});
    APPEND(arena, program->findings, finding);
}

/* An accepted path must not hide another one. */
static void check_annotation(struct program *program, const struct operation *annotation,
                             const struct origin *all, const struct origin *unaccepted) {
    EACH(call, annotation->function->operations)
        EACH(target, (*call)->targets) {
            const struct origin *origins = unaccepted[(*target)->index].source ? unaccepted : all;
            const struct function_summary *source = origins[(*target)->index].source;
            if (source && (*call)->is_result_returned)
                report_predicate(program, annotation, (struct origin){source, *call, *target},
                                 origins);
        }
}

/* As within one file, a callee that also returns numbers is no predicate. */
void find_returned_predicates(struct program *program) {
    const struct origin *numbers = trace_results(program, (struct trace){.finds_numbers = true});
    const struct origin *all = trace_results(program, (struct trace){.numbers = numbers});
    const struct origin *unaccepted =
        trace_results(program, (struct trace){.skips_accepted_calls = true, .numbers = numbers});
    EACH(function, program->functions)
        EACH(operation, (*function)->operations)
            if (returns_minus_one(*operation))
                check_annotation(program, *operation, all, unaccepted);
}
