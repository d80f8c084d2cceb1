#include "review/collect/compile_database.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "compiler/command_line.h"
#include "lexer/source.h"
#include "review/model/summary.h"
#include "support/file.h"

static const char *resolve_path(struct arena *arena, const char *path) {
    char *real = realpath(path, nullptr);
    const char *copy = arena_printf(arena, "%s", real ? real : path);
    free(real);
    return copy;
}

const char *resolve_directory(struct arena *arena, const char *path) {
    return path_join(arena, resolve_path(arena, *path ? path : "."), "");
}

/* The rest of a path inside the directory, or NULL. */
static const char *get_relative_path(const char *directory, const char *path) {
    return strncmp(path, directory, strlen(directory)) == 0 ? path + strlen(directory) : nullptr;
}

const char *database_get_file_name(struct arena *arena, const struct database *database,
                                   const char *path) {
    path = resolve_path(arena, path);
    const char *in_root = get_relative_path(database->root, path),
               *in_build = get_relative_path(database->build, path);
    if (in_build && !get_relative_path(database->build, database->root))
        return path_join(arena, "_build", in_build);
    return in_root ? in_root : path_join(arena, "_outside", path_get_file_name(path));
}

/* Builds write paths and flags byte for byte, but jansson accepts only UTF-8. So each byte above
 * 127 passes through it as U+0001 and two hexadecimal digits. */
static const char *escape_bytes(struct arena *arena, const char *text, size_t *size) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    for (size_t i = 0; i < *size; i++)
        if ((unsigned char)text[i] > 127)
            fprintf(out, "\\u0001%02x", (unsigned char)text[i]);
        else
            putc_unlocked(text[i], out);
    const char *escaped = string_builder_close(&builder, arena);
    *size = builder.size;
    return escaped;
}

/* Reverses escape_bytes(). */
static const char *copy_string(struct arena *arena, const json_t *value) {
    if (!json_is_string(value))
        return nullptr;
    char *copy = arena_alloc(arena, json_string_length(value) + 1), *next = copy;
    for (const char *text = json_string_value(value); *text; text++, next++) {
        *next = *text;
        if (*text == '\1' && text[1] && text[2]) {
            *next = (char)strtol((char[]){text[1], text[2], '\0'}, nullptr, 16);
            text += 2;
        }
    }
    return copy;
}

static string_list get_command_words(struct arena *arena, const json_t *entry) {
    const json_t *arguments = json_object_get(entry, "arguments");
    const char *command = copy_string(arena, json_object_get(entry, "command"));
    if (!arguments && command)
        return command_split(arena, command);
    string_list words = {};
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *word = copy_string(arena, json_array_get(arguments, i));
        if (!word)
            return (string_list){};
        APPEND(arena, words, word);
    }
    return words;
}

/* CMake puts a target's objects under CMakeFiles/NAME.dir or .o/HASH, and Meson under NAME.p. */
static const char *get_link_target(struct arena *arena, const char *object) {
    const char *start = strstr(object, "CMakeFiles/");
    const char *end = strstr(start ? start : object, ".dir/");
    if (!end && (start = strstr(object, ".o/")) && (start == object || start[-1] == '/'))
        end = strchr(start + strlen(".o/"), '/');
    if (!end)
        end = strstr(object, ".p/");
    return end ? arena_copy(arena, object, (size_t)(end - object))
               : path_get_directory(arena, object);
}

/* Returns whether the command compiles C. */
static bool read_words(struct arena *arena, string_list words, struct compile_command *command) {
    const char *extension = strrchr(path_get_file_name(command->path), '.'), *object = "";
    bool is_c = extension && strcmp(extension, ".c") == 0;
    words = command_expand(arena, command->directory, words);
    size_t count = 0;
    while (count < words.count && words.items[count][0] != '-' &&
           strcmp(path_get_file_name(words.items[count]), path_get_file_name(command->path)) != 0)
        count++;
    count = command_count_compiler_words(words, count);
    for (size_t i = 0; i < words.count; i++)
        if (i < count)
            APPEND(arena, command->compiler, words.items[i]);
        else
            APPEND(arena, command->flags, words.items[i]);
    argument_list arguments = command_parse(arena, command->flags);
    EACH(argument, arguments) {
        if (argument_is(argument, "-x") && strcmp(argument->value, "none") != 0)
            is_c = strcmp(argument->value, "c") == 0;
        else if (argument_is(argument, "-o"))
            object = argument->value;
    }
    command->object = *object ? path_join(arena, command->directory, object) : nullptr;
    command->link_target = path_join(arena, command->directory, get_link_target(arena, object));
    return is_c && command->compiler.count > 0;
}

static bool is_selected(const struct compile_command *command, string_list targets) {
    EACH(target, targets)
        if (strcmp(path_get_file_name(command->link_target), *target) == 0)
            return true;
    return targets.count == 0;
}

static const char *read_entries(struct arena *arena, const json_t *entries, string_list targets,
                                struct database *database) {
    if (!json_is_array(entries))
        return "it is not a list of commands";
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *directory = copy_string(arena, json_object_get(entry, "directory"));
        const char *file = copy_string(arena, json_object_get(entry, "file"));
        string_list words = get_command_words(arena, entry);
        if (!directory || !file || words.count == 0)
            return arena_printf(
                arena, "entry %zu needs \"directory\", \"file\", and \"command\" or \"arguments\"",
                i + 1);
        struct compile_command command = {.directory =
                                              path_join(arena, database->build, directory)};
        command.path = path_join(arena, command.directory, file);
        command.real_path = resolve_path(arena, command.path);
        bool is_c = read_words(arena, words, &command);
        if (!is_selected(&command, targets))
            continue;
        if (is_c)
            APPEND(arena, database->commands, command);
        else
            database->has_other_languages = true;
    }
    return nullptr;
}

static const char *get_cmake_source_directory(struct arena *arena, const char *build) {
    static const char setting[] = "\nCMAKE_HOME_DIRECTORY:INTERNAL=";
    const char *cache = file_read(arena, path_join(arena, build, "CMakeCache.txt"), nullptr);
    const char *found = cache ? strstr(cache, setting) : nullptr;
    if (!found)
        return nullptr;
    found += strlen(setting);
    return arena_copy(arena, found, strcspn(found, "\r\n"));
}

/* The deepest directory with every source that is outside the build directory. A database that has
 * none of those stands at the top of its sources. */
static const char *find_common_directory(struct arena *arena, const struct database *database) {
    const char *directory = nullptr;
    EACH(command, database->commands) {
        if (get_relative_path(database->build, command->real_path))
            continue;
        if (!directory)
            directory = path_get_directory(arena, command->real_path);
        while (!get_relative_path(directory, command->real_path))
            directory =
                path_get_directory(arena, arena_copy(arena, directory, strlen(directory) - 1));
    }
    return directory ? directory : database->build;
}

static int compare_commands(const void *left, const void *right) {
    const struct compile_command *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = strcmp(a->link_target, b->link_target);
    return order ? order : strcmp(a->real_path, b->real_path);
}

static const char *read_file(struct arena *arena, const char *path, string_list targets,
                             struct database *database) {
    size_t size;
    const char *text = file_read(arena, path, &size);
    if (!text)
        return arena_printf(
            arena,
            "%s; give -p the build directory, and have the build write this file, as "
            "CMake does with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            strerror(errno));
    size_t mark = get_byte_order_mark_size(text, size);
    size -= mark;
    text = escape_bytes(arena, text + mark, &size);
    json_error_t syntax_error;
    json_t *entries = json_loadb(text, size, 0, &syntax_error);
    const char *error =
        entries ? read_entries(arena, entries, targets, database)
                : arena_printf(arena, "line %d: %s", syntax_error.line, syntax_error.text);
    json_decref(entries);
    return error;
}

static const char *read_database(struct arena *arena, const struct database_request *request,
                                 struct database *database) {
    const char *path = file_is_regular(request->path)
                           ? request->path
                           : path_join(arena, request->path, "compile_commands.json");
    database->build = resolve_directory(arena, path_get_directory(arena, path));
    const char *error = read_file(arena, path, request->targets, database);
    if (!error && database->commands.count == 0 &&
        !(request->accepts_other_languages && database->has_other_languages))
        error = request->targets.count ? "it has no C file for these targets" : "it has no C file";
    return error ? arena_printf(arena, "cannot use %s: %s", path, error) : nullptr;
}

static void add_sources(struct arena *arena, const struct database_request *request,
                        struct database *database) {
    database->build = resolve_directory(arena, ".");
    struct compile_command command = {.directory = database->build,
                                      .link_target = database->build,
                                      .compiler = request->compiler,
                                      .flags = command_expand(arena, nullptr, request->flags)};
    if (command.compiler.count == 0)
        APPEND(arena, command.compiler, "cc");
    EACH(source, request->sources) {
        command.path = path_join(arena, command.directory, *source);
        command.real_path = resolve_path(arena, command.path);
        APPEND(arena, database->commands, command);
    }
}

const char *database_read(struct arena *arena, const struct database_request *request,
                          struct database *database) {
    *database = (struct database){};
    const char *error = nullptr;
    if (request->path)
        error = read_database(arena, request, database);
    else
        add_sources(arena, request, database);
    if (error)
        return error;

    const char *root =
        request->root ? request->root : get_cmake_source_directory(arena, database->build);
    database->root = resolve_directory(arena, root ? root : find_common_directory(arena, database));
    if (request->root && access(database->root, F_OK) != 0)
        return arena_printf(arena, "cannot use --root=%s: %s", root, strerror(errno));
    EACH(command, database->commands)
        command->name = database_get_file_name(arena, database, command->path);
    SORT(database->commands, compare_commands);
    return nullptr;
}
