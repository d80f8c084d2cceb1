#include "emit/prologue.h"

#include <string.h>

#include "emit/pointer_checks.h"
#include "lexer/literal.h"

/* Beyond the format itself: a width and a precision in decimal. */
constexpr size_t STAR_FORMAT_EXTRA_SIZE = 48;

static bool has_identifier(struct span span) {
    while (span.begin < span.end && span.begin->kind != TOKEN_WORD)
        span.begin++;
    return span.begin < span.end;
}

/* Adds `macro(leading VALUE);`, unless `value` is made of literals. */
static void add_assertion(struct prologue *prologue, const char *macro, const char *leading,
                          const struct value *value) {
    if (value->tokens.begin && !has_identifier(value->tokens))
        return;
    APPEND(prologue->arena, prologue->assertions,
           (struct declaration){arena_printf(prologue->arena, "%s(%s%s%s);", macro, leading,
                                             *leading ? ", " : "", value->text),
                                value->offset});
}

/* Macros in keys and modes, and named constants, are used as libclang evaluated them. */
static void add_macro_assertions(struct prologue *prologue, const struct annotation *annotation) {
    struct arena *arena = prologue->arena;
    EACH(expansion, annotation->macro_expansions)
        add_assertion(
            prologue, expansion->is_string ? "LOCKED_ASSERT_TEXT" : "LOCKED_ASSERT_TOKENS",
            literal_quote(arena, expansion->text, strlen(expansion->text)), &expansion->written);
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const struct value *value = &annotation->options[option];
        if ((option_rules[option].type == OPTION_INTEGER || option == OPTION_ALL) &&
            value->is_constant && !span_find(value->tokens, " __LINE__ __COUNTER__ "))
            add_assertion(prologue, "LOCKED_ASSERT_CONSTANT",
                          arena_printf(arena, "%lld", value->constant), value);
    }
}

/* As `order->id`, which a cast may precede without parentheses. */
static bool is_member_path(struct span span) {
    for (const struct token *token = span.begin; token < span.end; token++)
        if (token->is_macro || (token->kind == TOKEN_PUNCTUATION && !token_is_any(token, " . -> ")))
            return false;
    return true;
}

static const char *cast_value(struct prologue *prologue, const char *type,
                              const struct value *value) {
    const char *text = add_pointer_checks(prologue, value);
    return arena_printf(prologue->arena, is_member_path(value->tokens) ? "(%s)%s" : "(%s)(%s)",
                        type, text);
}

static const char *cast_integer(struct prologue *prologue, const char *type,
                                const struct value *value) {
    add_assertion(prologue, "LOCKED_ASSERT_INTEGER", "", value);
    return cast_value(prologue, type, value);
}

/* A variable holds the argument of a star, so that it is evaluated before the value. */
static const char *add_star_variable(struct prologue *prologue, const char *type, const char *stem,
                                     const struct value *star) {
    return prologue_add_variable(prologue, star->offset, type, stem,
                                 cast_integer(prologue, type, star));
}

static const char *format_amount(struct arena *arena, const char *prefix, int amount) {
    if (amount == AMOUNT_ABSENT)
        return "";
    return amount == AMOUNT_FROM_ARGUMENT ? arena_printf(arena, "%s*", prefix)
                                          : arena_printf(arena, "%s%d", prefix, amount);
}

/* The C text of the printf format of a number, or nullptr for plain decimal. The runtime formats
 * every integer as a long long. */
static const char *build_number_format(struct prologue *prologue, const struct segment *segment,
                                       const struct value *star) {
    struct arena *arena = prologue->arena;
    const char *style =
        arena_printf(arena, "%s%s%s", segment->flags, format_amount(arena, "", segment->width),
                     format_amount(arena, ".", segment->precision));
    if (!*style && strchr("diu", segment->letter))
        return nullptr;
    const char *modifier =
        segment->type == SEGMENT_REAL ? key_lengths[segment->length].modifier : "ll";
    const char *format = arena_printf(arena, "\"%%%s%s%c\"", style, modifier, segment->letter);
    if (segment->first_argument == segment->argument)
        return format;
    const char *width = "0", *precision = "0";
    if (segment->width == AMOUNT_FROM_ARGUMENT)
        width = add_star_variable(prologue, "int", "width", star++);
    if (segment->precision == AMOUNT_FROM_ARGUMENT)
        precision = add_star_variable(prologue, "size_t", "precision", star);
    const char *buffer = arena_printf(arena, "locked_format_%zu", prologue->variables.count + 1);
    APPEND(arena, prologue->variables,
           (struct declaration){arena_printf(arena, "char %s[%zu];", buffer,
                                             strlen(format) + STAR_FORMAT_EXTRA_SIZE),
                                segment->offset});
    return arena_printf(arena, "locked_replace_stars(%s, %s, %s, %s)", buffer, format, width,
                        precision);
}

static const char *build_number_part(struct prologue *prologue, const struct segment *segment,
                                     const struct value *arguments) {
    struct arena *arena = prologue->arena;
    const struct value *value = &arguments[segment->argument];
    const char *format =
        build_number_format(prologue, segment, &arguments[segment->first_argument]);
    if (segment->type == SEGMENT_REAL) {
        add_assertion(prologue, "LOCKED_ASSERT_FLOATING",
                      segment->length == LENGTH_LONG_REAL ? "long double" : "double", value);
        const char *variable = prologue_add_variable(prologue, value->offset, "long double", "real",
                                                     cast_value(prologue, "long double", value));
        return arena_printf(arena, "locked_make_real(%s, &%s)", format, variable);
    }
    bool is_signed = segment->type == SEGMENT_SIGNED;
    const struct length *length = &key_lengths[segment->length];
    const char *type = is_signed ? length->signed_type : length->unsigned_type;
    add_assertion(prologue, "LOCKED_ASSERT_FITS", type, value);
    /* GCC's -Wsign-conversion looks through one cast of a narrow signed value. */
    bool needs_second_cast = !is_signed && value->type.class != TYPE_UNSIGNED;
    const char *part = arena_printf(
        arena, "locked_make_%s(%s%s)", is_signed ? "signed" : "unsigned",
        needs_second_cast ? "(unsigned long long)" : "", cast_value(prologue, type, value));
    return format ? arena_printf(arena, "locked_set_format(%s, %s)", format, part) : part;
}

static const char *build_string_part(struct prologue *prologue, const struct segment *segment,
                                     const struct value *value) {
    struct arena *arena = prologue->arena;
    const char *bound =
        value->type.bound ? arena_printf(arena, "(size_t)(%s)", value->type.bound) : nullptr;
    prologue->has_temporaries |= may_create_temporary(value->tokens);
    if (value->type.class == TYPE_HEX)
        return arena_printf(arena, "locked_make_hex(%s)", add_pointer_checks(prologue, value));
    if (segment->precision == AMOUNT_FROM_ARGUMENT) {
        const char *size = add_star_variable(prologue, "size_t", "size", value - 1);
        return arena_printf(arena, "locked_make_bytes(%s, %s, %s)",
                            add_pointer_checks(prologue, value), size, bound ? bound : "SIZE_MAX");
    }
    if (segment->precision != AMOUNT_ABSENT)
        bound = bound ? arena_printf(arena, "locked_min_size(%d, %s)", segment->precision, bound)
                      : arena_printf(arena, "%d", segment->precision);
    add_assertion(prologue, "LOCKED_ASSERT_STRING", "", value);
    const char *text = add_pointer_checks(prologue, value);
    return bound ? arena_printf(arena, "locked_make_bounded_string(%s, %s)", text, bound)
                 : arena_printf(arena, "locked_make_string(%s)", text);
}

/* For %c and %s, which the runtime pads itself. */
static const char *build_padded_part(struct prologue *prologue, const struct segment *segment,
                                     const struct value *arguments) {
    struct arena *arena = prologue->arena;
    const struct value *value = &arguments[segment->argument];
    const char *width =
        segment->width == AMOUNT_FROM_ARGUMENT
            ? add_star_variable(prologue, "int", "width", &arguments[segment->first_argument])
            : format_amount(arena, "", segment->width);
    const char *part = segment->type == SEGMENT_STRING
                           ? build_string_part(prologue, segment, value)
                           : arena_printf(arena, "locked_make_char(%s)",
                                          cast_integer(prologue, "unsigned char", value));
    return *width ? arena_printf(arena, "locked_align_%s(%s, %s)",
                                 segment->flags[0] == '-' ? "left" : "right", width, part)
                  : part;
}

static void add_key_part(struct prologue *prologue, const struct segment *segment,
                         const struct value *arguments, size_t keys_offset) {
    struct arena *arena = prologue->arena;
    if (segment->type == SEGMENT_TEXT) {
        const char *text = literal_quote(arena, segment->text, strlen(segment->text));
        prologue_add_step(prologue, STEP_KEY_PART, keys_offset,
                          arena_printf(arena, "locked_make_text(%s)", text));
        return;
    }
    bool is_padded = segment->type == SEGMENT_CHAR || segment->type == SEGMENT_STRING;
    prologue_add_step(
        prologue, STEP_KEY_PART, arguments[segment->argument].offset,
        (is_padded ? build_padded_part : build_number_part)(prologue, segment, arguments));
}

/* The conversion that passes all of a value of the fingerprint. */
static struct segment make_exact_segment(const struct c_type *type) {
    struct segment segment = {.flags = "",
                              .width = AMOUNT_ABSENT,
                              .precision = AMOUNT_ABSENT,
                              .length = LENGTH_LONG_LONG,
                              .letter = 'd'};
    if (type->class == TYPE_REAL || type->class == TYPE_LONG_REAL) {
        segment.type = SEGMENT_REAL;
        segment.length = LENGTH_LONG_REAL;
        segment.letter = 'a';
    } else if (type->class == TYPE_STRING || type->class == TYPE_HEX) {
        segment.type = SEGMENT_STRING;
    } else if (type->class == TYPE_CHAR) {
        segment.type = SEGMENT_CHAR;
    } else {
        segment.type = type->class == TYPE_UNSIGNED ? SEGMENT_UNSIGNED : SEGMENT_SIGNED;
    }
    return segment;
}

static void add_fingerprint(struct prologue *prologue, const struct annotation *annotation,
                            size_t offset) {
    prologue_add_step(prologue, STEP_KEY_PART, offset, "LOCKED_FINGERPRINT_FOLLOWS");
    EACH(value, annotation->fingerprint)
        if (value->type.member_list && value->type.class != TYPE_HEX)
            add_pointer_checks(prologue, value);
    EACH(value, annotation->compared_values) {
        struct segment segment = make_exact_segment(&value->type);
        if (value->type.class == TYPE_STRING && !value->type.is_text)
            prologue_add_step(prologue, STEP_KEY_PART, value->offset,
                              arena_printf(prologue->arena,
                                           "locked_make_bytes(%s, (size_t)(%s), SIZE_MAX)",
                                           add_pointer_checks(prologue, value), value->type.bound));
        else
            add_key_part(prologue, &segment, value, offset);
        prologue->has_temporaries |= may_create_temporary(value->tokens);
        prologue->has_ordered_arguments |= may_have_side_effect(value->tokens);
    }
}

static void add_keys(struct prologue *prologue, const struct annotation *annotation) {
    const struct value *keys = &annotation->options[OPTION_KEYS];
    size_t offset = keys->text ? keys->offset : annotation->tokens.begin->offset;
    EACH(key, annotation->keys) {
        if (key > annotation->keys.items)
            prologue_add_step(prologue, STEP_KEY_PART, offset, "locked_make_key_separator()");
        EACH(segment, key->segments)
            if (is_wildcard(annotation, segment))
                prologue_add_step(
                    prologue, STEP_KEY_PART, offset,
                    arena_printf(prologue->arena, "locked_make_wildcard(\"%s\")", segment->text));
            else
                add_key_part(prologue, segment, annotation->args.items, offset);
    }
    if (annotation->kind == KIND_IDEMPOTENT)
        add_fingerprint(prologue, annotation, offset);
    prologue->key_step_count = prologue->steps.count;
    EACH(argument, annotation->args)
        prologue->has_ordered_arguments |=
            annotation->args.count + annotation->compared_values.count > 1 &&
            may_have_side_effect(argument->tokens);
}

static void add_option(struct prologue *prologue, const struct option_rule *rule,
                       const struct value *value) {
    struct arena *arena = prologue->arena;
    const char *member = arena_printf(arena, "locked_options.%s", rule->name);
    const char *text = rule->type == OPTION_INTEGER && has_identifier(value->tokens)
                           ? cast_integer(prologue, "int64_t", value)
                           : add_pointer_checks(prologue, value);
    prologue_add_step(prologue, STEP_ASSIGNMENT, value->offset,
                      arena_printf(arena, "%s = %s", member, text));
    if (rule->type == OPTION_POINTER) {
        prologue->has_temporaries |= may_create_temporary(value->tokens);
        prologue_add_check(prologue, value->offset, member, value->text);
    }
}

static void add_options(struct prologue *prologue, const struct annotation *annotation) {
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        struct value value = annotation->options[option];
        if (value.choice)
            value = (struct value){.text = value.choice->constant, .offset = value.offset};
        else if (option == OPTION_WAIT && !value.text)
            value = (struct value){.text = annotation_kinds[annotation->kind].default_wait,
                                   .offset = annotation->tokens.begin->offset};
        if (value.text && option_rules[option].type != OPTION_STRUCTURAL)
            add_option(prologue, &option_rules[option], &value);
    }
}

struct prologue build_prologue(struct arena *arena, const struct annotation *annotation) {
    struct prologue prologue = {.arena = arena};
    add_macro_assertions(&prologue, annotation);
    add_keys(&prologue, annotation);
    add_options(&prologue, annotation);
    return prologue;
}
