#include "emit/pointer_checks.h"

#include <string.h>

/* For one annotation. A pointer beyond these may be checked more than once. */
constexpr size_t MAX_CHECKED_POINTERS = 256;

/* An expression in which parts with side effects are being replaced by variables. */
struct rewrite {
    struct prologue *prologue;
    struct span whole;
    struct replacement {
        const char *name;
        const struct token *end;
    } *replacements; /* for each token: the variable that replaces the subexpression that starts
                        there */
};

static bool closes_group(const struct token *token) {
    return token->partner && token->partner < token;
}

/* Whether the parenthesis at `open` holds a call's arguments, and not the operand of a cast. */
static bool opens_call(struct span whole, const struct token *open) {
    if (open == whole.begin)
        return false;
    const struct token *before = open - 1;
    if (token_is(before, ")"))
        return token_is(before->partner + 1, "*");
    return before->kind == TOKEN_WORD || token_is(before, "]");
}

/* The start of the postfix expression that ends before `end`, or `end` if there is none. */
static const struct token *find_operand_start(struct span whole, const struct token *end) {
    for (const struct token *at = end; at > whole.begin;) {
        const struct token *last = at - 1;
        if (closes_group(last)) {
            at = last->partner;
            if (token_is(at, "{"))
                return end;
            if (token_is(at, "(") && !opens_call(whole, at))
                return at;
        } else if (token_is_any(last, " ++ -- ")) {
            at = last;
        } else if (last->kind != TOKEN_WORD) {
            return end;
        } else if (last > whole.begin && token_is_any(last - 1, " . -> ")) {
            at = last - 1;
        } else {
            return last;
        }
    }
    return end;
}

static bool opens_cast(const struct token *open) {
    return token_is(open, "(") && (token_is_any(open->partner - 1, " * const volatile ") ||
                                   open->partner[1].kind == TOKEN_WORD);
}

/* The end of the unary expression that starts at `start`. */
static const struct token *find_operand_end(struct span whole, const struct token *start) {
    const struct token *at = start;
    while (at < whole.end && (token_is_any(at, " * & ++ -- ") || (at > start && opens_cast(at))))
        at = token_skip_group(at);
    if (at < whole.end)
        at = token_skip_group(at);
    while (at < whole.end && token_is_any(at, " . -> [ ( ++ -- "))
        at = token_is_any(at, " . -> ") && at + 1 < whole.end ? at + 2 : token_skip_group(at);
    return at;
}

static bool is_side_effect(struct span span, const struct token *token) {
    return token->is_macro || token_is_any(token, " ++ -- = += -= *= /= %= &= |= ^= <<= >>= ") ||
           (token_is(token, "(") && opens_call(span, token));
}

bool may_have_side_effect(struct span expression) {
    for (const struct token *token = expression.begin; token < expression.end; token++)
        if (is_side_effect(expression, token))
            return true;
    return false;
}

/* An array in a struct that is no lvalue, as in `get_label(id).text`, ends with the expression. */
bool may_create_temporary(struct span expression) {
    for (const struct token *token = expression.begin; token < expression.end; token++)
        if ((token->is_macro && !token_is(token, "LOCKED_HEX")) ||
            (token_is(token, ")") && token_is(token + 1, ".")))
            return true;
    return false;
}

static const char *format_rewritten_span(const struct rewrite *rewrite, struct span span,
                                         bool *has_effects) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    *has_effects = false;
    for (const struct token *token = span.begin; token < span.end;) {
        const struct replacement *replacement =
            &rewrite->replacements[token - rewrite->whole.begin];
        fprintf(out, "%s%s", token->spaced && token > span.begin ? " " : "",
                replacement->name ? replacement->name : token->text);
        *has_effects |= !replacement->name && is_side_effect(span, token);
        token = replacement->name ? replacement->end : token + 1;
    }
    return string_builder_close(&builder, rewrite->prologue->arena);
}

static bool is_first_check(struct prologue *prologue, const char *pointer) {
    EACH(checked, prologue->checked_pointers)
        if (strcmp(*checked, pointer) == 0)
            return false;
    if (prologue->checked_pointers.count < MAX_CHECKED_POINTERS)
        APPEND(prologue->arena, prologue->checked_pointers, pointer);
    return true;
}

static void check_pointer(struct rewrite *rewrite, struct span pointer) {
    struct prologue *prologue = rewrite->prologue;
    if (span_length(pointer) == 0)
        return;
    size_t offset = pointer.begin->offset;
    bool has_effects;
    const char *text = format_rewritten_span(rewrite, pointer, &has_effects);
    if (has_effects) {
        const char *type = arena_printf(prologue->arena, "__typeof__(&*%s)", text);
        text = prologue_add_variable(prologue, offset, type, "pointer", text);
        rewrite->replacements[pointer.begin - rewrite->whole.begin] =
            (struct replacement){text, pointer.end};
        prologue->checked_pointers.count = 0; /* the side effect may have changed them */
        prologue->has_temporaries |= may_create_temporary(pointer);
    }
    if (is_first_check(prologue, text))
        prologue_add_check(prologue, offset, text, span_to_string(prologue->arena, pointer));
}

const char *add_pointer_checks(struct prologue *prologue, const struct value *value) {
    struct span whole = value->tokens;
    if (!whole.begin)
        return value->text;
    struct rewrite rewrite = {
        prologue, whole,
        arena_alloc(prologue->arena, span_length(whole) * sizeof(struct replacement))};

    /* An operand after a condition may not be evaluated, so its pointers are not checked. */
    const struct token *token = whole.begin;
    while (token < whole.end && !token_is_any(token, " ? && || _Generic { ")) {
        if (token_is_any(token, " sizeof _Alignof alignof __alignof__ _Countof countof offsetof "
                                "typeof __typeof __typeof__ typeof_unqual __typeof_unqual__ ")) {
            token = find_operand_end(whole, token + 1);
            continue;
        }
        bool is_type = token_is(token, "[") && closes_group(token_skip_group(token)) &&
                       token_is(token_skip_group(token) + 1, "{");
        if (token_is_any(token, " -> [ ") && !is_type)
            check_pointer(&rewrite, (struct span){find_operand_start(whole, token), token});
        token++;
    }
    if (token == whole.end && token_is(whole.begin, "*"))
        check_pointer(&rewrite,
                      (struct span){whole.begin + 1, find_operand_end(whole, whole.begin)});
    bool has_effects;
    return format_rewritten_span(&rewrite, whole, &has_effects);
}
