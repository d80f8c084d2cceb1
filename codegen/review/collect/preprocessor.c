#include "review/collect/preprocessor.h"

#include <ctype.h>
#include <string.h>

#include "lexer/literal.h"
#include "support/file.h"

/* Whether the argument would write a file, or change the form of the output. */
static bool affects_output(const struct argument *argument) {
    static const char *const prefixes[] = {
        "-o", "--output",    "-M",           "-Wp,-M",   "-d",      "-fdump",           "-ftime",
        "-x", "-save-temps", "--save-temps", "-fsyntax", "-Werror", "-fdirectives-only"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (argument_starts_with(argument, prefixes[i]))
            return true;
    return text_is_any(argument->word, " -c -S -P -C -CC -v -H ");
}

static string_list make_command_line(struct arena *arena, const struct compile_command *command) {
    string_list words = {};
    EACH(word, command->compiler)
        if (strcmp(path_get_file_name(*word), "locked-cc") != 0)
            APPEND(arena, words, *word);
    argument_list arguments = command_parse(arena, command->flags);
    EACH(argument, arguments)
        if (argument->is_option && !affects_output(argument))
            for (size_t i = 0; i < argument->word_count; i++)
                APPEND(arena, words, command->flags.items[argument->index + i]);
    const char *const suffix[] = {"-w", "-E", "-dD", "-x", "c", command->path};
    for (size_t i = 0; i < COUNT_OF(suffix); i++)
        APPEND(arena, words, suffix[i]);
    return words;
}

struct macro_definition parse_macro_definition(struct arena *arena, const char *text, size_t size) {
    struct arena scratch = {};
    size_t count;
    const struct token *tokens = tokenize(&scratch, text, size, &count);
    char *joined = arena_alloc(arena, size + 1), *end = joined;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, tokens[i].text);
    struct macro_definition macro = {arena_copy(arena, tokens->text, strlen(tokens->text)), joined};
    arena_free(&scratch);
    return macro;
}

int compare_macro_definitions(const void *left, const void *right) {
    const struct macro_definition *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->text, b->text);
}

/* `marker` has the form # LINE "FILE" FLAGS. */
static struct location parse_line_marker(struct project_files *files, const char *marker) {
    struct arena scratch = {};
    size_t count;
    const struct token *tokens = tokenize(&scratch, marker, strlen(marker), &count);
    struct location location = {.line = (unsigned)strtoul(marker + 1, nullptr, 10)};
    struct literal path;
    if (count >= 3 && tokens[2].kind == TOKEN_STRING &&
        !literal_decode(&scratch, (struct span){tokens + 2, tokens + 3}, &path))
        location.file = get_project_file_name(files, path.bytes.items);
    arena_free(&scratch);
    return location;
}

static void parse_output(struct project_files *files, char *output, struct preprocessed *result) {
    static const char define[] = "#define ";
    struct arena *arena = &files->parse->unit->arena;
    struct string_builder code;
    string_builder_open(&code);
    struct location location = {};
    for (const char *line; (line = strsep(&output, "\n"));) {
        if (line[0] == '#' && line[1] == ' ' && isdigit((unsigned char)line[2])) {
            location = parse_line_marker(files, line);
            continue;
        }
        char first = line[strspn(line, " \t")];
        if (location.file && strncmp(line, define, strlen(define)) == 0) {
            line += strlen(define);
            APPEND(arena, result->macros, parse_macro_definition(arena, line, strlen(line)));
        } else if (location.file && first && first != '#') {
            fprintf(code.stream, "%s\n", line);
            APPEND(arena, result->line_locations, location);
            APPEND(arena, result->sorted_locations, location);
        }
        location.line++;
    }
    const char *text = string_builder_close(&code, arena);
    result->code = source_create(arena, "", text, code.size);
}

bool is_user_identifier(const struct token *token) {
    static const char keywords[] =
        " alignas alignof asm auto bool case char const do double else float for if inline int "
        "long return short signed sizeof static static_assert switch typeof typeof_unqual "
        "unsigned void volatile while ";
    const char *text = token->text;
    return token->kind == TOKEN_WORD && !token_is_any(token, keywords) &&
           strncmp(text, "__builtin", strlen("__builtin")) != 0 &&
           !(text[0] == '_' && isupper((unsigned char)text[1]));
}

const struct token *skip_specifier_group(const struct token *token) {
    static const char keywords[] = " __attribute__ __attribute __asm__ __asm asm __typeof__ "
                                   "__typeof typeof typeof_unqual ";
    if (token->kind == TOKEN_WORD && token_is(token + 1, "(") && token_is_any(token, keywords))
        return token_skip_group(token + 1);
    return token_is(token, "[") && token_is(token + 1, "[") ? token_skip_group(token) : token;
}

/* Matches `name(` and `(name)(`, but not the type in `type (*name)(` or `type (name)(`. */
static bool is_function_declarator(const struct token *name) {
    if (!is_user_identifier(name))
        return false;
    const struct token *next = name + 1;
    while (token_is(next, ")"))
        next++;
    return token_is(next, "(") && !token_is(next + 1, "*") &&
           !token_is(token_skip_group(next), "(");
}

/* A body is a top-level brace after a parameter list, or after old-style parameter declarations. */
static void find_functions(struct arena *arena, struct preprocessed *result) {
    struct compiled_function candidate = {};
    bool has_name = false, has_initializer = false, is_static = false;
    const struct token *previous = nullptr;
    size_t depth = 0; /* of parentheses */
    for (const struct token *token = result->code->tokens, *next; token->kind != TOKEN_END;
         token = next) {
        if ((next = skip_specifier_group(token)) != token)
            continue;
        next = token_is(token, "{") ? token_skip_group(token) : token + 1;
        depth += token_is(token, "(");
        depth -= depth > 0 && token_is(token, ")");
        bool is_body = token_is(token, "{") && depth == 0 && candidate.name && !has_initializer &&
                       token_is_any(previous, has_name ? " ) ] " : " ; ");
        is_static |= token_is(token, "static") && !has_name;
        has_initializer |= token_is(token, "=");
        if (!has_name && !has_initializer && is_function_declarator(token)) {
            candidate = (struct compiled_function){.name = token->text, .is_static = is_static};
            has_name = true;
        }
        if (is_body) {
            candidate.body = (struct span){token, next};
            APPEND(arena, result->functions, candidate);
        }
        if (is_body || token_is(token, ";"))
            has_name = has_initializer = is_static = false;
        previous = token;
    }
}

static int compare_location_items(const void *a, const void *b) {
    return compare_locations(a, b);
}

struct preprocessed *run_preprocessor(struct project_files *files) {
    struct arena *arena = &files->parse->unit->arena;
    const struct compile_command *command = files->command;
    struct captured_output output =
        toolchain_capture_output(arena, command->directory, make_command_line(arena, command));
    if (output.has_failed)
        return nullptr;
    struct preprocessed *result = arena_alloc(arena, sizeof *result);
    parse_output(files, output.text, result);
    find_functions(arena, result);
    SORT(result->sorted_locations, compare_location_items);
    SORT(result->macros, compare_macro_definitions);
    SORT(result->functions, compare_leading_strings);
    return result;
}

struct location locate_compiled_token(const struct preprocessed *preprocessed,
                                      const struct token *token) {
    /* A raw string literal may hold line terminators that parse_output() did not count. */
    size_t line = source_get_position(preprocessed->code, token->offset).line,
           count = preprocessed->line_locations.count;
    return preprocessed->line_locations.items[(line < count ? line : count) - 1];
}

bool has_compiled_code(const struct preprocessed *preprocessed, struct location first,
                       unsigned last_line) {
    size_t index = LOWER_BOUND(&first, preprocessed->sorted_locations, compare_location_items);
    if (index == preprocessed->sorted_locations.count)
        return false;
    const struct location *found = &preprocessed->sorted_locations.items[index];
    return strcmp(found->file, first.file) == 0 && found->line <= last_line;
}
