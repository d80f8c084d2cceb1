#include "launcher/overlay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/preload/image.h"
#include "launcher/subprocess.h"
#include "support/file.h"

static const char *publish_bytes(struct arena *arena, const void *bytes, size_t size) {
    return get_descriptor_path(arena, create_memory_file(bytes, size));
}

struct overlay overlay_create(struct compilation *compilation) {
    return (struct overlay){
        .compilation = compilation,
        .library_path = publish_bytes(compilation->arena, preload_image, preload_image_size)};
}

/* `text` is nullptr for a main file that stays as it is. */
static bool add_entry(struct overlay *overlay, const char *path, const char *text,
                      size_t source_index, bool is_main_file) {
    struct arena *arena = overlay->compilation->arena;
    struct stat original;
    if (stat(path, &original) != 0)
        return false;
    struct overlay_entry entry = {.device = original.st_dev,
                                  .inode = original.st_ino,
                                  .source_index = (uint32_t)source_index,
                                  .is_main_file = is_main_file};
    if (!realpath(path, entry.original_path))
        snprintf(entry.original_path, sizeof entry.original_path, "%s", path);
    if (text) {
        int descriptor = create_memory_file(text, strlen(text));
        /* For __TIMESTAMP__ and #pragma GCC dependency. */
        futimens(descriptor, (struct timespec[]){original.st_atim, original.st_mtim});
        snprintf(entry.woven_path, sizeof entry.woven_path, "%s",
                 get_descriptor_path(arena, descriptor));
    }
    APPEND(arena, overlay->entries, entry);
    return true;
}

static bool is_variable(const char *assignment, const char *name) {
    return strncmp(assignment, name, strlen(name)) == 0 && assignment[strlen(name)] == '=';
}

char **overlay_build_environment(const struct overlay *overlay) {
    if (overlay->entries.count == 0)
        return nullptr;
    struct arena *arena = overlay->compilation->arena;
    const char *table = publish_bytes(arena, overlay->entries.items,
                                      overlay->entries.count * sizeof(struct overlay_entry));
    const char *preloaded = getenv("LD_PRELOAD");
    LIST(char *) variables = {};
    for (char **variable = environ; *variable; variable++)
        if (!is_variable(*variable, "LD_PRELOAD") &&
            !is_variable(*variable, OVERLAY_TABLE_VARIABLE))
            APPEND(arena, variables, *variable);
    APPEND(arena, variables, arena_printf(arena, OVERLAY_TABLE_VARIABLE "=%s", table));
    APPEND(
        arena, variables,
        arena_printf(arena, "LD_PRELOAD=%s %s", preloaded ? preloaded : "", overlay->library_path));
    APPEND(arena, variables, nullptr);
    return variables.items;
}

bool overlay_is_supported(const struct overlay *overlay) {
    const struct compilation *compilation = overlay->compilation;
    struct arena *arena = compilation->arena;
    string_list command = {};
    EACH(word, compilation->compiler) {
        /* It preprocesses in the client, but compiles in a server that drops LD_PRELOAD. */
        if (strcmp(path_get_file_name(*word), "sccache") == 0)
            return false;
        APPEND(arena, command, *word);
    }
    /* Preprocessing this file succeeds only if it is redirected. */
    static const char failing_text[] = "#error\n";
    const char *path = publish_bytes(arena, failing_text, strlen(failing_text));
    struct overlay probe = {.compilation = overlay->compilation,
                            .library_path = overlay->library_path};
    const char *options[] = {"-E", "-dM", "-x", "c", path};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        APPEND(arena, command, options[i]);
    return add_entry(&probe, path, "\n", 0, true) &&
           subprocess_run(arena,
                          (struct subprocess){.command = command,
                                              .environment = overlay_build_environment(&probe),
                                              .is_silent = true}) == EXIT_SUCCESS;
}

/* `records` is what locked-gen --overlay printed: pairs of a path and a text, each ending in NUL.
 */
static int add_records(struct overlay *overlay, struct source_argument *source, const char *records,
                       size_t size) {
    bool has_main_file = false;
    for (const char *path = records; path < records + size;) {
        const char *text = path + strlen(path) + 1;
        bool is_main_file = strcmp(path, source->path) == 0;
        has_main_file |= is_main_file;
        if (is_main_file && source_is_standard_input(source))
            overlay->compilation->input = create_memory_file(text, strlen(text));
        else if (!add_entry(overlay, path, text, source->index, is_main_file))
            return report_failure(EXIT_FAILURE, "read", path);
        source->is_woven = true;
        path = text + strlen(text) + 1;
    }
    if (source->is_woven && !has_main_file && !source_is_standard_input(source) &&
        !add_entry(overlay, source->path, nullptr, source->index, true))
        return report_failure(EXIT_FAILURE, "read", source->path);
    return EXIT_SUCCESS;
}

int overlay_add_source(struct overlay *overlay, struct source_argument *source) {
    struct arena *arena = overlay->compilation->arena;
    int output = create_memory_file("", 0);
    int status = compilation_run_generator(overlay->compilation, source, "--overlay", output);
    size_t size;
    const char *records = read_and_close_memory_file(arena, output, &size);
    if (status != EXIT_SUCCESS)
        return status;
    return records ? add_records(overlay, source, records, size)
                   : report_failure(EXIT_FAILURE, "read the woven text of", source->path);
}
