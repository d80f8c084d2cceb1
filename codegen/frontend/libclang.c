#include "frontend/libclang.h"

#include <string.h>

#include "annotation/schema.h"

static enum CXChildVisitResult collect_source_directive(CXCursor cursor, CXCursor,
                                                        CXClientData data) {
    struct parse *parse = data;
    if (cursor.kind == CXCursor_InclusionDirective && is_c_file_name(parse_get_name(parse, cursor)))
        APPEND(&parse->unit->arena, parse->source_directives, cursor);
    return CXChildVisit_Continue;
}

/* <locked/locked.h> includes this if it exists. libclang refuses `annotate` beside target_clones,
 * which does not change what a function means. */
static const char *format_annotation_header(struct arena *arena) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    fputs("#include <locked/internal/wrapper.h>\n"
          "#define LOCKED_ANNOTATE(...) __attribute__((__annotate__(\"locked:\" #__VA_ARGS__)))\n"
          "#define target_clones(...) __unused__\n"
          "#define __target_clones__(...) __unused__\n",
          out);
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        fprintf(out, "#undef %s\n#define %s(...) LOCKED_ANNOTATE(__VA_ARGS__)\n",
                annotation_kinds[kind].name, annotation_kinds[kind].name);
    return string_builder_close(&builder, arena);
}

header_list rewrite_units(struct unit *unit, const char *(*rewrite)(struct unit *, void *context),
                          void *context) {
    header_list texts = {};
    unit_list units = unit_list_all(unit);
    EACH(each, units)
        if ((*each)->first_inclusion == *each)
            APPEND(&unit->arena, texts, (struct header){(*each)->path, rewrite(*each, context)});
    return texts;
}

bool parse_open(struct parse *parse, struct unit *unit, const struct scan_request *request,
                header_list texts, unsigned options) {
    struct arena *arena = &unit->arena;
    argument_list arguments =
        command_parse(arena, command_expand(arena, request->directory, request->flags));
    unit->charset = toolchain_get_charset(arguments);
    string_list flags = toolchain_build_clang_flags(arena, &request->toolchain, arguments);
    /* The driver's own -working-directory would change that of the whole process. */
    if (request->directory) {
        APPEND(arena, flags, "-Xclang");
        APPEND(arena, flags, arena_printf(arena, "-working-directory=%s", request->directory));
    }
    LIST(struct CXUnsavedFile) files = {};
    header_list headers = toolchain_build_headers(arena, &request->toolchain, arguments);
    APPEND(arena, headers,
           (struct header){VIRTUAL_DIRECTORY "/annotations.h", format_annotation_header(arena)});
    EACH(text, texts)
        APPEND(arena, headers, *text);
    EACH(header, headers)
        APPEND(arena, files,
               (struct CXUnsavedFile){header->path, header->text, strlen(header->text)});

    *parse = (struct parse){.unit = unit, .index = clang_createIndex(0, 0)};
    if (clang_parseTranslationUnit2(parse->index, unit->path, flags.items, (int)flags.count,
                                    files.items, (unsigned)files.count, options,
                                    &parse->translation) == CXError_Success) {
        parse->file = clang_getFile(parse->translation, unit->path);
        clang_visitChildren(clang_getTranslationUnitCursor(parse->translation),
                            collect_source_directive, parse);
        return true;
    }
    clang_disposeIndex(parse->index);
    diagnostics_add(&unit->diagnostics, nullptr, 0,
                    arena_printf(arena,
                                 "libclang cannot parse %s; check the target and -std in its flags",
                                 unit->source->name));
    return false;
}

void parse_close(struct parse *parse) {
    clang_disposeTranslationUnit(parse->translation);
    clang_disposeIndex(parse->index);
}

const char *parse_copy_string(const struct parse *parse, CXString string) {
    const char *text = clang_getCString(string);
    const char *copy = text ? arena_copy(&parse->unit->arena, text, strlen(text)) : "";
    clang_disposeString(string);
    return copy;
}

const char *parse_get_name(const struct parse *parse, CXCursor cursor) {
    return parse_copy_string(parse, clang_getCursorSpelling(cursor));
}

struct file_location parse_get_location(const struct parse *parse, CXSourceLocation location) {
    CXFile file;
    unsigned offset;
    clang_getExpansionLocation(location, &file, nullptr, nullptr, &offset);
    return (struct file_location){file, offset,
                                  file && clang_File_isEqual(file, parse->file) &&
                                      parse_find_inclusion(parse, file, location) ==
                                          parse->unit->inclusion_index};
}

struct token *parse_find_token(const struct parse *parse, CXSourceLocation location) {
    const struct source *source = parse->unit->source;
    struct file_location position = parse_get_location(parse, location);
    return source_find_token(source, position.in_unit ? position.offset : source->size);
}

struct parse parse_select_unit(const struct parse *parse, struct unit *unit) {
    struct parse view = *parse;
    view.unit = unit;
    view.file = clang_getFile(parse->translation, unit->path);
    return view;
}

/* libclang orders an included text inside its directive. The last match is the innermost. */
size_t parse_find_inclusion(const struct parse *parse, CXFile file, CXSourceLocation location) {
    for (size_t index = parse->source_directives.count; index > 0; index--) {
        CXCursor directive = parse->source_directives.items[index - 1];
        if (!clang_File_isEqual(clang_getIncludedFile(directive), file))
            continue;
        CXSourceRange extent = clang_getCursorExtent(directive);
        if (clang_isBeforeInTranslationUnit(clang_getRangeStart(extent), location) &&
            clang_isBeforeInTranslationUnit(location, clang_getRangeEnd(extent)))
            return index;
    }
    return 0;
}

struct collection {
    struct arena *arena;
    cursor_list cursors;
};

static enum CXChildVisitResult collect_child(CXCursor cursor, CXCursor, CXClientData data) {
    struct collection *collection = data;
    APPEND(collection->arena, collection->cursors, cursor);
    return CXChildVisit_Continue;
}

cursor_list list_cursor_children(struct arena *arena, CXCursor cursor) {
    struct collection collection = {.arena = arena};
    clang_visitChildren(cursor, collect_child, &collection);
    return collection.cursors;
}

struct span parse_find_body(const struct parse *parse, CXCursor definition) {
    cursor_list children = parse_list_children(parse, definition);
    EACH(child, children) {
        if (child->kind != CXCursor_CompoundStmt)
            continue;
        CXSourceRange extent = clang_getCursorExtent(*child);
        const struct token *brace = parse_find_token(parse, clang_getRangeStart(extent)),
                           *end = parse_find_token(parse, clang_getRangeEnd(extent));
        if (token_is(brace, "{"))
            return (struct span){brace, end > brace ? end : brace + 1};
    }
    return (struct span){};
}

cursor_list parse_list_children(const struct parse *parse, CXCursor cursor) {
    return list_cursor_children(&parse->unit->arena, cursor);
}

/* Errors in one header come in a row, and share its text. */
static const struct source *get_header_source(const struct parse *parse, CXFile file,
                                              const char *text, size_t size) {
    struct unit *unit = parse->unit;
    const char *name = parse_copy_string(parse, clang_getFileName(file));
    size_t count = unit->diagnostics.errors.count;
    const struct source *latest =
        count ? unit->diagnostics.errors.items[count - 1].source : nullptr;
    return latest && strcmp(latest->name, name) == 0
               ? latest
               : source_create(&unit->arena, name, text, size);
}

void parse_report_error(const struct parse *parse, struct file_location position,
                        const char *message) {
    struct diagnostics *diagnostics = &parse->unit->diagnostics;
    size_t size = 0;
    const char *text =
        position.file ? clang_getFileContents(parse->translation, position.file, &size) : nullptr;
    if (position.in_unit)
        diagnostics_add(diagnostics, parse->unit->source, position.offset, message);
    else if (text)
        diagnostics_add(diagnostics, get_header_source(parse, position.file, text, size),
                        source_normalize_offset(text, position.offset), message);
    else
        diagnostics_add(diagnostics, nullptr, 0, message);
}

static enum type_class classify_pointer(CXType pointee) {
    switch (clang_getCanonicalType(pointee).kind) {
    case CXType_Char_S:
    case CXType_Char_U:
    case CXType_SChar:
    case CXType_UChar:
        return TYPE_STRING;
    case CXType_Void:
        return TYPE_VOID_POINTER;
    default:
        return TYPE_POINTER;
    }
}

/* libclang has no type kind for _BitInt. */
static enum type_class classify_unexposed(const struct parse *parse, CXType type) {
    const char *name =
        parse_copy_string(parse, clang_getTypeSpelling(clang_getUnqualifiedType(type)));
    if (strstr(name, "_BitInt(") == name)
        return TYPE_SIGNED;
    return strstr(name, "unsigned _BitInt(") == name ? TYPE_UNSIGNED : TYPE_OTHER;
}

static enum type_class classify_type(const struct parse *parse, CXType type) {
    if (type.kind == CXType_Char_S || type.kind == CXType_Char_U)
        return TYPE_CHAR;
    if (type.kind >= CXType_UChar && type.kind <= CXType_UInt128)
        return TYPE_UNSIGNED;
    if (type.kind >= CXType_SChar && type.kind <= CXType_Int128)
        return TYPE_SIGNED;
    switch (type.kind) {
    case CXType_Void:
        return TYPE_VOID;
    case CXType_Bool:
        return TYPE_BOOL;
    case CXType_Enum:
        return TYPE_ENUM;
    case CXType_Float16:
    case CXType_BFloat16:
    case CXType_Float:
    case CXType_Double:
        return TYPE_REAL;
    case CXType_LongDouble:
        return TYPE_LONG_REAL;
    case CXType_Pointer:
        return classify_pointer(clang_getPointeeType(type));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray:
        return classify_pointer(clang_getArrayElementType(type));
    case CXType_Record: {
        CXString tag = clang_getCursorSpelling(clang_getTypeDeclaration(type));
        return strcmp(parse_copy_string(parse, tag), "locked_hex") == 0 ? TYPE_HEX : TYPE_OTHER;
    }
    case CXType_Unexposed:
        return classify_unexposed(parse, type);
    default:
        return TYPE_OTHER;
    }
}

struct c_type parse_type(const struct parse *parse, CXType type, bool keeps_bound) {
    CXType plain = clang_getCanonicalType(type);
    if (plain.kind == CXType_Atomic)
        plain = clang_getCanonicalType(clang_Type_getValueType(plain));
    struct c_type result = {.class = classify_type(parse, plain),
                            .spelling = parse_copy_string(parse, clang_getTypeSpelling(type))};
    if (result.class >= TYPE_BOOL && result.class <= TYPE_ENUM)
        result.size = (size_t)clang_Type_getSizeOf(plain);
    result.is_binary = clang_getArrayElementType(plain).kind == CXType_UChar;
    CXType element = plain.kind == CXType_Pointer ? clang_getPointeeType(plain)
                                                  : clang_getArrayElementType(plain);
    result.is_text = element.kind == CXType_Char_S || element.kind == CXType_Char_U;
    long long elements = clang_getArraySize(plain);
    if (keeps_bound && result.class == TYPE_STRING && elements > 0) {
        result.bound = arena_printf(&parse->unit->arena, "%lld", elements);
        result.has_one_char = elements == 1;
    }
    return result;
}

struct c_type parse_mark_unreadable(struct c_type type, const char *cause) {
    if (!cause)
        return type;
    return (struct c_type){
        .class = TYPE_UNREADABLE, .spelling = type.spelling, .read_error = cause};
}

struct c_type parse_expression_type(const struct parse *parse, CXType type,
                                    const struct value *value, bool is_object) {
    struct c_type result = parse_type(parse, type, is_object);
    if (result.bound)
        result.bound = arena_printf(&parse->unit->arena, "LOCKED_ARRAY_SIZE(%s)", value->text);
    return result;
}
