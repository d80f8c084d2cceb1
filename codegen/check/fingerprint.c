#include "check/fingerprint.h"

#include <string.h>

#include "lexer/words.h"

/* The parameters of a function, or the members of a struct. */
typedef LIST(struct value) sibling_list;

/* Why values of `type` cannot be compared, or nullptr. */
static const char *find_type_error(struct arena *arena, const struct c_type *type) {
    switch (type->class) {
    case TYPE_STRING:
        return type->is_text || type->bound ? nullptr : "points to bytes of unknown size";
    case TYPE_VOID_POINTER:
    case TYPE_POINTER:
        return "is a pointer, and its address does not identify a request";
    case TYPE_VOID:
    case TYPE_OTHER:
        return arena_printf(arena, "is no number, string or struct of at most %zu such members",
                            MAX_FLATTENED_MEMBERS);
    case TYPE_UNREADABLE:
        return arena_printf(arena, "cannot be read by libclang (%s)", type->read_error);
    default:
        return type->size > sizeof(uint64_t) ? "has more than 64 bits" : nullptr;
    }
}

static bool add_scalar(struct unit *unit, struct annotation *annotation, struct value value) {
    const char *error = find_type_error(&unit->arena, &value.type);
    if (!error)
        APPEND(&unit->arena, annotation->compared_values, value);
    else
        diagnostics_report(
            &unit->diagnostics, value.offset,
            "'%s' cannot be compared by value: its type '%s' %s; list the numbers and strings that "
            "identify the request, as in fingerprint=(order->id, LOCKED_HEX(data, size))",
            value.text, value.type.spelling, error);
    return !error;
}

static bool is_named_like_size(struct arena *arena, const struct value *value) {
    const char *member_name = strrchr(value->text, '.');
    string_list words = split_words(arena, member_name ? member_name : value->text);
    EACH(word, words)
        if (text_is_any(*word, " len length size bytes nbytes "))
            return true;
    return false;
}

/* The parameter or member beside `value` that may be its size, or nullptr. As in (const char *data,
 * size_t size), `data` may then contain a NUL, or lack one. */
static const struct value *find_buffer_size(struct arena *arena, sibling_list siblings,
                                            const struct value *value) {
    if (!value->type.is_text || value->type.bound)
        return nullptr;
    const struct value *next = value + 1;
    if (next < siblings.items + siblings.count &&
        (next->type.class == TYPE_SIGNED || next->type.class == TYPE_UNSIGNED) &&
        (is_named_like_size(arena, next) || strstr(next->type.spelling, "size_t")))
        return next;
    const struct value *previous = value > siblings.items ? value - 1 : nullptr;
    return previous && previous->type.class == TYPE_UNSIGNED &&
                   previous->type.size == sizeof(size_t) && is_named_like_size(arena, previous)
               ? previous
               : nullptr;
}

static void report_ambiguous_buffer(struct unit *unit, const struct value *value,
                                    const struct value *size) {
    diagnostics_report(
        &unit->diagnostics, value->offset,
        "'%s' may be a buffer of '%s' bytes, or a string; say which with "
        "fingerprint=(LOCKED_HEX(%s, %s)) or fingerprint=(%s, %s), and add the other "
        "values",
        value->text, size->text, value->text, size->text, value->text, size->text);
}

static void add_members(struct unit *unit, struct annotation *annotation, struct value value) {
    sibling_list members = {};
    EACH(member, value.type.member_list->members) {
        const char *text = arena_printf(&unit->arena, value.text[0] == '*' ? "(%s)%s" : "%s%s",
                                        value.text, member->path);
        APPEND(&unit->arena, members,
               (struct value){.text = text, .offset = value.offset, .type = member->type});
    }
    EACH(member, members) {
        const struct value *size = find_buffer_size(&unit->arena, members, member);
        if (size)
            report_ambiguous_buffer(unit, member, size);
        if (size || !add_scalar(unit, annotation, *member))
            return;
    }
}

/* The wrapper evaluates a struct's expression once for each member. */
static bool is_plain_access(struct span expression) {
    for (const struct token *token = expression.begin; token < expression.end; token++)
        if (token->is_macro ||
            (token->kind == TOKEN_PUNCTUATION && !token_is_any(token, " . -> * [ ] ")))
            return false;
    return true;
}

static void add_value(struct unit *unit, struct annotation *annotation, struct value value) {
    if (!value.type.member_list || value.type.class == TYPE_HEX) {
        add_scalar(unit, annotation, value);
        return;
    }
    if (value.tokens.begin && !is_plain_access(span_strip_parentheses(value.tokens))) {
        diagnostics_report(&unit->diagnostics, value.offset,
                           "'%s' is a struct, and would be evaluated once for each member; name a "
                           "variable or a member, or list the members",
                           value.text);
        return;
    }
    add_members(unit, annotation, value);
}

static bool is_in_key(struct arena *arena, const struct annotation *annotation, const char *name) {
    EACH(argument, annotation->args) {
        const char *text = argument->tokens.begin
                               ? span_to_string(arena, span_strip_parentheses(argument->tokens))
                               : argument->text;
        if (strcmp(text, name) == 0)
            return true;
    }
    return false;
}

static void add_parameters(struct unit *unit, const struct function *function,
                           struct annotation *annotation) {
    struct arena *arena = &unit->arena;
    sibling_list parameters = {};
    EACH(parameter, function->parameters)
        APPEND(arena, parameters,
               (struct value){.text = parameter->name,
                              .offset = annotation->tokens.begin->offset,
                              .type = parameter->type});
    EACH(parameter, parameters) {
        if (!*parameter->text || is_in_key(arena, annotation, parameter->text))
            continue;
        const struct value *size = find_buffer_size(arena, parameters, parameter);
        /* An earlier size in the key belongs to another string, as with "%.*s". */
        if (size && (size > parameter || !is_in_key(arena, annotation, size->text)))
            report_ambiguous_buffer(unit, parameter, size);
        else
            add_value(unit, annotation, *parameter);
    }
}

void bind_fingerprint(struct unit *unit, const struct function *function,
                      struct annotation *annotation) {
    EACH(value, annotation->fingerprint)
        add_value(unit, annotation, *value);
    if (!annotation->options[OPTION_FINGERPRINT].text && !annotation->has_invalid_keys &&
        !annotation->has_unknown_option && annotation->keys.count > 0 &&
        function->parameters.count > 0)
        add_parameters(unit, function, annotation);
}
