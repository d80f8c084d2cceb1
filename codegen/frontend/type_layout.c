#include "frontend/type_layout.h"

#include <string.h>

#include "frontend/padding.h"
#include "support/sorted_list.h"

/* After this many objects, a repeated type is described by the number of its first occurrence,
 * because nesting can repeat it exponentially often. The description of a stored result depends on
 * this value. */
constexpr size_t MAX_EXPANDED_OBJECTS = 65536;

typedef LIST(CXType) type_list;

/* What one type adds to the walk. */
struct description {
    const char *text;
    type_list member_types;
    size_t first_index;
};

struct walk {
    const struct parse *parse;
    FILE *out;
    type_list member_types;
    bool omits_offsets; /* and has the alignments of the members in their place */
};

static void enqueue_type(struct walk *walk, CXType type) {
    APPEND(&walk->parse->unit->arena, walk->member_types, clang_getCanonicalType(type));
}

/* Some versions of libclang name an anonymous member by its location in the source. */
static enum CXVisitorResult describe_field(CXCursor field, CXClientData data) {
    struct walk *walk = data;
    const char *name = parse_get_name(walk->parse, field);
    long long position = walk->omits_offsets ? clang_Type_getAlignOf(clang_getCursorType(field))
                                             : clang_Cursor_getOffsetOfField(field);
    fprintf(walk->out, " %s@%lld:%d", strchr(name, '(') ? "" : name, position,
            clang_getFieldDeclBitWidth(field));
    enqueue_type(walk, clang_getCursorType(field));
    return CXVisit_Continue;
}

static void describe_constants(struct walk *walk, CXType type) {
    cursor_list constants = parse_list_children(walk->parse, clang_getTypeDeclaration(type));
    EACH(constant, constants)
        if (constant->kind == CXCursor_EnumConstantDecl)
            fprintf(walk->out, " %s=%lld", parse_get_name(walk->parse, *constant),
                    clang_getEnumConstantDeclValue(*constant));
}

static void describe_type(struct walk *walk, CXType type) {
    fprintf(walk->out, ";%d/%lld", (int)type.kind, clang_Type_getSizeOf(type));
    if (type.kind == CXType_Record)
        clang_Type_visitFields(type, describe_field, walk);
    else if (type.kind == CXType_Enum)
        describe_constants(walk, type);
    else if (type.kind == CXType_Unexposed) /* such as _BitInt(40) */
        fputs(parse_copy_string(walk->parse, clang_getTypeSpelling(type)), walk->out);
    else if (type.kind == CXType_Atomic)
        enqueue_type(walk, clang_Type_getValueType(type));
    else if (clang_getElementType(type).kind != CXType_Invalid)
        enqueue_type(walk, clang_getElementType(type));
}

/* For each offset, libclang visits the members of the record at every depth. */
static struct description create_description(struct type_summaries *summaries, CXType type,
                                             size_t index) {
    const struct parse *parse = summaries->parse;
    struct string_builder builder;
    struct walk walk = {.parse = parse,
                        .out = string_builder_open(&builder),
                        .omits_offsets =
                            summarize_type(summaries, type)->object_count > MAX_EXPANDED_OBJECTS};
    describe_type(&walk, type);
    return (struct description){string_builder_close(&builder, &parse->unit->arena),
                                walk.member_types, index};
}

struct layout describe_type_layout(const struct parse *parse, CXType type) {
    struct arena *arena = &parse->unit->arena;
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    struct type_map descriptions = {};
    struct type_summaries summaries = {.parse = parse};
    bool has_pointers = false;
    type_list queue = {};
    APPEND(arena, queue, clang_getCanonicalType(type));
    if (queue.items[0].kind == CXType_Pointer) {
        CXType pointee = clang_getCanonicalType(clang_getPointeeType(queue.items[0]));
        APPEND(arena, queue, pointee);
    }
    for (size_t i = 0; i < queue.count; i++) {
        CXType next = queue.items[i];
        has_pointers |= next.kind == CXType_Pointer || next.kind == CXType_BlockPointer;
        struct description *description =
            type_map_get(arena, &descriptions, next, sizeof *description);
        if (description->text && queue.count > MAX_EXPANDED_OBJECTS) {
            fprintf(out, ";=%zu", description->first_index);
            continue;
        }
        if (!description->text)
            *description = create_description(&summaries, next, i);
        fputs(description->text, out);
        EACH(member_type, description->member_types)
            APPEND(arena, queue, *member_type);
    }
    free_tree(descriptions.tree);
    free_tree(summaries.map.tree);
    return (struct layout){.description = string_builder_close(&builder, arena),
                           .has_pointers = has_pointers};
}

bool is_writable_pointer(CXType type) {
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_Pointer)
        return !clang_isConstQualifiedType(clang_getPointeeType(type));
    /* A canonical array type carries the qualifiers of its elements. */
    bool is_array = clang_getArrayElementType(type).kind != CXType_Invalid;
    return (is_array && !clang_isConstQualifiedType(type)) || type.kind == CXType_FunctionProto;
}

bool is_opaque_handle(CXType type) {
    CXType pointee = clang_getPointeeType(clang_getCanonicalType(type));
    return pointee.kind == CXType_Record &&
           clang_Type_getSizeOf(pointee) == CXTypeLayoutError_Incomplete;
}
