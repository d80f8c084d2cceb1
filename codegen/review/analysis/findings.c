#include "review/analysis/findings.h"

const char *get_suppression(const struct operation *operation, enum check_id check) {
    return operation->reasons ? operation->reasons[check] : nullptr;
}

bool are_used_together(const struct pattern *a, const struct pattern *b) {
    EACH(key, a->uses)
        EACH(operation, (*key)->operation->function->operations)
            for (size_t i = 0; (*operation)->site && i < (*operation)->site->keys.count; i++)
                if ((*operation)->site->keys.items[i].pattern == b)
                    return true;
    return false;
}

const char *describe_key(struct arena *arena, const struct site_key *key) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    fprintf(out, "'%s'", key->format);
    EACH(argument, key->arguments)
        fprintf(out, "%s%s", argument == key->arguments.items ? " (" : ", ", *argument);
    fputs(key->arguments.count ? ")" : "", out);
    return string_builder_close(&builder, arena);
}

struct note make_key_note(struct arena *arena, const struct site_key *key, const char *verb) {
    const struct operation *operation = key->operation;
    return (struct note){operation->location,
                         arena_printf(arena, "'%s' %s %s%s", operation->function->name, verb,
                                      describe_key(arena, key),
                                      is_read_site(operation->site) ? " for reading" : "")};
}

struct note make_call_note(struct arena *arena, const struct operation *call,
                           const struct function_summary *callee) {
    const char *message =
        arena_printf(arena, "'%s' calls '%s'", call->function->name, callee->name);
    if (call->callee_value)
        message = arena_printf(arena, "%s through '%s'", message, call->callee);
    return (struct note){call->location, message};
}

struct location get_call_path_start(const struct call_path *call_path) {
    return (call_path->calls.count ? call_path->calls.items[0] : call_path->inner->operation)
        ->location;
}

void describe_call_path(struct arena *arena, const struct call_path *call_path, note_list *notes) {
    APPEND(arena, *notes, make_key_note(arena, call_path->outer, "holds"));
    EACH(call, call_path->calls) {
        bool is_last = call == call_path->calls.items + call_path->calls.count - 1;
        struct note note = make_call_note(
            arena, *call, (is_last ? call_path->inner->operation : call[1])->function);
        if (is_last && call_path->is_truncated)
            note.message = arena_printf(arena, "'%s' calls '%s'; further calls are left out",
                                        (*call)->function->name, (*call)->callee);
        APPEND(arena, *notes, note);
    }
    APPEND(arena, *notes, make_key_note(arena, call_path->inner, "takes"));
}

void describe_holding_path(struct arena *arena, const struct operation *operation,
                           note_list *notes) {
    note_list calls = {};
    while (!operation->site && !operation->holder && operation->function->locked_call &&
           calls.count < MAX_CALLS_SHOWN) {
        const struct function_summary *callee = operation->function;
        operation = callee->locked_call;
        APPEND(arena, calls, make_call_note(arena, operation, callee));
    }
    const struct operation *holder = operation->site ? operation : operation->holder;
    if (holder)
        APPEND(arena, *notes, make_key_note(arena, holder->site->keys.items, "holds"));
    while (calls.count > 0)
        APPEND(arena, *notes, calls.items[--calls.count]);
}

struct finding make_pair_finding(struct arena *arena, enum check_id check,
                                 const struct site_key *key, const struct site_key *other,
                                 const char *message) {
    const char *reason = get_suppression(key->operation, check);
    struct finding finding = {.check = check,
                              .location = key->operation->location,
                              .message = message,
                              .reason = reason ? reason : get_suppression(other->operation, check)};
    APPEND(arena, finding.path,
           (struct note){other->operation->location,
                         arena_printf(arena, "'%s' uses %s here", other->operation->function->name,
                                      describe_key(arena, other))});
    return finding;
}

void record_unfollowed(struct program *program, const struct operation *operation,
                       const char *message) {
    struct arena *arena = &program->arena;
    struct finding finding = {.check = CHECK_UNFOLLOWED,
                              .location = operation->location,
                              .message = message,
                              .reason = get_suppression(operation, CHECK_UNFOLLOWED)};
    if (!finding.reason)
        APPEND(arena, program->unfollowed, (struct note){operation->location, message});
    if (finding.reason || program->is_strict) {
        describe_holding_path(arena, operation, &finding.path);
        APPEND(arena, program->findings, finding);
    }
}
