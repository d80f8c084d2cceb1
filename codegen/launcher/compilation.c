#include "launcher/compilation.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/toolchain.h"
#include "launcher/detection.h"
#include "launcher/lto.h"
#include "launcher/subprocess.h"
#include "support/file.h"

/* The compiler and its wrappers precede the first option or input, as in "ccache gcc". */
static bool names_program(const char *word) {
    return word[0] != '-' && word[0] != '@' && !is_c_file_name(word) &&
           (!file_is_regular(word) || access(word, X_OK) == 0);
}

static size_t count_compiler_words(string_list words) {
    size_t count = 1;
    while (count < words.count && names_program(words.items[count]))
        count++;
    return command_count_compiler_words(words, count);
}

const struct argument *compilation_find_option(const struct compilation *compilation,
                                               const char *name) {
    const struct argument *found = nullptr;
    EACH(argument, compilation->arguments)
        if (argument_is(argument, name))
            found = argument;
    return found;
}

bool source_is_standard_input(const struct source_argument *source) {
    return strcmp(source->path, "-") == 0;
}

static void add_source(struct compilation *compilation, const struct argument *argument) {
    struct arena *arena = compilation->arena;
    struct source_argument source = {.index = argument->index, .path = argument->word};
    const char *path = source.path;
    if (source_is_standard_input(&source)) {
        size_t size;
        const char *text =
            compilation->input ? nullptr : file_read_descriptor(arena, STDIN_FILENO, &size);
        if (!text)
            return;
        compilation->input = create_memory_file(text, size);
        path = get_descriptor_path(arena, compilation->input);
    }
    if (detect_annotations(compilation->arguments, path, source.path))
        APPEND(arena, compilation->sources, source);
    compilation->disables_lto |= lto_should_be_disabled(compilation->arguments) &&
                                 detect_guards(compilation->arguments, path, source.path);
}

struct compilation compilation_read(struct arena *arena, string_list command) {
    struct compilation compilation = {.arena = arena,
                                      .command = command,
                                      .compiler = {command.items, count_compiler_words(command)},
                                      .words = command_expand(arena, nullptr, command)};
    compilation.arguments = command_parse(arena, compilation.words);
    /* These only list headers, which are the same for the original. */
    if (compilation_find_option(&compilation, "-M") || compilation_find_option(&compilation, "-MM"))
        return compilation;

    const char *language = "none";
    EACH(argument, compilation.arguments) {
        if (argument_is(argument, "-x"))
            language = argument->value;
        else if (argument_is(argument, "-o"))
            compilation.output = argument->value;
        if (argument->is_option || argument->index < compilation.compiler.count)
            continue;
        /* Without -x, standard input is either C to preprocess or an error. */
        if (strcmp(language, "none") == 0
                ? is_c_file_name(argument->word) || strcmp(argument->word, "-") == 0
                : strcmp(language, "c") == 0)
            add_source(&compilation, argument);
    }
    return compilation;
}

/* The two programs are built and installed side by side. */
const char *find_generator(struct arena *arena) {
    const char *self = realpath("/proc/self/exe", arena_alloc(arena, PATH_MAX));
    return path_join(arena, self ? path_get_directory(arena, self) : nullptr, "locked-gen");
}

static bool is_rejected_by_compiler(const struct compilation *compilation) {
    struct subprocess compiler = {.input = compilation->input, .is_silent = true};
    EACH(word, compilation->command)
        APPEND(compilation->arena, compiler.command, *word);
    APPEND(compilation->arena, compiler.command, "-w");
    APPEND(compilation->arena, compiler.command, "-fsyntax-only");
    return subprocess_run(compilation->arena, compiler) != EXIT_SUCCESS;
}

int compilation_run_generator(const struct compilation *compilation,
                              const struct source_argument *source, const char *option,
                              int output) {
    struct arena *arena = compilation->arena;
    struct subprocess generator = {.output = output, .error_output = create_memory_file("", 0)};
    const char *start[] = {find_generator(arena), "--if-annotated", option, source->path};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        APPEND(arena, generator.command, start[i]);
    EACH(word, compilation->compiler)
        APPEND(arena, generator.command, arena_printf(arena, "--compiler=%s", *word));
    APPEND(arena, generator.command, "--");
    for (size_t i = compilation->compiler.count; i < compilation->command.count; i++)
        APPEND(arena, generator.command, compilation->command.items[i]);
    if (source_is_standard_input(source))
        generator.input = compilation->input;
    int status = subprocess_run(arena, generator);
    size_t size;
    const char *messages = read_and_close_memory_file(arena, generator.error_output, &size);
    if (status == EXIT_QUERY_FAILED && is_rejected_by_compiler(compilation))
        return status;
    if (messages)
        fwrite(messages, 1, size, stderr);
    return status == EXIT_QUERY_FAILED ? EXIT_FAILURE : status;
}
