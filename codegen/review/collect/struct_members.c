#include "review/collect/struct_members.h"

#include <stdint.h>
#include <string.h>

#include "review/collect/initializer.h"

/* Something that may change a local struct. Offsets are those after macro expansion. */
struct member_write {
    const void *variable;
    const char *member; /* "" for the whole struct */
    size_t offset;
    CXCursor value;   /* a null cursor unless it is a plain assignment and a statement of a block */
    size_t block_end; /* of that block */
};

static const struct parse *get_parse(const struct member_reader *reader) {
    return reader->view->files.parse;
}

static size_t get_offset(const struct member_reader *reader, CXCursor cursor) {
    return parse_get_location(get_parse(reader), clang_getRangeStart(clang_getCursorExtent(cursor)))
        .offset;
}

static enum CXChildVisitResult record_write(CXCursor cursor, CXCursor parent, CXClientData data) {
    struct member_reader *reader = data;
    CXCursor target = get_modified_operand(cursor), object = target;
    if (target.kind == CXCursor_MemberRefExpr)
        object = strip_parentheses(get_operands(target).first);
    if (object.kind != CXCursor_DeclRefExpr || get_canonical_type(object).kind != CXType_Record)
        return CXChildVisit_Recurse;
    bool is_passed_as_const =
        cursor.kind == CXCursor_UnaryOperator && parent.kind == CXCursor_UnexposedExpr &&
        clang_isConstQualifiedType(clang_getPointeeType(get_canonical_type(parent)));
    if (is_passed_as_const)
        return CXChildVisit_Recurse;
    const struct parse *parse = get_parse(reader);
    struct member_write write = {.variable = get_cursor_identity(clang_getCursorReferenced(object)),
                                 .member = "",
                                 .offset = get_offset(reader, cursor),
                                 .value = clang_getNullCursor()};
    if (target.kind == CXCursor_MemberRefExpr) {
        write.member = parse_copy_string(parse, clang_getCursorSpelling(target));
        if (is_plain_assignment(cursor) && parent.kind == CXCursor_CompoundStmt) {
            write.value = get_operands(cursor).last;
            write.block_end =
                parse_get_location(parse, clang_getRangeEnd(clang_getCursorExtent(parent))).offset;
        }
    }
    APPEND(&parse->unit->arena, reader->writes, write);
    return CXChildVisit_Recurse;
}

static int compare_writes(const void *left, const void *right) {
    const struct member_write *a = left, *b = right;
    int order = ORDER((uintptr_t)a->variable, (uintptr_t)b->variable);
    if (order == 0)
        order = strcmp(a->member, b->member);
    return order ? order : ORDER(a->offset, b->offset);
}

/* The write at `index`, if it is to the same variable and member as `key`. */
static const struct member_write *get_write(const struct member_reader *reader, size_t index,
                                            const struct member_write *key) {
    if (index >= reader->writes.count)
        return nullptr;
    const struct member_write *write = &reader->writes.items[index];
    return write->variable == key->variable && !strcmp(write->member, key->member) ? write
                                                                                   : nullptr;
}

/* Sets `*last` to the last write before `key`, or NULL. Returns false if a later one may apply. */
static bool find_last_write(const struct member_reader *reader, const struct member_write *key,
                            const struct member_write **last) {
    size_t index = LOWER_BOUND(key, reader->writes, compare_writes);
    const struct member_write *next = get_write(reader, index, key);
    *last = index > 0 ? get_write(reader, index - 1, key) : nullptr;
    return !next || (!reader->may_repeat && next->offset > key->offset);
}

/* A member that a brace-enclosed initializer leaves out is 0. */
static bool evaluate_initial_member(struct member_reader *reader, CXCursor expression, CXType type,
                                    const char *member, long long *value) {
    if (clang_Cursor_isNull(expression))
        return false;
    struct arena scratch = {};
    initializer_list initializers = flatten_initializer(&scratch, expression, type);
    bool is_known = true;
    *value = 0;
    EACH(initializer, initializers) {
        if (initializer->has_unknown_target || initializer->selectors.count == 0)
            is_known = false;
        else if (strcmp(initializer->selectors.items[0].member, member) == 0)
            is_known = evaluate_integer(reader->view, initializer->expression, value);
    }
    arena_free(&scratch);
    return is_known;
}

static bool evaluate_variable_member(struct member_reader *reader, CXCursor reference,
                                     const char *member, long long *value) {
    CXCursor variable = clang_getCursorDefinition(clang_getCursorReferenced(reference));
    CXType type = get_canonical_type(variable);
    if (variable.kind != CXCursor_VarDecl || !is_exact_text(reader->view, reference) ||
        (clang_Cursor_hasVarDeclGlobalStorage(variable) && !clang_isConstQualifiedType(type)))
        return false;
    if (!reader->has_writes) {
        clang_visitChildren(reader->definition, record_write, reader);
        SORT(reader->writes, compare_writes);
        reader->has_writes = true;
    }
    struct member_write key = {.variable = get_cursor_identity(variable),
                               .member = "",
                               .offset = get_offset(reader, reference)};
    const struct member_write *whole_write = nullptr, *write = nullptr;
    if (!clang_isConstQualifiedType(type) && !find_last_write(reader, &key, &whole_write))
        return false;
    key.member = member;
    if (!find_last_write(reader, &key, &write) ||
        (whole_write && (!write || whole_write->offset >= write->offset)))
        return false;
    if (write)
        return write->block_end > key.offset && evaluate_integer(reader->view, write->value, value);
    return evaluate_initial_member(reader, clang_Cursor_getVarDeclInitializer(variable), type,
                                   member, value);
}

bool evaluate_member(struct member_reader *reader, CXCursor pointer, const char *member,
                     long long *value) {
    pointer = strip_conversions(pointer);
    if (clang_getCursorUnaryOperatorKind(pointer) != CXUnaryOperator_AddrOf)
        return false;
    CXCursor object = get_modified_operand(pointer);
    CXType type = get_canonical_type(object);
    if (type.kind != CXType_Record)
        return false;
    if (object.kind == CXCursor_CompoundLiteralExpr)
        return evaluate_initial_member(reader, object, type, member, value);
    return object.kind == CXCursor_DeclRefExpr &&
           evaluate_variable_member(reader, object, member, value);
}
