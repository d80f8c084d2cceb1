#include "review/collect/function_tables.h"

#include <string.h>

#include "review/collect/initializer.h"

static bool may_lead_to_function(CXType type);

static enum CXVisitorResult check_field(CXCursor field, CXClientData data) {
    *(bool *)data = may_lead_to_function(clang_getCursorType(field));
    return *(bool *)data ? CXVisit_Break : CXVisit_Continue;
}

/* A pointer to a struct counts without a look inside, since that type may be recursive. */
static bool may_lead_to_function(CXType type) {
    bool is_pointee = false;
    for (type = clang_getCanonicalType(type);;) {
        CXType inner = type.kind == CXType_Pointer ? clang_getPointeeType(type)
                                                   : clang_getArrayElementType(type);
        if (inner.kind == CXType_Invalid)
            break;
        is_pointee |= type.kind == CXType_Pointer;
        type = clang_getCanonicalType(inner);
    }
    bool result = type.kind == CXType_FunctionProto || type.kind == CXType_FunctionNoProto ||
                  (type.kind == CXType_Record && is_pointee);
    if (type.kind == CXType_Record && !result)
        clang_Type_visitFields(type, check_field, &result);
    return result;
}

static bool is_constant_object(CXType type) {
    while (type.kind != CXType_Invalid && !clang_isConstQualifiedType(type))
        type = clang_getArrayElementType(type);
    return type.kind != CXType_Invalid;
}

static void add_entries(struct collector *collector, struct value_tracker *tracker,
                        CXCursor variable, struct function_table *table) {
    struct arena *arena = &collector->summary->arena, scratch = {};
    initializer_list initializers = flatten_initializer(
        &scratch, clang_Cursor_getVarDeclInitializer(variable), clang_getCursorType(variable));
    EACH(initializer, initializers) {
        if (!may_lead_to_function(clang_getCursorType(strip_conversions(initializer->expression))))
            continue;
        const char *value = tracker_get_value(tracker, initializer->expression);
        struct table_entry entry = {.value = arena_copy(arena, value, strlen(value)),
                                    .has_unknown_position = initializer->has_unknown_target};
        EACH(selector, initializer->selectors) {
            const char *member = selector->member;
            APPEND(arena, entry.selectors,
                   (struct selector){member ? arena_copy(arena, member, strlen(member)) : nullptr,
                                     selector->index});
        }
        APPEND(arena, table->entries, entry);
    }
    arena_free(&scratch);
}

void record_function_table(struct collector *collector, struct value_tracker *tracker,
                           CXCursor variable) {
    CXType type = get_canonical_type(variable);
    if (!is_constant_object(type))
        return;
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(variable);
    bool is_tracked_as_value = !clang_Cursor_hasVarDeclGlobalStorage(variable) &&
                               initializer.kind != CXCursor_InitListExpr;
    if (clang_Cursor_isNull(initializer) || is_tracked_as_value || !may_lead_to_function(type))
        return;
    struct file_summary *summary = collector->summary;
    struct function_table table = {.name = collector_get_name(collector, variable),
                                   .is_static =
                                       clang_getCursorLinkage(variable) != CXLinkage_External,
                                   .file = summary};
    if (collector->function) {
        table.name = arena_printf(&summary->arena, "%s#%zu", table.name, summary->tables.count);
        tracker_declare(tracker, variable, table.name);
    }
    /* The compiler may see other entries, so one that cannot be resolved stands for them. */
    bool is_exact = collector->function ? is_exact_text(&collector->view, variable)
                                        : is_exact_name(&collector->view, table.name);
    if (!is_exact)
        APPEND(&summary->arena, table.entries, (struct table_entry){.has_unknown_position = true});
    add_entries(collector, tracker, variable, &table);
    APPEND(&summary->arena, summary->tables, table);
}
