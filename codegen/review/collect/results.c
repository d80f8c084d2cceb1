#include "review/collect/results.h"

#include "frontend/predicate.h"

/* The second word of an expression's cursor is the address of the expression. */
static int compare_expressions(const void *left, const void *right) {
    const CXCursor *a = left, *b = right;
    return ORDER((uintptr_t)a->data[1], (uintptr_t)b->data[1]);
}

void record_result(struct collector *collector, CXCursor definition) {
    collector->returned_calls.count = 0;
    enum CXTypeKind kind = clang_getCanonicalType(clang_getCursorResultType(definition)).kind;
    if (kind == CXType_Void || kind == CXType_Pointer || kind == CXType_Record)
        return;
    struct value_summary result =
        summarize_own_result(&collector->parse, definition, &collector->returned_calls);
    SORT(collector->returned_calls, compare_expressions);
    collector->function->returns_number = result.has_number;
    if (result.evidence)
        collector->function->predicate_evidence =
            arena_printf(&collector->summary->arena, "%s", result.evidence);
}

bool is_returned_call(const struct collector *collector, CXCursor call) {
    return FIND(&call, collector->returned_calls, compare_expressions) != nullptr;
}
