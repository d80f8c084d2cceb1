#include "compiler/command_line.h"

#include <ctype.h>
#include <string.h>

#include "lexer/token.h"
#include "support/file.h"

constexpr size_t MAX_RESPONSE_FILES = 2000; /* as in gcc; ends a file that names itself */

string_list command_split(struct arena *arena, const char *line) {
    char *text = arena_copy(arena, line, strlen(line));
    string_list words = {};
    for (;;) {
        while (isspace((unsigned char)*text))
            text++;
        if (!*text)
            return words;
        char *word = text, *end = text, quote = '\0';
        for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == '\\' && text[1])
                *end++ = *++text;
            else if (*text == quote)
                quote = '\0';
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                *end++ = *text;
        }
        APPEND(arena, words, arena_copy(arena, word, (size_t)(end - word)));
    }
}

string_list command_expand(struct arena *arena, const char *directory, string_list words) {
    string_list expanded = {0}, pending = {}; /* the next word is the last one pending */
    size_t files = 0;
    for (;;) {
        while (words.count > 0)
            APPEND(arena, pending, words.items[--words.count]);
        if (pending.count == 0)
            return expanded;
        const char *word = pending.items[--pending.count];
        const char *path = word[0] == '@' ? path_join(arena, directory, word + 1) : nullptr;
        /* Reading a pipe would take its contents away from the compiler. */
        bool is_read = path && files++ < MAX_RESPONSE_FILES && file_is_regular(path);
        char *text = is_read ? file_read(arena, path, nullptr) : nullptr;
        if (text)
            words = command_split(arena, text);
        else
            APPEND(arena, expanded, word);
    }
}

/* Options whose value is either the next word or the rest of the same one. */
static const char *const joinable[] = {
    "-I",          "-D",       "-U",       "-o",       "-x",
    "-MF",         "-MT",      "-MQ",      "-MJ",      "-B",
    "-L",          "-l",       "-iquote",  "-isystem", "-idirafter",
    "-isysroot",   "-imacros", "-include", "-iprefix", "-iwithprefixbefore",
    "-iwithprefix"};

/* Options whose value is the next word, or follows an equals sign. */
static const char *const separate[] = {"-include-pch",
                                       "-Xclang",
                                       "-Xpreprocessor",
                                       "-Xassembler",
                                       "-Xlinker",
                                       "-target",
                                       "--target",
                                       "--sysroot",
                                       "-specs",
                                       "--specs",
                                       "--param",
                                       "-mllvm",
                                       "-mmlir",
                                       "-meabi",
                                       "-mthread-model",
                                       "-module-dependency-dir",
                                       "-fdebug-compilation-dir",
                                       "-fmodule-implementation-of",
                                       "-fmodules-user-build-path",
                                       "-ftrapv-handler",
                                       "-arch",
                                       "-aux-info",
                                       "-dumpbase",
                                       "-dumpdir",
                                       "-imultilib",
                                       "-imultiarch",
                                       "-dumpbase-ext",
                                       "-wrapper",
                                       "-T",
                                       "-u",
                                       "-z",
                                       "-e",
                                       "-A",
                                       "-F",
                                       "-ivfsoverlay",
                                       "--config",
                                       "-resource-dir",
                                       "--gcc-toolchain",
                                       "--serialize-diagnostics"};

/* The value of a long option follows an equals sign or, if it is required, is the next word. */
static const struct long_option {
    const char *name, *short_name;
    bool requires_value;
} long_options[] = {
    {"--ansi", "-ansi", false},
    {"--assert", "-A", true},
    {"--define-macro", "-D", true},
    {"--dependencies", "-M", false},
    {"--dumpbase", "-dumpbase", true},
    {"--dumpdir", "-dumpdir", true},
    {"--for-assembler", "-Wa,", true},
    {"--for-linker", "-Wl,", true},
    {"--imacros", "-imacros", true},
    {"--include", "-include", true},
    {"--include-barrier", "-I-", false},
    {"--include-directory", "-I", true},
    {"--include-directory-after", "-idirafter", true},
    {"--include-prefix", "-iprefix", true},
    {"--include-with-prefix", "-iwithprefix", true},
    {"--include-with-prefix-after", "-iwithprefix", true},
    {"--include-with-prefix-before", "-iwithprefixbefore", true},
    {"--language", "-x", true},
    {"--library-directory", "-L", true},
    {"--machine", "-m", true},
    {"--no-standard-includes", "-nostdinc", false},
    {"--optimize", "-O", false},
    {"--output", "-o", true},
    {"--prefix", "-B", true},
    {"--signed-char", "-fsigned-char", false},
    {"--std", "-std=", true},
    {"--trigraphs", "-trigraphs", false},
    {"--undefine-macro", "-U", true},
    {"--unsigned-char", "-funsigned-char", false},
    {"--user-dependencies", "-MM", false},
    {"--write-dependencies", "-MD", false},
    {"--write-user-dependencies", "-MMD", false},
};

/* Returns the word at `*index`, a long option as one word in its short form, and advances. */
static const char *take_word(struct arena *arena, string_list words, size_t *index) {
    const char *word = words.items[(*index)++];
    size_t length = strncmp(word, "--", 2) == 0 ? strcspn(word, "=") : 0;
    for (size_t i = 0; length > 0 && i < COUNT_OF(long_options); i++) {
        const struct long_option *option = &long_options[i];
        if (strncmp(word, option->name, length) != 0 || option->name[length])
            continue;
        const char *value = word[length] ? word + length + 1 : "";
        if (!word[length] && option->requires_value && *index < words.count)
            value = words.items[(*index)++];
        if (*value || !option->requires_value)
            return arena_printf(arena, "%s%s", option->short_name, value);
    }
    return word;
}

/* Returns whether the option takes a value, which is left nullptr if it is in the next word. */
static bool split_option(struct argument *argument) {
    const char *word = argument->word;
    for (size_t i = 0; i < COUNT_OF(separate); i++) {
        size_t size = strlen(separate[i]);
        if (strncmp(word, separate[i], size) == 0 && (!word[size] || word[size] == '=')) {
            argument->name = separate[i];
            argument->value = word[size] ? word + size + 1 : nullptr;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(joinable); i++) {
        size_t size = strlen(joinable[i]);
        if (strncmp(word, joinable[i], size) == 0) {
            argument->name = joinable[i];
            argument->value = word[size] ? word + size : nullptr;
            return true;
        }
    }
    return false;
}

argument_list command_parse(struct arena *arena, string_list words) {
    argument_list arguments = {};
    for (size_t i = 0; i < words.count;) {
        size_t index = i;
        const char *word = take_word(arena, words, &i);
        struct argument argument = {word, word, nullptr, index, 1, word[0] == '-' && word[1]};
        if (argument.is_option && split_option(&argument) && !argument.value) {
            bool has_next = i < words.count;
            argument.value = has_next ? words.items[i++] : "";
            argument.word_count += has_next;
        }
        APPEND(arena, arguments, argument);
    }
    return arguments;
}

argument_list command_list_forwarded(struct arena *arena, argument_list arguments) {
    string_list words = {};
    EACH(argument, arguments) {
        if (argument_is(argument, "-Xpreprocessor") || argument_is(argument, "-Xclang")) {
            APPEND(arena, words, argument->value);
        } else if (argument_starts_with(argument, "-Wp,")) {
            char *rest = arena_printf(arena, "%s", argument->word + strlen("-Wp,"));
            while (rest)
                APPEND(arena, words, strsep(&rest, ","));
        }
    }
    return command_parse(arena, words);
}

/* As gcc, cc, clang-22 and aarch64-linux-gnu-gcc-16. */
static bool is_compiler_name(const char *word) {
    const char *name = path_get_file_name(word);
    size_t length = strlen(name);
    while (length > 0 && strchr("0123456789.-", name[length - 1]))
        length--;
    return word[0] != '-' && !strchr(word, '=') &&
           ((length >= 2 && strncmp(name + length - 2, "cc", 2) == 0) ||
            (length >= 5 && strncmp(name + length - 5, "clang", 5) == 0));
}

size_t command_count_compiler_words(string_list words, size_t program_count) {
    static const char wrappers[] = " chrt env ionice nice setarch stdbuf taskset time timeout ";
    bool is_in_wrapper = false;
    for (size_t i = 0; i < words.count && (i < program_count || is_in_wrapper); i++) {
        if (text_is_any(path_get_file_name(words.items[i]), wrappers))
            is_in_wrapper = true;
        else if (is_compiler_name(words.items[i]) && i >= program_count)
            return i + 1;
        else if (is_compiler_name(words.items[i]))
            is_in_wrapper = false;
    }
    return program_count;
}

bool is_c_file_name(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".c") == 0;
}

bool argument_is(const struct argument *argument, const char *name) {
    return strcmp(argument->name, name) == 0;
}

bool argument_starts_with(const struct argument *argument, const char *prefix) {
    return strncmp(argument->word, prefix, strlen(prefix)) == 0;
}
