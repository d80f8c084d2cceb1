#include "review/collect/unread_code.h"

#include <string.h>

#include "review/collect/cursors.h"

/* An occurrence of an identifier in a function body. */
struct name_use {
    const char *name;
    unsigned line; /* presumed */
    bool is_function;
};

typedef LIST(struct name_use) use_list;

struct body_comparison {
    struct collector *collector;
    struct arena arena;
    CXCursor definition, body;
    CXCursor uncompiled; /* the first name on a line where the compiler has no code */
    struct span compiled_body;
    LIST(struct operation *) macro_regions; /* lines on which only the names differ */
    bool has_inexact_macro;
    use_list parsed, compiled;        /* by libclang, and by the compiler */
    LIST(struct operation *) regions; /* the errors and skipped ranges, by line */
};

static const char *copy_string(struct collector *collector, const char *text) {
    return arena_copy(&collector->summary->arena, text, strlen(text));
}

static struct operation *add_unread(struct collector *collector, struct location location,
                                    const char *cause, bool has_unknown_effect) {
    struct operation *operation = collector_add_operation(collector, location);
    operation->unread = arena_alloc(&collector->summary->arena, sizeof *operation->unread);
    *operation->unread =
        (struct unread_code){.cause = cause, .has_unknown_effect = has_unknown_effect};
    return operation;
}

static void add_callee(struct collector *collector, struct operation *region, const char *name) {
    APPEND(&collector->summary->arena, region->unread->callees, copy_string(collector, name));
    collector_enqueue_name(collector, name);
}

static int compare_uses(const void *left, const void *right) {
    const struct name_use *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : ORDER(a->line, b->line);
}

/* Leaves out members, tags, labels and attribute arguments, which are no calls. */
static use_list list_compiled_uses(struct collector *collector, struct arena *arena,
                                   struct span body) {
    use_list uses = {};
    for (const struct token *token = body.begin + 1, *next; token < body.end; token = next) {
        if ((next = skip_specifier_group(token)) != token)
            continue;
        next = token + 1;
        if (is_user_identifier(token) && !token_is_any(token - 1, " . -> struct union enum goto "))
            APPEND(arena, uses,
                   (struct name_use){
                       token->text, locate_compiled_token(collector->view.preprocessed, token).line,
                       token_is(next, "(") || collector_is_function_name(collector, token->text)});
    }
    SORT(uses, compare_uses);
    return uses;
}

static enum CXChildVisitResult record_parsed_use(CXCursor cursor, CXCursor, CXClientData data) {
    struct body_comparison *comparison = data;
    if (cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_LabelStmt ||
        clang_isDeclaration(cursor.kind) || clang_isReference(cursor.kind)) {
        CXString spelling = clang_getCursorSpelling(cursor);
        const char *name = clang_getCString(spelling);
        struct name_use use = {.name = arena_copy(&comparison->arena, name, strlen(name))};
        clang_disposeString(spelling);
        struct compiler_view *view = &comparison->collector->view;
        struct location location =
            get_presumed_location(&view->files, clang_getCursorLocation(cursor));
        use.line = location.line;
        if (cursor.kind == CXCursor_DeclRefExpr && location.file &&
            clang_Cursor_isNull(comparison->uncompiled) &&
            !has_compiled_code(view->preprocessed, location, location.line))
            comparison->uncompiled = cursor;
        APPEND(&comparison->arena, comparison->parsed, use);
    }
    return CXChildVisit_Recurse;
}

/* The physical location of `presumed_line`, which is not before `anchor` in the same file. */
static struct location locate_line(struct collector *collector, CXSourceLocation anchor,
                                   unsigned presumed_line) {
    struct location location = collector_locate(collector, anchor);
    unsigned anchor_line;
    clang_getPresumedLocation(anchor, nullptr, &anchor_line, nullptr);
    if (presumed_line > anchor_line)
        return (struct location){location.file, location.line + presumed_line - anchor_line, 1};
    return location;
}

/* The first line of the skipped range on which the compiler has code of this function, or 0. */
static unsigned find_compiled_line(const struct body_comparison *comparison,
                                   const struct difference *range) {
    const struct preprocessed *preprocessed = comparison->collector->view.preprocessed;
    /* Each inclusion of a file has its own interval of raw locations, so this leaves out what
     * another inclusion of the same lines skipped. */
    CXSourceRange extent = clang_getCursorExtent(comparison->body);
    if (range->start.int_data < extent.begin_int_data ||
        range->start.int_data > extent.end_int_data)
        return 0;
    for (const struct token *token = comparison->compiled_body.begin;
         token < comparison->compiled_body.end; token++) {
        struct location location = locate_compiled_token(preprocessed, token);
        if (location.line >= range->presumed.line && location.line <= range->last_line &&
            strcmp(location.file, range->presumed.file) == 0)
            return location.line;
    }
    return 0;
}

static void add_regions(struct body_comparison *comparison) {
    struct collector *collector = comparison->collector;
    difference_list differences = find_differences(&collector->view, comparison->definition);
    EACH(difference, differences) {
        unsigned line = difference->error ? 0 : find_compiled_line(comparison, difference);
        /* Of a system macro's expansion, only the project's calls matter, which are counted. */
        if (difference->error ? difference->is_in_system_code : line == 0)
            continue;
        struct location location = locate_line(collector, difference->start, line);
        size_t count = comparison->regions.count;
        if (count > 0 && comparison->regions.items[count - 1]->location.line == location.line)
            continue;
        const char *cause =
            difference->error
                ? arena_printf(&collector->summary->arena, "libclang cannot read this code (%s)",
                               difference->error)
                : "the compiler takes this branch of #if, and libclang does not";
        APPEND(&comparison->arena, comparison->regions,
               add_unread(collector, location, cause, true));
    }
}

/* The nearest region up to that line explains the missing name, if there is one. Otherwise a macro
 * does: one of the project may have any effect, but a system macro matters only for its calls. */
static void add_missing_use(struct body_comparison *comparison, const struct name_use *use) {
    struct collector *collector = comparison->collector;
    struct location location =
        locate_line(collector, clang_getCursorLocation(comparison->body), use->line);
    struct operation *nearest = nullptr;
    EACH(region, comparison->regions)
        if ((*region)->location.line <= location.line)
            nearest = *region;
    EACH(region, comparison->macro_regions)
        if (!nearest && (*region)->location.line == location.line)
            nearest = *region;
    if (!nearest) {
        nearest = add_unread(collector, location,
                             arena_printf(&collector->summary->arena,
                                          "the compiler sees '%s' here and libclang does not, "
                                          "because a macro or declaration differs",
                                          use->name),
                             comparison->has_inexact_macro);
        APPEND(&comparison->arena, comparison->macro_regions, nearest);
    }
    if (use->is_function)
        add_callee(collector, nearest, use->name);
}

static size_t count_uses(use_list uses, const char *name) {
    size_t first = LOWER_BOUND(&name, uses, compare_leading_strings), end = first;
    while (end < uses.count && strcmp(uses.items[end].name, name) == 0)
        end++;
    return end - first;
}

static bool is_variable_name(const struct body_comparison *comparison, const char *name) {
    for (int i = 0; i < clang_Cursor_getNumArguments(comparison->definition); i++)
        if (!strcmp(name, collector_get_name(comparison->collector,
                                             get_argument(comparison->definition, i))))
            return true;
    return count_uses(comparison->parsed, name) > 0;
}

/* Finds the functions and variables that the compiler sees more often than libclang does. */
static void add_missing_uses(struct body_comparison *comparison) {
    use_list compiled = comparison->compiled;
    bool has_checked_macros = false;
    for (size_t first = 0, count; first < compiled.count; first += count) {
        const struct name_use *uses = &compiled.items[first], *missing = nullptr;
        count = count_uses(compiled, uses->name);
        if (count <= count_uses(comparison->parsed, uses->name))
            continue;
        bool is_variable =
            comparison->regions.count == 0 && is_variable_name(comparison, uses->name);
        for (size_t i = count; i-- > 0;)
            if ((uses[i].is_function || is_variable) &&
                (!missing || !FIND(&uses[i], comparison->parsed, compare_uses)))
                missing = &uses[i];
        if (!missing)
            continue;
        if (!has_checked_macros)
            comparison->has_inexact_macro =
                !is_exact_text(&comparison->collector->view, comparison->body);
        has_checked_macros = true;
        add_missing_use(comparison, missing);
    }
}

static enum CXChildVisitResult find_body(CXCursor cursor, CXCursor, CXClientData data) {
    if (cursor.kind == CXCursor_CompoundStmt)
        *(CXCursor *)data = cursor;
    return CXChildVisit_Continue;
}

void record_unread_code(struct collector *collector, CXCursor definition) {
    const struct preprocessed *preprocessed = collector->view.preprocessed;
    if (!preprocessed)
        return;
    const struct compiled_function *compiled =
        FIND(&collector->function->name, preprocessed->functions, compare_leading_strings);
    struct body_comparison comparison = {.collector = collector,
                                         .definition = definition,
                                         .body = definition,
                                         .uncompiled = clang_getNullCursor()};
    clang_visitChildren(definition, find_body, &comparison.body);
    if (compiled) {
        comparison.compiled_body = compiled->body;
        comparison.compiled = list_compiled_uses(collector, &comparison.arena, compiled->body);
        clang_visitChildren(comparison.body, record_parsed_use, &comparison);
        SORT(comparison.parsed, compare_uses);
        /* The compiler may have its definition in another branch of #if. */
        struct location start = locate_compiled_token(preprocessed, compiled->body.begin);
        CXSourceRange extent = clang_getCursorExtent(definition);
        struct project_files *files = &collector->view.files;
        if (start.line < get_presumed_location(files, clang_getRangeStart(extent)).line ||
            start.line > get_presumed_location(files, clang_getRangeEnd(extent)).line)
            APPEND(&comparison.arena, comparison.regions,
                   add_unread(collector, collector->function->location,
                              "the compiler takes another definition of this function", true));
    }
    add_regions(&comparison);
    if (comparison.regions.count == 0 && !clang_Cursor_isNull(comparison.uncompiled))
        APPEND(
            &comparison.arena, comparison.regions,
            add_unread(collector,
                       collector_locate(collector, clang_getCursorLocation(comparison.uncompiled)),
                       "libclang reads this code, and the compiler leaves it out", true));
    add_missing_uses(&comparison);
    arena_free(&comparison.arena);
}

static const char *find_inexact_name(struct collector *collector, struct span tokens) {
    for (const struct token *token = tokens.begin; token < tokens.end; token++)
        if (token->kind == TOKEN_WORD && !token_is_any(token - 1, " . -> ") &&
            !is_exact_name(&collector->view, token->text))
            return token->text;
    return nullptr;
}

unsigned record_unread_options(struct collector *collector, const struct annotation *annotation,
                               struct location location) {
    unsigned inexact_options = 0;
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        enum option_type type = option_rules[option].type;
        bool is_analyzed = option == OPTION_KEYS || option == OPTION_ARGS ||
                           (type != OPTION_STRUCTURAL && type != OPTION_POINTER);
        const char *name = is_analyzed
                               ? find_inexact_name(collector, annotation->options[option].tokens)
                               : nullptr;
        if (!name)
            continue;
        inexact_options |= 1U << option;
        add_unread(collector, location,
                   arena_printf(&collector->summary->arena,
                                "%s= depends on '%s', which libclang does not read as the compiler "
                                "does",
                                option_rules[option].name, name),
                   true);
    }
    return inexact_options;
}

void record_unread_annotations(struct collector *collector) {
    const struct parse *parse = &collector->parse;
    if (collector->view.differences.count == 0)
        return;
    for (const struct token *token = parse->unit->source->tokens; token->kind != TOKEN_END;
         token++) {
        if (!token->skipped || token->in_directive || !annotation_starts_at(token))
            continue;
        CXSourceLocation start =
            clang_getLocationForOffset(parse->translation, parse->file, (unsigned)token->offset);
        struct location presumed = get_presumed_location(&collector->view.files, start);
        if (!presumed.file ||
            !has_compiled_code(collector->view.preprocessed, presumed, presumed.line))
            continue;
        struct location location = collector_locate(collector, start);
        collector_start_function(collector, "", location, true);
        add_unread(collector, location, "the compiler sees this annotation and libclang does not",
                   true)
            ->unread->has_annotation = true;
    }
}

void record_unread_functions(struct collector *collector) {
    const struct preprocessed *preprocessed = collector->view.preprocessed;
    if (!preprocessed)
        return;
    EACH(compiled, preprocessed->functions) {
        if (collector_has_definition(collector, compiled->name))
            continue;
        struct location location = locate_compiled_token(preprocessed, compiled->body.begin);
        location.file = copy_string(collector, location.file);
        location.column = 1;
        collector_start_function(collector, copy_string(collector, compiled->name), location,
                                 compiled->is_static);
        struct operation *region =
            add_unread(collector, location, "libclang does not see this definition", true);
        struct arena scratch = {};
        use_list uses = list_compiled_uses(collector, &scratch, compiled->body);
        EACH(use, uses)
            if (use->is_function && (use == uses.items || strcmp(use[-1].name, use->name) != 0))
                add_callee(collector, region, use->name);
        arena_free(&scratch);
    }
}
