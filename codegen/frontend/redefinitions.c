#include "frontend/redefinitions.h"

#include <string.h>

#include "support/file.h"

struct macro_definition {
    const char *name;
    struct file_location position;
    const char *directory; /* of the file that has it; "" for the command line */
};

typedef LIST(struct macro_definition) definition_list;

static definition_list list_definitions(const struct parse *parse, cursor_list cursors) {
    struct arena *arena = &parse->unit->arena;
    definition_list definitions = {};
    EACH(cursor, cursors) {
        if (cursor->kind != CXCursor_MacroDefinition)
            continue;
        const char *name = parse_get_name(parse, *cursor);
        if (strncasecmp(name, "LOCKED_", strlen("LOCKED_")) != 0)
            continue;
        struct file_location position = parse_get_location(parse, clang_getCursorLocation(*cursor));
        const char *path = parse_copy_string(parse, clang_File_tryGetRealPathName(position.file));
        APPEND(arena, definitions,
               (struct macro_definition){name, position, path_get_directory(arena, path)});
    }
    return definitions;
}

/* Include guards and functions, which a macro replaces without redefining one. */
static bool is_reserved(const char *name) {
    return strncmp(name, "locked_make_", strlen("locked_make_")) == 0 ||
           text_is_any(
               name,
               " LOCKED_INTERNAL_WRAPPER_H LOCKED_INTERNAL_WOVEN_H LOCKED_INTERNAL_WOVEN_CACHE_H "
               "locked_enter locked_leave locked_look_up locked_plan_eviction locked_run_eviction "
               "locked_check_pointer locked_skip_count locked_take_skip_count ");
}

void report_redefined_macros(const struct parse *parse, cursor_list cursors) {
    definition_list definitions = list_definitions(parse, cursors);
    const char *header_directory = nullptr;
    EACH(definition, definitions)
        if (!header_directory && *definition->directory &&
            strcmp(definition->name, "LOCKED_LOCKED_H") == 0)
            header_directory = definition->directory;
    if (!header_directory)
        return;
    const char *internal_directory = path_join(&parse->unit->arena, header_directory, "internal/");
    string_list own_names = {};
    EACH(definition, definitions) {
        if (strcmp(definition->directory, header_directory) == 0 ||
            strcmp(definition->directory, internal_directory) == 0) {
            APPEND(&parse->unit->arena, own_names, definition->name);
            continue;
        }
        bool is_replacement = is_reserved(definition->name);
        EACH(name, own_names)
            is_replacement |= strcmp(*name, definition->name) == 0;
        if (is_replacement)
            parse_report_error(
                parse, definition->position,
                arena_printf(&parse->unit->arena,
                             "the macro %s replaces a part of <locked/locked.h> that "
                             "wrappers depend on; remove its definition",
                             definition->name));
    }
}
