#include "review/collect/collect.h"

#include <string.h>

#include "check/loader.h"
#include "review/collect/aliases.h"
#include "review/collect/function_body.h"
#include "review/collect/results.h"
#include "review/collect/site.h"
#include "review/collect/unread_code.h"
#include "review/model/diff.h"
#include "support/file.h"

static struct location locate_token(const struct annotated_function *annotated,
                                    const struct token *token) {
    struct position position = source_get_position(annotated->source, token->offset);
    return (struct location){annotated->file_name, position.line, position.column};
}

/* An expression such as fail=on_busy(id) runs under the annotations that precede its own. */
static void add_calls_in(struct collector *collector, const struct annotated_function *annotated,
                         struct span annotation) {
    struct arena *arena = &collector->summary->arena;
    for (const struct token *token = annotation.begin + 1; token < annotation.end; token++) {
        if (token->kind != TOKEN_WORD || !token_is(token + 1, "(") || !token[1].partner)
            continue;
        struct operation *call = collector_add_operation(collector, locate_token(annotated, token));
        call->callee = arena_printf(arena, "%s", token->text);
        collector_enqueue_name(collector, call->callee);
        span_list arguments =
            span_split(&collector->parse.unit->arena, (struct span){token + 2, token[1].partner});
        EACH(argument, arguments)
            APPEND(arena, call->argument_values,
                   get_token_value(arena, annotated->function, *argument));
    }
}

static void add_annotations(struct collector *collector,
                            const struct annotated_function *annotated) {
    EACH(annotation, annotated->function->annotations) {
        add_calls_in(collector, annotated, annotation->tokens);
        struct location location = locate_token(annotated, annotation->tokens.begin);
        struct operation *operation = collector_add_operation(collector, location);
        operation->site = arena_alloc(&collector->summary->arena, sizeof *operation->site);
        operation->site->kind = annotation->kind;
        unsigned inexact_options = record_unread_options(collector, annotation, location);
        APPEND(&collector->parse.unit->arena, collector->pending,
               (struct pending_site){annotated->function, annotation, operation->site,
                                     inexact_options});
        if (is_holding_kind(annotation->kind))
            collector->holder = operation;
    }
}

static const char *get_unit_name(const struct collector *collector, const struct unit *unit) {
    return database_get_file_name(&collector->summary->arena, collector->database, unit->path);
}

static void index_annotated_functions(struct collector *collector) {
    struct arena *arena = &collector->parse.unit->arena;
    unit_list units = unit_list_all(collector->parse.unit);
    EACH(unit, units) {
        const char *file_name = get_unit_name(collector, *unit);
        EACH(function, (*unit)->functions)
            APPEND(
                arena, collector->annotated,
                (struct annotated_function){function->name, function, (*unit)->source, file_name});
        if ((*unit)->first_inclusion == *unit)
            APPEND(arena, collector->commented_files,
                   (struct commented_file){file_name, (*unit)->source, true});
    }
    SORT(collector->annotated, compare_leading_strings);
}

static enum CXChildVisitResult index_function(CXCursor cursor, CXCursor, CXClientData data) {
    struct collector *collector = data;
    if (cursor.kind == CXCursor_FunctionDecl)
        APPEND(&collector->parse.unit->arena, collector->declared,
               (struct declared_function){
                   parse_copy_string(&collector->parse, clang_getCursorSpelling(cursor)), cursor,
                   false});
    return CXChildVisit_Continue;
}

/* A header's static functions are read only when something names them. */
static bool is_always_read(struct collector *collector, CXCursor definition) {
    if (clang_getCursorLinkage(definition) != CXLinkage_Internal)
        return true;
    struct file_location position =
        parse_get_location(&collector->parse, clang_getCursorLocation(definition));
    return position.in_unit ||
           is_c_file_name(parse_copy_string(&collector->parse, clang_getFileName(position.file)));
}

static enum CXChildVisitResult read_declaration(CXCursor cursor, CXCursor, CXClientData data) {
    struct collector *collector = data;
    if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor) &&
        is_always_read(collector, cursor))
        collector_enqueue_name(collector, collector_get_name(collector, cursor));
    else if (cursor.kind == CXCursor_VarDecl)
        collect_body(collector, cursor);
    return CXChildVisit_Continue;
}

static void read_definition(struct collector *collector, CXCursor definition) {
    const char *name = collector_get_name(collector, definition);
    collector_start_function(collector, name,
                             collector_locate(collector, clang_getCursorLocation(definition)),
                             clang_getCursorLinkage(definition) == CXLinkage_Internal);
    const struct annotated_function *annotated =
        FIND(&name, collector->annotated, compare_leading_strings);
    if (annotated)
        add_annotations(collector, annotated);
    record_result(collector, definition);
    collect_body(collector, definition);
    record_unread_code(collector, definition);
}

static void find_commented_file(CXFile file, CXSourceLocation *, unsigned, CXClientData data) {
    struct collector *collector = data;
    struct arena *arena = &collector->parse.unit->arena;
    const char *name = get_project_file_name(
        &collector->view.files, parse_copy_string(&collector->parse, clang_getFileName(file)));
    size_t size = 0;
    const char *text =
        name ? clang_getFileContents(collector->parse.translation, file, &size) : nullptr;
    if (!text || !memmem(text, size, suppression_keyword, strlen(suppression_keyword)))
        return;
    EACH(known, collector->commented_files)
        if (strcmp(known->name, name) == 0)
            return;
    APPEND(arena, collector->commented_files,
           (struct commented_file){name, source_create(arena, name, text, size), false});
}

static void read_functions(struct collector *collector) {
    CXCursor root = clang_getTranslationUnitCursor(collector->parse.translation);
    index_annotated_functions(collector);
    clang_visitChildren(root, index_function, collector);
    SORT_DISTINCT(collector->declared, compare_leading_strings);
    clang_visitChildren(root, read_declaration, collector);
    record_aliases(collector);
    record_unread_annotations(collector);
    record_unread_functions(collector);
    for (size_t i = 0; i < collector->definitions.count; i++)
        read_definition(collector, collector->definitions.items[i]);
    clang_getInclusions(collector->parse.translation, find_commented_file, collector);
}

static void inspect_translation(const struct parse *parse, void *context) {
    struct unit *unit = parse->unit;
    struct collector *collector = context;
    const struct compile_command *command = collector->command;
    collector->parse = *parse;
    if (open_compiler_view(&collector->view,
                           open_project_files(&collector->parse, collector->database, command,
                                              &collector->toolchain)))
        read_functions(collector);
    else
        diagnostics_add(
            &unit->diagnostics, nullptr, 0,
            arena_printf(&unit->arena,
                         "'%s -E' fails on %s, so the report cannot determine which code it "
                         "compiles; run the report where this file builds",
                         command->compiler.items[0], command->name));
    close_compiler_view(&collector->view);
}

static void finish_summary(const struct collector *collector, struct unit *root) {
    struct file_summary *summary = collector->summary;
    EACH(pending, collector->pending)
        fill_annotation_site(&summary->arena, pending->function, pending->annotation,
                             pending->inexact_options, pending->site);
    unit_list units = unit_list_all(root);
    EACH(unit, units) {
        if ((*unit)->functions.count == 0)
            continue;
        /* The woven text may quote this name, which must not depend on the machine. */
        (*unit)->source->name = get_unit_name(collector, *unit);
        APPEND(&summary->arena, summary->diffs, diff_with_woven(&summary->arena, *unit));
    }
}

void collect_file(const struct database *database, const struct compile_command *command,
                  struct toolchain toolchain, struct file_summary *summary) {
    summary->name = command->name;
    summary->link_target = command->link_target;
    if (toolchain.error) {
        struct string_builder errors;
        diagnostic_print(string_builder_open(&errors), nullptr, 0, "error", toolchain.error);
        summary->errors = string_builder_close(&errors, &summary->arena);
        return;
    }
    struct collector collector = {
        .database = database, .command = command, .toolchain = toolchain, .summary = summary};
    struct scan_request request = {command->directory, command->flags, toolchain,
                                   inspect_translation, &collector};
    struct unit *unit = unit_load(command->path, command->name, &request);
    summary->is_complete = unit->diagnostics.errors.count == 0;
    if (summary->is_complete)
        EACH(file, collector.commented_files)
            read_suppressions(&unit->diagnostics, file, summary);
    if (unit->diagnostics.errors.count > 0) {
        struct string_builder errors;
        diagnostics_print(&unit->diagnostics, string_builder_open(&errors));
        summary->errors = string_builder_close(&errors, &summary->arena);
    }
    if (summary->is_complete)
        finish_summary(&collector, unit);
    unit_free(unit);
}
