#include "review/collect/cursors.h"

#include <string.h>

static enum CXChildVisitResult record_operand(CXCursor cursor, CXCursor, CXClientData data) {
    struct operands *operands = data;
    if (clang_isExpression(cursor.kind)) {
        if (operands->count++ == 0)
            operands->first = cursor;
        operands->last = cursor;
    }
    return CXChildVisit_Continue;
}

struct operands get_operands(CXCursor cursor) {
    struct operands operands = {clang_getNullCursor(), clang_getNullCursor(), 0};
    clang_visitChildren(cursor, record_operand, &operands);
    return operands;
}

CXCursor strip_conversions(CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr || expression.kind == CXCursor_UnexposedExpr ||
           expression.kind == CXCursor_CStyleCastExpr) {
        struct operands operands = get_operands(expression);
        if (operands.count != 1 && expression.kind != CXCursor_CStyleCastExpr)
            break;
        expression = operands.last;
    }
    return expression;
}

CXCursor strip_parentheses(CXCursor expression) {
    while (expression.kind == CXCursor_ParenExpr)
        expression = get_operands(expression).first;
    return expression;
}

CXCursor get_argument(CXCursor call, int index) {
    return clang_Cursor_getArgument(call, (unsigned)index);
}

CXType get_canonical_type(CXCursor cursor) {
    return clang_getCanonicalType(clang_getCursorType(cursor));
}

struct association_search {
    CXType type;
    CXCursor match;
    bool is_ambiguous;
};

static enum CXChildVisitResult match_association(CXCursor cursor, CXCursor, CXClientData data) {
    struct association_search *search = data;
    if (!clang_isExpression(cursor.kind) ||
        !clang_equalTypes(get_canonical_type(cursor), search->type))
        return CXChildVisit_Continue;
    cursor = strip_conversions(cursor);
    search->is_ambiguous |= !clang_Cursor_isNull(search->match) &&
                            !clang_equalCursors(clang_getCursorReferenced(search->match),
                                                clang_getCursorReferenced(cursor));
    search->match = cursor;
    return CXChildVisit_Continue;
}

/* libclang does not tell which association _Generic selects, but that one has the result's type. */
static CXCursor select_association(CXCursor selection) {
    struct association_search search = {get_canonical_type(selection), clang_getNullCursor(),
                                        false};
    clang_visitChildren(selection, match_association, &search);
    return search.is_ambiguous ? selection : search.match;
}

CXCursor get_direct_callee(CXCursor call) {
    CXCursor callee = strip_conversions(get_operands(call).first);
    while (callee.kind == CXCursor_UnaryOperator)
        callee = strip_conversions(get_operands(callee).first);
    if (callee.kind == CXCursor_GenericSelectionExpr)
        callee = select_association(callee);
    CXCursor target = clang_getCursorReferenced(callee);
    bool is_named = callee.kind == CXCursor_DeclRefExpr && target.kind == CXCursor_FunctionDecl;
    return is_named ? target : clang_getNullCursor();
}

bool is_plain_assignment(CXCursor cursor) {
    return cursor.kind == CXCursor_BinaryOperator &&
           clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Assign;
}

CXCursor get_modified_operand(CXCursor cursor) {
    enum CXUnaryOperatorKind unary = clang_getCursorUnaryOperatorKind(cursor);
    bool modifies = is_plain_assignment(cursor) || cursor.kind == CXCursor_CompoundAssignOperator ||
                    (unary >= CXUnaryOperator_PostInc && unary <= CXUnaryOperator_AddrOf);
    return modifies ? strip_parentheses(get_operands(cursor).first) : clang_getNullCursor();
}

const void *get_cursor_identity(CXCursor cursor) {
    return cursor.data[clang_isDeclaration(cursor.kind) ? 0 : 1];
}

bool evaluate_integer(struct compiler_view *view, CXCursor expression, long long *value) {
    CXType type = get_canonical_type(expression);
    if (type.kind == CXType_Pointer || type.kind == CXType_NullPtr)
        expression = strip_conversions(expression);
    if (expression.kind == CXCursor_CXXNullPtrLiteralExpr) {
        *value = 0;
        return true;
    }
    CXEvalResult result =
        clang_isExpression(expression.kind) ? clang_Cursor_Evaluate(expression) : nullptr;
    if (!result)
        return false;
    bool is_integer = clang_EvalResult_getKind(result) == CXEval_Int;
    if (is_integer)
        *value = clang_EvalResult_getAsLongLong(result);
    clang_EvalResult_dispose(result);
    return is_integer && is_exact_text(view, expression);
}

const char *evaluate_string(struct compiler_view *view, struct arena *arena, CXCursor expression) {
    CXEvalResult result = clang_Cursor_Evaluate(expression);
    if (!result)
        return nullptr;
    const char *text = clang_EvalResult_getKind(result) == CXEval_StrLiteral
                           ? clang_EvalResult_getAsStr(result)
                           : nullptr;
    const char *copy =
        text && is_exact_text(view, expression) ? arena_copy(arena, text, strlen(text)) : nullptr;
    clang_EvalResult_dispose(result);
    return copy;
}
