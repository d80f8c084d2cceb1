#include "review/collect/initializer.h"

#include <string.h>

struct flattener {
    struct arena *arena;
    initializer_list result;
};

/* The subobject that an initializer applies to. */
struct target {
    CXType type;
    selector_list selectors;
    bool is_unknown;
};

struct cursor_collection {
    struct arena *arena;
    cursor_list cursors;
};

static const char *get_name(struct arena *arena, CXCursor cursor) {
    CXString spelling = clang_getCursorSpelling(cursor);
    const char *text = clang_getCString(spelling);
    /* libclang describes an anonymous member in words. */
    const char *name = arena_copy(arena, text, strchr(text, ' ') ? 0 : strlen(text));
    clang_disposeString(spelling);
    return name;
}

/* An unnamed bit-field takes no initializer. */
static enum CXVisitorResult collect_field(CXCursor field, CXClientData data) {
    struct cursor_collection *collection = data;
    if (!clang_Cursor_isBitField(field) || *get_name(collection->arena, field))
        APPEND(collection->arena, collection->cursors, field);
    return CXVisit_Continue;
}

static struct target select_subobject(struct arena *arena, struct target parent,
                                      struct selector selector, CXType type) {
    struct target target = {.type = clang_getCanonicalType(type), .is_unknown = parent.is_unknown};
    EACH(outer, parent.selectors)
        APPEND(arena, target.selectors, *outer);
    if (!parent.is_unknown)
        append_selector(arena, &target.selectors, selector);
    return target;
}

static struct target select_field(struct arena *arena, struct target parent, CXCursor field) {
    return select_subobject(arena, parent, (struct selector){.member = get_name(arena, field)},
                            clang_getCursorType(field));
}

static struct target select_element(struct arena *arena, struct target parent, long long index) {
    return select_subobject(arena, parent, (struct selector){.index = index},
                            clang_getArrayElementType(parent.type));
}

static bool is_array(CXType type) {
    return clang_getArrayElementType(type).kind != CXType_Invalid;
}

/* The position that one designator names in an array or among `fields`, or ANY_INDEX. */
static long long get_position(CXCursor designator, cursor_list fields) {
    if (designator.kind == CXCursor_MemberRef) {
        EACH(field, fields)
            if (clang_equalCursors(*field, clang_getCursorReferenced(designator)))
                return field - fields.items;
        return ANY_INDEX;
    }
    CXEvalResult result = clang_Cursor_Evaluate(designator);
    long long position = result ? clang_EvalResult_getAsLongLong(result) : ANY_INDEX;
    clang_EvalResult_dispose(result);
    return position;
}

static void flatten(struct flattener *flattener, CXCursor expression, struct target target);

static bool has_elided_braces(CXCursor expression, CXType type) {
    CXType given = get_canonical_type(expression);
    return expression.kind != CXCursor_InitListExpr &&
           (type.kind == CXType_Record ? given.kind != CXType_Record
                                       : is_array(type) && !is_array(given));
}

static void flatten_list(struct flattener *flattener, CXCursor list, struct target parent) {
    struct arena *arena = flattener->arena;
    struct cursor_collection fields = {.arena = arena};
    clang_Type_visitFields(parent.type, collect_field, &fields);
    long long position = 0; /* of the next positional initializer */
    cursor_list elements = list_cursor_children(arena, list);
    EACH(element, elements) {
        /* A designated initializer has the type void, and its designators precede its value. */
        bool is_designated = element->kind == CXCursor_UnexposedExpr &&
                             clang_getCursorType(*element).kind == CXType_Void;
        cursor_list parts = is_designated ? list_cursor_children(arena, *element) : (cursor_list){};
        CXCursor value = parts.count > 0 ? parts.items[parts.count - 1] : *element;
        if (parts.count > 0)
            position = parts.count == 2 ? get_position(parts.items[0], fields.cursors) : ANY_INDEX;
        struct target target = {parent.type, parent.selectors, true};
        if (position >= 0 && is_array(parent.type))
            target = select_element(arena, parent, position);
        else if (position >= 0 && (size_t)position < fields.cursors.count)
            target = select_field(arena, parent, fields.cursors.items[position]);
        if (position < 0 || has_elided_braces(value, target.type)) {
            target = (struct target){parent.type, parent.selectors, true};
            position = ANY_INDEX;
        } else {
            position++;
        }
        flatten(flattener, value, target);
    }
}

static void flatten(struct flattener *flattener, CXCursor expression, struct target target) {
    CXCursor inner = strip_conversions(expression);
    if (inner.kind == CXCursor_CompoundLiteralExpr) {
        target.type = get_canonical_type(inner);
        inner = get_operands(inner).last;
    }
    if (inner.kind == CXCursor_InitListExpr)
        flatten_list(flattener, inner, target);
    else
        APPEND(flattener->arena, flattener->result,
               (struct initializer){expression, target.selectors, target.is_unknown});
}

initializer_list flatten_initializer(struct arena *arena, CXCursor expression, CXType type) {
    struct flattener flattener = {.arena = arena};
    flatten(&flattener, expression, (struct target){.type = clang_getCanonicalType(type)});
    return flattener.result;
}
