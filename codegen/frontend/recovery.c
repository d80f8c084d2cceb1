#include "frontend/recovery.h"

#include <stdint.h>
#include <string.h>

struct indexed_diagnostic {
    size_t offset;
    const char *text;   /* for an error, the cause; for a warning, the message */
    const char *option; /* of a warning; nullptr for an error */
};

struct indexed_file {
    CXFile file;
    LIST(struct indexed_diagnostic) diagnostics;
    struct source source; /* only its tokens, at libclang's offsets; filled on first use */
};

struct recovery {
    LIST(struct indexed_file) files;
    const char *first_cause;
};

static struct indexed_file *find_file(const struct parse *parse, CXFile file) {
    EACH(indexed, parse->recovery->files)
        if (clang_File_isEqual(indexed->file, file))
            return indexed;
    return nullptr;
}

bool recovery_follows(const struct parse *parse, CXDiagnostic diagnostic) {
    /* An error with an option is a warning that a pragma promoted. */
    if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error &&
        !*parse_copy_string(parse, clang_getDiagnosticOption(diagnostic, nullptr)))
        return true;
    return strstr(parse_copy_string(parse, clang_getDiagnosticSpelling(diagnostic)),
                  "unknown builtin");
}

static const char *format_cause(const struct parse *parse, CXSourceLocation location,
                                const char *message) {
    CXString file_name;
    unsigned line;
    clang_getPresumedLocation(location, &file_name, &line, nullptr);
    return arena_printf(&parse->unit->arena, "%s:%u: %s", parse_copy_string(parse, file_name), line,
                        message);
}

static void index_diagnostic(const struct parse *parse, CXDiagnostic diagnostic) {
    struct recovery *recovery = parse->recovery;
    struct arena *arena = &parse->unit->arena;
    CXSourceLocation location = clang_getDiagnosticLocation(diagnostic);
    struct file_location position = parse_get_location(parse, location);
    struct indexed_diagnostic entry = {
        position.offset, parse_copy_string(parse, clang_getDiagnosticSpelling(diagnostic)),
        nullptr};
    if (recovery_follows(parse, diagnostic))
        entry.text = format_cause(parse, location, entry.text);
    else
        entry.option = parse_copy_string(parse, clang_getDiagnosticOption(diagnostic, nullptr));
    if (!entry.option && !recovery->first_cause)
        recovery->first_cause = entry.text;
    if (!position.file)
        return;
    if (!find_file(parse, position.file))
        APPEND(arena, recovery->files, (struct indexed_file){.file = position.file});
    struct indexed_file *file = find_file(parse, position.file);
    APPEND(arena, file->diagnostics, entry);
}

struct recovery *recovery_index_diagnostics(const struct parse *parse) {
    struct parse indexed = *parse;
    indexed.recovery = arena_alloc(&parse->unit->arena, sizeof *indexed.recovery);
    CXDiagnosticSet set = clang_getDiagnosticSetFromTU(parse->translation);
    for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(set); i++)
        index_diagnostic(&indexed, clang_getDiagnosticInSet(set, i));
    clang_disposeDiagnosticSet(set);
    return indexed.recovery;
}

const char *recovery_get_first_cause(const struct parse *parse) {
    return parse->recovery->first_cause;
}

static size_t get_start(const struct parse *parse, CXSourceRange range) {
    return parse_get_location(parse, clang_getRangeStart(range)).offset;
}

static size_t get_end(const struct parse *parse, CXSourceRange range) {
    return parse_get_location(parse, clang_getRangeEnd(range)).offset;
}

static struct span get_tokens_from(const struct parse *parse, struct indexed_file *file,
                                   size_t offset) {
    struct source *source = &file->source;
    if (!source->tokens) {
        source->text = clang_getFileContents(parse->translation, file->file, &source->size);
        source->tokens =
            tokenize(&parse->unit->arena, source->text, source->size, &source->token_count);
        CXSourceRangeList *skipped = clang_getSkippedRanges(parse->translation, file->file);
        for (unsigned i = 0; i < skipped->count; i++) {
            const struct token *end = source_find_token(source, get_end(parse, skipped->ranges[i]));
            for (auto token = source_find_token(source, get_start(parse, skipped->ranges[i]));
                 token < end; token++)
                token->skipped = true;
        }
        clang_disposeSourceRangeList(skipped);
    }
    return (struct span){source_find_token(source, offset), source->tokens + source->token_count};
}

/* An extent leaves out trailing attributes and dropped initializers, so tokens give the end. */
static size_t find_terminator(const struct parse *parse, struct indexed_file *file, size_t offset,
                              const char *terminators) {
    const struct token *token = span_find(get_tokens_from(parse, file, offset), terminators);
    return token ? token->offset : SIZE_MAX;
}

static const char *find_error_between(const struct indexed_file *file, size_t first, size_t last) {
    EACH(entry, file->diagnostics)
        if (!entry->option && entry->offset >= first && entry->offset <= last)
            return entry->text;
    return nullptr;
}

struct search_item {
    CXCursor cursor;
    enum dependency dependency;
};

struct search {
    const struct parse *parse;
    LIST(struct search_item) items; /* a queue; processed items stay, to detect repeats */
    bool has_invalid_declaration;
};

static void enqueue(struct search *search, CXCursor cursor, enum dependency dependency) {
    if (clang_isDeclaration(cursor.kind))
        EACH(item, search->items)
            if (item->dependency == dependency && clang_equalCursors(item->cursor, cursor))
                return;
    APPEND(&search->parse->unit->arena, search->items, (struct search_item){cursor, dependency});
}

static CXType get_declared_type(CXCursor cursor) {
    return clang_getCanonicalType(cursor.kind == CXCursor_FunctionDecl
                                      ? clang_getCursorResultType(cursor)
                                      : clang_getCursorType(cursor));
}

static bool depends_on_initializer(struct search_item item) {
    return item.dependency == DEPENDS_ON_VALUE ||
           clang_getCursorType(item.cursor).kind == CXType_Auto;
}

static const char *find_own_error(const struct parse *parse, struct search_item item) {
    struct file_location name = parse_get_location(parse, clang_getCursorLocation(item.cursor));
    struct indexed_file *file = find_file(parse, name.file);
    if (!file)
        return nullptr;
    CXSourceRange extent = clang_getCursorExtent(item.cursor);
    size_t last = name.offset;
    if (item.cursor.kind == CXCursor_StructDecl || item.cursor.kind == CXCursor_UnionDecl ||
        item.cursor.kind == CXCursor_EnumDecl)
        last = get_end(parse, extent);
    else if (item.cursor.kind != CXCursor_FunctionDecl)
        last = find_terminator(parse, file, name.offset,
                               depends_on_initializer(item) ? " ; , ) } " : " ; , ) } = ");
    return find_error_between(file, get_start(parse, extent), last);
}

static void enqueue_declaration_parts(struct search *search, struct search_item item) {
    CXCursor cursor = item.cursor;
    cursor_list children = parse_list_children(search->parse, cursor);
    /* The value of an enumerator without an initializer follows from earlier ones. */
    if (cursor.kind == CXCursor_EnumConstantDecl && children.count == 0)
        enqueue(search, clang_getCursorSemanticParent(cursor), DEPENDS_ON_VALUE);
    bool is_array = clang_getArraySize(get_declared_type(cursor)) >= 0;
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(cursor);
    EACH(child, children) {
        bool is_initializer = !clang_Cursor_isNull(initializer) &&
                              clang_isExpression(child->kind) &&
                              child == &children.items[children.count - 1];
        if (child->kind == CXCursor_ParmDecl || child->kind == CXCursor_CompoundStmt ||
            (is_initializer && !depends_on_initializer(item)))
            continue;
        enqueue(search, *child, is_array ? DEPENDS_ON_VALUE : item.dependency);
    }
}

static void enqueue_expression_parts(struct search *search, struct search_item item) {
    enum CXCursorKind kind = item.cursor.kind;
    cursor_list children = parse_list_children(search->parse, item.cursor);
    if (kind == CXCursor_TypeRef || kind == CXCursor_DeclRefExpr || kind == CXCursor_MemberRefExpr)
        enqueue(search, clang_getCursorReferenced(item.cursor), item.dependency);
    if (item.dependency == DEPENDS_ON_TYPE && children.count > 0) {
        if (kind == CXCursor_MemberRefExpr || kind == CXCursor_UnaryExpr)
            children.count = 0;
        else if (kind == CXCursor_CallExpr)
            children.count = 1; /* the callee */
        else if (kind == CXCursor_CStyleCastExpr)
            children.count--; /* all but the operand */
    }
    EACH(child, children)
        enqueue(search, *child, item.dependency);
}

static const char *process_item(struct search *search, struct search_item item) {
    enum CXCursorKind kind = item.cursor.kind;
    if (!clang_isDeclaration(kind)) {
        enqueue_expression_parts(search, item);
        return nullptr;
    }
    bool is_irrelevant =
        item.dependency == DEPENDS_ON_TYPE
            ? kind == CXCursor_EnumConstantDecl ||
                  get_declared_type(item.cursor).kind == CXType_Record
            : kind == CXCursor_FieldDecl && get_declared_type(item.cursor).kind == CXType_Pointer;
    if (is_irrelevant)
        return nullptr;
    search->has_invalid_declaration |=
        kind != CXCursor_FunctionDecl && clang_isInvalidDeclaration(item.cursor);
    enqueue_declaration_parts(search, item);
    return find_own_error(search->parse, item);
}

const char *recovery_find_cause(const struct parse *parse, CXCursor cursor,
                                enum dependency dependency) {
    /* No substitute is a pointer. */
    if (!parse->recovery->first_cause ||
        (dependency == DEPENDS_ON_TYPE && get_declared_type(cursor).kind == CXType_Pointer))
        return nullptr;
    struct search search = {.parse = parse};
    enqueue(&search, cursor, dependency);
    for (size_t i = 0; i < search.items.count; i++) {
        const char *cause = process_item(&search, search.items.items[i]);
        if (cause)
            return cause;
    }
    bool is_substitute =
        search.has_invalid_declaration || get_declared_type(cursor).kind == CXType_Dependent;
    return is_substitute ? parse->recovery->first_cause : nullptr;
}

static bool contains_offset(offset_list offsets, size_t offset) {
    EACH(candidate, offsets)
        if (*candidate == offset)
            return true;
    return false;
}

static bool is_status_literal(const struct token *token) {
    return (token_is(token, "0") && token_is(token + 1, ";")) ||
           (token_is(token, "-") && token[1].kind == TOKEN_NUMBER && token_is(token + 2, ";"));
}

/* libclang skips the body of a GNU nested function, whose statements are not the outer one's. */
static bool starts_nested_function(const struct indexed_file *file, const struct token *token) {
    const char *error =
        token_is(token, "{") ? find_error_between(file, token->offset, token->offset) : nullptr;
    return error && strstr(error, "function definition is not allowed here");
}

const char *recovery_find_dropped(const struct parse *parse, CXCursor body, const char *word,
                                  const char *followers, offset_list parsed_offsets) {
    const char *first_cause = parse->recovery->first_cause;
    if (!first_cause)
        return nullptr;
    CXSourceRange extent = clang_getCursorExtent(body);
    struct file_location start = parse_get_location(parse, clang_getRangeStart(extent));
    struct indexed_file *file = find_file(parse, start.file);
    if (!file) { /* an error in a header can drop a statement that has no error of its own */
        APPEND(&parse->unit->arena, parse->recovery->files,
               (struct indexed_file){.file = start.file});
        file = find_file(parse, start.file);
    }
    struct span tokens = get_tokens_from(parse, file, start.offset);
    size_t end = get_end(parse, extent);
    for (auto token = tokens.begin; token < tokens.end && token->offset < end;
         token = starts_nested_function(file, token) ? token_skip_group(token) : token + 1) {
        if (!token_is_code(token) || !token_is(token, word) ||
            (followers ? !token_is_any(token + 1, followers) : is_status_literal(token + 1)) ||
            contains_offset(parsed_offsets, token->offset))
            continue;
        const char *cause = find_error_between(file, token->offset,
                                               find_terminator(parse, file, token->offset, " ; "));
        cause = cause ? cause : find_error_between(file, start.offset, token->offset);
        return cause ? cause : first_cause;
    }
    return nullptr;
}

static bool is_in_parameter(const struct parse *parse, struct indexed_file *file,
                            CXCursor declaration, size_t offset) {
    for (int i = 0; i < clang_Cursor_getNumArguments(declaration); i++) {
        CXCursor parameter = clang_Cursor_getArgument(declaration, (unsigned)i);
        size_t start = get_start(parse, clang_getCursorExtent(parameter));
        if (offset >= start && offset < find_terminator(parse, file, start, " , ) ; "))
            return true;
    }
    return false;
}

const char *recovery_find_warning(const struct parse *parse, CXCursor declaration,
                                  const char *option, const char *text) {
    struct file_location name = parse_get_location(parse, clang_getCursorLocation(declaration));
    struct indexed_file *file = find_file(parse, name.file);
    if (!file)
        return nullptr;
    CXSourceRange extent = clang_getCursorExtent(declaration);
    size_t start = get_start(parse, extent), closing_brace = get_end(parse, extent) - 1;
    size_t end = find_terminator(parse, file, name.offset, " ; , { ");
    EACH(entry, file->diagnostics) {
        bool is_inside =
            (entry->offset >= start && entry->offset < end) || entry->offset == closing_brace;
        if (is_inside && entry->option && strcmp(entry->option, option) == 0 &&
            strstr(entry->text, text) && !is_in_parameter(parse, file, declaration, entry->offset))
            return entry->text;
    }
    return nullptr;
}
