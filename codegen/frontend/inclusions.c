#include "frontend/inclusions.h"

#include <string.h>

#include "annotation/schema.h"
#include "support/file.h"

static struct unit *create_unit(const struct parse *parse, const char *directory, CXFile file) {
    struct unit *unit = unit_create();
    struct arena *arena = &unit->arena;
    const char *name = arena_printf(arena, "%s", parse_copy_string(parse, clang_getFileName(file)));
    size_t size = 0;
    const char *bytes = clang_getFileContents(parse->translation, file, &size);
    unit->path = path_join(arena, directory, name);
    unit_set_source(unit, name, bytes, size);
    return unit;
}

static bool is_annotation_expansion(const struct parse *parse, CXCursor cursor) {
    return cursor.kind == CXCursor_MacroExpansion &&
           find_kind(parse_get_name(parse, cursor)) != KIND_COUNT;
}

bool find_inclusions(const struct parse *parse, const char *directory) {
    struct unit *root = parse->unit;
    if (parse->source_directives.count == 0)
        return false;
    LIST(struct parse) views = {};
    APPEND(&root->arena, views, *parse);
    bool needs_reparse = false;
    cursor_list cursors =
        parse_list_children(parse, clang_getTranslationUnitCursor(parse->translation));
    EACH(cursor, cursors) {
        if (!is_annotation_expansion(parse, *cursor))
            continue;
        CXSourceLocation location = clang_getCursorLocation(*cursor);
        CXFile file = parse_get_location(parse, location).file;
        struct unit *first_inclusion = nullptr;
        size_t index = parse_find_inclusion(parse, file, location);
        bool is_known = index == 0; /* the main file, or a header */
        EACH(view, views) {
            if (clang_File_isEqual(view->file, file)) {
                first_inclusion = view->unit->first_inclusion;
                is_known |= view->unit->inclusion_index == index;
            }
        }
        if (is_known)
            continue;
        struct unit *unit = create_unit(parse, directory, file);
        unit->inclusion_index = index;
        unit->charset = root->charset;
        if (first_inclusion) {
            unit->first_inclusion = first_inclusion;
            unit->path = first_inclusion->path;
        }
        size_t size = 0;
        const char *bytes = clang_getFileContents(parse->translation, file, &size);
        needs_reparse |= size != unit->source->size || memcmp(bytes, unit->source->text, size) != 0;
        APPEND(&root->arena, root->included, unit);
        APPEND(&root->arena, views, parse_select_unit(parse, unit));
    }
    return needs_reparse;
}
