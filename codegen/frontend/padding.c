#include "frontend/padding.h"

#include <limits.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* In a union, GCC's __builtin_clear_padding() emits a store for each gap of an array. */
constexpr long long MAX_UNROLLED_ARRAY_SIZE = 4096;
/* Both builtins visit each object, and clang's __builtin_dump_struct() emits a call for it. */
constexpr size_t MAX_VERIFIED_OBJECTS = 4096;

struct field_collector {
    const struct parse *parse;
    struct type_summary *summary;
};

/* libclang exposes `packed`, hides the attribute of #pragma pack, and has no kind for ms_struct. */
static bool may_be_packed(const struct parse *parse, CXCursor declaration) {
    cursor_list children = parse_list_children(parse, declaration);
    EACH(child, children)
        if (child->kind == CXCursor_UnexposedAttr)
            return false;
    return clang_Cursor_hasAttrs(declaration);
}

static bool is_microsoft_union_bit_field(const struct parse *parse, CXCursor field) {
    CXCursor record = clang_getCursorSemanticParent(field);
    return clang_Cursor_isBitField(field) && *parse_get_name(parse, field) &&
           record.kind == CXCursor_UnionDecl &&
           clang_Type_getAlignOf(clang_getCursorType(record)) <
               clang_Type_getAlignOf(clang_getCursorType(field)) &&
           !may_be_packed(parse, record) && !may_be_packed(parse, field);
}

/* Some versions of libclang name an anonymous member by its location in the source. Each compiler
 * has its own names for the members of max_align_t. */
static const char *get_field_name(const struct parse *parse, CXCursor field) {
    const char *name = parse_get_name(parse, field);
    if (strcmp(name, "__clang_max_align_nonce1") == 0)
        return "LOCKED_CHOOSE_NAME(__clang_max_align_nonce1, __max_align_ll)";
    if (strcmp(name, "__clang_max_align_nonce2") == 0)
        return "LOCKED_CHOOSE_NAME(__clang_max_align_nonce2, __max_align_ld)";
    return *name && !strchr(name, '(') ? name : nullptr;
}

static enum CXVisitorResult collect_field(CXCursor cursor, CXClientData data) {
    struct field_collector *collector = data;
    struct field field = {get_field_name(collector->parse, cursor), cursor,
                          clang_getCanonicalType(clang_getCursorType(cursor)),
                          clang_getFieldDeclBitWidth(cursor)};
    collector->summary->may_be_larger_for_gcc |=
        is_microsoft_union_bit_field(collector->parse, cursor);
    if (field.name || field.bit_width < 0)
        APPEND(&collector->parse->unit->arena, collector->summary->fields, field);
    return CXVisit_Continue;
}

bool is_union(CXType type) {
    return clang_getTypeDeclaration(type).kind == CXCursor_UnionDecl;
}

bool is_vector(CXType type) {
    return type.kind == CXType_Vector || type.kind == CXType_ExtVector;
}

CXType get_atomic_value_type(CXType type) {
    return clang_getCanonicalType(clang_Type_getValueType(type));
}

static long long get_size_in_bits(CXType type) {
    return type.kind == CXType_IncompleteArray ? 0 : clang_Type_getSizeOf(type) * CHAR_BIT;
}

/* Returns 0 for any other type. libclang has no type kind for _BitInt. */
static long long get_bit_int_width(const struct parse *parse, CXType type) {
    static const char prefix[] = "_BitInt(";
    const char *found = type.kind == CXType_Unexposed
                            ? strstr(parse_copy_string(parse, clang_getTypeSpelling(type)), prefix)
                            : nullptr;
    return found ? strtoll(found + strlen(prefix), nullptr, 10) : 0;
}

bool is_long_double(CXType type) {
    return (type.kind == CXType_Complex ? clang_getElementType(type) : type).kind ==
           CXType_LongDouble;
}

/* __builtin_dump_struct() takes the address of a member that has no printf conversion. */
static bool is_unprintable_bit_field(const struct parse *parse, const struct field *field) {
    if (field->bit_width < 0)
        return false;
    bool is_enum = field->type.kind == CXType_Enum;
    CXType type = clang_getCanonicalType(
        is_enum ? clang_getEnumDeclIntegerType(clang_getTypeDeclaration(field->type))
                : field->type);
    return (is_enum && type.kind == CXType_Bool) || get_size_in_bits(type) > LLONG_WIDTH ||
           get_bit_int_width(parse, type) > 0;
}

static void add_obstacle_if(struct type_summary *summary, enum obstacle obstacle, bool condition) {
    summary->obstacles |= (unsigned)condition << obstacle;
}

long long get_covered_bits(struct type_summaries *summaries, const struct field *field) {
    if (field->bit_width >= 0)
        return field->bit_width;
    return summarize_type(summaries, field->type)->has_padding ? 0 : get_size_in_bits(field->type);
}

/* A union counts as padded unless one member covers all of it. */
static void summarize_record(struct type_summaries *summaries, CXType record,
                             struct type_summary *summary) {
    clang_Type_visitFields(record, collect_field,
                           &(struct field_collector){summaries->parse, summary});
    summary->object_count = 1;
    long long covered_bits = 0;
    bool has_bit_field = false;
    EACH(field, summary->fields) {
        const struct type_summary *member = summarize_type(summaries, field->type);
        long long bits = get_covered_bits(summaries, field);
        if (!is_union(record))
            covered_bits += bits;
        else if (bits > covered_bits)
            covered_bits = bits;
        has_bit_field |= field->bit_width >= 0;
        summary->obstacles |= member->obstacles;
        add_obstacle_if(summary, OBSTACLE_UNPRINTABLE_BIT_FIELD,
                        is_unprintable_bit_field(summaries->parse, field));
        summary->may_be_larger_for_gcc |= member->may_be_larger_for_gcc;
        if (ckd_add(&summary->object_count, summary->object_count, member->object_count))
            summary->object_count = SIZE_MAX;
    }
    summary->has_padding =
        covered_bits < get_size_in_bits(record) || summary->may_be_larger_for_gcc;
    add_obstacle_if(summary, OBSTACLE_MEMBER_COUNT, summary->object_count > MAX_VERIFIED_OBJECTS);
    /* GCC's __builtin_clear_padding() takes such a bit-field for whole bytes. */
    add_obstacle_if(summary, OBSTACLE_UNION_BIT_FIELD,
                    is_union(record) && has_bit_field && summary->has_padding);
    add_obstacle_if(summary, OBSTACLE_LONG_ARRAY_IN_UNION,
                    is_union(record) && has_obstacle(summary, OBSTACLE_LONG_ARRAY));
}

/* For an array, a vector or an atomic type, whose value is `count` objects of the type `element`.
 */
static void summarize_elements(struct type_summaries *summaries, CXType type, CXType element,
                               long long count, struct type_summary *summary) {
    const struct type_summary *inner = summarize_type(summaries, element);
    long long element_bits =
        is_vector(type) && element.kind == CXType_Bool ? 1 : get_size_in_bits(element);
    summary->has_padding =
        count > 0 && (inner->has_padding || count * element_bits < get_size_in_bits(type));
    summary->obstacles = inner->obstacles;
    add_obstacle_if(summary, OBSTACLE_LONG_ARRAY,
                    summary->has_padding && clang_Type_getSizeOf(type) > MAX_UNROLLED_ARRAY_SIZE);
    summary->may_be_larger_for_gcc = inner->may_be_larger_for_gcc;
    summary->object_count = inner->object_count;
}

const struct type_summary *summarize_type(struct type_summaries *summaries, CXType type) {
    const struct parse *parse = summaries->parse;
    struct {
        struct type_summary summary;
        bool is_computed;
    } *entry = type_map_get(&parse->unit->arena, &summaries->map, type, sizeof *entry);
    struct type_summary *summary = &entry->summary;
    if (entry->is_computed)
        return summary;
    entry->is_computed = true;
    if (type.kind == CXType_Record) {
        summarize_record(summaries, type, summary);
    } else if (type.kind == CXType_ConstantArray || is_vector(type)) {
        summarize_elements(summaries, type, clang_getElementType(type), clang_getNumElements(type),
                           summary);
    } else if (type.kind == CXType_Atomic) {
        summarize_elements(summaries, type, get_atomic_value_type(type), 1, summary);
    } else {
        long long width = get_bit_int_width(parse, type);
        summary->has_padding =
            is_long_double(type) || (width > 0 && width < get_size_in_bits(type));
        add_obstacle_if(summary, OBSTACLE_FLEXIBLE_ARRAY, type.kind == CXType_IncompleteArray);
        summary->object_count = 1;
    }
    return summary;
}
