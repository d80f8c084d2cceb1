#include "frontend/scan.h"

#include <stdint.h>
#include <string.h>

#include "frontend/expression_types.h"
#include "frontend/function.h"
#include "frontend/inclusions.h"
#include "frontend/mask_plan.h"
#include "frontend/predicate.h"
#include "frontend/recovery.h"
#include "frontend/redefinitions.h"
#include "frontend/simple_expressions.h"
#include "support/file.h"
#include "support/sorted_list.h"

/* While scanning, parse_open() turns each annotation into an attribute that starts with this prefix
 * and continues with the annotation's macro-expanded options. */
static const char attribute_prefix[] = "locked:";

enum expansion_state {
    EXPANSION_NONE,
    EXPANSION_FOREIGN, /* a macro of the same name that <locked/locked.h> did not define */
    EXPANSION_PENDING, /* expanded, but not yet found on a declaration */
    EXPANSION_HANDLED
};

struct scanner {
    struct parse parse;
    struct unit *unit;
    CXFile header;                /* that defines the annotations, if it was included */
    enum expansion_state *states; /* for each token */
    LIST(struct file_location) rejected;
    struct preprocessor_index preprocessor;
    size_t first_misplaced; /* a syntax error before this annotation may be the real cause */
};

struct attribute {
    struct file_location position;
    const char *expanded;
};

typedef LIST(struct attribute) attribute_list;

static enum expansion_state *get_expansion_state(const struct scanner *scanner,
                                                 const struct token *token) {
    return &scanner->states[token - scanner->unit->source->tokens];
}

static void mark_skipped_tokens(const struct scanner *scanner) {
    CXSourceRangeList *list = clang_getAllSkippedRanges(scanner->parse.translation);
    for (unsigned i = 0; i < list->count; i++) {
        const struct token *end =
            parse_find_token(&scanner->parse, clang_getRangeEnd(list->ranges[i]));
        for (struct token *token =
                 parse_find_token(&scanner->parse, clang_getRangeStart(list->ranges[i]));
             token < end; token++)
            token->skipped = true;
    }
    clang_disposeSourceRangeList(list);
}

static void record_definition(struct scanner *scanner, CXCursor macro) {
    CXString name = clang_getCursorSpelling(macro);
    if (strcmp(clang_getCString(name), "LOCKED_ANNOTATE") == 0)
        scanner->header = parse_get_location(&scanner->parse, clang_getCursorLocation(macro)).file;
    clang_disposeString(name);
}

static void record_expansion(const struct scanner *scanner, CXCursor expansion) {
    struct token *name = parse_find_token(&scanner->parse, clang_getCursorLocation(expansion));
    name->is_macro = name->kind == TOKEN_WORD;
    if (!annotation_starts_at(name))
        return;
    CXSourceLocation definition = clang_getCursorLocation(clang_getCursorReferenced(expansion));
    bool is_ours =
        scanner->header &&
        clang_File_isEqual(parse_get_location(&scanner->parse, definition).file, scanner->header);
    *get_expansion_state(scanner, name) = is_ours ? EXPANSION_PENDING : EXPANSION_FOREIGN;
}

static void record_include(const struct scanner *scanner, CXCursor include) {
    struct unit *unit = scanner->unit;
    const struct token *hash = parse_find_token(&scanner->parse, clang_getCursorLocation(include));
    if (!hash->starts_directive || !token_is(hash + 1, "include") || hash[2].kind != TOKEN_WORD)
        return;
    const char *name = parse_get_name(&scanner->parse, include);
    const char *found =
        parse_copy_string(&scanner->parse, clang_getFileName(clang_getIncludedFile(include)));
    if (file_is_same(found,
                     path_join(&unit->arena, path_get_directory(&unit->arena, unit->path), name)))
        APPEND(&unit->arena, unit->computed_includes, (struct computed_include){hash, name});
}

static int compare_attributes(const void *left, const void *right) {
    const struct attribute *a = left, *b = right;
    return ORDER(a->position.offset, b->position.offset);
}

static attribute_list list_annotation_attributes(const struct scanner *scanner,
                                                 CXCursor declaration) {
    attribute_list attributes = {};
    cursor_list children = parse_list_children(&scanner->parse, declaration);
    EACH(child, children) {
        if (child->kind != CXCursor_AnnotateAttr)
            continue;
        const char *text = parse_get_name(&scanner->parse, *child);
        struct file_location position =
            parse_get_location(&scanner->parse, clang_getCursorLocation(*child));
        if (strncmp(text, attribute_prefix, strlen(attribute_prefix)) == 0)
            APPEND(&scanner->unit->arena, attributes,
                   (struct attribute){position, text + strlen(attribute_prefix)});
    }
    SORT(attributes, compare_attributes);
    return attributes;
}

/* Later declarations of a function inherit its attributes, which are reported only once. */
static void reject_in_header(struct scanner *scanner, struct file_location position) {
    if (scanner->unit->inclusion_index > 0 ||
        clang_File_isEqual(position.file, scanner->parse.file))
        return;
    EACH(included, scanner->unit->included)
        if (clang_File_isEqual(position.file, parse_select_unit(&scanner->parse, *included).file))
            return;
    EACH(earlier, scanner->rejected)
        if (earlier->offset == position.offset && clang_File_isEqual(earlier->file, position.file))
            return;
    APPEND(&scanner->unit->arena, scanner->rejected, position);
    parse_report_error(
        &scanner->parse, position,
        "an annotation in a header cannot be woven; write it out before the function's "
        "definition in a .c file");
}

static bool leads_declaration(const struct scanner *scanner, CXCursor declaration,
                              const struct token *name) {
    const struct token *token =
        parse_find_token(&scanner->parse, clang_getRangeStart(clang_getCursorExtent(declaration)));
    while (token < name) {
        if (!token_is_code(token))
            token++;
        else if (annotation_starts_at(token))
            token = token_skip_group(token + 1);
        else
            return false;
    }
    return true;
}

/* Reports libclang's first fatal error, or its first error between these offsets, and returns
 * whether there was one. Others are left to the compiler, which may know more extensions. */
static bool relay_error(const struct scanner *scanner, size_t from, size_t to) {
    const struct parse *parse = &scanner->parse;
    bool found = false;
    unsigned count = clang_getNumDiagnostics(parse->translation);
    for (unsigned i = 0; i < count && !found; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parse->translation, i);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        struct file_location position =
            parse_get_location(parse, clang_getDiagnosticLocation(diagnostic));
        found =
            severity == CXDiagnostic_Fatal || (severity == CXDiagnostic_Error && position.in_unit &&
                                               position.offset >= from && position.offset < to);
        if (found)
            parse_report_error(parse, position,
                               parse_copy_string(parse, clang_getDiagnosticSpelling(diagnostic)));
        clang_disposeDiagnostic(diagnostic);
    }
    return found;
}

static void report_misplaced(struct scanner *scanner, const struct token *name, const char *error) {
    diagnostics_report(&scanner->unit->diagnostics, name->offset, "%s", error);
    if (name->offset < scanner->first_misplaced)
        scanner->first_misplaced = name->offset;
}

/* Why the annotation at `name` cannot be woven, or nullptr. */
static const char *find_placement_error(const struct scanner *scanner, CXCursor declaration,
                                        const struct function *function, const struct token *name) {
    if (*get_expansion_state(scanner, name) != EXPANSION_PENDING)
        return "an annotation inside a macro cannot be woven; write it out before the function, "
               "and use macros for its values";
    if (declaration.kind != CXCursor_FunctionDecl)
        return "only a function can be annotated; move this right before its definition";
    if (clang_isInvalidDeclaration(declaration) && !function->body.begin)
        return "libclang cannot read this function's declaration, so it cannot be woven";
    if (!clang_isCursorDefinition(declaration) && !function->body.begin)
        return "an annotation on a prototype cannot be woven; move it to the function's definition";
    if (!function->body.begin)
        return "a function whose body comes from a macro cannot be woven; write the function out, "
               "or use LOCKED_BLOCK inside the macro";
    if (!leads_declaration(scanner, declaration, name))
        return "an annotation must come first; move it before 'static', attributes and the type";
    return nullptr;
}

static void scan_declaration(struct scanner *scanner, CXCursor declaration, size_t index) {
    struct unit *unit = scanner->unit;
    attribute_list attributes = list_annotation_attributes(scanner, declaration);
    struct function function = {};
    if (attributes.count > 0 && declaration.kind == CXCursor_FunctionDecl)
        function = function_describe(&scanner->parse, declaration);
    function.declaration_index = index;

    EACH(attribute, attributes) {
        if (!attribute->position.in_unit) {
            reject_in_header(scanner, attribute->position);
            continue;
        }
        const struct token *name = source_find_token(unit->source, attribute->position.offset);
        if (*get_expansion_state(scanner, name) == EXPANSION_HANDLED)
            continue;
        const char *error = find_placement_error(scanner, declaration, &function, name);
        *get_expansion_state(scanner, name) = EXPANSION_HANDLED;
        if (error) {
            bool is_explained = clang_isInvalidDeclaration(declaration) && !function.body.begin &&
                                relay_error(scanner, name->offset, SIZE_MAX);
            if (!is_explained)
                report_misplaced(scanner, name, error);
            continue;
        }
        struct annotation annotation =
            annotation_parse(&unit->diagnostics, name, attribute->expanded);
        annotation.line = get_presumed_line(&scanner->parse, name->offset);
        value_list values = annotation_list_typed_values(&unit->arena, &annotation);
        EACH(value, values)
            resolve_value(&scanner->parse, declaration, &function, *value);
        APPEND(&unit->arena, function.annotations, annotation);
        if (stores_result(annotation.kind) && !annotation.options[OPTION_CODEC].text &&
            !function.layout.read_error)
            function.mask_plan = plan_mask(&scanner->parse, declaration, &scanner->preprocessor);
    }
    if (function.annotations.count > 0)
        APPEND(&unit->arena, unit->functions, function);
}

/* Other code may use the same names, but not with an annotation's options. */
static bool looks_like_annotation(const struct token *name) {
    return find_option(name[2].text) != OPTION_COUNT && token_is(name + 3, "=");
}

static const char *find_unattached_error(const struct scanner *scanner, const struct token *name) {
    enum expansion_state state = *get_expansion_state(scanner, name);
    if (state == EXPANSION_PENDING && token_is(token_skip_group(name + 1), ";"))
        return "a semicolon separates this annotation from what follows; before a function's "
               "definition remove the semicolon, and inside a function use LOCKED_BLOCK";
    if (state == EXPANSION_PENDING)
        return "this annotation is not right before a function's definition, so it cannot be "
               "woven; move it there, or use LOCKED_BLOCK to lock part of a function";
    if (state == EXPANSION_FOREIGN &&
        (looks_like_annotation(name) || (scanner->header && token_is(name + 2, ")"))))
        return "another macro of this name would hide the annotation; remove that definition and "
               "include <locked/locked.h>";
    if (state == EXPANSION_NONE && looks_like_annotation(name))
        return "this annotation is not defined here; put #include <locked/locked.h> before it, "
               "and keep it out of other macros' arguments";
    return nullptr;
}

/* If libclang dropped the declaration after the annotation `name`, its error is the real cause.
 * Returns the first token that the report does not cover. */
static const struct token *
report_unattached_annotation(struct scanner *scanner, const struct token *name, const char *error) {
    const struct source *source = scanner->unit->source;
    const struct token *start = name;
    while (annotation_starts_at(start))
        start = token_skip_group(start + 1);
    const struct token *end =
        span_find((struct span){start, source->tokens + source->token_count}, " { ; } ");
    if (*get_expansion_state(scanner, name) == EXPANSION_PENDING && end && end > start &&
        relay_error(scanner, start->offset, end->offset))
        return end;
    report_misplaced(scanner, name, error);
    return name + 1;
}

static void report_unattached_annotations(struct scanner *scanner) {
    const struct token *explained_end = scanner->unit->source->tokens;
    for (const struct token *token = scanner->unit->source->tokens; token->kind != TOKEN_END;
         token++) {
        if (!token_is_code(token) || token->kind != TOKEN_WORD ||
            find_kind(token->text) == KIND_COUNT)
            continue;
        const char *error = nullptr;
        if (annotation_starts_at(token))
            error = find_unattached_error(scanner, token);
        else if (scanner->header && token_is(token + 1, "("))
            error = "the parenthesis of this annotation is never closed";
        if (error && token >= explained_end)
            explained_end = report_unattached_annotation(scanner, token, error);
    }
}

static void scan_file(struct scanner *scanner, cursor_list cursors) {
    scanner->preprocessor.cursors = cursors;
    mark_skipped_tokens(scanner);
    EACH(cursor, cursors) {
        if (cursor->kind == CXCursor_MacroDefinition && !scanner->header)
            record_definition(scanner, *cursor);
        else if (cursor->kind == CXCursor_MacroExpansion)
            record_expansion(scanner, *cursor);
        else if (cursor->kind == CXCursor_InclusionDirective)
            record_include(scanner, *cursor);
    }
    EACH(cursor, cursors)
        if (clang_isDeclaration(cursor->kind) && clang_Cursor_hasAttrs(*cursor))
            scan_declaration(scanner, *cursor, (size_t)(cursor - cursors.items));
    detect_predicates_by_callers(&scanner->parse, cursors);
    report_unattached_annotations(scanner);
    if (scanner->first_misplaced != SIZE_MAX)
        relay_error(scanner, 0, scanner->first_misplaced);
}

static void set_integer_sizes(const struct parse *parse) {
    CXTargetInfo target = clang_getTranslationUnitTargetInfo(parse->translation);
    size_t word = (size_t)clang_TargetInfo_getPointerWidth(target) / 8;
    clang_TargetInfo_dispose(target);
    /* Linux is ILP32 or LP64. Shorter types are promoted to int on their way to printf. */
    const size_t sizes[LENGTH_COUNT] = {[LENGTH_CHAR] = 4,      [LENGTH_SHORT] = 4,
                                        [LENGTH_NONE] = 4,      [LENGTH_LONG] = word,
                                        [LENGTH_LONG_LONG] = 8, [LENGTH_MAX] = 8,
                                        [LENGTH_SIZE] = word,   [LENGTH_DIFFERENCE] = word};
    memcpy(parse->unit->integer_sizes, sizes, sizeof sizes);
}

static struct scanner create_scanner(struct parse parse) {
    struct unit *unit = parse.unit;
    size_t state_count = unit->source->token_count + 1;
    return (struct scanner){
        .parse = parse,
        .unit = unit,
        .first_misplaced = SIZE_MAX,
        .states = arena_alloc(&unit->arena, state_count * sizeof(enum expansion_state))};
}

static const char *get_source_text(struct unit *file, void *) {
    return file->source->text;
}

static bool parse_sources(struct parse *parse, struct unit *unit,
                          const struct scan_request *request) {
    header_list texts = rewrite_units(unit, get_source_text, nullptr);
    if (!parse_open(parse, unit, request, texts, CXTranslationUnit_DetailedPreprocessingRecord))
        return false;
    parse->recovery = recovery_index_diagnostics(parse);
    return true;
}

static void scan_units(const struct parse *parse) {
    cursor_list cursors =
        parse_list_children(parse, clang_getTranslationUnitCursor(parse->translation));
    unit_list units = unit_list_all(parse->unit);
    bool has_annotations = false;
    EACH(unit, units) {
        struct scanner scanner = create_scanner(parse_select_unit(parse, *unit));
        set_integer_sizes(&scanner.parse);
        scan_file(&scanner, cursors);
        has_annotations |= (*unit)->functions.count > 0;
    }
    if (has_annotations)
        report_redefined_macros(parse, cursors);
}

void scan_unit(struct unit *unit, const struct scan_request *request) {
    struct parse parse;
    if (!parse_sources(&parse, unit, request))
        return;
    if (find_inclusions(&parse, request->directory)) {
        parse_close(&parse);
        if (!parse_sources(&parse, unit, request))
            return;
    }
    struct scanner scanner = create_scanner(parse);
    /* Without one of its headers, a file's macros and types cannot be trusted. */
    if (!relay_error(&scanner, 0, 0)) {
        scan_units(&parse);
        if (request->inspect)
            request->inspect(&parse, request->context);
    }
    parse_close(&parse);
    probe_values(unit, request);
}
