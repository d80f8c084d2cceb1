#include "review/collect/conditionals.h"

#include <search.h>
#include <string.h>

#include "support/file.h"

struct macro {
    const char *name;
    CXCursor definition;
};

struct analysis {
    struct project_files *files;
    struct arena arena;
    string_list names; /* the identifiers that conditions depend on */
    void *name_set;    /* a tsearch() tree of the same */
    LIST(CXFile) system_files;
    LIST(struct macro) macros; /* libclang's definitions, by name */
    bool may_differ;
};

/* Token pasting forms names that no text shows, and a character's value depends on the charset. */
static void add_dependency(struct analysis *analysis, const struct token *token) {
    if (token->kind == TOKEN_CHARACTER || token_is_any(token, " # ## %: %:%: "))
        analysis->may_differ = true;
    if (token->kind != TOKEN_WORD || tfind(token->text, &analysis->name_set, compare_strings))
        return;
    const char *name = arena_copy(&analysis->arena, token->text, strlen(token->text));
    analysis->may_differ |= !tsearch(name, &analysis->name_set, compare_strings);
    APPEND(&analysis->arena, analysis->names, name);
}

/* Include guards, defaults such as `#ifndef X` `#define X 1`, and tests for C++ have the same
 * outcome in every C compiler unless some other conditional differs. */
static bool is_portable_conditional(const struct token *keyword) {
    if (!token_is_any(keyword, " ifdef ifndef ") || keyword[1].kind != TOKEN_WORD)
        return false;
    if (token_is(keyword + 1, "__cplusplus"))
        return true;
    return token_is(keyword, "ifndef") && keyword[2].starts_directive &&
           token_is(keyword + 3, "define") && token_is(keyword + 4, keyword[1].text) &&
           !strstr(keyword[1].text, "clang");
}

static void scan_conditions(struct analysis *analysis, const char *text, size_t size) {
    struct arena scratch = {};
    size_t count;
    for (const struct token *token = tokenize(&scratch, text, size, &count);
         token->kind != TOKEN_END; token++) {
        analysis->may_differ |=
            token->kind == TOKEN_WORD && text_starts_with(token->text, "__has_");
        if (token->starts_directive &&
            token_is_any(token + 1, " if ifdef ifndef elif elifdef elifndef ") &&
            !is_portable_conditional(token + 1))
            for (const struct token *operand = token + 2;
                 operand->in_directive && !operand->starts_directive; operand++)
                add_dependency(analysis, operand);
    }
    arena_free(&scratch);
}

static void scan_included_file(CXFile file, CXSourceLocation *, unsigned, CXClientData data) {
    struct analysis *analysis = data;
    const struct parse *parse = analysis->files->parse;
    if (analysis->may_differ)
        return;
    if (!get_project_file_name(analysis->files,
                               parse_copy_string(parse, clang_getFileName(file)))) {
        APPEND(&analysis->arena, analysis->system_files, file);
        return;
    }
    size_t size = 0;
    const char *text = clang_getFileContents(parse->translation, file, &size);
    if (text)
        scan_conditions(analysis, text, size);
    else
        analysis->may_differ = true;
}

/* Any other option may define a macro that neither libclang nor the compiler's query gets. */
static bool has_only_known_options(struct analysis *analysis) {
    static const char *const prefixes[] = {"-D",    "-U",        "-I",       "-O",      "-W",
                                           "-M",    "-f",        "-g",       "-m",      "-o",
                                           "-std=", "-pedantic", "-isystem", "-iquote", "-include"};
    argument_list arguments = command_parse(&analysis->arena, analysis->files->command->flags);
    EACH(argument, arguments) {
        bool is_known = argument->is_option ? text_is_any(argument->word, " -c -w -pipe -pthread ")
                                            : argument->word[0] != '@';
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            is_known |= argument_starts_with(argument, prefixes[i]);
        if (!is_known || argument_starts_with(argument, "-Wp,"))
            return false;
    }
    return true;
}

static enum CXChildVisitResult index_macro(CXCursor cursor, CXCursor, CXClientData data) {
    struct analysis *analysis = data;
    if (cursor.kind == CXCursor_MacroDefinition)
        APPEND(&analysis->arena, analysis->macros,
               (struct macro){parse_get_name(analysis->files->parse, cursor), cursor});
    return CXChildVisit_Continue;
}

static bool is_user_macro(struct analysis *analysis, CXCursor definition) {
    CXString spelling;
    clang_getPresumedLocation(clang_getCursorLocation(definition), &spelling, nullptr, nullptr);
    const char *path = parse_copy_string(analysis->files->parse, spelling);
    return strcmp(path, "<command line>") == 0 || get_project_file_name(analysis->files, path);
}

static void add_replacement(struct analysis *analysis, CXCursor definition) {
    const struct parse *parse = analysis->files->parse;
    CXToken *tokens;
    unsigned token_count;
    clang_tokenize(parse->translation, clang_getCursorExtent(definition), &tokens, &token_count);
    analysis->may_differ |= token_count == 0;
    for (unsigned i = 1; i < token_count; i++) {
        const char *text =
            parse_copy_string(parse, clang_getTokenSpelling(parse->translation, tokens[i]));
        size_t count;
        add_dependency(analysis, tokenize(&analysis->arena, text, strlen(text), &count));
    }
    clang_disposeTokens(parse->translation, tokens, token_count);
}

static void check_definitions(struct analysis *analysis, const char *name) {
    static const char other_platforms[] = " __cplusplus __APPLE__ __ANDROID__ __CYGWIN__ "
                                          "__FreeBSD__ __MINGW32__ __NetBSD__ __OpenBSD__ ";
    bool is_predefined = toolchain_predefines(&analysis->arena, analysis->files->toolchain, name);
    /* Builtin macros, such as __is_identifier, have no definition to compare. */
    if (!is_predefined && (text_starts_with(name, "__") || strcmp(name, "_Pragma") == 0) &&
        !text_is_any(name, other_platforms))
        analysis->may_differ = true;
    for (size_t i = LOWER_BOUND(&name, analysis->macros, compare_leading_strings);
         i < analysis->macros.count && strcmp(analysis->macros.items[i].name, name) == 0; i++) {
        CXCursor definition = analysis->macros.items[i].definition;
        if (is_predefined || is_user_macro(analysis, definition))
            add_replacement(analysis, definition);
        else
            analysis->may_differ = true;
    }
}

/* Searches the text, which includes the branches that libclang skipped. */
static void check_system_text(struct analysis *analysis, const char *text) {
    static const char *const keywords[] = {"define", "undef"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        for (const char *at = text; (at = strstr(at, keywords[i]));) {
            at += strlen(keywords[i]);
            size_t blank_count = strspn(at, " \t");
            if (blank_count == 0)
                continue;
            at += blank_count;
            const char *name = arena_copy(&analysis->arena, at, strcspn(at, " \t\r\n(/\\"));
            analysis->may_differ |= tfind(name, &analysis->name_set, compare_strings) != nullptr;
        }
    }
}

/* In place of a builtin header of libclang, the compiler reads its own of the same name. Its
 * <stdint.h> continues in <stdint-gcc.h>. */
static void check_compiler_header(struct analysis *analysis, const char *name) {
    struct arena *arena = &analysis->arena;
    /* The headers of intrinsics do not correspond by name. */
    analysis->may_differ |= strstr(name, "intrin") || text_starts_with(name, "arm_");
    EACH(directory, analysis->files->toolchain->include_directories) {
        size_t size;
        const char *text = file_read(arena, path_join(arena, *directory, name), &size);
        if (text)
            check_system_text(analysis, text);
    }
    if (strcmp(name, "stdint.h") == 0)
        check_compiler_header(analysis, "stdint-gcc.h");
}

static int compare_files(const void *left, const void *right) {
    return memcmp(left, right, sizeof(CXFile));
}

static void check_system_files(struct analysis *analysis) {
    const struct parse *parse = analysis->files->parse;
    SORT_DISTINCT(analysis->system_files, compare_files);
    EACH(file, analysis->system_files) {
        const char *path = parse_copy_string(parse, clang_getFileName(*file));
        size_t size = 0;
        const char *text = clang_getFileContents(parse->translation, *file, &size);
        if (!text)
            analysis->may_differ = true;
        else if (!text_starts_with(path, VIRTUAL_DIRECTORY "/"))
            check_system_text(analysis, arena_copy(&analysis->arena, text, size));
        if (is_libclang_header(path))
            check_compiler_header(analysis, path_get_file_name(path));
    }
}

static void check_dependencies(struct analysis *analysis) {
    clang_visitChildren(clang_getTranslationUnitCursor(analysis->files->parse->translation),
                        index_macro, analysis);
    SORT(analysis->macros, compare_leading_strings);
    for (size_t i = 0; i < analysis->names.count && !analysis->may_differ; i++)
        check_definitions(analysis, analysis->names.items[i]);
    if (!analysis->may_differ)
        check_system_files(analysis);
}

bool may_depend_on_compiler(struct project_files *files) {
    struct analysis analysis = {.files = files};
    clang_getInclusions(files->parse->translation, scan_included_file, &analysis);
    if (analysis.names.count > 0) {
        analysis.may_differ |= !has_only_known_options(&analysis);
        if (!analysis.may_differ)
            check_dependencies(&analysis);
    }
    free_tree(analysis.name_set);
    arena_free(&analysis.arena);
    return analysis.may_differ;
}
