#include "launcher/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/subprocess.h"
#include "support/file.h"

/* A directory of its own keeps other headers away from the copy. Beside the output, its name is the
 * same in every build, as compiler caches and reproducible builds need. */
static const char *create_directory(const struct compilation *compilation) {
    struct arena *arena = compilation->arena;
    const char *output = compilation->output;
    if (output && strcmp(output, "-") != 0 && strncmp(output, "/dev/", strlen("/dev/")) != 0) {
        for (unsigned number = 1;; number++) {
            const char *directory = arena_printf(arena, "%s.woven%u", output, number);
            if (mkdir(directory, 0777) == 0)
                return directory;
            if (errno != EEXIST)
                break;
        }
    }
    const char *temporary = getenv("TMPDIR");
    return mkdtemp(
        arena_printf(arena, "%s/locked-cc.XXXXXX", temporary && *temporary ? temporary : P_tmpdir));
}

int copy_create(const struct compilation *compilation, struct source_argument *source) {
    struct arena *arena = compilation->arena;
    source->copy_directory = create_directory(compilation);
    if (!source->copy_directory)
        return report_failure(EXIT_FAILURE, "create a directory for the copy of", source->path);
    /* The same name, because the compiler derives the names of its outputs from it. */
    const char *copy = path_join(arena, source->copy_directory, path_get_file_name(source->path));
    int status =
        compilation_run_generator(compilation, source, arena_printf(arena, "--output=%s", copy), 0);
    struct stat original;
    if (file_is_regular(copy) && stat(source->path, &original) == 0) {
        source->copy_path = copy;
        source->is_woven = true;
        /* For __TIMESTAMP__, and for caches that distrust a file which has just changed. */
        utimensat(AT_FDCWD, copy, (struct timespec[]){original.st_atim, original.st_mtim}, 0);
    }
    return status;
}

/* `path` after the last matching -ffile-prefix-map or `option`. */
static const char *apply_prefix_maps(const struct compilation *compilation, const char *option,
                                     const char *path) {
    const char *mapped = path;
    EACH(argument, compilation->arguments) {
        if (!argument_starts_with(argument, option) &&
            !argument_starts_with(argument, "-ffile-prefix-map="))
            continue;
        const char *prefix = strchr(argument->word, '=') + 1, *end = strrchr(prefix, '=');
        if (end && strncmp(path, prefix, (size_t)(end - prefix)) == 0)
            mapped = arena_printf(compilation->arena, "%s%s", end + 1, path + (end - prefix));
    }
    return mapped;
}

/* #line renames everything but the compilation unit in debug information and __BASE_FILE__. */
static void append_prefix_maps(const struct compilation *compilation, string_list *command,
                               const struct source_argument *source) {
    static const char *const options[] = {"-fdebug-prefix-map=", "-fmacro-prefix-map="};
    struct arena *arena = compilation->arena;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *target =
            apply_prefix_maps(compilation, options[i], path_get_directory(arena, source->path));
        if (!strchr(source->copy_directory, '=') && !strchr(target, '='))
            APPEND(arena, *command,
                   arena_printf(arena, "%s%s/=%s", options[i], source->copy_directory, target));
    }
}

string_list copy_build_command(const struct compilation *compilation) {
    string_list command = {};
    for (size_t i = 0; i < compilation->words.count; i++) {
        const char *word = compilation->words.items[i];
        EACH(source, compilation->sources)
            if (source->copy_path && source->index == i)
                word = source->copy_path;
        APPEND(compilation->arena, command, word);
    }
    EACH(source, compilation->sources)
        if (source->copy_path)
            append_prefix_maps(compilation, &command, source);
    return command;
}

void copy_remove(const struct source_argument *source) {
    if (source->copy_path)
        unlink(source->copy_path);
    if (source->copy_directory)
        rmdir(source->copy_directory);
}
