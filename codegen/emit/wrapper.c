#include "emit/wrapper.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "check/default_return.h"
#include "emit/padding_mask.h"
#include "emit/prologue.h"
#include "lexer/literal.h"

struct wrapper {
    struct line_writer *writer;
    struct arena *arena;
    const struct function *function;
    const struct annotation *annotation;
    struct prologue prologue;
    size_t indent; /* of its statements */
};

static unsigned get_line(const struct wrapper *wrapper, size_t offset) {
    const struct source *source = wrapper->writer->unit->source;
    return wrapper->annotation->line + source_get_position(source, offset).line -
           source_get_position(source, wrapper->annotation->tokens.begin->offset).line;
}

/* Separates a slash from a star, so that a key can neither end the comment nor seem to start one.
 */
static void write_comment(const struct wrapper *wrapper) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    for (const char *at = span_to_string(wrapper->arena, wrapper->annotation->tokens); *at; at++) {
        fputc(*at, out);
        if ((at[0] == '*' && at[1] == '/') || (at[0] == '/' && at[1] == '*'))
            fputc(' ', out);
    }
    write_line(wrapper->writer, ANY_LINE, INDENT_WIDTH, "/* %s */",
               string_builder_close(&builder, wrapper->arena));
}

static size_t get_annotation_number(const struct wrapper *wrapper) {
    return (size_t)(wrapper->annotation - wrapper->function->annotations.items) + 1;
}

/* Whether this annotation or one inside it calls the function again, which skips it. */
static bool can_be_skipped(const struct function *function, const struct annotation *annotation) {
    for (; annotation < function->annotations.items + function->annotations.count; annotation++)
        if (stores_result(annotation->kind))
            return true;
    return false;
}

/* Opens the wrapper's own block, unless it needs none. Returns whether it did. */
static bool open_block(const struct wrapper *wrapper) {
    const struct annotation *annotation = wrapper->annotation;
    const struct value *when = &annotation->options[OPTION_WHEN];
    const char *condition = when->text;
    if (can_be_skipped(wrapper->function, annotation))
        condition = arena_printf(
            wrapper->arena, "locked_skip_count < %zu%s", get_annotation_number(wrapper),
            when->text ? arena_printf(wrapper->arena, " && (%s)", when->text) : "");
    if (condition)
        write_line(wrapper->writer, when->text ? get_line(wrapper, when->offset) : annotation->line,
                   INDENT_WIDTH, "if (%s) {", condition);
    else if (wrapper->function->annotations.count > 1)
        write_line(wrapper->writer, annotation->line, INDENT_WIDTH, "{");
    return condition || wrapper->function->annotations.count > 1;
}

static const char *quote_formats(const struct wrapper *wrapper,
                                 const struct annotation *annotation) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    EACH(key, annotation->keys)
        fprintf(out, "%s%s", key > annotation->keys.items ? ", " : "", key->format);
    const char *formats = string_builder_close(&builder, wrapper->arena);
    return literal_quote(wrapper->arena, formats, builder.size);
}

/* Counts the earlier annotations of the function whose metrics have the same labels otherwise. */
static size_t get_site_index(const struct wrapper *wrapper, const char *formats) {
    size_t index = 0;
    for (const struct annotation *earlier = wrapper->function->annotations.items;
         earlier != wrapper->annotation; earlier++)
        index += earlier->kind == wrapper->annotation->kind &&
                 strcmp(quote_formats(wrapper, earlier), formats) == 0;
    return index;
}

static void write_site(const struct wrapper *wrapper) {
    const struct annotation *annotation = wrapper->annotation;
    const struct function *function = wrapper->function;
    const char *formats = quote_formats(wrapper, annotation);
    size_t index = get_site_index(wrapper, formats);
    bool logs_refusal = annotation->kind != KIND_EVICTS && function->result.class == TYPE_VOID &&
                        !annotation->options[OPTION_FAIL].text;
    const char *macro = logs_refusal ? "LOCKED_LOGGING_SITE" : "LOCKED_SITE";
    const char *extra_arguments = "";
    if (index != 0) {
        macro = "LOCKED_INDEXED_SITE";
        extra_arguments =
            arena_printf(wrapper->arena, ", %zu, %s", index, logs_refusal ? "true" : "false");
    }
    write_line(wrapper->writer, ANY_LINE, wrapper->indent,
               "static struct locked_call_site locked_site = %s(%s, %s, %s, %u%s);", macro,
               annotation_kinds[annotation->kind].name,
               literal_quote(wrapper->arena, function->name, strlen(function->name)), formats,
               annotation->line, extra_arguments);
}

static void write_declarations(const struct wrapper *wrapper, declaration_list declarations) {
    EACH(declaration, declarations)
        write_line(wrapper->writer, get_line(wrapper, declaration->offset), wrapper->indent, "%s",
                   declaration->code);
}

/* The statement that ends a refused call. `fail` is nullptr for the default. */
static const char *build_refusal_return(const struct wrapper *wrapper, const char *fail) {
    if (wrapper->function->result.class != TYPE_VOID)
        return arena_printf(wrapper->arena, "return %s;",
                            fail ? fail : get_default_return(wrapper->function));
    return fail ? arena_printf(wrapper->arena, "{ (void)(%s); return; }", fail) : "return;";
}

/* EVICTS has no `fail`, so it uses the function's first, or else the default. With neither, it
 * cannot refuse. */
static const char *build_eviction_failure(const struct wrapper *wrapper) {
    const char *fail = nullptr;
    EACH(annotation, wrapper->function->annotations)
        fail = fail ? fail : annotation->options[OPTION_FAIL].text;
    const char *arguments = arena_printf(wrapper->arena, "&locked_eviction_%zu, &locked_site",
                                         get_annotation_number(wrapper));
    if (!fail && find_default_return_error(wrapper->arena, wrapper->function))
        return arena_printf(wrapper->arena, "locked_fail_eviction(%s);", arguments);
    return arena_printf(wrapper->arena, "{ if (locked_refuse_eviction(%s)) %s }", arguments,
                        build_refusal_return(wrapper, fail));
}

/* Writes the body of an `if` whose condition is that the call was refused. */
static void write_refusal(const struct wrapper *wrapper) {
    const struct value *fail = &wrapper->annotation->options[OPTION_FAIL];
    unsigned line = fail->text ? get_line(wrapper, fail->offset) : wrapper->annotation->line;
    write_line(wrapper->writer, line, wrapper->indent + INDENT_WIDTH, "%s",
               wrapper->annotation->kind == KIND_EVICTS
                   ? build_eviction_failure(wrapper)
                   : build_refusal_return(wrapper, fail->text));
}

static void write_statement(const struct wrapper *wrapper, struct step step) {
    write_line(wrapper->writer, get_line(wrapper, step.offset), wrapper->indent,
               step.kind == STEP_CHECK ? "if (!%s)" : "%s;", step.code);
    if (step.kind == STEP_CHECK)
        write_refusal(wrapper);
}

/* Writes `steps`, of which the last is a check, as the condition of one `if`. */
static void write_condition(const struct wrapper *wrapper, step_list steps) {
    const char *prefix = "if (!(";
    EACH(step, steps) {
        bool is_check = step->kind == STEP_CHECK, is_last = step == steps.items + steps.count - 1;
        write_line(wrapper->writer, get_line(wrapper, step->offset), wrapper->indent, "%s%s%s",
                   prefix, step->code,
                   is_last    ? "))"
                   : is_check ? ") ||"
                              : ",");
        prefix = is_check ? "    !(" : "      ";
    }
    write_refusal(wrapper);
}

/* Writes the key's other steps, and then its parts as the initializer of locked_key. */
static void write_initialized_key(const struct wrapper *wrapper, step_list steps) {
    EACH(step, steps)
        if (step->kind != STEP_KEY_PART)
            write_statement(wrapper, *step);
    write_line(wrapper->writer, wrapper->annotation->line, wrapper->indent,
               "const struct locked_part locked_key[] = {");
    size_t index = 0;
    EACH(step, steps) {
        if (step->kind != STEP_KEY_PART)
            continue;
        const char *text = arena_printf(wrapper->arena, "%s%s", step->code,
                                        ++index == wrapper->prologue.part_count ? "};" : ",");
        if (index == 1)
            write_break(wrapper->writer, ANY_LINE);
        write_continuation(wrapper->writer, get_line(wrapper, step->offset),
                           wrapper->indent + INDENT_WIDTH, text);
    }
}

/* Declares locked_key, and turns the parts among `steps` into assignments to its elements. */
static void write_uninitialized_key(const struct wrapper *wrapper, step_list steps) {
    size_t index = 0;
    EACH(step, steps)
        if (step->kind == STEP_KEY_PART)
            step->code = arena_printf(wrapper->arena, "locked_key[%zu] = %s", index++, step->code);
    write_line(wrapper->writer, wrapper->annotation->line, wrapper->indent,
               "struct locked_part locked_key[%zu];", index);
}

/* Temporary objects end with their expression. A failed EVICTS may not return, but must skip its
 * remaining steps. */
static bool needs_one_expression(const struct wrapper *wrapper) {
    bool has_checks = false;
    EACH(step, wrapper->prologue.steps)
        has_checks |= step->kind == STEP_CHECK;
    return wrapper->prologue.has_temporaries ||
           (has_checks && wrapper->annotation->kind == KIND_EVICTS);
}

/* Builds the key and the options, and passes them to the runtime's `function`, between
 * `first_argument` and `last_arguments`. */
static void write_runtime_call(const struct wrapper *wrapper, const char *function,
                               const char *first_argument, const char *last_arguments) {
    const struct prologue *prologue = &wrapper->prologue;
    step_list steps = prologue->steps;
    APPEND(
        wrapper->arena, steps,
        (struct step){STEP_CHECK,
                      arena_printf(wrapper->arena,
                                   "%s(&%s, &locked_site, &locked_options, locked_key, %zu%s)",
                                   function, first_argument, prologue->part_count, last_arguments),
                      wrapper->annotation->tokens.begin->offset});
    bool is_one_expression = needs_one_expression(wrapper);
    write_declarations(wrapper, prologue->variables);
    /* C does not define the order in which it evaluates the elements of an initializer. */
    if (is_one_expression || prologue->has_ordered_arguments) {
        write_uninitialized_key(wrapper, steps);
    } else {
        write_initialized_key(wrapper, (step_list){steps.items, prologue->key_step_count});
        steps.items += prologue->key_step_count;
        steps.count -= prologue->key_step_count;
    }
    write_line(wrapper->writer, wrapper->annotation->line, wrapper->indent,
               "struct locked_options locked_options = LOCKED_DEFAULTS;");
    if (is_one_expression)
        write_condition(wrapper, steps);
    else
        EACH(step, steps)
            write_statement(wrapper, *step);
}

static const char *build_self_call(const struct wrapper *wrapper) {
    const struct function *function = wrapper->function;
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    fprintf(out, "(%s)(", function->name); /* in parentheses, in case a macro has its name */
    EACH(parameter, function->parameters)
        fprintf(out, "%s%s", parameter > function->parameters.items ? ", " : "", parameter->name);
    fputc(')', out);
    return string_builder_close(&builder, wrapper->arena);
}

/* Identifies a file by its tokens: a name can repeat, and a path differs between builds. */
static uint64_t get_source_digest(struct unit *unit) {
    if (unit->digest == 0)
        for (const struct token *token = unit->source->tokens; token->kind != TOKEN_END; token++)
            unit->digest = XXH3_64bits_withSeed(token->text, strlen(token->text), unit->digest);
    return unit->digest;
}

/* A string literal that identifies the function's cache entries and its result's layout. */
static const char *build_entry_format(const struct wrapper *wrapper) {
    const struct function *function = wrapper->function;
    const char *identity =
        arena_printf(wrapper->arena, "%" PRIx64 " %s %s",
                     function->is_static ? get_source_digest(wrapper->writer->unit) : 0,
                     wrapper->annotation->keys.items[0].format, function->layout.description);
    const char *format = arena_printf(wrapper->arena, "%s %016" PRIx64, function->name,
                                      XXH3_64bits(identity, strlen(identity)));
    return literal_quote(wrapper->arena, format, strlen(format));
}

/* The same for an idempotency record, which must outlast a change of anything but that layout. With
 * a codec, the codec's name identifies the encoding. */
static const char *build_record_format(const struct wrapper *wrapper) {
    const char *layout = wrapper->function->layout.description;
    return wrapper->annotation->options[OPTION_CODEC].text
               ? "\"\""
               : arena_printf(wrapper->arena, "\"%016" PRIx64 "\"",
                              XXH3_64bits(layout, strlen(layout)));
}

static bool is_masked(const struct wrapper *wrapper) {
    return wrapper->function->mask_plan.is_masked &&
           !wrapper->annotation->options[OPTION_CODEC].text;
}

/* Declares locked_cached, which receives a stored result, and builds the mask of its padding. */
static void write_result_storage(const struct wrapper *wrapper) {
    struct line_writer *writer = wrapper->writer;
    unsigned line = wrapper->annotation->line;
    if (wrapper->function->result.class == TYPE_VOID)
        return;
    write_line(writer, line, wrapper->indent, "typedef __typeof__(%s) locked_type;",
               build_self_call(wrapper));
    write_line(writer, line, wrapper->indent,
               "union { char locked_unset; locked_type locked_value; } locked_cached = {0};");
    if (!wrapper->annotation->options[OPTION_CODEC].text)
        write_padding_mask(writer, line, wrapper->indent, &wrapper->function->mask_plan);
}

/* Returns the stored result that `runtime_function` finds, or else calls the function again.
 * Returns the name of that call's result, or nullptr if it is void. */
static const char *write_lookup(const struct wrapper *wrapper, const char *runtime_function,
                                const char *format) {
    struct line_writer *writer = wrapper->writer;
    const char *call = build_self_call(wrapper),
               *result =
                   wrapper->annotation->options[OPTION_UNLESS].text ? "result" : "locked_result";
    bool is_void = wrapper->function->result.class == TYPE_VOID;
    unsigned line = wrapper->annotation->line;
    size_t indent = wrapper->indent;
    write_line(writer, line, indent, "struct locked_lookup locked_lookup = {%s, %s, false, 0};",
               format, is_void ? "NULL, 0" : "&locked_cached, sizeof(locked_type)");
    write_runtime_call(wrapper, runtime_function, "locked_guard", ", &locked_lookup");
    write_line(writer, line, indent, "if (locked_lookup.hit)");
    write_line(writer, line, indent + INDENT_WIDTH,
               is_void ? "return;" : "return locked_cached.locked_value;");
    write_line(writer, line, indent,
               "locked_set_skip_count(&locked_guard, __func__, %zu); /* so that the next call "
               "skips this block */",
               get_annotation_number(wrapper));
    if (is_void)
        write_line(writer, line, indent, "%s;", call);
    else
        write_line(writer, line, indent, "locked_type %s = %s;", result, call);
    return is_void ? nullptr : result;
}

/* Returns the name of the object to store: `result`, or a copy of it without padding. A miss leaves
 * locked_cached unused, so the copy takes no more stack. */
static const char *write_stored_object(const struct wrapper *wrapper, const char *result) {
    if (!is_masked(wrapper))
        return result;
    write_line(wrapper->writer, wrapper->annotation->line, wrapper->indent,
               "LOCKED_APPLY_MASK(locked_cached, %s)", result);
    return "locked_cached";
}

static void write_cache_access(const struct wrapper *wrapper) {
    const struct value *unless = &wrapper->annotation->options[OPTION_UNLESS];
    const char *result = write_lookup(wrapper, "locked_look_up", build_entry_format(wrapper));
    const char *stored = write_stored_object(wrapper, result);
    unsigned line = wrapper->annotation->line;
    write_line(
        wrapper->writer, unless->text ? get_line(wrapper, unless->offset) : line, wrapper->indent,
        "locked_store_result(&locked_lookup, locked_end_inner_call(&locked_guard)%s ? &%s : NULL);",
        unless->text ? arena_printf(wrapper->arena, " && !(%s)", unless->text) : "", stored);
    write_line(wrapper->writer, line, wrapper->indent, "return %s;", result);
}

/* If the compiler does not confirm the mask, the call skips the cache. */
static void write_caching(const struct wrapper *wrapper) {
    unsigned line = wrapper->annotation->line;
    write_result_storage(wrapper);
    if (!is_masked(wrapper)) {
        write_cache_access(wrapper);
        return;
    }
    struct wrapper nested = *wrapper;
    nested.indent += INDENT_WIDTH;
    write_line(wrapper->writer, line, wrapper->indent, "if (LOCKED_IS_MASK_EXACT) {");
    write_cache_access(&nested);
    write_line(wrapper->writer, line, wrapper->indent, "}");
}

static void write_recording(const struct wrapper *wrapper) {
    struct arena *arena = wrapper->arena;
    const struct value *unless = &wrapper->annotation->options[OPTION_UNLESS];
    write_result_storage(wrapper);
    if (is_masked(wrapper))
        write_statement(
            wrapper,
            (struct step){STEP_CHECK,
                          "locked_check_mask(&locked_guard, &locked_site, LOCKED_IS_MASK_EXACT)",
                          wrapper->annotation->tokens.begin->offset});
    const char *result = write_lookup(wrapper, "locked_claim_record", build_record_format(wrapper));
    const char *stored = write_stored_object(wrapper, result);
    unsigned line = wrapper->annotation->line;
    write_line(wrapper->writer, line, wrapper->indent,
               "if (locked_cancel_unless_run(&locked_guard, &locked_lookup))");
    write_line(wrapper->writer, unless->text ? get_line(wrapper, unless->offset) : line,
               wrapper->indent + INDENT_WIDTH,
               "locked_complete_record(&locked_guard, &locked_lookup, %s, %s);",
               stored ? arena_printf(arena, "&%s", stored) : "NULL",
               unless->text ? arena_printf(arena, "!!(%s)", unless->text) : "false");
    write_line(wrapper->writer, line, wrapper->indent, "return%s;",
               result ? arena_printf(arena, " %s", result) : "");
}

/* The class that the wrapper relies on, as LOCKED_ASSERT_FUNCTION names it. */
static const char *get_result_class_name(const struct function *function) {
    bool uses_default = false;
    EACH(annotation, function->annotations)
        uses_default |= annotation->kind != KIND_EVICTS && !annotation->options[OPTION_FAIL].text;
    if (function->result.class == TYPE_VOID)
        return "VOID";
    if (!uses_default)
        return "ANY";
    if (function->result.class == TYPE_BOOL)
        return "BOOL";
    return function->result.class == TYPE_SIGNED ? "SIGNED" : "NULLABLE_POINTER";
}

/* A scalar argument is 0, because naming the parameter would hide -Wunused-parameter. */
static void write_function_assertion(struct line_writer *writer, const struct function *function) {
    const char *result_class = get_result_class_name(function);
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    EACH(parameter, function->parameters) {
        bool is_scalar = parameter->type.class < TYPE_HEX;
        if (!is_scalar && !*parameter->name)
            result_class = "ANY";
        fprintf(out, "%s%s", parameter > function->parameters.items ? ", " : "",
                is_scalar ? "0" : parameter->name);
    }
    const char *arguments = string_builder_close(&builder, &writer->unit->arena);
    write_line(writer, function->annotations.items[0].line, INDENT_WIDTH,
               "LOCKED_ASSERT_FUNCTION(%s, %s, (%s));", result_class, function->name, arguments);
}

static bool is_hidden_by_parameter(const struct function *function) {
    EACH(parameter, function->parameters)
        if (strcmp(parameter->name, function->name) == 0)
            return true;
    return false;
}

void begin_wrappers(struct line_writer *writer, const struct function *function) {
    const struct annotation *first = function->annotations.items;
    write_line(writer, first->line, INDENT_WIDTH,
               "struct locked_guard locked_guard __attribute__((__cleanup__(locked_leave))) = "
               "LOCKED_NEW_GUARD;");
    EACH(annotation, function->annotations)
        if (annotation->kind == KIND_EVICTS)
            write_line(
                writer, annotation->line, INDENT_WIDTH,
                "struct locked_eviction locked_eviction_%td "
                "__attribute__((__cleanup__(locked_run_eviction))) = {&locked_guard, 0, false};",
                annotation - first + 1);
    write_line(writer, first->line, INDENT_WIDTH, "LOCKED_BEGIN_%sWRAPPERS",
               function->is_inline ? "INLINE_" : "");
    if (!is_hidden_by_parameter(function)) {
        write_function_assertion(writer, function);
        /* A declaration would turn an inline definition into an external one. */
        if ((!function->is_inline || function->is_static) && !function->is_always_inline)
            write_line(writer, first->line, INDENT_WIDTH, "LOCKED_DECLARE_NOIPA(%s)",
                       function->name);
    }
    if (can_be_skipped(function, first))
        write_line(
            writer, first->line, INDENT_WIDTH,
            "const unsigned locked_skip_count = locked_take_skip_count(&locked_guard, __func__);");
}

void end_wrappers(struct line_writer *writer, const struct function *function) {
    write_line(writer, function->annotations.items[0].line, INDENT_WIDTH, "LOCKED_END_WRAPPERS");
}

void write_wrapper(struct line_writer *writer, const struct function *function,
                   const struct annotation *annotation) {
    struct arena *arena = &writer->unit->arena;
    struct wrapper wrapper = {
        writer, arena, function, annotation, build_prologue(arena, annotation), INDENT_WIDTH};
    write_declarations(&wrapper, wrapper.prologue.assertions);
    write_comment(&wrapper);
    bool has_block = open_block(&wrapper);
    wrapper.indent += has_block ? INDENT_WIDTH : 0;
    write_site(&wrapper);
    if (annotation->kind == KIND_CACHED)
        write_caching(&wrapper);
    else if (annotation->kind == KIND_IDEMPOTENT)
        write_recording(&wrapper);
    else if (annotation->kind == KIND_EVICTS)
        write_runtime_call(
            &wrapper, "locked_plan_eviction",
            arena_printf(arena, "locked_eviction_%zu", get_annotation_number(&wrapper)), "");
    else
        write_runtime_call(&wrapper, "locked_enter", "locked_guard", "");
    if (has_block)
        write_line(writer, annotation->line, INDENT_WIDTH, "}");
}
