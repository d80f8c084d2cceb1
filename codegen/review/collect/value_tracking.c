#include "review/collect/value_tracking.h"

#include <search.h>
#include <stdint.h>

#include "review/model/symbolic_value.h"

constexpr unsigned MAX_EXPRESSION_DEPTH = 8;

struct variable {
    const void *identity; /* of its declaration */
    const char *value;
    bool is_initialized;
};

static struct arena *get_arena(const struct value_tracker *tracker) {
    return &tracker->view->files.parse->unit->arena;
}

static const char *copy_string(const struct value_tracker *tracker, CXString string) {
    return parse_copy_string(tracker->view->files.parse, string);
}

static const char *get_spelling(const struct value_tracker *tracker, CXCursor cursor) {
    return copy_string(tracker, clang_getCursorSpelling(cursor));
}

static int compare_variables(const void *left, const void *right) {
    const struct variable *a = left, *b = right;
    return ORDER((uintptr_t)a->identity, (uintptr_t)b->identity);
}

static struct variable *find_variable(const struct value_tracker *tracker, CXCursor reference) {
    if (reference.kind != CXCursor_DeclRefExpr)
        return nullptr;
    struct variable key = {.identity = get_cursor_identity(clang_getCursorReferenced(reference))};
    struct variable **found = tfind(&key, &tracker->variables, compare_variables);
    return found ? *found : nullptr;
}

static void add_variable(struct value_tracker *tracker, CXCursor declaration, const char *value,
                         bool is_initialized) {
    struct variable *variable = arena_alloc(get_arena(tracker), sizeof *variable);
    *variable = (struct variable){get_cursor_identity(declaration), value, is_initialized};
    tsearch(variable, &tracker->variables, compare_variables);
}

void tracker_declare(struct value_tracker *tracker, CXCursor declaration, const char *value) {
    add_variable(tracker, declaration, value, true);
}

static const char *make_unique_value(struct value_tracker *tracker) {
    return make_local_value(get_arena(tracker), tracker->local_count++);
}

static const char *get_value(struct value_tracker *tracker, CXCursor expression, unsigned depth);

/* A function with arguments is assumed to return equal results for equal arguments. */
static const char *get_call_value(struct value_tracker *tracker, CXCursor call, unsigned depth) {
    CXCursor target = get_direct_callee(call);
    int count = clang_Cursor_getNumArguments(call);
    const char *value =
        count > 0 && !clang_Cursor_isNull(target) ? get_spelling(tracker, target) : nullptr;
    for (int i = 0; i < count && value; i++)
        value = join_values(get_arena(tracker), value, i ? "," : "(",
                            get_value(tracker, get_argument(call, i), depth));
    return join_values(get_arena(tracker), value, ")", "");
}

static const char *get_binary_value(struct value_tracker *tracker, CXCursor expression,
                                    const char *left, const char *right) {
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(expression);
    if (kind == CXBinaryOperator_Assign || kind == CXBinaryOperator_Comma)
        return right;
    return join_values(get_arena(tracker), left,
                       copy_string(tracker, clang_getBinaryOperatorKindSpelling(kind)), right);
}

static const char *get_operator_value(struct value_tracker *tracker, CXCursor expression,
                                      unsigned depth) {
    struct arena *arena = get_arena(tracker);
    struct operands operands = get_operands(expression);
    const char *first = operands.count ? get_value(tracker, operands.first, depth) : nullptr;
    if (!first)
        return nullptr;
    switch (expression.kind) {
    case CXCursor_MemberRefExpr:
        return join_values(arena, first,
                           get_canonical_type(operands.first).kind == CXType_Record ? "." : "->",
                           get_spelling(tracker, expression));
    case CXCursor_ArraySubscriptExpr: {
        const char *index = get_value(tracker, operands.last, depth);
        return join_values(
            arena, join_values(arena, first, "[", index ? index : make_unique_value(tracker)), "]",
            "");
    }
    case CXCursor_UnaryOperator: {
        enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(expression);
        if (kind != CXUnaryOperator_AddrOf && kind != CXUnaryOperator_Deref)
            return nullptr;
        return join_values(arena, "", kind == CXUnaryOperator_AddrOf ? "&" : "*", first);
    }
    case CXCursor_BinaryOperator:
        return get_binary_value(tracker, expression, first,
                                get_value(tracker, operands.last, depth));
    default:
        return nullptr;
    }
}

static const char *get_value(struct value_tracker *tracker, CXCursor expression, unsigned depth) {
    expression = strip_conversions(expression);
    if (depth > MAX_EXPRESSION_DEPTH || !clang_isExpression(expression.kind))
        return nullptr;
    if (expression.kind == CXCursor_CallExpr)
        return get_call_value(tracker, expression, depth + 1);
    const struct variable *variable = find_variable(tracker, expression);
    if (variable)
        return variable->value;
    if (expression.kind == CXCursor_StringLiteral)
        return is_exact_text(tracker->view, expression) ? get_spelling(tracker, expression)
                                                        : nullptr;
    long long constant;
    if (evaluate_integer(tracker->view, expression, &constant))
        return arena_printf(get_arena(tracker), "%lld", constant);
    return expression.kind == CXCursor_DeclRefExpr
               ? get_spelling(tracker, expression)
               : get_operator_value(tracker, expression, depth + 1);
}

const char *tracker_get_value(struct value_tracker *tracker, CXCursor expression) {
    const char *value = get_value(tracker, expression, 0);
    return value ? value : make_unique_value(tracker);
}

struct value_tracker tracker_open(struct compiler_view *view, CXCursor definition) {
    struct value_tracker tracker = {.view = view};
    for (int i = 0; i < clang_Cursor_getNumArguments(definition); i++)
        tracker_declare(&tracker, get_argument(definition, i),
                        make_parameter_value(get_arena(&tracker), (size_t)i));
    return tracker;
}

void tracker_close(struct value_tracker *tracker) {
    free_tree(tracker->variables);
}

static struct variable *find_assigned_variable(const struct value_tracker *tracker,
                                               CXCursor cursor) {
    CXCursor operand = get_modified_operand(cursor);
    /* Structs are routinely passed by address, and keep the members that identify them. */
    if (cursor.kind == CXCursor_UnaryOperator && get_canonical_type(operand).kind == CXType_Record)
        return nullptr;
    return find_variable(tracker, operand);
}

/* A pointer that ++ or += advances still points into the same array. */
static void invalidate(struct value_tracker *tracker, struct variable *variable, CXCursor cursor) {
    bool is_advanced = !is_plain_assignment(cursor) &&
                       clang_getCursorUnaryOperatorKind(cursor) != CXUnaryOperator_AddrOf &&
                       get_canonical_type(cursor).kind == CXType_Pointer;
    const char *unique = make_unique_value(tracker);
    const char *element =
        is_advanced ? make_element_address(get_arena(tracker), variable->value, unique) : nullptr;
    variable->value = element ? element : unique;
}

static void declare_variable(struct value_tracker *tracker, CXCursor declaration) {
    if (clang_Cursor_hasVarDeclExternalStorage(declaration))
        return;
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    bool is_static = clang_Cursor_hasVarDeclGlobalStorage(declaration);
    bool has_value = !is_static && !clang_Cursor_isNull(initializer);
    const char *value = has_value ? get_value(tracker, initializer, 0) : nullptr;
    /* A modifiable copy of a constant table is not that table. */
    CXType type = get_canonical_type(declaration);
    if (type.kind == CXType_Record && !clang_isConstQualifiedType(type) && is_global_value(value))
        value = nullptr;
    add_variable(tracker, declaration, value ? value : make_unique_value(tracker),
                 has_value || is_static);
}

void tracker_visit(struct value_tracker *tracker, CXCursor cursor) {
    if (cursor.kind == CXCursor_VarDecl)
        declare_variable(tracker, cursor);
    struct variable *variable = find_assigned_variable(tracker, cursor);
    if (!variable)
        return;
    /* A later assignment may be in one branch only, which leaves either value. */
    if (!variable->is_initialized && is_plain_assignment(cursor))
        variable->value = tracker_get_value(tracker, get_operands(cursor).last);
    else
        invalidate(tracker, variable, cursor);
    variable->is_initialized = true;
}

static enum CXChildVisitResult invalidate_if_assigned(CXCursor cursor, CXCursor,
                                                      CXClientData data) {
    struct variable *variable = find_assigned_variable(data, cursor);
    if (variable)
        invalidate(data, variable, cursor);
    return CXChildVisit_Recurse;
}

void tracker_invalidate_assigned(struct value_tracker *tracker, CXCursor statement) {
    clang_visitChildren(statement, invalidate_if_assigned, tracker);
}
