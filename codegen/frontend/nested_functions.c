#include "frontend/nested_functions.h"

#include <string.h>

#include "frontend/boolean_names.h"

static bool names_nested_function(const struct token *name) {
    return token_is_code(name) && name->kind == TOKEN_WORD && !name->is_macro &&
           !token_is_any(name, " if for while switch ") && token_is(name + 1, "(") &&
           token_is(token_skip_group(name + 1), "{") && !token_is(name - 1, "return") &&
           (name[-1].kind == TOKEN_WORD || token_is(name - 1, "*"));
}

/* The value that `token` returns or assigns, or an empty span. */
static struct span get_value_after(const struct token *token, struct span body) {
    const struct token *end = token_is_code(token) && token_is_any(token, " return = |= &= ")
                                  ? span_find((struct span){token, body.end}, " ; ) } ")
                                  : nullptr;
    return (struct span){token + 1, end ? end : token + 1};
}

/* The arguments of a call say nothing about its result. A macro may expand to anything. */
static bool may_be_truth_value(struct arena *arena, struct span value) {
    for (const struct token *token = value.begin; token < value.end; token++) {
        bool is_lone_one = token_is(token, "1") && token_is_any(token - 1, " return = ? : ( ") &&
                           token_is_any(token + 1, " ; : ) , ");
        if (is_lone_one || token->is_macro || is_predicate_name(arena, token->text) ||
            token_is_any(token, " == != < > <= >= && || ! true false "))
            return true;
        if (token->kind == TOKEN_WORD && token_is(token + 1, "("))
            token = token_skip_group(token + 1) - 1;
    }
    return false;
}

static bool has_truth_value(struct arena *arena, struct span body) {
    for (const struct token *token = body.begin; token < body.end; token++)
        if (may_be_truth_value(arena, get_value_after(token, body)))
            return true;
    return false;
}

static bool is_result_used(struct span body, const struct token *name) {
    for (const struct token *token = body.begin; token < body.end; token++) {
        struct span value = get_value_after(token, body);
        for (; value.begin < value.end; value.begin++)
            if (token_is(value.begin, name->text))
                return true;
    }
    return false;
}

void apply_nested_results(struct arena *arena, struct function *function) {
    struct span body = function->body;
    for (const struct token *name = body.begin; name < body.end; name++) {
        if (!names_nested_function(name) || !is_result_used(body, name))
            continue;
        const struct token *brace = token_skip_group(name + 1);
        const char *error = function->return_read_error;
        if (is_boolean_type_name(arena, name[-1].text) ||
            has_truth_value(arena, (struct span){brace, token_skip_group(brace)})) {
            function->predicate_evidence =
                arena_printf(arena, "it uses the result of '%s'", name->text);
            return;
        }
        if (error && strstr(error, arena_printf(arena, "undeclared identifier '%s'", name->text)) &&
            !has_truth_value(arena, body))
            function->return_read_error = nullptr;
    }
}
