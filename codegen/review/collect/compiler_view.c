#include "review/collect/compiler_view.h"

#include <stdint.h>
#include <string.h>

#include "frontend/recovery.h"
#include "review/collect/conditionals.h"

enum exactness {
    EXACTNESS_UNKNOWN,
    EXACTNESS_EXACT, /* also while it is being determined, which ends recursion */
    EXACTNESS_INEXACT
};

struct named_declaration {
    const char *name;
    CXCursor cursor;           /* a macro definition, or a file-scope declaration */
    enum exactness *exactness; /* shared by all names that the cursor declares */
};

static struct arena *get_arena(const struct compiler_view *view) {
    return &view->files.parse->unit->arena;
}

static struct difference make_difference(const struct compiler_view *view, CXSourceLocation start) {
    struct file_location position = parse_get_location(view->files.parse, start);
    return (struct difference){.file = position.file, .offset = position.offset, .start = start};
}

static int compare_differences(const void *left, const void *right) {
    const struct difference *a = left, *b = right;
    int order = ORDER((uintptr_t)a->file, (uintptr_t)b->file);
    return order ? order : ORDER(a->offset, b->offset);
}

static bool is_spelled_in_project(struct compiler_view *view, CXSourceLocation location) {
    CXFile file;
    clang_getSpellingLocation(location, &file, nullptr, nullptr, nullptr);
    return !file || get_project_file_name(&view->files, parse_copy_string(view->files.parse,
                                                                          clang_getFileName(file)));
}

static void list_errors(struct compiler_view *view) {
    const struct parse *parse = view->files.parse;
    unsigned count = clang_getNumDiagnostics(parse->translation);
    for (unsigned i = 0; i < count; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parse->translation, i);
        if (recovery_follows(parse, diagnostic)) {
            struct difference error =
                make_difference(view, clang_getDiagnosticLocation(diagnostic));
            error.error = parse_copy_string(parse, clang_getDiagnosticSpelling(diagnostic));
            error.is_in_system_code = !is_spelled_in_project(view, error.start);
            APPEND(get_arena(view), view->differences, error);
        }
        clang_disposeDiagnostic(diagnostic);
    }
}

static void list_skipped_code(struct compiler_view *view) {
    CXSourceRangeList *list = clang_getAllSkippedRanges(view->files.parse->translation);
    for (unsigned i = 0; i < list->count; i++) {
        struct difference range = make_difference(view, clang_getRangeStart(list->ranges[i]));
        range.presumed = get_presumed_location(&view->files, range.start);
        clang_getPresumedLocation(clang_getRangeEnd(list->ranges[i]), nullptr, &range.last_line,
                                  nullptr);
        if (range.presumed.file &&
            has_compiled_code(view->preprocessed, range.presumed, range.last_line))
            APPEND(get_arena(view), view->differences, range);
    }
    clang_disposeSourceRangeList(list);
}

bool open_compiler_view(struct compiler_view *view, struct project_files files) {
    *view = (struct compiler_view){.files = files};
    list_errors(view);
    if (view->differences.count == 0 && !may_depend_on_compiler(&view->files))
        return true;
    view->preprocessed = run_preprocessor(&view->files);
    if (view->preprocessed)
        list_skipped_code(view);
    SORT(view->differences, compare_differences);
    return view->preprocessed != nullptr;
}

void close_compiler_view(struct compiler_view *view) {
    close_project_files(&view->files);
}

difference_list find_differences(const struct compiler_view *view, CXCursor cursor) {
    CXSourceRange extent = clang_getCursorExtent(cursor);
    struct difference start = make_difference(view, clang_getRangeStart(extent)),
                      end = make_difference(view, clang_getRangeEnd(extent));
    size_t first = LOWER_BOUND(&start, view->differences, compare_differences), last = first;
    while (last < view->differences.count && view->differences.items[last].file == start.file &&
           (end.file != start.file || view->differences.items[last].offset <= end.offset))
        last++;
    return (difference_list){last > first ? view->differences.items + first : nullptr,
                             last - first};
}

static void add_declaration(struct compiler_view *view, CXCursor named, CXCursor declaration,
                            enum exactness *exactness) {
    const char *name = parse_copy_string(view->files.parse, clang_getCursorSpelling(named));
    APPEND(get_arena(view), view->declarations,
           (struct named_declaration){name, declaration, exactness});
    if (named.kind != CXCursor_EnumDecl && named.kind != CXCursor_StructDecl &&
        named.kind != CXCursor_UnionDecl)
        return;
    cursor_list members = parse_list_children(view->files.parse, named);
    EACH(member, members)
        if (clang_isDeclaration(member->kind) && member->kind != CXCursor_FieldDecl)
            add_declaration(view, *member, declaration, exactness);
}

static enum CXChildVisitResult index_declaration(CXCursor cursor, CXCursor, CXClientData data) {
    struct compiler_view *view = data;
    bool is_named = cursor.kind == CXCursor_MacroDefinition ||
                    (clang_isDeclaration(cursor.kind) && cursor.kind != CXCursor_FunctionDecl);
    if (is_named && get_presumed_location(&view->files, clang_getCursorLocation(cursor)).file)
        add_declaration(view, cursor, cursor, arena_alloc(get_arena(view), sizeof(enum exactness)));
    return CXChildVisit_Continue;
}

const char *get_source_text(const struct compiler_view *view, CXCursor cursor, size_t *size) {
    CXSourceRange extent = clang_getCursorExtent(cursor);
    CXFile file, end_file;
    unsigned start, end;
    clang_getFileLocation(clang_getRangeStart(extent), &file, nullptr, nullptr, &start);
    clang_getFileLocation(clang_getRangeEnd(extent), &end_file, nullptr, nullptr, &end);
    const char *text =
        file ? clang_getFileContents(view->files.parse->translation, file, size) : nullptr;
    if (!text) {
        *size = 0;
        return "";
    }
    *size = end_file == file && end > start ? end - start : strcspn(text + start, ",;)\n");
    return text + start;
}

bool is_exact_text(struct compiler_view *view, CXCursor cursor) {
    if (!view->preprocessed)
        return true;
    struct arena scratch = {};
    size_t size, count;
    const char *text = get_source_text(view, cursor, &size);
    const struct token *tokens = tokenize(&scratch, text, size, &count);
    bool is_exact = true;
    for (size_t i = 0; i < count && is_exact; i++)
        is_exact = tokens[i].kind != TOKEN_WORD || tokens[i].in_directive ||
                   is_exact_name(view, tokens[i].text);
    arena_free(&scratch);
    return is_exact;
}

/* Whether the compiler, too, has code on the lines of the declaration and of each member. */
static bool is_compiled(struct compiler_view *view, CXCursor declaration) {
    CXSourceRange extent = clang_getCursorExtent(declaration);
    struct location start = get_presumed_location(&view->files, clang_getRangeStart(extent)),
                    end = get_presumed_location(&view->files, clang_getRangeEnd(extent));
    if (start.file && !has_compiled_code(view->preprocessed, start, end.line))
        return false;
    cursor_list members = parse_list_children(view->files.parse, declaration);
    EACH(member, members)
        if (clang_isDeclaration(member->kind) && !is_compiled(view, *member))
            return false;
    return true;
}

static bool is_exact_declaration(struct compiler_view *view,
                                 const struct named_declaration *declaration) {
    if (*declaration->exactness == EXACTNESS_UNKNOWN) {
        *declaration->exactness = EXACTNESS_EXACT;
        CXCursor cursor = declaration->cursor;
        bool is_read = cursor.kind == CXCursor_MacroDefinition ||
                       (!clang_isInvalidDeclaration(cursor) &&
                        find_differences(view, cursor).count == 0 && is_compiled(view, cursor));
        if (!is_read || !is_exact_text(view, cursor))
            *declaration->exactness = EXACTNESS_INEXACT;
    }
    return *declaration->exactness == EXACTNESS_EXACT;
}

/* Whether the compiler has exactly these definitions of the macro `name`. */
static bool has_same_macros(const struct compiler_view *view, const char *name, macro_list own) {
    macro_list compiled = view->preprocessed->macros;
    size_t index = LOWER_BOUND(&name, compiled, compare_leading_strings);
    SORT(own, compare_macro_definitions);
    EACH(macro, own)
        if (index == compiled.count || compare_macro_definitions(macro, &compiled.items[index++]))
            return false;
    return index == compiled.count || strcmp(compiled.items[index].name, name) != 0;
}

bool is_exact_name(struct compiler_view *view, const char *name) {
    if (!view->preprocessed)
        return true;
    if (!view->has_declarations) {
        clang_visitChildren(clang_getTranslationUnitCursor(view->files.parse->translation),
                            index_declaration, view);
        SORT(view->declarations, compare_leading_strings);
        view->has_declarations = true;
    }
    struct arena scratch = {};
    macro_list macros = {};
    bool is_exact = strncmp(name, "__has_", strlen("__has_")) != 0;
    for (size_t i = LOWER_BOUND(&name, view->declarations, compare_leading_strings);
         is_exact && i < view->declarations.count &&
         strcmp(view->declarations.items[i].name, name) == 0;
         i++) {
        const struct named_declaration *declaration = &view->declarations.items[i];
        is_exact = is_exact_declaration(view, declaration);
        if (declaration->cursor.kind == CXCursor_MacroDefinition) {
            size_t size;
            const char *text = get_source_text(view, declaration->cursor, &size);
            APPEND(&scratch, macros, parse_macro_definition(&scratch, text, size));
        }
    }
    is_exact = is_exact && has_same_macros(view, name, macros);
    arena_free(&scratch);
    return is_exact;
}
