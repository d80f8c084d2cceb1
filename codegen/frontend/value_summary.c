#include "frontend/value_summary.h"

#include <ctype.h>
#include <search.h>
#include <string.h>

#include "frontend/boolean_names.h"
#include "frontend/recovery.h"

/* Of operands, variables and callees together. A deeper value counts as that of an external call.
 */
constexpr unsigned MAX_DEPTH = 256;

struct assignment {
    CXCursor target; /* the declaration of a variable or field */
    CXCursor value;  /* a null cursor for ++, += and their like */
    size_t offset;
};

struct body {
    CXCursor cursor;
    cursor_list returns;
    LIST(struct assignment) assignments;
};

struct cache_entry {
    CXCursor declaration;
    const struct body *body; /* that uses the variable; nullptr for a function */
    struct value_summary summary;
};

static struct value_summary summarize_expression(struct analysis *analysis, CXCursor expression);

static struct value_summary merge_summaries(struct value_summary a, struct value_summary b) {
    return (struct value_summary){a.evidence ? a.evidence : b.evidence,
                                  a.has_number || b.has_number,
                                  a.read_error ? a.read_error : b.read_error,
                                  a.has_negative || b.has_negative, a.has_call || b.has_call};
}

static size_t get_file_offset(CXCursor cursor) {
    unsigned offset;
    clang_getFileLocation(clang_getCursorLocation(cursor), nullptr, nullptr, nullptr, &offset);
    return offset;
}

/* The identifier that is written at `location`, before macro expansion, or "". */
static const char *read_identifier(const struct analysis *analysis, CXSourceLocation location) {
    CXFile file;
    unsigned offset;
    clang_getFileLocation(location, &file, nullptr, nullptr, &offset);
    size_t size = 0, end = offset;
    const char *text = file ? clang_getFileContents(analysis->parse->translation, file, &size) : "";
    while (end < size && (isalnum((unsigned char)text[end]) || text[end] == '_'))
        end++;
    return end == offset || isdigit((unsigned char)text[offset])
               ? ""
               : arena_copy(analysis->arena, text + offset, end - offset);
}

const char *find_boolean_type(const struct analysis *analysis, CXType type) {
    if (clang_getCanonicalType(type).kind == CXType_Bool)
        return "bool";
    for (CXCursor declaration;
         (declaration = clang_getTypeDeclaration(type)).kind == CXCursor_TypedefDecl;
         type = clang_getTypedefDeclUnderlyingType(declaration))
        if (is_boolean_type_name(analysis->arena, parse_get_name(analysis->parse, declaration)))
            return parse_get_name(analysis->parse, declaration);
    return nullptr;
}

static CXCursor skip_parentheses(const struct analysis *analysis, CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr)
        expression = parse_list_children(analysis->parse, expression).items[0];
    return expression;
}

static void add_assignment(struct analysis *analysis, CXCursor expression, bool copies_value) {
    cursor_list operands = parse_list_children(analysis->parse, expression);
    CXCursor target = skip_parentheses(analysis, operands.items[0]);
    if (target.kind == CXCursor_DeclRefExpr || target.kind == CXCursor_MemberRefExpr)
        APPEND(analysis->arena, analysis->body->assignments,
               (struct assignment){clang_getCursorReferenced(target),
                                   copies_value ? operands.items[1] : clang_getNullCursor(),
                                   get_file_offset(target)});
}

static enum CXChildVisitResult index_statement(CXCursor cursor, CXCursor, CXClientData data) {
    struct analysis *analysis = data;
    struct body *body = analysis->body;
    if (cursor.kind == CXCursor_ReturnStmt) {
        APPEND(analysis->arena, body->returns, cursor);
    } else if (cursor.kind == CXCursor_VarDecl) {
        CXCursor initializer = clang_Cursor_getVarDeclInitializer(cursor);
        if (!clang_Cursor_isNull(initializer))
            APPEND(analysis->arena, body->assignments,
                   (struct assignment){cursor, initializer, get_file_offset(cursor)});
    } else if (cursor.kind == CXCursor_UnaryOperator) {
        enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
        if (kind >= CXUnaryOperator_PostInc && kind <= CXUnaryOperator_PreDec)
            add_assignment(analysis, cursor, false);
    } else if (cursor.kind == CXCursor_BinaryOperator ||
               cursor.kind == CXCursor_CompoundAssignOperator) {
        enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(cursor);
        if (kind >= CXBinaryOperator_Assign && kind <= CXBinaryOperator_OrAssign)
            add_assignment(analysis, cursor,
                           kind == CXBinaryOperator_Assign || kind >= CXBinaryOperator_AndAssign);
    }
    return CXChildVisit_Recurse;
}

struct value_summary summarize_returns(struct analysis *analysis, CXCursor definition) {
    cursor_list children = parse_list_children(analysis->parse, definition);
    struct body *outer = analysis->body, *body = arena_alloc(analysis->arena, sizeof *body);
    EACH(child, children)
        if (child->kind == CXCursor_CompoundStmt)
            body->cursor = *child;
    struct value_summary summary = {};
    if (body->cursor.kind != CXCursor_CompoundStmt)
        return summary;
    analysis->body = body;
    clang_visitChildren(body->cursor, index_statement, analysis);
    offset_list offsets = {};
    EACH(statement, body->returns) {
        cursor_list operands = parse_list_children(analysis->parse, *statement);
        APPEND(analysis->arena, offsets, get_file_offset(*statement));
        EACH(operand, operands)
            summary = merge_summaries(summary, summarize_expression(analysis, *operand));
    }
    analysis->body = outer;
    if (!summary.read_error)
        summary.read_error =
            recovery_find_dropped(analysis->parse, body->cursor, "return", nullptr, offsets);
    return summary;
}

static struct value_summary summarize_assignments(struct analysis *analysis, CXCursor variable) {
    struct value_summary summary = {};
    offset_list offsets = {};
    const char *name = parse_get_name(analysis->parse, variable);
    EACH(assignment, analysis->body->assignments) {
        APPEND(analysis->arena, offsets, assignment->offset);
        if (!clang_equalCursors(assignment->target, variable))
            continue;
        if (clang_Cursor_isNull(assignment->value))
            summary.has_number = true;
        else
            summary = merge_summaries(summary, summarize_expression(analysis, assignment->value));
    }
    if (!summary.read_error && variable.kind != CXCursor_FieldDecl)
        summary.read_error = recovery_find_dropped(analysis->parse, analysis->body->cursor, name,
                                                   " = |= &= ", offsets);
    return summary;
}

static int compare_cache_entries(const void *left, const void *right) {
    const struct cache_entry *a = left, *b = right;
    int order = memcmp(&a->body, &b->body, sizeof a->body);
    /* The first word of a declaration's cursor is the address of the declaration. */
    return order ? order : memcmp(a->declaration.data, b->declaration.data, sizeof(void *));
}

/* A variable or callee that also holds numbers, as a count that starts at 1 does, is no flag. */
struct value_summary summarize_declaration(struct analysis *analysis, CXCursor declaration) {
    bool is_function = declaration.kind == CXCursor_FunctionDecl;
    struct cache_entry key = {declaration, is_function ? nullptr : analysis->body, {}};
    struct cache_entry **found = tfind(&key, &analysis->cache, compare_cache_entries);
    if (found)
        return (*found)->summary;
    struct cache_entry *entry = arena_alloc(analysis->arena, sizeof *entry);
    *entry = key;
    tsearch(entry, &analysis->cache, compare_cache_entries);
    struct value_summary summary = is_function ? summarize_returns(analysis, declaration)
                                               : summarize_assignments(analysis, declaration);
    if (summary.has_number)
        summary = (struct value_summary){.has_number = true};
    else if (summary.evidence)
        summary.evidence =
            arena_printf(analysis->arena, is_function ? "the result of '%s'" : "the flag '%s'",
                         parse_get_name(analysis->parse, declaration));
    return entry->summary = summary;
}

/* `name` is that of its macro or enumerator, or "" for a literal. */
static struct value_summary summarize_constant(const struct analysis *analysis, const char *name,
                                               long long value) {
    if (*name ? is_truth_constant_name(analysis->arena, name, value) : value == 1)
        return (struct value_summary){.evidence = *name ? name : "1"};
    return (struct value_summary){.has_number = value > 1};
}

static struct value_summary summarize_literal(const struct analysis *analysis, CXCursor literal) {
    CXEvalResult result = clang_Cursor_Evaluate(literal);
    if (!result)
        return (struct value_summary){};
    long long value = clang_EvalResult_getAsLongLong(result);
    clang_EvalResult_dispose(result);
    return summarize_constant(analysis, read_identifier(analysis, clang_getCursorLocation(literal)),
                              value);
}

static struct value_summary summarize_reference(struct analysis *analysis, CXCursor reference) {
    CXCursor declaration = clang_getCursorReferenced(reference);
    const char *name = parse_get_name(analysis->parse, declaration);
    if (declaration.kind == CXCursor_EnumConstantDecl) {
        /* glibc's isdigit() and its like are masks of a table entry with _ISdigit. */
        if (strncmp(name, "_IS", strlen("_IS")) == 0)
            return (struct value_summary){.evidence = "a character class"};
        return summarize_constant(analysis, name, clang_getEnumConstantDeclValue(declaration));
    }
    if (clang_getFieldDeclBitWidth(declaration) == 1 || is_predicate_name(analysis->arena, name))
        return (struct value_summary){.evidence =
                                          arena_printf(analysis->arena, "the flag '%s'", name)};
    return declaration.kind == CXCursor_FunctionDecl ? (struct value_summary){}
                                                     : summarize_declaration(analysis, declaration);
}

/* The declaration that `call` names, also as in `(name)(...)` and `(*name)(...)`. */
static CXCursor find_callee(const struct analysis *analysis, CXCursor call) {
    do {
        cursor_list operands = parse_list_children(analysis->parse, call);
        call = operands.count > 0 ? operands.items[0] : clang_getNullCursor();
    } while (call.kind == CXCursor_ParenExpr || call.kind == CXCursor_UnexposedExpr ||
             call.kind == CXCursor_UnaryOperator);
    return clang_getCursorReferenced(call);
}

static struct value_summary summarize_call(struct analysis *analysis, CXCursor call) {
    CXCursor callee = find_callee(analysis, call);
    const char *name = parse_get_name(analysis->parse, callee);
    if (strcmp(name, "__builtin_expect") == 0)
        return summarize_expression(analysis, clang_Cursor_getArgument(call, 0));
    bool is_library_predicate =
        strncmp(name, "__builtin_is", strlen("__builtin_is")) == 0 ||
        (clang_Location_isInSystemHeader(clang_getCursorLocation(callee)) &&
         (strncmp(name, "is", strlen("is")) == 0 || strcmp(name, "feof") == 0));
    if (is_library_predicate || is_predicate_name(analysis->arena, name))
        return (struct value_summary){
            .evidence = arena_printf(analysis->arena, "the result of '%s'", name)};
    if (analysis->calls) {
        APPEND(analysis->arena, *analysis->calls, call);
        return (struct value_summary){.has_call = true};
    }
    CXCursor definition = clang_getCursorDefinition(callee);
    return definition.kind == CXCursor_FunctionDecl ? summarize_declaration(analysis, definition)
                                                    : (struct value_summary){};
}

static struct value_summary summarize_binary(struct analysis *analysis, CXCursor expression,
                                             const CXCursor operands[static 2]) {
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(expression);
    if (kind >= CXBinaryOperator_LT && kind <= CXBinaryOperator_NE)
        return (struct value_summary){.evidence = "a comparison"};
    if (kind == CXBinaryOperator_LAnd || kind == CXBinaryOperator_LOr)
        return (struct value_summary){.evidence = "a logical expression"};
    if (kind == CXBinaryOperator_Assign || kind == CXBinaryOperator_Comma)
        return summarize_expression(analysis, operands[1]);
    if (kind >= CXBinaryOperator_And && kind <= CXBinaryOperator_Or) {
        struct value_summary right = summarize_expression(analysis, operands[1]);
        struct value_summary both =
            merge_summaries(right, summarize_expression(analysis, operands[0]));
        bool is_masked = kind == CXBinaryOperator_And && right.evidence;
        return both.has_number && !is_masked ? (struct value_summary){.has_number = true} : both;
    }
    return (struct value_summary){.has_number = true};
}

/* An implicit conversion, a ?: b, or what libclang kept of a call that it cannot read. */
static struct value_summary summarize_unexposed(struct analysis *analysis, cursor_list operands) {
    if (operands.count == 0)
        return (struct value_summary){};
    CXType first_type = clang_getCanonicalType(clang_getCursorType(operands.items[0]));
    if (first_type.kind == CXType_FunctionProto)
        return (struct value_summary){.read_error = recovery_get_first_cause(analysis->parse)};
    struct value_summary first = summarize_expression(analysis, operands.items[0]);
    if (operands.count == 1)
        return first;
    return merge_summaries(first,
                           summarize_expression(analysis, operands.items[operands.count - 1]));
}

static struct value_summary summarize_by_kind(struct analysis *analysis, CXCursor expression) {
    cursor_list operands = parse_list_children(analysis->parse, expression);
    struct value_summary summary = {};
    switch (expression.kind) {
    case CXCursor_IntegerLiteral:
        return summarize_literal(analysis, expression);
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
        return summarize_reference(analysis, expression);
    case CXCursor_CallExpr:
        return summarize_call(analysis, expression);
    case CXCursor_BinaryOperator:
        return summarize_binary(analysis, expression, operands.items);
    case CXCursor_UnaryOperator:
        if (clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_LNot)
            return (struct value_summary){.evidence = "a negation"};
        summary.has_negative =
            clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_Minus;
        return clang_getCursorUnaryOperatorKind(expression) == CXUnaryOperator_Extension
                   ? summarize_expression(analysis, operands.items[0])
                   : summary;
    case CXCursor_ConditionalOperator:
    case CXCursor_GenericSelectionExpr: /* the first operand only selects */
        for (size_t i = 1; i < operands.count; i++)
            summary = merge_summaries(summary, summarize_expression(analysis, operands.items[i]));
        return summary;
    case CXCursor_UnexposedExpr:
        return summarize_unexposed(analysis, operands);
    case CXCursor_ParenExpr:
    case CXCursor_CStyleCastExpr:
    case CXCursor_StmtExpr:
    case CXCursor_CompoundStmt:
        return operands.count > 0
                   ? summarize_expression(analysis, operands.items[operands.count - 1])
                   : summary;
    default:
        return summary;
    }
}

static struct value_summary summarize_expression(struct analysis *analysis, CXCursor expression) {
    CXType type = clang_getCursorType(expression);
    const char *type_name = find_boolean_type(analysis, type);
    if (type_name)
        return (struct value_summary){
            .evidence = arena_printf(analysis->arena, "a value of type '%s'", type_name)};
    struct value_summary summary = {};
    size_t call_count = analysis->calls ? analysis->calls->count : 0;
    if (analysis->depth < MAX_DEPTH) {
        analysis->depth++;
        summary = summarize_by_kind(analysis, expression);
        analysis->depth--;
    }
    if (analysis->calls && !summary.has_call) /* their results only contribute to a number */
        analysis->calls->count = call_count;
    bool only_forwards = expression.kind == CXCursor_ParenExpr ||
                         expression.kind == CXCursor_ConditionalOperator ||
                         !clang_isExpression(expression.kind);
    if (!summary.has_number && !summary.read_error && !only_forwards)
        summary.read_error = recovery_find_cause(analysis->parse, expression, DEPENDS_ON_TYPE);
    return summary;
}
