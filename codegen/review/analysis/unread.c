/* Reports code that libclang did not read as the compiler does, where it can affect a lock. */
#include "review/analysis/findings.h"
#include "review/analysis/stages.h"

static const struct operation *find_first_site(const struct function_summary *function) {
    EACH(operation, function->operations)
        if ((*operation)->site)
            return *operation;
    return nullptr;
}

/* Why the unread code can affect a lock, or NULL. */
static const char *describe_relevance(struct arena *arena, const struct operation *region,
                                      const struct operation *site) {
    const char *name = region->function->name;
    if (region->unread->has_annotation)
        return "a function takes a lock by it";
    EACH(callee, region->unread->callees)
        if (is_acquiring_function(*callee))
            return arena_printf(arena, "'%s' acquires a lock in it", name);
    EACH(target, region->unread->targets)
        if ((*target)->may_acquire)
            return arena_printf(arena, "'%s' calls '%s' in it, which may take a lock", name,
                                (*target)->name);
    if (!region->unread->has_unknown_effect)
        return nullptr;
    if (site)
        return arena_printf(arena, "'%s' takes a lock", name);
    if (region->function->locked_call)
        return arena_printf(arena, "'%s' may run while a lock is held", name);
    return nullptr;
}

static void check_function(struct program *program, const struct function_summary *function) {
    struct arena *arena = &program->arena;
    const struct operation *site = find_first_site(function);
    EACH(entry, function->operations) {
        const struct operation *region = *entry;
        const char *relevance = region->unread ? describe_relevance(arena, region, site) : nullptr;
        if (!relevance)
            continue;
        struct finding finding = {
            .check = CHECK_UNREAD,
            .location = region->location,
            .message = arena_printf(arena,
                                    "%s, and %s; make the code the same for both, or review it and "
                                    "add a comment locked-accept(unread): REASON",
                                    region->unread->cause, relevance),
            .reason = get_suppression(region, CHECK_UNREAD)};
        describe_holding_path(arena, region->holder || !site ? region : site, &finding.path);
        APPEND(arena, program->findings, finding);
    }
}

void find_unread_code(struct program *program) {
    EACH(function, program->functions)
        check_function(program, *function);
}
