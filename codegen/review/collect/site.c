#include "review/collect/site.h"

#include <string.h>

#include <locked/options.h>

#include "check/default_return.h"
#include "lexer/literal.h"
#include "review/model/symbolic_value.h"

static const char *copy_string(struct arena *arena, const char *text) {
    return text ? arena_copy(arena, text, strlen(text)) : nullptr;
}

static const char *get_name_value(struct arena *arena, const struct function *function,
                                  const char *name) {
    EACH(parameter, function->parameters)
        if (strcmp(parameter->name, name) == 0)
            return make_parameter_value(arena, (size_t)(parameter - function->parameters.items));
    return name;
}

static bool is_grouping(const struct token *token) {
    const struct token *opener = token_is(token, ")") ? token->partner : token;
    return opener && token_is(opener, "(") && opener[-1].kind != TOKEN_WORD;
}

static bool starts_cast(const struct token *token) {
    return token_is(token, "(") && is_grouping(token) && token->partner &&
           (token->partner[1].kind == TOKEN_WORD || token_is(token->partner + 1, "("));
}

const char *get_token_value(struct arena *arena, const struct function *function,
                            struct span span) {
    const char *value = "";
    for (const struct token *token = span.begin; token < span.end; token++) {
        bool is_name = token->kind == TOKEN_WORD && !token_is_any(token - 1, " . -> ");
        if (starts_cast(token))
            token = token->partner;
        else if (!is_grouping(token))
            value =
                join_values(arena, value, "",
                            is_name ? get_name_value(arena, function, token->text) : token->text);
    }
    return value;
}

static const char *get_argument_value(struct arena *arena, const struct function *function,
                                      const struct value *value) {
    if (value->is_constant)
        return arena_printf(arena, "%lld", value->constant);
    return span_length(value->tokens) ? get_token_value(arena, function, value->tokens)
                                      : get_name_value(arena, function, value->text);
}

/* Empty for %d, %lu, %s and %.*s, which all can print the same key. Flags that have no effect are
 * left out. */
static const char *get_notation(struct arena *arena, const struct segment *segment) {
    bool is_plain = strchr("dius", segment->letter);
    int width = segment->width == 1 && segment->letter != 's' ? AMOUNT_ABSENT : segment->width;
    bool is_counted_string = segment->letter == 's' && segment->precision == AMOUNT_FROM_ARGUMENT;
    char flags[sizeof "+ #-0"] = {}, *end = flags;
    for (const char *flag = width == AMOUNT_ABSENT ? "+ #" : "+ #-0"; *flag; flag++)
        if (strchr(segment->flags, *flag))
            *end++ = *flag;
    if (is_plain && !*flags && width == AMOUNT_ABSENT &&
        (segment->precision == AMOUNT_ABSENT || is_counted_string))
        return "";
    return arena_printf(arena, "%s,%d,%d,%c", flags, width, segment->precision,
                        is_plain ? 'd' : segment->letter);
}

const char *escape_format_text(struct arena *arena, const char *text) {
    char *format = arena_alloc(arena, 2 * strlen(text) + 1), *end = format;
    for (; *text; text++)
        if ((*end++ = *text) == '%')
            *end++ = '%';
    return format;
}

static struct key_segment
make_conversion_segment(struct arena *arena, const struct segment *segment, const char *argument) {
    bool is_hex = strncmp(argument, "LOCKED_HEX", strlen("LOCKED_HEX")) == 0;
    bool is_string = segment->type == SEGMENT_STRING;
    return (struct key_segment){
        .notation = arena_printf(arena, "|%s|", get_notation(arena, segment)),
        .is_string = is_string,
        .is_size = segment->length == LENGTH_SIZE,
        .has_fixed_width = is_hex || segment->type == SEGMENT_CHAR ||
                           segment->type == SEGMENT_REAL || segment->width > 1 ||
                           segment->width == AMOUNT_FROM_ARGUMENT ||
                           (!is_string && segment->precision > 1)};
}

/* `texts` and `values` describe the arguments of all of the site's keys. */
static void add_key(struct arena *arena, struct site *site, const struct key *key,
                    string_list texts, string_list values) {
    struct site_key result = {.format = copy_string(arena, key->format), .value = ""};
    const char *missing_text = site->kind == KIND_EVICTS ? "*" : "?"; /* a wildcard of all=true */
    struct string_builder format, notation;
    string_builder_open(&format);
    string_builder_open(&notation);
    EACH(segment, key->segments) {
        if (segment->type == SEGMENT_TEXT) {
            fputs(escape_format_text(arena, segment->text), format.stream);
            APPEND(arena, result.segments,
                   (struct key_segment){.text = copy_string(arena, segment->text)});
            continue;
        }
        struct key_segment summary = make_conversion_segment(
            arena, segment, segment->argument < texts.count ? texts.items[segment->argument] : "");
        APPEND(arena, result.segments, summary);
        fputs("%s", format.stream);
        fputs(summary.notation, notation.stream);
        for (size_t i = segment->first_argument; i <= segment->argument; i++) {
            result.value = join_values(arena, result.value, summary.notation,
                                       i < values.count ? values.items[i] : nullptr);
            APPEND(arena, result.arguments, i < texts.count ? texts.items[i] : missing_text);
        }
    }
    result.normalized_format = string_builder_close(&format, arena);
    result.notation = string_builder_close(&notation, arena);
    APPEND(arena, site->keys, result);
}

static struct setting make_number_setting(struct arena *arena, long long value) {
    return (struct setting){arena_printf(arena, "%lld", value), true, value};
}

static void set_defaults(struct arena *arena, struct site *site) {
    static const struct locked_options defaults = LOCKED_DEFAULTS;
    const char *wait = annotation_kinds[site->kind].default_wait;
    site->settings[OPTION_WAIT] =
        make_number_setting(arena, wait ? strtoll(wait, nullptr, 10) : defaults.wait);
    site->settings[OPTION_LEASE] = make_number_setting(arena, defaults.lease);
    site->settings[OPTION_MODE].text = option_rules[OPTION_MODE].choices[defaults.mode].word;
}

static bool has_call(struct span tokens) {
    for (const struct token *token = tokens.begin; token < tokens.end; token++)
        if (token->kind == TOKEN_WORD && token_is(token + 1, "("))
            return true;
    return false;
}

void fill_annotation_site(struct arena *arena, const struct function *function,
                          const struct annotation *annotation, unsigned inexact_options,
                          struct site *site) {
    string_list texts = {}, argument_values = {};
    EACH(argument, annotation->args) {
        APPEND(arena, texts, copy_string(arena, argument->text));
        APPEND(arena, argument_values, get_argument_value(arena, function, argument));
    }
    EACH(key, annotation->keys)
        add_key(arena, site, key, texts, argument_values);
    EACH(key, site->keys)
        key->is_function_name = !annotation->options[OPTION_KEYS].text;
    site->has_fail_call = has_call(annotation->options[OPTION_FAIL].tokens);
    site->returns_minus_one = function->result.class == TYPE_SIGNED &&
                              option_rules[OPTION_FAIL].kinds & KIND_BIT(site->kind) &&
                              !annotation->options[OPTION_FAIL].text;

    set_defaults(arena, site);
    site->settings[OPTION_FAIL].text = get_default_return(function);
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const struct value *value = &annotation->options[option];
        if (!(option_rules[option].kinds & KIND_BIT(site->kind)) || option == OPTION_KEYS ||
            option == OPTION_ARGS)
            site->settings[option] = (struct setting){};
        else if (value->text)
            site->settings[option] = (struct setting){
                value->choice ? value->choice->word : copy_string(arena, value->text),
                value->is_constant && !(inexact_options & 1U << option), value->constant};
    }
}

static struct site *make_api_site(struct arena *arena, const char *name, enum kind_id kind,
                                  const char *format, string_list texts, string_list values) {
    const char *literal = literal_quote(arena, format, strlen(format));
    struct diagnostics ignored = {.arena = arena,
                                  .source = source_create(arena, "", literal, strlen(literal))};
    struct span span = {ignored.source->tokens,
                        ignored.source->tokens + ignored.source->token_count};
    struct key key = {};
    size_t next_argument = 0;
    if (!key_parse(&ignored, span, span, &next_argument, &key))
        return nullptr;
    struct site *site = arena_alloc(arena, sizeof *site);
    *site = (struct site){.kind = kind, .api_name = name};
    set_defaults(arena, site);
    add_key(arena, site, &key, texts, values);
    return site;
}

struct site *make_block_site(struct arena *arena, const char *text, const char *format,
                             string_list argument_values) {
    constexpr size_t FIRST_KEY_ARGUMENT = 3; /* after fail, the options and the format */
    struct arena scratch = {};
    size_t count;
    const struct token *name = tokenize(&scratch, text, strlen(text), &count);
    span_list parts = {};
    if (token_is(name, "LOCKED_BLOCK") && name[1].partner)
        parts = span_split(&scratch, (struct span){name + 2, name[1].partner});
    string_list texts = {};
    for (size_t i = FIRST_KEY_ARGUMENT; i < parts.count; i++)
        APPEND(arena, texts, span_to_string(arena, parts.items[i]));
    struct site *site =
        make_api_site(arena, "LOCKED_BLOCK", KIND_LOCKED, format, texts, argument_values);
    if (site && parts.count > 0)
        site->settings[OPTION_FAIL].text = span_to_string(arena, parts.items[0]);
    arena_free(&scratch);
    return site;
}

struct site *make_explicit_site(struct arena *arena, const char *name, enum kind_id kind,
                                const char *key) {
    struct site *site = make_api_site(arena, name, kind, escape_format_text(arena, key),
                                      (string_list){}, (string_list){});
    if (site && kind != KIND_LOCKED)
        site->settings[OPTION_MODE] = (struct setting){};
    return site;
}

void set_site_option(struct arena *arena, struct site *site, enum option_id option,
                     const long long *value) {
    struct setting *setting = &site->settings[option];
    long long default_value = option == OPTION_REENTRANT || option == OPTION_COST;
    if (!(option_rules[option].kinds & KIND_BIT(site->kind)))
        return;
    if (option == OPTION_MODE) {
        site->has_unknown_mode = !value || *value < LOCKED_EXCLUSIVE || *value > LOCKED_WRITE;
        setting->text = site->has_unknown_mode ? "?" : option_rules[option].choices[*value].word;
    } else if (!value) {
        *setting = (struct setting){.text = setting->text ? "?" : nullptr};
    } else if (option == OPTION_RELEASE) {
        setting->text =
            *value == LOCKED_RELEASE_ASYNC ? option_rules[option].choices[*value].word : nullptr;
    } else if (setting->text || *value != default_value) {
        *setting = make_number_setting(arena, *value);
    }
}
