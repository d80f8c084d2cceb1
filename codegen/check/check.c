#include "check/check.h"

#include <ctype.h>
#include <locked/options.h>

#include "check/cached.h"
#include "check/default_return.h"
#include "check/fingerprint.h"
#include "check/parameter_binding.h"

static bool is_integer(const struct c_type *type) {
    return type->class >= TYPE_BOOL && type->class <= TYPE_ENUM;
}

static size_t get_promoted_size(const struct unit *unit, const struct c_type *type) {
    size_t int_size = unit->integer_sizes[LENGTH_NONE];
    return type->size < int_size ? int_size : type->size;
}

/* As in printf, an integer must have the conversion's size but may differ in sign. */
static bool is_compatible(const struct unit *unit, const struct segment *segment,
                          const struct c_type *type) {
    switch (segment->type) {
    case SEGMENT_REAL:
        return type->class == (segment->length == LENGTH_LONG_REAL ? TYPE_LONG_REAL : TYPE_REAL);
    case SEGMENT_STRING:
        return type->class == TYPE_STRING ||
               (type->class == TYPE_HEX && segment->precision == AMOUNT_ABSENT) ||
               (type->class == TYPE_VOID_POINTER && segment->precision == AMOUNT_FROM_ARGUMENT);
    default:
        return is_integer(type) &&
               get_promoted_size(unit, type) == unit->integer_sizes[segment->length];
    }
}

static const char *suggest_conversion(struct unit *unit, const struct c_type *type) {
    static const enum length_id lengths[] = {LENGTH_NONE, LENGTH_LONG, LENGTH_LONG_LONG};
    for (size_t i = 0; i < COUNT_OF(lengths) && is_integer(type); i++)
        if (get_promoted_size(unit, type) == unit->integer_sizes[lengths[i]])
            return arena_printf(&unit->arena, "use %%%s%c", key_lengths[lengths[i]].modifier,
                                type->class == TYPE_UNSIGNED ? 'u' : 'd');
    switch (type->class) {
    case TYPE_REAL:
        return "use %g";
    case TYPE_LONG_REAL:
        return "use %Lg";
    case TYPE_STRING:
    case TYPE_HEX:
        return "use %s";
    default:
        return "name a number or string with args=, as in args=(order->id), or pass bytes to %s "
               "as LOCKED_HEX(pointer, size)";
    }
}

static void report_unreadable(struct unit *unit, const struct value *value) {
    diagnostics_report(&unit->diagnostics, value->offset,
                       "libclang cannot read '%s' (%s); return the value from a function",
                       value->text, value->type.read_error);
}

static void check_conversion(struct unit *unit, const struct segment *segment,
                             const struct value *arguments) {
    struct diagnostics *diagnostics = &unit->diagnostics;
    for (size_t i = segment->first_argument; i < segment->argument; i++)
        if (arguments[i].type.class == TYPE_UNREADABLE)
            report_unreadable(unit, &arguments[i]);
        else if (arguments[i].type.class != TYPE_UNKNOWN && !is_integer(&arguments[i].type))
            diagnostics_report(
                diagnostics, arguments[i].offset,
                "the * in '%s' needs an integer, but '%s' has type '%s'; give the length "
                "before the value in args=",
                segment->text, arguments[i].text, arguments[i].type.spelling);

    const struct value *value = &arguments[segment->argument];
    const struct c_type *type = &value->type;
    if (type->class == TYPE_UNREADABLE)
        diagnostics_report(
            diagnostics, value->offset,
            "'%s' does not fit '%s', which libclang cannot read (%s); cast it in args=, or "
            "convert it in a function",
            segment->text, value->text, type->read_error);
    else if (type->class != TYPE_UNKNOWN && !is_compatible(unit, segment, type))
        diagnostics_report(diagnostics, value->offset,
                           "'%s' does not fit '%s', which has type '%s'; %s", segment->text,
                           value->text, type->spelling, suggest_conversion(unit, type));
    else if (type->bound && type->has_one_char)
        diagnostics_report(diagnostics, value->offset,
                           "'%s' is an array of one char, which may be the start of a longer "
                           "string; pass &%s[0] to "
                           "read up to the NUL, or %s[0] to %%c",
                           value->text, value->text, value->text);
}

static void bind_parameters(struct unit *unit, const struct function *function,
                            struct annotation *annotation, const struct segment *segment) {
    while (annotation->args.count <= segment->argument &&
           annotation->args.count < function->parameters.count) {
        const struct parameter *parameter = &function->parameters.items[annotation->args.count];
        if (!*parameter->name)
            return;
        APPEND(&unit->arena, annotation->args,
               (struct value){
                   .text = parameter->name, .offset = segment->offset, .type = parameter->type});
    }
}

/* Text is emitted as the bytes that were read, where printf would get converted ones. */
static void check_text(struct unit *unit, const struct segment *segment) {
    const char *at = segment->text;
    while (*at && isascii(*at))
        at++;
    if (*at && unit->charset)
        diagnostics_report(
            &unit->diagnostics, segment->offset,
            "a key that is not ASCII cannot be read under -finput-charset=%s; save the file as "
            "UTF-8, or pass the text through args=",
            unit->charset);
}

static void check_keys(struct unit *unit, const struct function *function,
                       struct annotation *annotation) {
    bool is_positional = !annotation->options[OPTION_ARGS].text;
    size_t used = 0;
    EACH(key, annotation->keys) {
        EACH(segment, key->segments) {
            if (segment->type == SEGMENT_TEXT) {
                check_text(unit, segment);
                continue;
            }
            used = segment->argument + 1;
            if (is_wildcard(annotation, segment))
                continue;
            if (is_positional)
                bind_parameters(unit, function, annotation, segment);
            if (segment->argument < annotation->args.count)
                check_conversion(unit, segment, annotation->args.items);
            else
                diagnostics_report(
                    &unit->diagnostics, segment->offset, "'%s' has no argument; %s", segment->text,
                    is_positional ? "the function has no parameter left for it, so give args="
                                  : "add one to args=");
        }
    }
    if (used < annotation->args.count)
        diagnostics_report(
            &unit->diagnostics, annotation->args.items[used].offset,
            "'%s' is an extra argument: no conversion uses it; add one to keys=, or remove it",
            annotation->args.items[used].text);
    else if (evicts_all(annotation) && used > 0 && used == annotation->args.count)
        diagnostics_report(&unit->diagnostics, annotation->options[OPTION_ALL].offset,
                           "args= gives every conversion a value, so all=true would evict no other "
                           "key; list only the leading values that must match, or remove args=");
    else if (is_positional && used == annotation->args.count)
        check_binding(unit, function, annotation);
}

static void check_option(struct unit *unit, const struct option_rule *rule,
                         const struct value *value) {
    if (value->type.class == TYPE_UNKNOWN)
        return;
    bool in_range = !value->is_constant || value->constant >= rule->minimum ||
                    (rule->allows_minus_one && value->constant == -1);
    if (value->type.class == TYPE_UNREADABLE)
        report_unreadable(unit, value);
    else if (!is_integer(&value->type))
        diagnostics_report(&unit->diagnostics, value->offset,
                           "%s cannot be '%s', which has type '%s'; %s", rule->name, value->text,
                           value->type.spelling, rule->hint);
    else if (rule->type == OPTION_INTEGER && !in_range)
        diagnostics_report(&unit->diagnostics, value->offset, "%s cannot be %lld; %s", rule->name,
                           value->constant, rule->hint);
}

static void check_cost(struct unit *unit, const struct annotation *annotation) {
    bool is_limited = annotation->kind == KIND_LIMITED;
    enum option_id limit_option = is_limited ? OPTION_PERMITS : OPTION_RATE;
    const char *limit_name = option_rules[limit_option].name;
    const struct value *cost = &annotation->options[OPTION_COST];
    const struct value *limit = &annotation->options[limit_option];
    if (!cost->is_constant)
        return;
    if (limit->is_constant && limit->constant > 0 && cost->constant > limit->constant)
        diagnostics_report(
            &unit->diagnostics, cost->offset,
            "cost is %lld, more than %s, so no call could run; lower it, or raise %s",
            cost->constant, limit_name, limit_name);
    else if (is_limited && cost->constant > LOCKED_MAX_PERMIT_COST)
        diagnostics_report(
            &unit->diagnostics, cost->offset,
            "cost is %lld, but a call takes at most %d permits; count in larger units",
            cost->constant, LOCKED_MAX_PERMIT_COST);
}

static void check_options(struct unit *unit, const struct annotation *annotation) {
    for (enum option_id option = 0; option < OPTION_COUNT; option++)
        check_option(unit, &option_rules[option], &annotation->options[option]);
    check_cost(unit, annotation);
    const struct value *all = &annotation->options[OPTION_ALL];
    if (is_integer(&all->type) && !all->is_constant)
        diagnostics_report(&unit->diagnostics, all->offset,
                           "all cannot be '%s', which is not a constant; write true or false, and "
                           "put the condition in when=",
                           all->text);
    const struct value *minimum = &annotation->options[OPTION_AT_LEAST];
    const struct value *maximum = &annotation->options[OPTION_AT_MOST];
    if (minimum->is_constant && maximum->is_constant && maximum->constant > 0 &&
        minimum->constant > maximum->constant)
        diagnostics_report(&unit->diagnostics, minimum->offset,
                           "at_least is %lld, more than at_most; lower it, or raise at_most",
                           minimum->constant);
}

/* As -1 or -errno. */
static bool is_negative(struct span expression) {
    expression = span_strip_parentheses(expression);
    return token_is(expression.begin, "-") &&
           token_skip_group(expression.begin + 1) == expression.end;
}

static void check_refusal(struct unit *unit, const struct function *function,
                          const struct annotation *annotation) {
    const struct value *fail = &annotation->options[OPTION_FAIL];
    if (fail->text && function->result.class == TYPE_BOOL && is_negative(fail->expanded))
        diagnostics_report(&unit->diagnostics, fail->offset,
                           "'%s' returns bool, so fail=%s would read as true; write fail=false",
                           function->name, fail->text);
    if (fail->text || annotation->has_unknown_option ||
        !(option_rules[OPTION_FAIL].kinds & KIND_BIT(annotation->kind)))
        return;
    const char *error = find_default_return_error(&unit->arena, function);
    if (error)
        diagnostics_report(&unit->diagnostics, annotation->tokens.begin->offset,
                           "'%s' %s; add fail= with the value that a refused call returns",
                           function->name, error);
}

static void check_function(struct unit *unit, const struct function *function) {
    if (function->unsupported_attribute)
        diagnostics_report(
            &unit->diagnostics, function->annotations.items[0].tokens.begin->offset,
            "'%s' is declared %s, which a function that takes and releases a lock is not; "
            "remove the attribute",
            function->name, function->unsupported_attribute);
    EACH(annotation, function->annotations) {
        if (!annotation->options[OPTION_KEYS].text)
            APPEND(&unit->arena, annotation->keys, make_text_key(&unit->arena, function->name));
        if (!annotation->has_invalid_keys)
            check_keys(unit, function, annotation);
        check_options(unit, annotation);
        check_refusal(unit, function, annotation);
        if (stores_result(annotation->kind))
            check_cached(unit, function, annotation);
        if (annotation->kind == KIND_IDEMPOTENT)
            bind_fingerprint(unit, function, annotation);
    }
}

void check_unit(struct unit *unit) {
    EACH(function, unit->functions)
        check_function(unit, function);
}
