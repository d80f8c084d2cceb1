#include "frontend/flatten.h"

#include <string.h>

#include "frontend/recovery.h"

/* Also bounds the work for arrays of empty structs, which add no member. */
constexpr size_t MAX_VISITED_OBJECTS = 4 * MAX_FLATTENED_MEMBERS;

/* A member or an element, at any depth. */
struct object {
    const char *path;
    CXType type;
    const char *read_error;
};

struct flattener {
    const struct parse *parse;
    LIST(struct object) stack; /* the next object is the last */
    struct object parent;
    size_t visited_count;
};

static bool is_complete_struct(CXType type) {
    return type.kind == CXType_Record && clang_Type_getSizeOf(type) >= 0 &&
           clang_getTypeDeclaration(type).kind == CXCursor_StructDecl;
}

static bool push_object(struct flattener *flattener, struct object object) {
    object.type = clang_getCanonicalType(object.type);
    APPEND(&flattener->parse->unit->arena, flattener->stack, object);
    return ++flattener->visited_count <= MAX_VISITED_OBJECTS;
}

/* Some versions of libclang name an anonymous member by its location in the source. */
static enum CXVisitorResult push_field(CXCursor field, CXClientData data) {
    struct flattener *flattener = data;
    const struct parse *parse = flattener->parse;
    const char *name = parse_get_name(parse, field), *path = flattener->parent.path;
    bool is_named = *name && !strchr(name, '(');
    if (!is_named && clang_Cursor_isBitField(field))
        return CXVisit_Continue;
    struct object object = {
        is_named ? arena_printf(&parse->unit->arena, "%s.%s", path, name) : path,
        clang_getCursorType(field), recovery_find_cause(parse, field, DEPENDS_ON_TYPE)};
    return push_object(flattener, object) ? CXVisit_Continue : CXVisit_Break;
}

static void push_elements(struct flattener *flattener) {
    struct object array = flattener->parent;
    for (long long i = 0; i < clang_getArraySize(array.type); i++) {
        const char *path = arena_printf(&flattener->parse->unit->arena, "%s[%lld]", array.path, i);
        if (!push_object(flattener,
                         (struct object){path, clang_getArrayElementType(array.type), nullptr}))
            return;
    }
}

/* Pushes the members or elements of `object`, the first of them last. False if it has none. */
static bool push_children(struct flattener *flattener, struct object object) {
    size_t first = flattener->stack.count;
    flattener->parent = object;
    if (is_complete_struct(object.type))
        clang_Type_visitFields(object.type, push_field, flattener);
    else if (object.type.kind == CXType_ConstantArray &&
             parse_type(flattener->parse, object.type, true).class != TYPE_STRING)
        push_elements(flattener);
    else
        return false;
    struct object *objects = flattener->stack.items;
    for (size_t end = flattener->stack.count; first + 1 < end; first++, end--) {
        struct object swapped = objects[first];
        objects[first] = objects[end - 1];
        objects[end - 1] = swapped;
    }
    return true;
}

const struct member_list *flatten_struct(const struct parse *parse, CXType type) {
    type = clang_getCanonicalType(type);
    if (!is_complete_struct(type))
        return nullptr;
    struct arena *arena = &parse->unit->arena;
    struct member_list *list = arena_alloc(arena, sizeof *list);
    struct flattener flattener = {.parse = parse};
    push_children(&flattener, (struct object){"", type, nullptr});
    while (flattener.stack.count > 0 && flattener.visited_count <= MAX_VISITED_OBJECTS) {
        struct object object = flattener.stack.items[--flattener.stack.count];
        if (!object.read_error && push_children(&flattener, object))
            continue;
        struct c_type leaf =
            parse_mark_unreadable(parse_type(parse, object.type, true), object.read_error);
        leaf.is_text &= object.type.kind == CXType_Pointer || leaf.bound; /* no flexible array */
        APPEND(arena, list->members, (struct member){object.path, leaf});
    }
    return flattener.stack.count == 0 && list->members.count <= MAX_FLATTENED_MEMBERS ? list
                                                                                      : nullptr;
}
