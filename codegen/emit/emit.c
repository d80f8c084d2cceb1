#include "emit/emit.h"

#include <string.h>

#include <locked/internal/woven.h>

#include "emit/wrapper.h"
#include "lexer/literal.h"
#include "support/file.h"
#include "support/sorted_list.h"

const char woven_banner[] = "/* Woven by locked-gen. Edit the original, not this copy. */";

static const char wrapper_include[] = "#include <locked/internal/wrapper.h>";

typedef LIST(const struct function *) function_list;

struct emitter {
    struct line_writer writer;
    const struct source *source;
    const char *header_directory;
    copied_range_list *copies;
    size_t copied;           /* the offset up to which the source has been copied or replaced */
    function_list functions; /* of all inclusions, ordered by body */
    bool has_wrapper_header; /* it has been included, outside any #if */
    const struct token *next_token; /* the first that `conditional_depth` does not cover */
    int conditional_depth;
};

static void copy_raw(struct emitter *emitter, size_t end) {
    if (emitter->copies)
        APPEND(&emitter->writer.unit->arena, *emitter->copies,
               (struct copied_range){emitter->copied, (size_t)ftell(emitter->writer.out),
                                     end - emitter->copied});
    fwrite(emitter->source->text + emitter->copied, 1, end - emitter->copied, emitter->writer.out);
    emitter->copied = end;
}

/* The header beside the source that the tokens from `token` on name, if they name one. */
static const char *find_local_header(const struct emitter *emitter, const struct token *token) {
    struct unit *unit = emitter->writer.unit;
    if (!token->in_directive || token - emitter->source->tokens < 2)
        return nullptr;
    bool is_included = token[-2].starts_directive && token_is_any(token - 1, " include embed ");
    bool is_tested = token_is(token - 2, "__has_include") && token_is(token - 1, "(");
    const char *name = nullptr;
    if (token->kind == TOKEN_STRING && (is_included || is_tested))
        name = arena_copy(&unit->arena, token->text + 1, strlen(token->text) - 2);
    else if (is_included)
        EACH(include, unit->computed_includes)
            if (include->directive == token - 2)
                name = include->name;
    const char *path = name ? path_join(&unit->arena, emitter->header_directory, name) : nullptr;
    return path && file_is_regular(path) ? path : nullptr;
}

/* Replaces the source up to `end` with its line breaks. */
static void keep_line_breaks(struct emitter *emitter, size_t end, const char *line_break) {
    for (; emitter->copied < end; emitter->copied++)
        if (emitter->source->text[emitter->copied] == '\n')
            fputs(line_break, emitter->writer.out);
}

/* An -iquote option would do for the source's own includes, but would also change which files its
 * headers get. */
static void copy_to(struct emitter *emitter, size_t end) {
    for (const struct token *token = source_find_token(emitter->source, emitter->copied);
         emitter->header_directory && token->offset < end; token++) {
        const char *path = find_local_header(emitter, token);
        if (!path)
            continue;
        copy_raw(emitter, token->offset);
        fprintf(emitter->writer.out, strchr(path, '"') ? "<%s>" : "\"%s\"", path);
        if (token->kind == TOKEN_WORD)
            while (token[1].in_directive && !token[1].starts_directive)
                token++;
        keep_line_breaks(emitter, token->end, "\\\n");
    }
    copy_raw(emitter, end);
}

/* Resumes copying at `offset`, in the original column, which diagnostics show. */
static void resume_at(struct emitter *emitter, size_t offset) {
    const char *rest = emitter->source->text + offset;
    if (rest[strspn(rest, " \t")] != '\n')
        fprintf(emitter->writer.out, "%*s",
                (int)source_get_position(emitter->source, offset).column - 1, "");
    emitter->copied = offset;
}

static void start_generated_lines(struct emitter *emitter, unsigned line) {
    emitter->writer.line = line;
    emitter->writer.column = 1;
}

/* A conditional between an annotation and its body could let the compiler see only one of them,
 * where it evaluates the condition differently from libclang. Macros then tie the two together. */
static bool is_conditional(const struct function *function, const struct annotation *annotation) {
    for (const struct token *token = annotation->tokens.end; token < function->body.begin; token++)
        if (token->starts_directive)
            return true;
    return false;
}

static unsigned count_lines_between(const struct emitter *emitter, size_t from, size_t to) {
    return source_get_position(emitter->source, to).line -
           source_get_position(emitter->source, from).line;
}

/* `offset` must not decrease between calls. */
static bool is_inside_conditional(struct emitter *emitter, size_t offset) {
    for (; emitter->next_token->offset < offset; emitter->next_token++)
        if (emitter->next_token->starts_directive)
            emitter->conditional_depth +=
                token_is_any(emitter->next_token + 1, " if ifdef ifndef ") -
                token_is(emitter->next_token + 1, "endif");
    return emitter->conditional_depth > 0;
}

/* Writes `text` on a line of its own at `offset`, which is on source line `line`. */
static void insert_line(struct emitter *emitter, size_t offset, unsigned line, const char *text) {
    copy_to(emitter, offset);
    start_generated_lines(emitter, line);
    if (source_get_position(emitter->source, offset).column == 1)
        emitter->writer.column = 0;
    write_line(&emitter->writer, ANY_LINE, 0, "%s", text);
    write_break(&emitter->writer, line);
    resume_at(emitter, offset);
}

static void remove_annotation(struct emitter *emitter, const struct function *function,
                              const struct annotation *annotation) {
    size_t start = annotation->tokens.begin->offset, end = annotation->tokens.end[-1].end;
    if (!emitter->has_wrapper_header && !is_inside_conditional(emitter, start)) {
        insert_line(emitter, start, annotation->line, wrapper_include);
        emitter->has_wrapper_header = true;
    }
    copy_to(emitter, start);
    if (is_conditional(function, annotation)) {
        start_generated_lines(emitter, annotation->line);
        write_line(&emitter->writer, ANY_LINE, 0, "#define LOCKED_PENDING_%zu", start);
        write_break(&emitter->writer, annotation->line + count_lines_between(emitter, start, end));
        resume_at(emitter, end);
    } else if (count_lines_between(emitter, start, end) > 0 || emitter->source->text[end] == '\n') {
        keep_line_breaks(emitter, end, "\n");
        resume_at(emitter, end);
    } else {
        fprintf(emitter->writer.out, "%*s", (int)(end - start), "");
        emitter->copied = end;
    }
}

/* Local labels must be declared before anything else. */
static const struct token *find_insertion_token(const struct function *function) {
    const struct token *last = function->body.begin, *end;
    while (token_is(last + 1, "__label__") &&
           (end = span_find((struct span){last + 1, function->body.end}, " ; ")))
        last = end;
    return last;
}

static void write_wrappers(struct line_writer *writer, const struct function *function) {
    begin_wrappers(writer, function);
    EACH(annotation, function->annotations) {
        if (!is_conditional(function, annotation)) {
            write_wrapper(writer, function, annotation);
            continue;
        }
        size_t id = annotation->tokens.begin->offset;
        write_line(writer, ANY_LINE, 0, "#ifdef LOCKED_PENDING_%zu", id);
        write_line(writer, ANY_LINE, 0, "#undef LOCKED_PENDING_%zu", id);
        write_wrapper(writer, function, annotation);
        write_line(writer, ANY_LINE, 0, "#endif");
        invalidate_line_number(writer);
    }
    end_wrappers(writer, function);
}

/* Inclusions may take different branches of #if, and so see different annotations. */
static void remove_annotations(struct emitter *emitter, function_list instances) {
    for (;;) {
        const struct annotation *next = nullptr;
        EACH(instance, instances)
            EACH(annotation, (*instance)->annotations)
                if (annotation->tokens.begin->offset >= emitter->copied &&
                    (!next || annotation->tokens.begin->offset < next->tokens.begin->offset))
                    next = annotation;
        if (!next)
            return;
        EACH(instance, instances)
            EACH(annotation, (*instance)->annotations)
                if (annotation == next)
                    remove_annotation(emitter, *instance, annotation);
    }
}

/* The #if condition under which an inclusion has any annotation on this body. */
static const char *build_annotated_condition(struct arena *arena, function_list instances) {
    const char *condition = "0";
    EACH(instance, instances) {
        EACH(annotation, (*instance)->annotations) {
            if (!is_conditional(*instance, annotation))
                return "1";
            const char *term = arena_printf(arena, " || defined LOCKED_PENDING_%zu ",
                                            annotation->tokens.begin->offset);
            if (!strstr(condition, term))
                condition = arena_printf(arena, "%s%s", condition, term);
        }
    }
    return condition;
}

/* Each time the compiler reaches the body, it takes the wrappers of the next instance. */
static void write_instance_dispatch(struct line_writer *writer, function_list instances) {
    write_line(writer, ANY_LINE, 0, "#if !(%s)",
               build_annotated_condition(&writer->unit->arena, instances));
    EACH(instance, instances) {
        size_t id = (*instance)->declaration_index;
        write_line(writer, ANY_LINE, 0, "#elif !defined LOCKED_INSTANCE_%zu", id);
        write_line(writer, ANY_LINE, 0, "#define LOCKED_INSTANCE_%zu", id);
        invalidate_line_number(writer);
        write_wrappers(writer, *instance);
    }
    write_line(writer, ANY_LINE, 0, "#else");
    write_line(writer, ANY_LINE, 0,
               "#error \"not woven: the compiler included this file more often than locked-gen\"");
    write_line(writer, ANY_LINE, 0, "#endif");
}

static void suppress_missing_return(struct emitter *emitter, const struct function *function) {
    const struct token *brace = function->body.end - 1;
    if (!function->never_reaches_end || !token_is(brace, "}"))
        return;
    insert_line(emitter, brace->offset, function->end_line, "LOCKED_IGNORE_MISSING_RETURN");
    insert_line(emitter, brace->end, function->end_line, "LOCKED_RESTORE_WARNINGS");
}

/* `instances` are the functions that the inclusions of the file make of one body. */
static void weave_body(struct emitter *emitter, function_list instances) {
    struct line_writer *writer = &emitter->writer;
    const struct function *function = instances.items[0];
    remove_annotations(emitter, instances);

    size_t offset = find_insertion_token(function)->end;
    unsigned line =
        function->body_line + count_lines_between(emitter, function->body.begin->offset, offset);
    copy_to(emitter, offset);
    start_generated_lines(emitter, line);
    if (!emitter->has_wrapper_header)
        write_line(writer, ANY_LINE, 0, "%s", wrapper_include);
    if (instances.count == 1)
        write_wrappers(writer, function);
    else
        write_instance_dispatch(writer, instances);
    bool ends_line = emitter->source->text[offset] == '\n';
    invalidate_line_number(writer);
    write_break(writer, ends_line ? line + 1 : line);
    if (ends_line)
        emitter->copied = offset + 1;
    else
        resume_at(emitter, offset);
    suppress_missing_return(emitter, function);
}

static void write_final_checks(struct emitter *emitter) {
    FILE *out = emitter->writer.out;
    fprintf(out,
            "\n#if defined LOCKED_WOVEN_VERSION && LOCKED_WOVEN_VERSION != %d\n"
            "#error \"this file was woven for another version of Locked; weave it again\"\n"
            "#endif\n",
            LOCKED_WOVEN_VERSION);
    EACH(function, emitter->functions)
        EACH(annotation, (*function)->annotations)
            if (is_conditional(*function, annotation))
                fprintf(out,
                        "#ifdef LOCKED_PENDING_%zu\n#line %u\n#error \"not woven: the compiler "
                        "took another branch of #if than locked-gen\"\n#endif\n",
                        annotation->tokens.begin->offset, annotation->line);
}

static int compare_functions(const void *left, const void *right) {
    const struct function *a = *(const struct function *const *)left;
    const struct function *b = *(const struct function *const *)right;
    if (a->body.begin->offset != b->body.begin->offset)
        return a->body.begin->offset < b->body.begin->offset ? -1 : 1;
    return ORDER(a->declaration_index, b->declaration_index);
}

static function_list collect_functions(struct unit *unit, unit_list overlay_units) {
    function_list functions = {};
    unit_list units = overlay_units.count > 0 ? overlay_units : (unit_list){&unit, 1};
    EACH(each, units)
        if ((*each)->first_inclusion == unit->first_inclusion)
            EACH(function, (*each)->functions)
                APPEND(&unit->arena, functions, function);
    SORT(functions, compare_functions);
    return functions;
}

static void weave_bodies(struct emitter *emitter) {
    const struct function **functions = emitter->functions.items;
    for (size_t start = 0, end = 0; start < emitter->functions.count; start = end) {
        while (end < emitter->functions.count &&
               functions[end]->body.begin->offset == functions[start]->body.begin->offset)
            end++;
        weave_body(emitter, (function_list){functions + start, end - start});
    }
}

const char *emit_unit(struct unit *unit, const struct emit_options *options, size_t *size) {
    const struct source *source = unit->source;
    struct string_builder builder;
    struct emitter emitter = {
        .writer = {unit, string_builder_open(&builder), !options->without_line_marks, 0, 0},
        .source = source,
        .next_token = source->tokens,
        .header_directory = options->header_directory,
        .copies = options->copies,
        .functions = collect_functions(unit, options->overlay_units)};

    bool is_copy = options->overlay_units.count == 0;
    if (is_copy)
        fprintf(builder.stream, "%s\n", woven_banner);
    if (is_copy && !options->without_line_marks)
        fprintf(builder.stream, "#line 1 %s\n",
                literal_quote(&unit->arena, source->name, strlen(source->name)));
    weave_bodies(&emitter);
    copy_to(&emitter, source->size);
    if (emitter.functions.count > 0)
        write_final_checks(&emitter);

    const char *text = string_builder_close(&builder, &unit->arena);
    *size = builder.size;
    return text;
}
