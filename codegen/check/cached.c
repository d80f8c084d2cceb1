#include "check/cached.h"

#include <string.h>

static void check_result(struct unit *unit, const struct function *function,
                         const struct annotation *annotation) {
    size_t offset = annotation->tokens.begin->offset;
    const char *read_error = function->layout.read_error;
    EACH(parameter, function->parameters)
        read_error = read_error ? read_error : parameter->type.read_error;
    if (read_error)
        diagnostics_report(
            &unit->diagnostics, offset,
            "%s depends on every type in the declaration of '%s', and libclang cannot read "
            "one (%s); annotate a function without that type",
            annotation_kinds[annotation->kind].name, function->name, read_error);
    else if (function->result.class == TYPE_VOID && annotation->kind == KIND_CACHED)
        diagnostics_report(&unit->diagnostics, offset,
                           "'%s' returns nothing to cache; remove CACHED", function->name);
    else if (function->result.class == TYPE_VOID && annotation->options[OPTION_CODEC].text)
        diagnostics_report(&unit->diagnostics, offset,
                           "'%s' returns nothing to encode; remove codec=", function->name);
    else if (function->layout.has_pointers && !annotation->options[OPTION_CODEC].text &&
             !annotation->has_unknown_option)
        diagnostics_report(
            &unit->diagnostics, offset,
            "'%s' returns '%s', and a pointer means nothing in another process; add codec= "
            "with the address of a struct locked_codec",
            function->name, function->result.spelling);
    else if (function->mask_plan.is_too_large && !annotation->options[OPTION_CODEC].text)
        diagnostics_report(&unit->diagnostics, offset,
                           "'%s' returns '%s', which has too many members: removing its padding "
                           "takes more than %zu statements; add codec=",
                           function->name, function->result.spelling, MAX_MASK_STEPS);
}

static const char *find_parameter_error(const struct function *function,
                                        const struct annotation *annotation,
                                        const struct parameter *parameter) {
    size_t position = (size_t)(parameter - function->parameters.items);
    if (!*parameter->name || !strcmp(parameter->name, function->name))
        return "needs a name of its own, because the wrapper passes it on; rename it";
    bool is_cached = annotation->kind == KIND_CACHED;
    if (parameter->is_writable_pointer && !is_cached && !parameter->is_opaque_handle)
        return "is not a pointer to const, and a replay would skip any write through it; make it "
               "one, and return the output";
    if (parameter->is_writable_pointer && is_cached)
        return "is not a pointer to const, and a hit would skip any write through it; make it one";
    if (annotation->options[OPTION_UNLESS].text && !strcmp(parameter->name, "result"))
        return "hides the result from unless=; rename it";
    if (is_cached && !annotation->options[OPTION_ARGS].text && !annotation->has_invalid_keys &&
        position >= annotation->args.count)
        return "is not in the key, so calls that differ in it would share a result; add it to "
               "keys=, or list the parameters that matter in args=";
    return nullptr;
}

static bool truncates_value(const struct segment *segment, const struct value *value) {
    if (segment->type == SEGMENT_STRING)
        return segment->precision >= 0;
    if (segment->type == SEGMENT_CHAR)
        return value->type.size > 1;
    return segment->type != SEGMENT_REAL && value->type.size > 1 &&
           (segment->length == LENGTH_CHAR ||
            (segment->length == LENGTH_SHORT && value->type.size > 2));
}

/* Unlike the length of a string, two values of such a star can print the same key. */
static bool has_variable_format(const struct segment *segment) {
    return segment->width == AMOUNT_FROM_ARGUMENT ||
           (segment->precision == AMOUNT_FROM_ARGUMENT && segment->type != SEGMENT_STRING);
}

static bool stops_at_zero_byte(const struct segment *segment, const struct value *value) {
    return segment->type == SEGMENT_STRING && segment->precision == AMOUNT_ABSENT &&
           value->type.is_binary;
}

static void check_key(struct unit *unit, const struct annotation *annotation) {
    if (annotation->keys.count > 1)
        diagnostics_report(&unit->diagnostics, annotation->options[OPTION_KEYS].offset,
                           "a result is stored under one key; join the list into one format");
    EACH(key, annotation->keys)
        EACH(segment, key->segments)
            if (segment->type != SEGMENT_TEXT && has_variable_format(segment))
                diagnostics_report(
                    &unit->diagnostics, segment->offset,
                    "calls that differ only in the * of '%s' could share a result; give that "
                    "number a conversion of its own",
                    segment->text);
            else if (segment->type != SEGMENT_TEXT && segment->argument < annotation->args.count &&
                     truncates_value(segment, &annotation->args.items[segment->argument]))
                diagnostics_report(
                    &unit->diagnostics, segment->offset,
                    "'%s' truncates its argument, so different calls would share a result; "
                    "use a conversion that takes all of it",
                    segment->text);
            else if (segment->type != SEGMENT_TEXT && segment->argument < annotation->args.count &&
                     stops_at_zero_byte(segment, &annotation->args.items[segment->argument]))
                diagnostics_report(
                    &unit->diagnostics, segment->offset,
                    "'%s' stops at a zero byte, so different ids would share a result; pass "
                    "LOCKED_HEX(id, size) in args=, or &id[0] if it is text",
                    segment->text);
}

void check_cached(struct unit *unit, const struct function *function,
                  const struct annotation *annotation) {
    size_t offset = annotation->tokens.begin->offset;
    check_result(unit, function, annotation);
    if (function->is_variadic)
        diagnostics_report(
            &unit->diagnostics, offset,
            "'%s' is variadic, and no key can cover its further arguments; annotate a function "
            "with fixed parameters",
            function->name);
    if (function->is_always_inline)
        diagnostics_report(&unit->diagnostics, offset,
                           "'%s' calls itself to run its body, so it cannot be always_inline; "
                           "remove the attribute",
                           function->name);
    if (annotation->options[OPTION_UNLESS].text && !strcmp(function->name, "result"))
        diagnostics_report(&unit->diagnostics, offset,
                           "unless= needs the name 'result' for itself; rename the function");
    if (!annotation->options[OPTION_KEYS].text)
        return; /* reported as missing */
    EACH(parameter, function->parameters) {
        const char *error = find_parameter_error(function, annotation, parameter);
        if (error)
            diagnostics_report(&unit->diagnostics, offset, "parameter '%s' %s", parameter->name,
                               error);
    }
    check_key(unit, annotation);
}
