#include "frontend/function.h"

#include <string.h>

#include "frontend/attributes.h"
#include "frontend/flatten.h"
#include "frontend/predicate.h"
#include "frontend/recovery.h"
#include "frontend/type_layout.h"

unsigned get_presumed_line(const struct parse *parse, size_t offset) {
    unsigned line;
    clang_getPresumedLocation(
        clang_getLocationForOffset(parse->translation, parse->file, (unsigned)offset), nullptr,
        &line, nullptr);
    return line;
}

/* The parameter's type is a typedef for an array. Its size is left to the compiler, unless a
 * parameter hides the typedef's name. */
static void refine_typedef_bound(const struct parse *parse, CXCursor definition, CXType declared,
                                 struct c_type *type) {
    const char *name = parse_copy_string(parse, clang_getTypedefName(declared));
    bool is_visible = *name;
    for (int i = 0; i < clang_Cursor_getNumArguments(definition) && is_visible; i++) {
        CXCursor parameter = clang_Cursor_getArgument(definition, (unsigned)i);
        is_visible = strcmp(name, parse_get_name(parse, parameter)) != 0;
    }
    if (is_visible)
        type->bound = arena_printf(&parse->unit->arena, "sizeof(%s)", name);
}

/* `char id[static 1]` declares a minimum size. Any other size is left to the compiler. */
static void refine_bound(const struct parse *parse, CXCursor definition, CXCursor cursor,
                         struct c_type *type) {
    const struct token *name = parse_find_token(parse, clang_getCursorLocation(cursor));
    if (type->class != TYPE_STRING)
        return;
    const struct token *bracket = name->kind == TOKEN_WORD ? name + 1 : name;
    while (token_is(bracket, "[") && token_is(bracket + 1, "["))
        bracket = token_skip_group(bracket);
    CXType declared = clang_getCursorType(cursor);
    if (strstr(type->spelling, "static ")) {
        type->bound = nullptr;
    } else if (token_is(bracket, "[") && bracket->partner) {
        struct span size = {bracket + 1, bracket->partner};
        while (token_is_any(size.begin, " const volatile restrict __restrict __restrict__ "))
            size.begin++;
        if (type->bound || declared.kind == CXType_VariableArray)
            type->bound = span_to_string(&parse->unit->arena, size);
    } else if (type->bound && declared.kind == CXType_Typedef) {
        refine_typedef_bound(parse, definition, declared, type);
    }
}

static void describe_parameters(const struct parse *parse, CXCursor definition,
                                struct function *function) {
    for (int i = 0; i < clang_Cursor_getNumArguments(definition); i++) {
        CXCursor cursor = clang_Cursor_getArgument(definition, (unsigned)i);
        struct parameter parameter = {parse_get_name(parse, cursor),
                                      parse_type(parse, clang_getCursorType(cursor), true),
                                      is_writable_pointer(clang_getCursorType(cursor)),
                                      is_opaque_handle(clang_getCursorType(cursor))};
        parameter.type.member_list = flatten_struct(parse, clang_getCursorType(cursor));
        parameter.type = parse_mark_unreadable(parameter.type,
                                               recovery_find_cause(parse, cursor, DEPENDS_ON_TYPE));
        refine_bound(parse, definition, cursor, &parameter.type);
        APPEND(&parse->unit->arena, function->parameters, parameter);
    }
}

static void describe_body(const struct parse *parse, CXCursor definition,
                          struct function *function) {
    function->body = parse_find_body(parse, definition);
    if (!function->body.begin)
        return;
    function->body_line = get_presumed_line(parse, function->body.begin->offset);
    function->end_line = get_presumed_line(parse, function->body.end[-1].offset);
}

static enum CXChildVisitResult find_default_label(CXCursor cursor, CXCursor, CXClientData) {
    if (cursor.kind == CXCursor_SwitchStmt)
        return CXChildVisit_Continue;
    return cursor.kind == CXCursor_DefaultStmt ? CXChildVisit_Break : CXChildVisit_Recurse;
}

/* libclang skips its flow analysis after an error, and unlike GCC it assumes that a switch over
 * every enumerator is exhaustive. */
static bool never_reaches_end(const struct parse *parse, CXCursor definition, CXCursor body) {
    cursor_list statements = parse_list_children(parse, body);
    if (statements.count == 0 || recovery_get_first_cause(parse))
        return false;
    CXCursor last = statements.items[statements.count - 1];
    return last.kind != CXCursor_ReturnStmt &&
           (last.kind != CXCursor_SwitchStmt ||
            clang_visitChildren(last, find_default_label, nullptr)) &&
           !recovery_find_warning(parse, definition, "-Wreturn-type", "");
}

static struct layout describe_layout(const struct parse *parse, CXCursor definition) {
    struct layout layout = describe_type_layout(parse, clang_getCursorResultType(definition));
    layout.read_error = recovery_find_cause(parse, definition, DEPENDS_ON_VALUE);
    if (!layout.read_error && clang_isInvalidDeclaration(definition))
        layout.read_error = recovery_get_first_cause(parse);
    return layout;
}

struct function function_describe(const struct parse *parse, CXCursor definition) {
    struct function function = {
        .name = parse_get_name(parse, definition),
        .offset = parse_get_location(parse, clang_getCursorLocation(definition)).offset,
        .is_static = clang_getCursorLinkage(definition) == CXLinkage_Internal,
        .is_inline = clang_Cursor_isFunctionInlined(definition),
        .is_variadic = clang_Cursor_isVariadic(definition),
        .result =
            parse_mark_unreadable(parse_type(parse, clang_getCursorResultType(definition), false),
                                  recovery_find_cause(parse, definition, DEPENDS_ON_TYPE)),
        .layout = describe_layout(parse, definition)};
    describe_parameters(parse, definition, &function);
    describe_attributes(parse, definition, &function);
    describe_body(parse, definition, &function);
    cursor_list children = parse_list_children(parse, definition);
    EACH(child, children)
        if (child->kind == CXCursor_CompoundStmt && function.result.class != TYPE_VOID)
            function.never_reaches_end = never_reaches_end(parse, definition, *child);
    if (function.result.class == TYPE_SIGNED)
        detect_predicate(parse, definition, &function);
    return function;
}
