#include "compiler/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"
#include "support/sorted_list.h"

static const char macros_path[] = VIRTUAL_DIRECTORY "/compiler-macros.h";

/* With __STDC_HOSTED__, libclang's <stdatomic.h> includes the compiler's, which it cannot parse. */
static const char stdatomic_header[] = "#include <stddef.h>\n"
                                       "#include <stdint.h>\n"
                                       "#pragma push_macro(\"__STDC_HOSTED__\")\n"
                                       "#undef __STDC_HOSTED__\n"
                                       "#include_next <stdatomic.h>\n"
                                       "#pragma pop_macro(\"__STDC_HOSTED__\")\n";

static const char *skip_prefix(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : nullptr;
}

static int compare_macro_names(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    size_t a_length = strcspn(a, " =(\n"), b_length = strcspn(b, " =(\n");
    return a_length == b_length ? memcmp(a, b, a_length) : ORDER(a_length, b_length);
}

/* libclang reads `macros` after its -D and -U options, so this removes the lines that would
 * override one of those in `flags`. */
static const char *remove_overridden_macros(struct arena *arena, const char *macros,
                                            argument_list flags) {
    string_list names = {};
    argument_list lists[] = {flags, command_list_forwarded(arena, flags)};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH(flag, lists[i])
            if (argument_is(flag, "-D") || argument_is(flag, "-U"))
                APPEND(arena, names, flag->value);
    SORT(names, compare_macro_names);
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    for (char *rest = arena_copy(arena, macros, strlen(macros)), *line;
         (line = strsep(&rest, "\n"));) {
        const char *name = skip_prefix(line, "#define ") ? skip_prefix(line, "#define ")
                                                         : skip_prefix(line, "#undef ");
        if (!name || !FIND(&name, names, compare_macro_names))
            fprintf(out, "%s\n", line);
    }
    return string_builder_close(&builder, arena);
}

header_list toolchain_build_headers(struct arena *arena, const struct toolchain *toolchain,
                                    argument_list flags) {
    header_list headers = {};
    if (toolchain->macros) {
        APPEND(arena, headers,
               (struct header){macros_path,
                               remove_overridden_macros(arena, toolchain->macros, flags)});
        APPEND(arena, headers, (struct header){VIRTUAL_DIRECTORY "/stdatomic.h", stdatomic_header});
    }
    return headers;
}

/* An entry of `names` that ends in a star matches by prefix. */
static bool matches_any(const struct argument *argument, const char *const *names) {
    for (; *names; names++) {
        size_t size = strcspn(*names, "*");
        if ((*names)[size] ? !strncmp(argument->word, *names, size) : argument_is(argument, *names))
            return true;
    }
    return false;
}

static void append_argument(struct arena *arena, string_list *words,
                            const struct argument *argument) {
    APPEND(arena, *words, argument->word);
    if (argument->word_count == 2)
        APPEND(arena, *words, argument->value);
}

static void append_all(struct arena *arena, string_list *words, const char *const *more) {
    for (; *more; more++)
        APPEND(arena, *words, *more);
}

/* -D and -U are left out, because they may be too many for one command line. */
string_list toolchain_build_query(struct arena *arena, string_list compiler, argument_list flags) {
    static const char *const relevant[] = {
        "-m*",           "-f*",      "-O*",       "-std=*",  "--std=*",         "-ansi",
        "-pthread",      "-B",       "-specs",    "--specs", "--sysroot",       "-isysroot",
        "-target",       "--target", "-nostdinc", "-undef",  "--gcc-toolchain", "--config",
        "-resource-dir", nullptr};
    static const char *const excluded[] = {
        "-fdump*",     "-ftime*",           "-fsyntax-only", "-fplugin*",      "-fpreprocessed",
        "-fopt-info*", "-fdirectives-only", "-fdeps*",       "-fdiagnostics*", nullptr};
    static const char *const ending[] = {"-w", "-E", "-dM", "-v", "-x", "c", "/dev/null", nullptr};
    string_list words = {};
    EACH(word, compiler)
        APPEND(arena, words, *word);
    EACH(flag, flags)
        if (matches_any(flag, relevant) && !matches_any(flag, excluded))
            append_argument(arena, &words, flag);
    append_all(arena, &words, ending);
    return words;
}

/* The compiler's output is parsed by its English headings. */
static char **build_c_locale_environment(struct arena *arena) {
    string_list variables = {};
    APPEND(arena, variables, "LC_ALL=C");
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "LC_ALL=", strlen("LC_ALL=")) != 0)
            APPEND(arena, variables, *variable);
    APPEND(arena, variables, nullptr);
    return (char **)variables.items;
}

static struct captured_output describe_run_error(struct arena *arena, const char *program,
                                                 int error) {
    return (struct captured_output){
        arena_printf(arena, "cannot run %s: %s", program, strerror(error)), true};
}

struct captured_output toolchain_capture_output(struct arena *arena, const char *directory,
                                                string_list command) {
    APPEND(arena, command, nullptr);
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return describe_run_error(arena, command.items[0], errno);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDERR_FILENO);
    if (directory)
        posix_spawn_file_actions_addchdir_np(&actions, directory);
    pid_t child;
    int spawn_error = posix_spawnp(&child, command.items[0], &actions, nullptr,
                                   (char **)command.items, build_c_locale_environment(arena));
    posix_spawn_file_actions_destroy(&actions);
    close(pipe_ends[1]);
    char *output = file_read_descriptor(arena, pipe_ends[0], nullptr);
    close(pipe_ends[0]);
    int status;
    if (spawn_error || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !output)
        return describe_run_error(arena, command.items[0], spawn_error ? spawn_error : errno);
    return (struct captured_output){output, status != 0};
}

const char *toolchain_get_charset(argument_list flags) {
    const char *charset = nullptr, *named;
    EACH(flag, flags)
        if ((named = skip_prefix(flag->word, "-finput-charset=")))
            charset =
                strcasecmp(named, "UTF-8") == 0 || strcasecmp(named, "UTF8") == 0 ? nullptr : named;
    return charset;
}

/* System headers use these when they see GCC's macros, but libclang lacks them. */
static const char gcc_substitutes[] = "#ifndef __clang__\n"
                                      "#define __malloc__(...) __malloc__\n"
                                      "#if __GNUC__ >= 7\n"
                                      "#define _Float32 float\n"
                                      "#define _Float64 double\n"
                                      "#define _Float32x double\n"
                                      "#define _Float64x long double\n"
                                      "#if __LDBL_MANT_DIG__ == 113\n"
                                      "#define _Float128 long double\n"
                                      "#else\n"
                                      "#define _Float128 __float128\n"
                                      "#endif\n"
                                      "#endif\n"
                                      "#endif\n";

/* The -std flag for the dialect that a compiler's predefined `macros` describe. */
static const char *find_standard_flag(struct arena *arena, const char *macros) {
    static const struct {
        long last_version;
        const char *suffix;
    } standards[] = {
        {199409, "89"}, {199901, "99"}, {201112, "11"}, {201710, "17"}, {202311, "23"}};
    static const char definition[] = "#define __STDC_VERSION__ ";
    const char *found = strstr(macros, definition), *suffix = "2y";
    long version = found ? strtol(found + strlen(definition), nullptr, 10) : 0;
    for (size_t i = COUNT_OF(standards); i > 0 && version <= standards[i - 1].last_version; i--)
        suffix = standards[i - 1].suffix;
    return arena_printf(arena, "-std=%s%s",
                        strstr(macros, "#define __STRICT_ANSI__ ") ? "c" : "gnu", suffix);
}

static const char *describe_query_error(struct arena *arena, const char *directory,
                                        string_list query) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    string_list quiet_query = {};
    fputs("the compiler does not print its macros and include directories for '", out);
    EACH(word, query) {
        fprintf(out, "%s%s", word > query.items ? " " : "", *word);
        if (strcmp(*word, "-v") != 0 && strcmp(*word, "-dM") != 0)
            APPEND(arena, quiet_query, *word);
    }
    fputc('\'', out);
    /* Without those two options, the compiler prints only its diagnostics. */
    struct captured_output output = toolchain_capture_output(arena, directory, quiet_query);
    const char *separator = ": ";
    for (const char *line; output.has_failed && (line = strsep(&output.text, "\n"));
         separator = "; ")
        if (*line)
            fprintf(out, "%s%s", separator, line);
    return string_builder_close(&builder, arena);
}

struct toolchain toolchain_run_query(struct arena *arena, const char *directory,
                                     string_list query) {
    struct captured_output captured = toolchain_capture_output(arena, directory, query);
    char *output = captured.text;
    if (captured.has_failed || !strstr(output, "End of search list.") ||
        !strstr(output, "#define "))
        return (struct toolchain){.error = describe_query_error(arena, directory, query)};

    struct toolchain toolchain = {};
    struct string_builder macros;
    FILE *header = string_builder_open(&macros);
    fputs("#undef __clang__\n#undef __clang_major__\n#undef __llvm__\n", header);
    bool in_search_list = false;
    for (const char *line, *rest; (line = strsep(&output, "\n"));) {
        if ((rest = skip_prefix(line, "#define ")))
            fprintf(header, "#undef %.*s\n%s\n", (int)strcspn(rest, " ("), rest, line);
        else if ((rest = skip_prefix(line, "Target: ")))
            toolchain.target = rest;
        else if (in_search_list && line[0] == ' ')
            APPEND(arena, toolchain.include_directories, path_join(arena, directory, line + 1));
        else
            in_search_list = skip_prefix(line, "#include <...>") != nullptr;
    }
    fputs(gcc_substitutes, header);
    toolchain.macros = string_builder_close(&macros, arena);
    toolchain.standard_flag = find_standard_flag(arena, toolchain.macros);
    return toolchain;
}

bool toolchain_predefines(struct arena *arena, const struct toolchain *toolchain,
                          const char *name) {
    return strstr(toolchain->macros, arena_printf(arena, "#undef %s\n#define %s", name, name));
}

static bool holds_builtin_headers(struct arena *arena, const char *directory) {
    return file_is_regular(path_join(arena, directory, "varargs.h")) ||
           file_is_regular(path_join(arena, directory, "syslimits.h"));
}

/* libclang keeps its own stddef.h and intrinsics. The compiler's go last, for what only it has. */
static void append_include_directories(struct arena *arena, string_list *words,
                                       const struct toolchain *toolchain) {
    append_all(arena, words,
               (const char *[]){"-nostdlibinc", "-isystem", VIRTUAL_DIRECTORY, nullptr});
    for (int builtin = 0; builtin <= 1; builtin++)
        EACH(directory, toolchain->include_directories)
            if (holds_builtin_headers(arena, *directory) == builtin)
                append_all(arena, words, (const char *[]){"-idirafter", *directory, nullptr});
}

/* Through -Xclang, or the driver would load a precompiled header that it cannot read. */
static void append_include(struct arena *arena, string_list *words, const char *path) {
    append_all(arena, words, (const char *[]){"-Xclang", "-include", "-Xclang", path, nullptr});
}

static void append_flags(struct arena *arena, string_list *words, argument_list flags) {
    static const char *const supported[] = {"-I",
                                            "-D",
                                            "-U",
                                            "-iquote",
                                            "-isystem",
                                            "-idirafter",
                                            "-imacros",
                                            "-iprefix",
                                            "-iwithprefix",
                                            "-isysroot",
                                            "--sysroot",
                                            "-nostdinc",
                                            "-target",
                                            "--target",
                                            "-m32",
                                            "-m64",
                                            "-mx32",
                                            "-mms-bitfields",
                                            "-mno-ms-bitfields",
                                            "-ansi",
                                            "--embed-dir=*",
                                            "-trigraphs",
                                            "-std=*",
                                            "--std=*",
                                            "-pthread",
                                            "-O",
                                            "-O0",
                                            "-O1",
                                            "-O2",
                                            "-O3",
                                            "-Os",
                                            "-fPIC",
                                            "-fpic",
                                            "-fblocks",
                                            "-fshort-enums",
                                            "-fno-short-enums",
                                            "-fsigned-char",
                                            "-funsigned-char",
                                            "-fms-extensions",
                                            "-ffreestanding",
                                            "-iwithprefixbefore",
                                            "-ffile-prefix-map=*",
                                            "-fmacro-prefix-map=*",
                                            nullptr};
    EACH(flag, flags) {
        if (argument_is(flag, "-include") || argument_is(flag, "--include"))
            append_include(arena, words, flag->value);
        else if (matches_any(flag, supported) && !strstr(flag->word, "std=c++") &&
                 !strstr(flag->word, "std=gnu++"))
            append_argument(arena, words, flag);
    }
}

/* On x86-64, GCC ignores -malign-double, while libclang lowers the alignment of long double. */
static bool aligns_i386_doubles(struct arena *arena, const struct toolchain *toolchain,
                                argument_list flags) {
    bool is_i386 = toolchain->macros && toolchain_predefines(arena, toolchain, "__i386__");
    bool aligns_doubles = false;
    EACH(flag, flags) {
        is_i386 |= argument_is(flag, "-m32");
        if (argument_is(flag, "-malign-double") || argument_is(flag, "-mno-align-double"))
            aligns_doubles = argument_is(flag, "-malign-double");
    }
    return is_i386 && aligns_doubles;
}

string_list toolchain_build_clang_flags(struct arena *arena, const struct toolchain *toolchain,
                                        argument_list flags) {
    static const char *const always[] = {"-x",
                                         "c",
                                         "-std=gnu23",
                                         "-Wno-everything",
                                         "-ferror-limit=0",
                                         "-fno-spell-checking",
                                         "-Wreturn-type",
                                         "-Wunknown-attributes",
                                         "-Wimplicit-function-declaration",
                                         "-Wno-error=implicit-function-declaration",
                                         "-Wno-error=return-type",
                                         "-Wno-error=return-mismatch",
                                         nullptr};
    string_list words = {};
    append_all(arena, &words, always);
    if (toolchain->target)
        APPEND(arena, words, arena_printf(arena, "--target=%s", toolchain->target));
    if (toolchain->macros) {
        append_include(arena, &words, macros_path);
        append_include_directories(arena, &words, toolchain);
    }
    append_flags(arena, &words, flags);
    append_flags(arena, &words, command_list_forwarded(arena, flags));
    if (aligns_i386_doubles(arena, toolchain, flags))
        APPEND(arena, words, "-malign-double");
    if (toolchain->standard_flag)
        APPEND(arena, words, toolchain->standard_flag);
    return words;
}
