#include "review/collect/project_files.h"

#include <search.h>
#include <string.h>

#include "support/file.h"

struct cached_name {
    const char *path, *name;
};

static struct arena *get_arena(const struct project_files *files) {
    return &files->parse->unit->arena;
}

bool is_libclang_header(const char *path) {
    return strstr(path, "/lib/clang/") || strstr(path, "/include/clang/");
}

static bool is_system_path(const struct project_files *files, const char *path) {
    EACH(directory, files->system_directories)
        if (text_starts_with(path, *directory))
            return true;
    return is_libclang_header(path) || text_starts_with(path, VIRTUAL_DIRECTORY "/");
}

static const char *make_name(const struct project_files *files, const char *spelling) {
    if (!*spelling || *spelling == '<') /* <built-in> and <command-line> */
        return nullptr;
    struct arena *arena = get_arena(files);
    const char *path = path_join(arena, files->command->directory, spelling);
    bool is_library = files->library_directory && text_starts_with(path, files->library_directory);
    if (strcmp(path, files->command->path) != 0 && (is_library || is_system_path(files, path)))
        return nullptr;
    return database_get_file_name(arena, files->database, path);
}

static int compare_cached_names(const void *left, const void *right) {
    const struct cached_name *a = left, *b = right;
    return strcmp(a->path, b->path);
}

const char *get_project_file_name(struct project_files *files, const char *path) {
    struct cached_name **found =
        tfind(&(struct cached_name){.path = path}, &files->names, compare_cached_names);
    if (found)
        return (*found)->name;
    struct cached_name *entry = arena_alloc(get_arena(files), sizeof *entry);
    entry->path = arena_copy(get_arena(files), path, strlen(path));
    entry->name = make_name(files, entry->path);
    tsearch(entry, &files->names, compare_cached_names);
    return entry->name;
}

struct location get_presumed_location(struct project_files *files, CXSourceLocation location) {
    CXString path;
    struct location result = {};
    clang_getPresumedLocation(location, &path, &result.line, nullptr);
    result.file = get_project_file_name(files, clang_getCString(path));
    clang_disposeString(path);
    return result;
}

static void find_library_directory(CXFile file, CXSourceLocation *, unsigned, CXClientData data) {
    struct project_files *files = data;
    struct arena *arena = get_arena(files);
    const char *path = parse_copy_string(files->parse, clang_getFileName(file));
    const char *suffix = strstr(path, "/locked/base.h");
    if (suffix && strcmp(suffix, "/locked/base.h") == 0)
        files->library_directory =
            path_get_directory(arena, path_join(arena, files->command->directory, path));
}

/* gcc spells its headers by their real paths, and libclang as the search list has them. */
static void add_system_directory(struct project_files *files, const char *directory) {
    struct arena *arena = get_arena(files);
    const char *real_path = resolve_directory(arena, directory), *root = files->database->root;
    if (text_starts_with(real_path, root) && strcmp(root, "/") != 0)
        return;
    APPEND(arena, files->system_directories, real_path);
    APPEND(arena, files->system_directories, path_join(arena, directory, ""));
}

struct project_files open_project_files(const struct parse *parse, const struct database *database,
                                        const struct compile_command *command,
                                        const struct toolchain *toolchain) {
    struct project_files files = {
        .parse = parse, .database = database, .command = command, .toolchain = toolchain};
    EACH(directory, toolchain->include_directories)
        add_system_directory(&files, *directory);
    clang_getInclusions(parse->translation, find_library_directory, &files);
    return files;
}

void close_project_files(struct project_files *files) {
    free_tree(files->names);
}
