#include "annotation/annotation.h"

#include <ctype.h>
#include <string.h>

#include <locked/options.h>

#include "lexer/literal.h"

enum {
    MAX_TOKENS = 65536,
    MAX_EXPRESSION_TOKENS = 1024,
    MAX_NESTING = 63, /* what every C compiler must accept */
    MAX_SUGGESTED_SIZE = 32
};

struct parser {
    struct diagnostics *diagnostics;
    struct arena *arena;
    struct annotation *annotation;
    span_list expanded_items;
    unsigned seen_options; /* a bit for each option_id seen, also those with an invalid value */
};

bool annotation_starts_at(const struct token *name) {
    return name->kind == TOKEN_WORD && find_kind(name->text) != KIND_COUNT &&
           token_is(name + 1, "(") && name[1].partner;
}

value_list annotation_list_typed_values(struct arena *arena, struct annotation *annotation) {
    value_list values = {};
    EACH(argument, annotation->args)
        APPEND(arena, values, argument);
    EACH(value, annotation->fingerprint)
        APPEND(arena, values, value);
    for (enum option_id option = 0; option < OPTION_COUNT; option++)
        if (annotation->options[option].text && (option_rules[option].type == OPTION_INTEGER ||
                                                 option_rules[option].type == OPTION_BOOLEAN))
            APPEND(arena, values, &annotation->options[option]);
    return values;
}

static size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edits that turn the start of `typed` into `known`. A typed tail, as in waitTime, costs one. */
static size_t compute_edit_distance(const char *typed, const char *known) {
    size_t size = strnlen(typed, MAX_SUGGESTED_SIZE), row[MAX_SUGGESTED_SIZE + 1];
    if (strncasecmp(typed, known, strlen(known)) == 0)
        return 1;
    for (size_t i = 0; i <= size; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i - 1]) != *known);
            diagonal = row[i];
            row[i] = min_size(replaced, min_size(row[i], row[i - 1]) + 1);
        }
    }
    return row[size];
}

static void report_unknown_option(struct parser *parser, const struct token *name) {
    enum kind_id kind = parser->annotation->kind;
    const char *nearest = nullptr, *names = nullptr;
    size_t minimum = 3; /* a greater distance is no misspelling */
    for (const struct option_rule *rule = option_rules; rule < option_rules + OPTION_COUNT;
         rule++) {
        if (!(rule->kinds & KIND_BIT(kind)))
            continue;
        names = names ? arena_printf(parser->arena, "%s, %s", names, rule->name) : rule->name;
        size_t distance = compute_edit_distance(name->text, rule->name);
        if (distance < minimum) {
            minimum = distance;
            nearest = rule->name;
        }
    }
    const char *kind_name = annotation_kinds[kind].name;
    if (nearest && find_option(name->text) == OPTION_COUNT)
        diagnostics_report(parser->diagnostics, name->offset,
                           "unknown option '%s' for %s; did you mean '%s'?", name->text, kind_name,
                           nearest);
    else
        diagnostics_report(parser->diagnostics, name->offset,
                           "unknown option '%s' for %s, which takes %s", name->text, kind_name,
                           names);
    parser->annotation->has_unknown_option = true;
    enum option_id intended = nearest ? find_option(nearest) : OPTION_COUNT;
    parser->annotation->has_invalid_keys |= intended == OPTION_KEYS || intended == OPTION_ARGS;
}

static struct value make_value(struct arena *arena, struct span tokens) {
    return (struct value){
        .text = span_to_string(arena, tokens), .tokens = tokens, .offset = tokens.begin->offset};
}

static void check_expression_length(struct parser *parser, struct span expression) {
    if (span_length(expression) > MAX_EXPRESSION_TOKENS)
        diagnostics_report(parser->diagnostics, expression.begin->offset,
                           "an expression may have at most %d tokens; move it into a function",
                           MAX_EXPRESSION_TOKENS);
}

static bool is_assignment(struct span item) {
    return span_length(item) >= 2 && item.begin->kind == TOKEN_WORD &&
           token_is(item.begin + 1, "=");
}

/* The value of the item at `index` after macro expansion, which may have changed its name too. */
static struct span get_expanded_value(const struct parser *parser, size_t index, struct span raw) {
    if (index >= parser->expanded_items.count)
        return raw;
    struct span item = parser->expanded_items.items[index];
    const struct token *equals = span_find(item, " = ");
    return equals ? (struct span){equals + 1, item.end} : raw;
}

static void record_expansion(struct parser *parser, struct span written, const char *text,
                             bool is_string) {
    APPEND(parser->arena, parser->annotation->macro_expansions,
           (struct macro_expansion){make_value(parser->arena, written), text, is_string});
}

static bool is_list(struct span span) {
    return span_is_group(span, "(") || span_is_group(span, "{");
}

static span_list split_list(struct arena *arena, struct span span) {
    if (is_list(span))
        return span_split(arena, span_strip_brackets(span));
    span_list single = {};
    APPEND(arena, single, span);
    return single;
}

static void parse_keys(struct parser *parser, struct span raw, struct span expanded) {
    struct annotation *annotation = parser->annotation;
    span_list written = split_list(parser->arena, raw);
    span_list formats = split_list(parser->arena, expanded);
    if (formats.count == 0 || formats.count > LOCKED_MAX_KEYS) {
        diagnostics_report(parser->diagnostics, raw.begin->offset,
                           "a key list needs from 1 to %d keys", LOCKED_MAX_KEYS);
        annotation->has_invalid_keys = true;
        return;
    }
    bool is_written_out = written.count == formats.count && is_list(raw) == is_list(expanded);
    if (!is_written_out)
        record_expansion(parser, raw, span_to_string(parser->arena, expanded), false);
    size_t next_argument = 0;
    for (size_t i = 0; i < formats.count; i++) {
        struct span position = is_written_out ? written.items[i] : raw;
        struct key key;
        if (!key_parse(parser->diagnostics, position, formats.items[i], &next_argument, &key)) {
            annotation->has_invalid_keys = true;
            continue;
        }
        APPEND(parser->arena, annotation->keys, key);
        if (is_written_out && !is_string_literal(position))
            record_expansion(parser, position, key.format, true);
    }
}

static void parse_expressions(struct parser *parser, const char *name, struct span raw,
                              struct span expanded, expression_list *list) {
    span_list expressions = split_list(parser->arena, raw);
    /* The wrapper would treat them as one comma expression, and keep only the last. */
    if (split_list(parser->arena, expanded).count > expressions.count) {
        diagnostics_report(
            parser->diagnostics, raw.begin->offset,
            "a macro in %s gives several arguments; write each of them out, as in %s=%s", name,
            name, span_to_string(parser->arena, expanded));
        parser->annotation->has_invalid_keys = true;
        return;
    }
    EACH(expression, expressions) {
        check_expression_length(parser, *expression);
        if (span_length(*expression) > 0) {
            APPEND(parser->arena, *list, make_value(parser->arena, *expression));
        } else {
            diagnostics_report(parser->diagnostics, expression->begin->offset,
                               "expected an expression before this comma");
            parser->annotation->has_invalid_keys = true;
        }
    }
}

static const struct option_choice *find_choice(const struct option_choice *choices,
                                               struct span span) {
    span = span_strip_parentheses(span);
    for (; span_length(span) == 1 && choices->word; choices++)
        if (token_is(span.begin, choices->word) || token_is(span.begin, choices->constant))
            return choices;
    return nullptr;
}

static void parse_choice(struct parser *parser, const struct option_rule *rule,
                         struct value *value) {
    value->choice = find_choice(rule->choices, value->tokens);
    if (value->choice)
        return;
    value->choice = find_choice(rule->choices, value->expanded);
    if (value->choice)
        record_expansion(parser, value->tokens, span_to_string(parser->arena, value->expanded),
                         false);
    else
        diagnostics_report(parser->diagnostics, value->offset, "%s cannot be %s; %s", rule->name,
                           value->text, rule->hint);
}

static bool check_value_syntax(struct parser *parser, enum option_id option, struct span raw) {
    const char *name = option_rules[option].name;
    const struct token *equals = span_find(raw, " = ");
    bool takes_list =
        option == OPTION_KEYS || option == OPTION_ARGS || option == OPTION_FINGERPRINT;
    if (span_length(raw) == 0)
        diagnostics_report(parser->diagnostics, raw.begin->offset,
                           "expected a value after %s=", name);
    else if (equals && equals - 1 > raw.begin && find_option(equals[-1].text) != OPTION_COUNT)
        diagnostics_report(parser->diagnostics, equals[-1].offset, "expected a comma before '%s'",
                           equals[-1].text);
    else if (equals)
        diagnostics_report(
            parser->diagnostics, equals->offset,
            "the value of %s is an assignment; write == to compare, or put it in parentheses",
            name);
    else if (!takes_list && span_is_group(raw, "{"))
        diagnostics_report(parser->diagnostics, raw.begin->offset,
                           "%s takes an expression; for a struct, write %s=(struct name){...}",
                           name, name);
    else
        return true;
    return false;
}

static void parse_value(struct parser *parser, enum option_id option, size_t index,
                        struct span raw) {
    struct value *value = &parser->annotation->options[option];
    *value = make_value(parser->arena, raw);
    value->expanded = get_expanded_value(parser, index, raw);
    if (option == OPTION_KEYS)
        parse_keys(parser, raw, value->expanded);
    else if (option == OPTION_ARGS)
        parse_expressions(parser, "args", raw, value->expanded, &parser->annotation->args);
    else if (option == OPTION_FINGERPRINT)
        parse_expressions(parser, "fingerprint", raw, value->expanded,
                          &parser->annotation->fingerprint);
    else if (option_rules[option].type == OPTION_CHOICE)
        parse_choice(parser, &option_rules[option], value);
    else
        check_expression_length(parser, raw);
}

static void report_unnamed(struct parser *parser, struct span item) {
    const char *hint = "";
    if (parser->annotation->options[OPTION_FINGERPRINT].text)
        hint = "; several values go in parentheses, as in fingerprint=(a, b)";
    else if (parser->annotation->options[OPTION_ARGS].text)
        hint = "; several arguments go in parentheses, as in args=(a, b)";
    else if (item.begin->kind == TOKEN_STRING)
        hint = "; write keys=\"a\" for one key and keys={\"a\", \"b\"} for several";
    else if (item.begin->kind == TOKEN_WORD)
        hint = "; a macro can give an option's value, but not its name";
    diagnostics_report(parser->diagnostics, item.begin->offset, "expected option=value%s", hint);
}

/* Returns false after a syntax error. */
static bool parse_item(struct parser *parser, size_t index, struct span item) {
    if (!is_assignment(item)) {
        report_unnamed(parser, item);
        return false;
    }
    const struct token *name = item.begin;
    enum option_id option = find_option(name->text);
    if (option == OPTION_COUNT ||
        !(option_rules[option].kinds & KIND_BIT(parser->annotation->kind))) {
        report_unknown_option(parser, name);
        return true;
    }
    if (parser->seen_options & 1U << option) {
        diagnostics_report(parser->diagnostics, name->offset,
                           "option '%s' is repeated; give it once", name->text);
        return true;
    }
    parser->seen_options |= 1U << option;
    struct span raw = {name + 2, item.end};
    if (!check_value_syntax(parser, option, raw))
        return false;
    parse_value(parser, option, index, raw);
    return true;
}

/* Curly quotes and full-width punctuation, which the tokenizer treats as letters. */
static bool has_typographic_mark(const struct token *token) {
    return (token->kind == TOKEN_WORD || token->kind == TOKEN_NUMBER) &&
           (strstr(token->text, "\xe2\x80") || strstr(token->text, "\xef\xbc"));
}

/* Checks the limits, and that brackets are properly nested, which the parser relies on. */
static bool is_well_formed(struct diagnostics *diagnostics, struct span inside) {
    if (span_length(inside) > MAX_TOKENS) {
        diagnostics_report(diagnostics, inside.begin->offset,
                           "an annotation may have at most %d tokens", MAX_TOKENS);
        return false;
    }
    const struct token *closers[MAX_NESTING + 1] = {inside.end};
    size_t depth = 0;
    for (const struct token *token = inside.begin; token < inside.end; token++) {
        const char *error = nullptr;
        bool opens = token->partner && token->partner > token && token->partner < closers[depth];
        if (token->in_directive)
            error = "a preprocessor line is not allowed inside an annotation; put it around the "
                    "annotation, or around a macro for the value";
        else if (token->kind == TOKEN_PUNCTUATION && strchr("\"'", token->text[0]))
            error = "this quote is never closed";
        else if (has_typographic_mark(token))
            error = "this has a typographic quote or full-width punctuation; type the ASCII one";
        else if (token == closers[depth])
            depth--;
        else if (opens && depth == MAX_NESTING)
            error = "brackets are nested more than 63 deep; move the expression into a function";
        else if (opens)
            closers[++depth] = token->partner;
        else if (token_is_any(token, " ( ) [ ] { } "))
            error = "this bracket has no partner";
        if (error) {
            diagnostics_report(diagnostics, token->offset, "%s", error);
            return false;
        }
    }
    return true;
}

/* A comma from a macro would add a key or an option that nothing reads. */
static bool has_only_written_items(const struct parser *parser, span_list items) {
    if (parser->expanded_items.count <= items.count)
        return true;
    size_t next = 1;
    while (next < items.count &&
           token_is(parser->expanded_items.items[next].begin, items.items[next].begin->text))
        next++;
    diagnostics_report(
        parser->diagnostics, items.items[next - 1].begin->offset,
        "a macro here gives more than one value; write each option out, and put several keys in "
        "braces, or a comma expression in parentheses");
    return false;
}

static bool parse_items(struct parser *parser, struct span inside, const char *expanded) {
    size_t count;
    const struct token *tokens = tokenize(parser->arena, expanded, strlen(expanded), &count);
    parser->expanded_items = span_split(parser->arena, (struct span){tokens, tokens + count});
    span_list items = span_split(parser->arena, inside);
    if (items.count > 0 && !has_only_written_items(parser, items))
        return false;
    bool is_parsed = true;
    for (size_t i = 0; i < items.count; i++)
        is_parsed &= parse_item(parser, i, items.items[i]);
    return is_parsed;
}

static void check_required(struct parser *parser) {
    const struct annotation *annotation = parser->annotation;
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const struct option_rule *rule = &option_rules[option];
        if ((rule->required_by & KIND_BIT(annotation->kind)) &&
            !(parser->seen_options & 1U << option))
            diagnostics_report(parser->diagnostics, annotation->tokens.begin->offset,
                               "%s needs %s=; %s", annotation_kinds[annotation->kind].name,
                               rule->name, rule->hint);
    }
}

struct annotation annotation_parse(struct diagnostics *diagnostics, const struct token *name,
                                   const char *expanded) {
    struct annotation annotation = {.kind = find_kind(name->text),
                                    .tokens = {name, name[1].partner + 1}};
    struct parser parser = {diagnostics, diagnostics->arena, &annotation, {0}, 0};
    struct span inside = {name + 2, name[1].partner};

    bool is_parsed = is_well_formed(diagnostics, inside) && parse_items(&parser, inside, expanded);
    annotation.has_invalid_keys |= !is_parsed;
    annotation.has_unknown_option |= !is_parsed;
    if (!annotation.has_unknown_option)
        check_required(&parser);
    return annotation;
}
