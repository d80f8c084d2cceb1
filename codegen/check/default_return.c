#include "check/default_return.h"

#include <string.h>

/* Also where it is stored to be returned later, but not where it is compared or subtracted. */
static bool is_negated_errno(const struct token *minus) {
    if (!token_is(minus, "-") || !token_is_any(minus - 1, " return = ? : ( "))
        return false;
    const char *name = minus[token_is(minus + 1, "(") ? 2 : 1].text;
    size_t capitals = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ2");
    return strcmp(name, "errno") == 0 || (name[0] == 'E' && capitals >= 3 && !name[capitals]);
}

static const char *find_integer_error(struct arena *arena, const struct function *function) {
    for (const struct token *token = function->body.begin; token < function->body.end; token++)
        if (token_is_code(token) && is_negated_errno(token))
            return "returns negated errno values, where the default -1 would read as -EPERM "
                   "(fail=-errno suits it)";
    if (function->predicate_evidence)
        return arena_printf(arena,
                            "looks like a predicate (%s), where the default -1 would read as true",
                            function->predicate_evidence);
    if (function->return_read_error)
        return arena_printf(arena,
                            "returns a value that libclang cannot read (%s), so the default -1 "
                            "might read as true",
                            function->return_read_error);
    return nullptr;
}

const char *get_default_return(const struct function *function) {
    switch (function->result.class) {
    case TYPE_VOID:
        return "";
    case TYPE_BOOL:
        return "false";
    case TYPE_SIGNED:
        return "-1";
    case TYPE_STRING:
    case TYPE_VOID_POINTER:
    case TYPE_POINTER:
        return "NULL";
    default:
        return nullptr;
    }
}

const char *find_default_return_error(struct arena *arena, const struct function *function) {
    if (function->result.class == TYPE_UNREADABLE)
        return arena_printf(arena, "returns a type that libclang cannot read (%s)",
                            function->result.read_error);
    if (!get_default_return(function))
        return arena_printf(arena, "returns '%s', which has no default refusal value",
                            function->result.spelling);
    if (function->returns_nonnull)
        return "is declared returns_nonnull, so callers would not look for the default NULL";
    return function->result.class == TYPE_SIGNED ? find_integer_error(arena, function) : nullptr;
}
