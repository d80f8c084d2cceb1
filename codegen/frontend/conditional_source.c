#include "frontend/conditional_source.h"

#include "lexer/source.h"

typedef LIST(CXFile) file_list;

/* The offsets of the tokens are relative to `begin`. */
static const struct token *tokenize_range(const struct parse *parse, CXFile file, size_t begin,
                                          size_t end) {
    size_t count;
    const char *bytes = clang_getFileContents(parse->translation, file, nullptr);
    return tokenize(&parse->unit->arena, bytes + begin, end - begin, &count);
}

/* Returns the first token that is neither `#pragma once` nor the # of an include guard. With that
 * pragma, libclang reports a file as guarded whatever follows. */
static const struct token *skip_include_guard(const struct parse *parse, CXFile file,
                                              const struct token *token) {
    if (token->starts_directive && token_is(token + 1, "pragma") && token_is(token + 2, "once")) {
        token += 3;
        return token + (token->starts_directive && token_is(token + 1, "ifndef") &&
                        token[2].kind == TOKEN_WORD && token[3].starts_directive &&
                        token_is(token + 4, "define") && token_is(token + 5, token[2].text));
    }
    return token + (token->starts_directive && token_is_any(token + 1, " if ifndef ") &&
                    clang_isFileMultipleIncludeGuarded(parse->translation, file));
}

static struct file_branches list_branches(const struct parse *parse, CXFile file) {
    struct arena *arena = &parse->unit->arena;
    size_t size = 0;
    const char *bytes = clang_getFileContents(parse->translation, file, &size);
    size_t start = get_byte_order_mark_size(bytes, size);
    const struct token *first =
        skip_include_guard(parse, file, tokenize_range(parse, file, start, size));
    struct file_branches result = {.file = file};
    LIST(size_t) open_offsets = {};
    for (const struct token *token = first; token->kind != TOKEN_END; token++) {
        if (!token->starts_directive)
            continue;
        bool is_alternative = token_is_any(token + 1, " elif elifdef elifndef else ");
        if ((is_alternative || token_is(token + 1, "endif")) && open_offsets.count > 0)
            APPEND(
                arena, result.branches,
                (struct branch){open_offsets.items[--open_offsets.count], start + token->offset});
        if (is_alternative || token_is_any(token + 1, " if ifdef ifndef "))
            APPEND(arena, open_offsets, start + token->offset);
    }
    return result;
}

static struct file_branches get_branches(const struct conditional_query *query, CXFile file) {
    EACH(known, query->index->files)
        if (clang_File_isEqual(known->file, file))
            return *known;
    struct file_branches listed = list_branches(query->parse, file);
    APPEND(&query->parse->unit->arena, query->index->files, listed);
    return listed;
}

static struct file_location get_location(const struct conditional_query *query, CXCursor cursor) {
    return parse_get_location(query->parse, clang_getCursorLocation(cursor));
}

static bool contains_offset(const struct branch *branch, size_t offset) {
    return branch->begin <= offset && offset < branch->end;
}

static bool is_in_optional_branch(const struct conditional_query *query,
                                  struct file_location location) {
    struct file_location function = get_location(query, query->function);
    bool is_same_file = clang_File_isEqual(function.file, location.file);
    struct file_branches file = get_branches(query, location.file);
    EACH(branch, file.branches)
        if (contains_offset(branch, location.offset) &&
            !(is_same_file && contains_offset(branch, function.offset)))
            return true;
    return false;
}

static bool is_macro_expansion(const struct parse *parse, CXFile file, size_t offset) {
    CXSourceLocation location =
        clang_getLocationForOffset(parse->translation, file, (unsigned)offset);
    return clang_getCursor(parse->translation, location).kind == CXCursor_MacroExpansion;
}

static bool is_computed_include(const struct parse *parse, CXCursor directive) {
    CXSourceRange extent = clang_getCursorExtent(directive);
    struct file_location begin = parse_get_location(parse, clang_getRangeStart(extent));
    struct file_location end = parse_get_location(parse, clang_getRangeEnd(extent));
    if (!begin.file || end.offset <= begin.offset)
        return true;
    const struct token *token = tokenize_range(parse, begin.file, begin.offset, end.offset);
    return token[0].kind == TOKEN_END || token[1].kind == TOKEN_END ||
           (token[2].kind != TOKEN_STRING && !token_is(token + 2, "<"));
}

/* Whether the compiler reads `cursor` whenever it reads the function. One unconditional chain of
 * #include directives suffices. */
static bool is_always_read(const struct conditional_query *query, CXCursor cursor,
                           file_list *visited) {
    struct file_location location = get_location(query, cursor);
    if (!location.file || is_in_optional_branch(query, location))
        return false;
    if (location.in_unit || clang_Location_isFromMainFile(clang_getCursorLocation(cursor)))
        return true;
    EACH(file, *visited)
        if (clang_File_isEqual(*file, location.file))
            return false;
    APPEND(&query->parse->unit->arena, *visited, location.file);
    EACH(directive, query->index->cursors)
        if (directive->kind == CXCursor_InclusionDirective &&
            clang_File_isEqual(clang_getIncludedFile(*directive), location.file) &&
            !is_computed_include(query->parse, *directive) &&
            is_always_read(query, *directive, visited))
            return true;
    return false;
}

/* A macro in a length, a width, a value or an attribute declares no member. Before C23, `bool` and
 * `alignas` are macros. */
static bool has_conditional_tokens(const struct parse *parse, struct file_location begin,
                                   size_t end) {
    const struct token *first = tokenize_range(parse, begin.file, begin.offset, end);
    size_t brace_depth = 0, bracket_depth = 0;
    bool is_in_value = false;
    for (const struct token *token = first; token->kind != TOKEN_END; token++) {
        brace_depth += (size_t)(token_is(token, "{") - token_is(token, "}"));
        bracket_depth += (size_t)(token_is_any(token, " ( [ ") - token_is_any(token, " ) ] "));
        if (bracket_depth == 0 && token_is_any(token, " : = , ; { } "))
            is_in_value = token_is_any(token, " : = ");
        bool may_declare = token == first || (brace_depth > 0 && !bracket_depth && !is_in_value);
        if (token->in_directive ||
            (may_declare && token->kind == TOKEN_WORD && !token_is_any(token, " bool alignas ") &&
             is_macro_expansion(parse, begin.file, begin.offset + token->offset)))
            return true;
    }
    return false;
}

bool is_record_conditional(const struct conditional_query *query, CXCursor definition) {
    CXSourceRange extent = clang_getCursorExtent(definition);
    struct file_location begin = parse_get_location(query->parse, clang_getRangeStart(extent));
    struct file_location end = parse_get_location(query->parse, clang_getRangeEnd(extent));
    return !is_always_read(query, definition, &(file_list){}) ||
           !clang_File_isEqual(begin.file, end.file) || end.offset <= begin.offset ||
           has_conditional_tokens(query->parse, begin, end.offset);
}

/* Follows the name of the type through its typedefs. Only a function's attributes precede it. */
bool is_declared_type_conditional(const struct conditional_query *query, CXCursor declaration) {
    cursor_list children = parse_list_children(query->parse, declaration);
    EACH(child, children) {
        if (clang_isAttribute(child->kind))
            continue;
        if (child->kind == CXCursor_StructDecl || child->kind == CXCursor_UnionDecl)
            return false;
        struct file_location location = get_location(query, *child);
        if (child->kind != CXCursor_TypeRef || !is_always_read(query, *child, &(file_list){}) ||
            is_macro_expansion(query->parse, location.file, location.offset))
            return true;
        CXCursor named = clang_getCursorReferenced(*child);
        return named.kind == CXCursor_TypedefDecl &&
               (!is_always_read(query, named, &(file_list){}) ||
                is_declared_type_conditional(query, named));
    }
    return true;
}
