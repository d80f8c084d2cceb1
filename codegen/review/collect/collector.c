#include "review/collect/collector.h"

#include <string.h>

#include "support/file.h"

void collector_start_function(struct collector *collector, const char *name,
                              struct location location, bool is_static) {
    struct file_summary *summary = collector->summary;
    collector->function = arena_alloc(&summary->arena, sizeof *collector->function);
    *collector->function = (struct function_summary){
        .name = name, .location = location, .is_static = is_static, .file = summary};
    collector->holder = nullptr;
    APPEND(&summary->arena, summary->functions, collector->function);
}

struct operation *collector_add_operation(struct collector *collector, struct location location) {
    struct arena *arena = &collector->summary->arena;
    struct operation *operation = arena_alloc(arena, sizeof *operation);
    *operation = (struct operation){
        .location = location, .function = collector->function, .holder = collector->holder};
    APPEND(arena, collector->function->operations, operation);
    return operation;
}

static struct location collector_locate_offset(const struct collector *collector, size_t offset) {
    struct position position = source_get_position(collector->parse.unit->source, offset);
    return (struct location){collector->summary->name, position.line, position.column};
}

struct location collector_locate(struct collector *collector, CXSourceLocation location) {
    struct file_location position = parse_get_location(&collector->parse, location);
    if (position.in_unit || !position.file)
        return collector_locate_offset(collector, position.in_unit ? position.offset : 0);
    if (position.file != collector->header) {
        const char *path =
            path_join(&collector->parse.unit->arena, collector->command->directory,
                      parse_copy_string(&collector->parse, clang_getFileName(position.file)));
        collector->header = position.file;
        collector->header_name =
            database_get_file_name(&collector->summary->arena, collector->database, path);
    }
    struct location result = {.file = collector->header_name};
    clang_getExpansionLocation(location, nullptr, &result.line, &result.column, nullptr);
    return result;
}

const char *collector_get_name(struct collector *collector, CXCursor cursor) {
    const char *name = parse_copy_string(&collector->parse, clang_getCursorSpelling(cursor));
    return arena_copy(&collector->summary->arena, name, strlen(name));
}

static struct declared_function *find_declared(const struct collector *collector,
                                               const char *name) {
    return FIND(&name, collector->declared, compare_leading_strings);
}

bool collector_is_function_name(const struct collector *collector, const char *name) {
    return find_declared(collector, name) != nullptr;
}

bool collector_has_definition(const struct collector *collector, const char *name) {
    const struct declared_function *function = find_declared(collector, name);
    return function && clang_getCursorDefinition(function->cursor).kind == CXCursor_FunctionDecl;
}

void collector_enqueue_name(struct collector *collector, const char *name) {
    struct declared_function *function = find_declared(collector, name);
    if (!function || function->is_enqueued)
        return;
    function->is_enqueued = true;
    CXCursor definition = clang_getCursorDefinition(function->cursor);
    /* The C library defines some of its functions inline, and which ones depends on -O. */
    if (definition.kind == CXCursor_FunctionDecl &&
        (clang_getCursorLinkage(definition) == CXLinkage_Internal ||
         !clang_Location_isInSystemHeader(clang_getCursorLocation(definition))))
        APPEND(&collector->parse.unit->arena, collector->definitions, definition);
}
