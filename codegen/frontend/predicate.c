#include "frontend/predicate.h"

#include <search.h>
#include <string.h>

#include "frontend/boolean_names.h"
#include "frontend/nested_functions.h"
#include "support/sorted_list.h"

/* As in `#define BOOL int`. */
static const char *find_boolean_macro(const struct analysis *analysis, CXCursor definition) {
    const struct parse *parse = analysis->parse;
    struct file_location start =
        parse_get_location(parse, clang_getRangeStart(clang_getCursorExtent(definition)));
    if (!start.in_unit)
        return nullptr;
    size_t name_offset = parse_get_location(parse, clang_getCursorLocation(definition)).offset;
    for (const struct token *token = source_find_token(parse->unit->source, start.offset);
         token->kind != TOKEN_END && token->offset < name_offset;
         token = annotation_starts_at(token) ? token_skip_group(token + 1) : token + 1)
        if (token_is_code(token) && token->is_macro &&
            is_boolean_type_name(analysis->arena, token->text))
            return token->text;
    return nullptr;
}

/* Whether `body` ends with `return VALUE; error: ... return 0;`, and VALUE is not 0. */
static bool returns_zero_on_failure(struct arena *arena, struct span body) {
    if (span_length(body) < 5 || !token_is(body.end - 4, "return") || !token_is(body.end - 3, "0"))
        return false;
    bool follows_return = false;
    for (struct span rest = span_strip_brackets(body); rest.begin < rest.end;) {
        const struct token *start = rest.begin, *end = span_find(rest, " ; { ");
        if (token_is(start + 1, ":"))
            return follows_return && is_failure_label(arena, start->text);
        follows_return = token_is(start, "return") && !token_is(start + 1, "0");
        rest.begin = end ? token_skip_group(end) : rest.end;
    }
    return false;
}

/* The `evidence` of the result says why the function is a predicate. */
static struct value_summary summarize_result(struct analysis *analysis, CXCursor definition) {
    struct arena *arena = analysis->arena;
    const char *type_name = find_boolean_type(analysis, clang_getCursorResultType(definition));
    type_name = type_name ? type_name : find_boolean_macro(analysis, definition);
    if (type_name)
        return (struct value_summary){
            .evidence = arena_printf(arena, "its result type is '%s'", type_name)};
    struct value_summary summary = summarize_returns(analysis, definition);
    free_tree(analysis->cache);
    if (summary.evidence)
        summary.evidence = arena_printf(arena, "it returns %s", summary.evidence);
    else if (!summary.has_negative &&
             returns_zero_on_failure(arena, parse_find_body(analysis->parse, definition)))
        summary.evidence = "it returns 0 after a failure";
    else if (!summary.has_number &&
             is_predicate_name(arena, parse_get_name(analysis->parse, definition)))
        summary.evidence = "by its name";
    return summary;
}

void detect_predicate(const struct parse *parse, CXCursor definition, struct function *function) {
    struct analysis analysis = {.parse = parse, .arena = &parse->unit->arena};
    struct value_summary summary = summarize_result(&analysis, definition);
    function->predicate_evidence = summary.evidence;
    function->return_read_error = summary.read_error;
    function->returns_negative = summary.has_negative;
    if (!summary.evidence)
        apply_nested_results(analysis.arena, function);
}

struct value_summary summarize_own_result(const struct parse *parse, CXCursor definition,
                                          cursor_list *returned_calls) {
    struct analysis analysis = {
        .parse = parse, .arena = &parse->unit->arena, .calls = returned_calls};
    return summarize_result(&analysis, definition);
}

static CXCursor skip_conversions(const struct parse *parse, CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr || expression.kind == CXCursor_UnexposedExpr) {
        cursor_list operands = parse_list_children(parse, expression);
        expression = operands.count == 1 ? operands.items[0] : clang_getNullCursor();
    }
    return expression;
}

static int compare_function_names(const void *left, const void *right) {
    return strcmp(((const struct function *)left)->name, ((const struct function *)right)->name);
}

struct caller_scan {
    struct analysis analysis;
    void *candidates; /* a tsearch() tree of struct function */
    CXCursor caller;
};

/* The function that `expression` calls, if that is a candidate without evidence, or nullptr. */
static struct function *find_candidate(const struct caller_scan *scan, CXCursor expression) {
    expression = skip_conversions(scan->analysis.parse, expression);
    if (expression.kind != CXCursor_CallExpr)
        return nullptr;
    struct function key = {.name = parse_get_name(scan->analysis.parse, expression)};
    struct function **callee = tfind(&key, &scan->candidates, compare_function_names);
    return callee && !(*callee)->predicate_evidence ? *callee : nullptr;
}

static void mark_returned_callee(struct caller_scan *scan, CXCursor value) {
    struct function *callee = find_candidate(scan, value);
    const char *caller_name = callee ? parse_get_name(scan->analysis.parse, scan->caller) : "";
    if (!callee || strcmp(caller_name, "main") == 0)
        return;
    struct value_summary summary = summarize_declaration(&scan->analysis, scan->caller);
    if (summary.evidence && !summary.has_negative)
        callee->predicate_evidence = arena_printf(
            scan->analysis.arena, "the predicate '%s' returns its result", caller_name);
}

/* Whether `statement` is a goto to a failure label, or a block that ends with one. */
static bool jumps_to_failure(const struct parse *parse, CXCursor statement) {
    if (statement.kind == CXCursor_GotoStmt)
        return is_failure_label(&parse->unit->arena,
                                parse_get_name(parse, clang_getCursorReferenced(statement)));
    cursor_list statements = statement.kind == CXCursor_CompoundStmt
                                 ? parse_list_children(parse, statement)
                                 : (cursor_list){};
    return statements.count > 0 && jumps_to_failure(parse, statements.items[statements.count - 1]);
}

/* `condition` is true after a failure. Marks the callee of `!call()`, also in an operand of ||. One
 * that returns negative values itself already has its errors pass such a test. */
static void mark_negated_callees(const struct caller_scan *scan, CXCursor condition) {
    const struct parse *parse = scan->analysis.parse;
    for (condition = skip_conversions(parse, condition);
         clang_getCursorBinaryOperatorKind(condition) == CXBinaryOperator_LOr;) {
        cursor_list operands = parse_list_children(parse, condition);
        mark_negated_callees(scan, operands.items[1]);
        condition = skip_conversions(parse, operands.items[0]);
    }
    if (clang_getCursorUnaryOperatorKind(condition) != CXUnaryOperator_LNot)
        return;
    struct function *callee = find_candidate(scan, parse_list_children(parse, condition).items[0]);
    if (callee && !callee->returns_negative)
        callee->predicate_evidence =
            arena_printf(scan->analysis.arena, "'%s' treats 0 as a failure",
                         parse_get_name(parse, scan->caller));
}

static enum CXChildVisitResult scan_statement(CXCursor cursor, CXCursor, CXClientData data) {
    struct caller_scan *scan = data;
    if (cursor.kind != CXCursor_ReturnStmt && cursor.kind != CXCursor_IfStmt)
        return CXChildVisit_Recurse;
    cursor_list parts = parse_list_children(scan->analysis.parse, cursor);
    if (cursor.kind == CXCursor_ReturnStmt && parts.count == 1)
        mark_returned_callee(scan, parts.items[0]);
    else if (parts.count >= 2 && jumps_to_failure(scan->analysis.parse, parts.items[1]))
        mark_negated_callees(scan, parts.items[0]);
    return CXChildVisit_Recurse;
}

void detect_predicates_by_callers(const struct parse *parse, cursor_list declarations) {
    struct caller_scan scan = {.analysis = {.parse = parse, .arena = &parse->unit->arena}};
    EACH(function, parse->unit->functions)
        if (function->result.class == TYPE_SIGNED && !function->predicate_evidence)
            tsearch(function, &scan.candidates, compare_function_names);
    EACH(caller, declarations) {
        scan.caller = *caller;
        if (scan.candidates && caller->kind == CXCursor_FunctionDecl &&
            clang_isCursorDefinition(*caller) &&
            parse_get_location(parse, clang_getCursorLocation(*caller)).in_unit)
            clang_visitChildren(*caller, scan_statement, &scan);
    }
    free_tree(scan.candidates);
    free_tree(scan.analysis.cache);
}
