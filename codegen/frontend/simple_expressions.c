#include "frontend/simple_expressions.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/flatten.h"
#include "frontend/recovery.h"

struct member_search {
    const struct parse *parse;
    const struct token *name;
    CXType found;
};

static enum CXVisitorResult match_member(CXCursor field, CXClientData data) {
    struct member_search *search = data;
    if (!token_is(search->name, parse_get_name(search->parse, field)))
        return CXVisit_Continue;
    if (!recovery_find_cause(search->parse, field, DEPENDS_ON_TYPE))
        search->found = clang_getCursorType(field);
    return CXVisit_Break;
}

/* The type after `.name` or `->name` at `access`, or an invalid one. */
static CXType get_member_type(const struct parse *parse, CXType type, const struct token *access) {
    struct member_search search = {parse, access + 1, {.kind = CXType_Invalid}};
    type = clang_getCanonicalType(type);
    if (token_is(access, "->"))
        type = clang_getPointeeType(type);
    if (type.kind == CXType_Record && token_is_any(access, " . -> ") && !access[1].is_macro)
        clang_Type_visitFields(type, match_member, &search);
    return search.found;
}

static void resolve_members(const struct parse *parse, CXCursor parameter, struct span path,
                            struct value *value) {
    CXType type = clang_getCursorType(parameter);
    for (const struct token *access = path.begin + 1; access < path.end; access += 2)
        type = get_member_type(parse, type, access);
    if (type.kind == CXType_Invalid)
        return;
    value->type = parse_expression_type(parse, type, value, true);
    value->type.member_list = flatten_struct(parse, type);
}

static void resolve_parameter(const struct parse *parse, CXCursor definition,
                              const struct function *function, struct value *value) {
    struct span path = span_strip_parentheses(value->tokens);
    if (span_length(path) % 2 == 0 || path.begin->is_macro)
        return;
    for (unsigned i = 0; i < function->parameters.count; i++) {
        if (!token_is(path.begin, function->parameters.items[i].name))
            continue;
        if (span_length(path) == 1)
            value->type = function->parameters.items[i].type;
        else
            resolve_members(parse, clang_Cursor_getArgument(definition, i), path, value);
    }
}

/* Whether `text` is a product of numbers that stays within an int, as in 30 * 1000. */
static bool evaluate_product(const char *text, int32_t *product) {
    *product = 1;
    for (char *end;; text = end + 1) {
        long long factor = strtoll(text, &end, 0);
        if (end == text || factor != (int32_t)factor ||
            __builtin_mul_overflow(*product, factor, product))
            return false;
        end += *end == ' ';
        if (*end != '*')
            return !*end;
    }
}

static void resolve_number(struct arena *arena, struct value *value) {
    struct span tokens = value->expanded.begin ? value->expanded : value->tokens;
    const char *text = span_to_string(arena, span_strip_parentheses(tokens));
    int32_t number = strcmp(text, "true") == 0;
    if (!number && strcmp(text, "false") != 0 && !evaluate_product(text, &number))
        return;
    value->type = (struct c_type){.class = TYPE_SIGNED, .spelling = "int", .size = sizeof number};
    value->is_constant = true;
    value->constant = number;
}

void resolve_value(const struct parse *parse, CXCursor definition, const struct function *function,
                   struct value *value) {
    resolve_parameter(parse, definition, function, value);
    resolve_number(&parse->unit->arena, value);
}
