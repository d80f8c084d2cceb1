#include "frontend/mask_plan.h"

#include <limits.h>
#include <string.h>

#include "frontend/padding.h"
#include "lexer/literal.h"
#include "support/sorted_list.h"

/* The result, or a member or an element of it at any depth. */
struct object {
    CXType type;
    const char *path;       /* the designator in the current mask */
    const char *expression; /* has the same type, whatever the current mask is */
    const char *type_name;  /* for messages: of the innermost enclosing record that has a name */
};

struct planner {
    const struct parse *parse;
    struct arena *arena;
    struct conditional_query query;
    struct type_summaries summaries;
    struct type_map visited_records;
    struct mask_plan plan;
    mask_step_list checks;        /* these precede the plan's other steps */
    bool lists_members_for_clang; /* its builtin accepts the result */
    LIST(struct object) conditional_records;
    size_t array_depth;
};

/* Each `condition` holds for the compilers whose builtin can verify a type with that obstacle. */
static const struct {
    const char *condition, *description;
} obstacles[OBSTACLE_COUNT] = {
    [OBSTACLE_MEMBER_COUNT] = {"0", "more than 4096 members"},
    [OBSTACLE_UNPRINTABLE_BIT_FIELD] = {"LOCKED_GCC_VERIFIES",
                                        "a bit-field of __int128, _BitInt or enum : bool"},
    [OBSTACLE_FLEXIBLE_ARRAY] = {"LOCKED_CLANG_VERIFIES", "a struct with a flexible array"},
    [OBSTACLE_UNION_BIT_FIELD] = {"LOCKED_CLANG_VERIFIES", "a bit-field in a union"},
    [OBSTACLE_LONG_ARRAY_IN_UNION] = {"LOCKED_CLANG_VERIFIES",
                                      "a union with a padded array above 4 KiB"},
    [OBSTACLE_LONG_ARRAY] = {"(LOCKED_CLANG_VERIFIES || LOCKED_GCC_16_VERIFIES)",
                             "a padded array above 4 KiB"}};

static const char root_path[] = "locked_value";

static void add_step(struct planner *planner, enum mask_operation operation,
                     const char *arguments) {
    APPEND(planner->arena, planner->plan.steps, (struct mask_step){operation, arguments});
}

static void add_check(struct planner *planner, enum mask_operation operation,
                      const char *arguments) {
    APPEND(planner->arena, planner->checks, (struct mask_step){operation, arguments});
}

static const char *quote_text(struct planner *planner, const char *text) {
    return literal_quote(planner->arena, text, strlen(text));
}

static bool is_first_visit(struct planner *planner, CXType record) {
    bool *is_visited =
        type_map_get(planner->arena, &planner->visited_records, record, sizeof(bool));
    return !*is_visited && (*is_visited = true);
}

static const struct type_summary *get_summary(struct planner *planner, CXType type) {
    return summarize_type(&planner->summaries, type);
}

/* The spelling of an unnamed record is its location in the source. */
static const char *get_type_name(const struct planner *planner, CXType type,
                                 const char *default_name) {
    const char *spelling = parse_copy_string(planner->parse, clang_getTypeSpelling(type));
    return strchr(spelling, '(') ? default_name : spelling;
}

static bool is_macro_name(const struct planner *planner, const char *name) {
    struct preprocessor_index *index = planner->query.index;
    if (index->macro_names.count == 0) {
        EACH(cursor, index->cursors)
            if (cursor->kind == CXCursor_MacroDefinition &&
                !clang_Cursor_isMacroFunctionLike(*cursor))
                APPEND(planner->arena, index->macro_names, parse_get_name(planner->parse, *cursor));
        SORT(index->macro_names, compare_leading_strings);
    }
    return FIND(&name, index->macro_names, compare_leading_strings) != nullptr;
}

static void plan_object(struct planner *planner, struct object object);

/* As <signal.h> defines sa_handler after the member of that name. */
static void protect_name(struct planner *planner, const char *name) {
    if (is_macro_name(planner, name))
        APPEND(planner->arena, planner->plan.macro_names, name);
}

/* Appends the members of `record`, and those of its anonymous members. With `is_covering`, only
 * those that cover an unpadded `record` exactly once. */
static void collect_members(struct planner *planner, field_list *members, CXType record,
                            bool is_covering) {
    field_list fields = get_summary(planner, record)->fields;
    long long min_bits = is_union(record) ? clang_Type_getSizeOf(record) * CHAR_BIT : 1;
    EACH(field, fields) {
        if (is_covering && get_covered_bits(&planner->summaries, field) < min_bits)
            continue;
        if (field->name) {
            APPEND(planner->arena, *members, *field);
            protect_name(planner, field->name);
        } else {
            collect_members(planner, members, field->type, is_covering);
        }
        if (is_covering && is_union(record))
            return;
    }
}

static struct object get_member(struct planner *planner, struct object record,
                                const struct field *member) {
    return (struct object){
        member->type, arena_printf(planner->arena, "%s.%s", record.path, member->name),
        arena_printf(planner->arena, "%s.%s", record.expression, member->name), record.type_name};
}

static void add_verification(struct planner *planner, const char *expression, field_list members) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    fprintf(out, "%s, ", expression);
    EACH(member, members)
        fprintf(out, "%s%s", member == members.items ? "" : ", ", member->name);
    add_check(planner, MASK_VERIFY_MEMBERS, string_builder_close(&builder, planner->arena));
}

/* The first element of an array, or the value of an atomic object, as the root of a mask. */
static struct object get_element(struct planner *planner, struct object object) {
    bool is_atomic = object.type.kind == CXType_Atomic;
    return (struct object){
        is_atomic ? get_atomic_value_type(object.type) : clang_getArrayElementType(object.type),
        root_path,
        arena_printf(planner->arena, is_atomic ? "((void)0, %s)" : "%s[0]", object.expression),
        object.type_name};
}

/* Bit-fields come last, because LOCKED_KEEP_BITS tests each bit that is not yet kept. */
static void plan_record(struct planner *planner, struct object record) {
    record.type_name = get_type_name(planner, record.type, record.type_name);
    field_list members = {};
    collect_members(planner, &members, record.type, false);
    if (planner->lists_members_for_clang)
        add_verification(planner, record.expression, members);
    EACH(member, members)
        if (member->bit_width < 0)
            plan_object(planner, get_member(planner, record, member));
    EACH(member, members)
        if (member->bit_width >= 0)
            add_step(
                planner, MASK_KEEP_BITS,
                arena_printf(planner->arena, "%s, %s.%s", record.path, record.path, member->name));
}

static void plan_array(struct planner *planner, struct object array) {
    struct arena *arena = planner->arena;
    const char *index = arena_printf(arena, "locked_i%zu", ++planner->array_depth);
    add_step(planner, MASK_BEGIN_ARRAY, arena_printf(arena, "%s, %s", array.path, index));
    struct object element = get_element(planner, array);
    element.path = arena_printf(arena, "%s[%s]", array.path, index);
    plan_object(planner, element);
    add_step(planner, MASK_END_ARRAY, nullptr);
    planner->array_depth--;
}

static void plan_atomic(struct planner *planner, struct object atomic) {
    add_step(planner, MASK_BEGIN_ATOMIC, atomic.path);
    plan_object(planner, get_element(planner, atomic));
    add_step(planner, MASK_END_ATOMIC, nullptr);
}

static void plan_vector(struct planner *planner, struct object vector) {
    CXType element = clang_getElementType(vector.type);
    bool has_bit_elements =
        element.kind == CXType_Bool || get_summary(planner, element)->has_padding;
    add_step(planner,
             is_long_double(element) ? MASK_KEEP_LONG_DOUBLE_VECTOR
             : has_bit_elements      ? MASK_KEEP_BIT_VECTOR
                                     : MASK_KEEP_VECTOR,
             vector.path);
}

static void assert_unpadded(struct planner *planner, struct object object, const char *size) {
    add_check(planner, MASK_ASSERT_UNPADDED,
              arena_printf(planner->arena, "%s, %s, %s", object.expression, size,
                           quote_text(planner, object.type_name)));
}

static void check_widths(struct planner *planner, struct object record, field_list members) {
    planner->plan.is_masked = true;
    add_check(planner, MASK_BEGIN_WIDTH_CHECK, record.expression);
    EACH(member, members)
        if (member->bit_width < 0)
            add_check(planner, MASK_KEEP,
                      arena_printf(planner->arena, "%s.%s", root_path, member->name));
    EACH(member, members)
        if (member->bit_width >= 0)
            add_check(
                planner, MASK_KEEP_BITS,
                arena_printf(planner->arena, "%s, %s.%s", root_path, root_path, member->name));
    add_check(planner, MASK_END_WIDTH_CHECK, nullptr);
}

static void check_unpadded_object(struct planner *planner, struct object object);

static void check_unpadded_record(struct planner *planner, struct object record) {
    record.type_name = get_type_name(planner, record.type, record.type_name);
    /* The members of a system type, such as atomic_flag, have other names for GCC. */
    if (clang_Location_isInSystemHeader(
            clang_getCursorLocation(clang_getTypeDeclaration(record.type)))) {
        assert_unpadded(planner, record,
                        arena_printf(planner->arena, "%lld", clang_Type_getSizeOf(record.type)));
        return;
    }
    field_list members = {};
    collect_members(planner, &members, record.type, true);
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    long long bit_field_bits = 0;
    EACH(member, members) {
        if (member->bit_width >= 0) {
            bit_field_bits += member->bit_width;
            continue;
        }
        struct object object = get_member(planner, record, member);
        fprintf(out, "sizeof(%s) + ", object.expression);
        check_unpadded_object(planner, object);
    }
    fprintf(out, "%lld", bit_field_bits / CHAR_BIT);
    assert_unpadded(planner, record, string_builder_close(&builder, planner->arena));
    if (bit_field_bits > 0)
        check_widths(planner, record, members);
}

/* The compiler confirms that `object` has no padding for it either. It checks each record type
 * once, and the length of an array is left to it. */
static void check_unpadded_object(struct planner *planner, struct object object) {
    CXType type = object.type;
    if (type.kind == CXType_ConstantArray && clang_getArraySize(type) == 0) {
        if (get_summary(planner, clang_getArrayElementType(type))->has_padding)
            assert_unpadded(planner, object, "0");
    } else if (type.kind == CXType_ConstantArray || type.kind == CXType_Atomic) {
        check_unpadded_object(planner, get_element(planner, object));
    } else if (type.kind == CXType_Float || type.kind == CXType_Double) {
        assert_unpadded(planner, object, "sizeof(double)");
    } else if (type.kind == CXType_Record && is_first_visit(planner, type)) {
        check_unpadded_record(planner, object);
    }
}

static void plan_object(struct planner *planner, struct object object) {
    planner->plan.is_too_large |= planner->plan.steps.count >= MAX_MASK_STEPS;
    if (planner->plan.is_too_large)
        return;
    if (object.type.kind == CXType_IncompleteArray) {
        add_check(planner, MASK_ASSERT_FLEXIBLE,
                  arena_printf(planner->arena, "%s, %s", object.expression,
                               quote_text(planner, object.type_name)));
    } else if (!get_summary(planner, object.type)->has_padding) {
        add_step(planner, MASK_KEEP, object.path);
        check_unpadded_object(planner, object);
    } else if (object.type.kind == CXType_Record) {
        plan_record(planner, object);
    } else if (object.type.kind == CXType_ConstantArray) {
        plan_array(planner, object);
    } else if (object.type.kind == CXType_Atomic) {
        plan_atomic(planner, object);
    } else if (is_vector(object.type)) {
        plan_vector(planner, object);
    } else {
        add_step(planner, is_long_double(object.type) ? MASK_KEEP_LONG_DOUBLE : MASK_KEEP_BIT_INT,
                 object.path);
    }
}

/* Collects the outermost padded records of `object` that depend on #if or a macro. `declaration` is
 * that of `object`. */
static void collect_conditional_records(struct planner *planner, CXCursor declaration,
                                        struct object object) {
    if (!get_summary(planner, object.type)->has_padding)
        return;
    while (object.type.kind == CXType_ConstantArray || object.type.kind == CXType_Atomic)
        object = get_element(planner, object);
    if (object.type.kind != CXType_Record)
        return;
    object.type_name = get_type_name(planner, object.type, object.type_name);
    bool may_be_other_type = is_declared_type_conditional(&planner->query, declaration);
    if (!may_be_other_type && !is_first_visit(planner, object.type))
        return;
    if (may_be_other_type ||
        is_record_conditional(&planner->query, clang_getTypeDeclaration(object.type))) {
        APPEND(planner->arena, planner->conditional_records, object);
        return;
    }
    field_list members = {};
    collect_members(planner, &members, object.type, false);
    EACH(member, members)
        collect_conditional_records(planner, member->cursor, get_member(planner, object, member));
}

static void require_verification(struct planner *planner, const char *type_name,
                                 unsigned obstacle_bits) {
    const char *name = quote_text(planner, type_name);
    add_check(planner, MASK_ASSERT_VERIFIABLE,
              arena_printf(planner->arena, "LOCKED_ANY_VERIFIES, \"its members\", %s", name));
    for (enum obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++)
        if (obstacle_bits >> obstacle & 1)
            add_check(planner, MASK_ASSERT_VERIFIABLE,
                      arena_printf(planner->arena, "%s, \"%s\", %s", obstacles[obstacle].condition,
                                   obstacles[obstacle].description, name));
}

static void hash_reference(struct planner *planner, const struct type_summary *summary) {
    if (!has_obstacle(summary, OBSTACLE_MEMBER_COUNT) &&
        !has_obstacle(summary, OBSTACLE_FLEXIBLE_ARRAY) &&
        !has_obstacle(summary, OBSTACLE_UNION_BIT_FIELD) &&
        !has_obstacle(summary, OBSTACLE_LONG_ARRAY_IN_UNION))
        add_check(planner, MASK_HASH_REFERENCE,
                  has_obstacle(summary, OBSTACLE_LONG_ARRAY) ? "1" : "0");
}

/* Plans `record` again as a root, without the checks that the result's plan has for it. */
static void check_part(struct planner *planner, struct object record) {
    add_check(planner, MASK_BEGIN_PART_CHECK, record.expression);
    hash_reference(planner, get_summary(planner, record.type));
    size_t check_count = planner->checks.count;
    mask_step_list result_steps = planner->plan.steps;
    planner->plan.steps = (mask_step_list){};
    record.path = root_path;
    plan_object(planner, record);
    planner->checks.count = check_count;
    EACH(step, planner->plan.steps)
        APPEND(planner->arena, planner->checks, *step);
    planner->plan.steps = result_steps;
    add_check(planner, MASK_END_PART_CHECK, nullptr);
}

/* Without a builtin's verification, a record's members must be the same for every compiler. GCC can
 * verify a record apart from the obstacles elsewhere in the result. */
static void verify_conditional_records(struct planner *planner, unsigned result_obstacles) {
    constexpr unsigned clang_obstacles =
        1U << OBSTACLE_MEMBER_COUNT | 1U << OBSTACLE_UNPRINTABLE_BIT_FIELD;
    EACH(record, planner->conditional_records) {
        unsigned obstacle_bits =
            get_summary(planner, record->type)->obstacles | (result_obstacles & clang_obstacles);
        require_verification(planner, record->type_name, obstacle_bits);
        if (obstacle_bits == result_obstacles) /* so the builtin verifies the whole result */
            return;
        check_part(planner, *record);
    }
}

static void assert_size(struct planner *planner, struct object result) {
    const char *is_verified = "LOCKED_ANY_VERIFIES";
    for (enum obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++)
        if (has_obstacle(get_summary(planner, result.type), obstacle))
            is_verified = arena_printf(planner->arena, "%s && %s", is_verified,
                                       obstacles[obstacle].condition);
    add_check(planner, MASK_ASSERT_SIZE,
              arena_printf(planner->arena, "%s, %lld, %s", is_verified,
                           clang_Type_getSizeOf(result.type),
                           quote_text(planner, result.type_name)));
}

static void plan_padded_result(struct planner *planner, struct object result) {
    const struct type_summary *summary = get_summary(planner, result.type);
    planner->lists_members_for_clang = !has_obstacle(summary, OBSTACLE_MEMBER_COUNT) &&
                                       !has_obstacle(summary, OBSTACLE_UNPRINTABLE_BIT_FIELD);
    hash_reference(planner, summary);
    plan_object(planner, result);
    if (planner->plan.is_too_large)
        return;
    collect_conditional_records(planner, planner->query.function, result);
    verify_conditional_records(planner, summary->obstacles);
    if (result.type.kind == CXType_Record && !summary->may_be_larger_for_gcc)
        assert_size(planner, result);
}

struct mask_plan plan_mask(const struct parse *parse, CXCursor function,
                           struct preprocessor_index *index) {
    struct planner planner = {.parse = parse,
                              .arena = &parse->unit->arena,
                              .query = {parse, index, function},
                              .summaries = {.parse = parse}};
    CXType type = clang_getCursorResultType(function);
    struct object result = {clang_getCanonicalType(type), root_path, "locked_cached.locked_value",
                            get_type_name(&planner, type, "the result")};
    planner.plan.is_masked = get_summary(&planner, result.type)->has_padding;
    if (planner.plan.is_masked) {
        plan_padded_result(&planner, result);
    } else {
        check_unpadded_object(&planner, result);
        if (planner.plan.is_masked) /* only for the check of its bit-fields */
            add_step(&planner, MASK_KEEP, root_path);
    }
    EACH(step, planner.plan.steps)
        APPEND(planner.arena, planner.checks, *step);
    planner.plan.steps = planner.checks;
    SORT_DISTINCT(planner.plan.macro_names, compare_leading_strings);
    free_tree(planner.summaries.map.tree);
    free_tree(planner.visited_records.tree);
    return planner.plan;
}
