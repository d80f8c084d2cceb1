#include "launcher/depfile.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "support/file.h"

/* As compilers write a file name for Make. */
static const char *escape_path(struct arena *arena, const char *path) {
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    char *text = arena_alloc(arena, 2 * strlen(path) + 1), *end = text;
    for (; *path; path++) {
        if (strchr(" \t#$", *path))
            *end++ = *path == '$' ? '$' : '\\';
        *end++ = *path;
    }
    return text;
}

/* Ninja identifies an output by its path relative to the build directory. */
static const char *make_relative_path(struct arena *arena, const char *path) {
    const char *directory = getcwd(arena_alloc(arena, PATH_MAX), PATH_MAX);
    size_t size = directory ? strlen(directory) : 0;
    return directory && !strncmp(path, directory, size) && path[size] == '/' ? path + size + 1
                                                                             : path;
}

static const char *replace_extension(struct arena *arena, const char *path) {
    const char *dot = strrchr(path_get_file_name(path), '.');
    return arena_printf(arena, "%.*s.d", (int)(dot ? (size_t)(dot - path) : strlen(path)), path);
}

/* Every file where a compiler may have put the source's dependencies. */
static string_list list_depfile_paths(const struct compilation *compilation, const char *source) {
    struct arena *arena = compilation->arena;
    string_list files = {};
    argument_list forwarded = command_list_forwarded(arena, compilation->arguments);
    for (size_t i = 0; i < forwarded.count; i++) {
        const struct argument *option = &forwarded.items[i];
        if (argument_is(option, "-MF"))
            APPEND(arena, files, option->value);
        else if ((argument_is(option, "-MD") || argument_is(option, "-MMD")) &&
                 i + 1 < forwarded.count)
            APPEND(arena, files, option[1].word);
    }
    const struct argument *named = compilation_find_option(compilation, "-MF");
    if (named) {
        APPEND(arena, files, named->value);
    } else if (compilation_find_option(compilation, "-MD") ||
               compilation_find_option(compilation, "-MMD")) {
        const char *own = replace_extension(arena, path_get_file_name(source));
        if (compilation->output) {
            APPEND(arena, files, replace_extension(arena, compilation->output));
        } else {
            APPEND(arena, files, own);
            APPEND(arena, files, arena_printf(arena, "a-%s", own));
        }
    }
    return files;
}

/* The start of the file name that `at` is in. */
static const char *find_name_start(const char *text, const char *at) {
    while (at > text &&
           (!isspace((unsigned char)at[-1]) || (at[-1] != '\n' && at - 1 > text && at[-2] == '\\')))
        at--;
    return at;
}

/* A rule that named a removed copy would make Ninja rebuild forever and Make stop. */
static const char *replace_copy(struct arena *arena, const struct source_argument *source,
                                const char *text) {
    /* Only the end of the path is reliable: ccache may have made it relative. */
    const char *copy =
        escape_path(arena, path_join(arena, path_get_file_name(source->copy_directory),
                                     path_get_file_name(source->copy_path)));
    const char *found = strstr(text, copy);
    return found ? arena_printf(arena, "%.*s%s%s", (int)(find_name_start(text, found) - text), text,
                                escape_path(arena, source->path), found + strlen(copy))
                 : text;
}

/* Appends the generator to the first rule, unless that is done already. */
static const char *append_generator(const struct compilation *compilation, const char *text) {
    struct arena *arena = compilation->arena;
    const char *generator = escape_path(arena, make_relative_path(arena, find_generator(arena)));
    const char *end = strchr(text, '\n'), *suffix = arena_printf(arena, " %s\n", generator);
    while (end && end > text && end[-1] == '\\')
        end = strchr(end + 1, '\n');
    if (!end || strstr(text, suffix))
        return text;
    const char *phony =
        compilation_find_option(compilation, "-MP") ? arena_printf(arena, "%s:\n", generator) : "";
    return arena_printf(arena, "%.*s%s%s%s", (int)(end - text), text, suffix, end + 1, phony);
}

static bool update_file(const struct compilation *compilation, const struct source_argument *source,
                        const char *path) {
    struct arena *arena = compilation->arena;
    const char *text = file_is_regular(path) ? file_read(arena, path, nullptr) : nullptr;
    if (!text)
        return true;
    const char *updated =
        append_generator(compilation, source->copy_path ? replace_copy(arena, source, text) : text);
    return updated == text || file_replace(arena, path, updated, strlen(updated));
}

const char *update_depfiles(const struct compilation *compilation) {
    EACH(source, compilation->sources) {
        if (!source->is_woven)
            continue;
        string_list files = list_depfile_paths(compilation, source->path);
        EACH(file, files)
            if (!update_file(compilation, source, *file))
                return *file;
    }
    return nullptr;
}
