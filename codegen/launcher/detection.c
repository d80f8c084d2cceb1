/* Follows every #include through the project's own directories, whatever #if surrounds it. */
#include "launcher/detection.h"

#include <ctype.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "annotation/schema.h"
#include "lexer/source.h"
#include "support/file.h"
#include "support/sorted_list.h"

struct detector {
    struct arena arena;
    const char *main_name;
    bool includes_blocks;
    string_list user_directories;
    string_list system_directories; /* searched only for .c files */
    string_list pending_paths;      /* the main file comes first */
    void *visited;                  /* a tsearch() tree of include names and file identities */
    string_list macro_definitions;
    string_list computing_directories; /* of the files that hold an `#include MACRO` */
};

static bool is_identifier_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

/* Skips blanks, line splices and comments. */
static const char *skip_blanks(const char *at) {
    for (const char *end;;) {
        at += strspn(at, " \t\r");
        if (at[0] == '\\' && (at[1] == '\n' || at[1] == '\r'))
            at += at[1] == '\r' && at[2] == '\n' ? 3 : 2;
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")))
            at = end + 2;
        else
            return at;
    }
}

/* Avoids tokenizing most files: many licences say "NOT LIMITED TO". */
static bool contains_call(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++) {
        const char *next = skip_blanks(at + strlen(name));
        next += strspn(next, " \t\r\n");
        if ((at == text || !is_identifier_character(at[-1])) && (*next == '(' || *next == '/'))
            return true;
    }
    return false;
}

static bool contains_annotation(struct arena *arena, const char *text, size_t size) {
    bool has_call = false;
    for (enum kind_id kind = 0; kind < KIND_COUNT && !has_call; kind++)
        has_call = contains_call(text, annotation_kinds[kind].name);
    if (!has_call)
        return false;
    for (const struct token *token = source_create(arena, "", text, size)->tokens;
         token->kind != TOKEN_END; token++)
        if (find_kind(token->text) != KIND_COUNT && token_is(token + 1, "("))
            return true;
    return false;
}

/* Returns whether `key` is new. */
static bool mark_visited(struct detector *detector, const char *key) {
    const char *const *node = tsearch(key, &detector->visited, compare_strings);
    return node && *node == key;
}

/* One file may be linked into two directories, where its own includes resolve differently. */
static void enqueue_file(struct detector *detector, const char *path) {
    struct arena *arena = &detector->arena;
    struct stat file, directory;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
        stat(path_join(arena, path_get_directory(arena, path), "."), &directory) == 0 &&
        mark_visited(detector, arena_printf(arena, "\n%ju %ju %ju", (uintmax_t)file.st_dev,
                                            (uintmax_t)file.st_ino, (uintmax_t)directory.st_ino)))
        APPEND(arena, detector->pending_paths, path);
}

/* Takes every match in the search path, which covers #include_next. `directory` may be nullptr. */
static void enqueue_include(struct detector *detector, const char *directory, const char *name) {
    struct arena *arena = &detector->arena;
    if (directory)
        enqueue_file(detector, path_join(arena, directory, name));
    if (!mark_visited(detector, name))
        return;
    EACH(searched, detector->user_directories)
        enqueue_file(detector, path_join(arena, *searched, name));
    if (is_c_file_name(name))
        EACH(searched, detector->system_directories)
            enqueue_file(detector, path_join(arena, *searched, name));
}

/* `operand` starts with a quote or an angle bracket. */
static void enqueue_operand(struct detector *detector, const char *directory, const char *operand) {
    bool is_quoted = *operand == '"';
    size_t length = strcspn(operand + 1, is_quoted ? "\"\n" : ">\n");
    enqueue_include(detector, is_quoted ? directory : nullptr,
                    arena_copy(&detector->arena, operand + 1, length));
}

/* What follows the directive name at `at`, or nullptr if that is not `name`. */
static const char *match_directive(const char *at, const char *name) {
    size_t length = strlen(name);
    return strncmp(at, name, length) == 0 && !is_identifier_character(at[length])
               ? skip_blanks(at + length)
               : nullptr;
}

static void read_directives(struct detector *detector, const char *path, const char *text) {
    struct arena *arena = &detector->arena;
    const char *directory = path_get_directory(arena, path);
    for (const char *at = text, *operand; (at = strchr(at, '#'));) {
        at = skip_blanks(at + 1);
        if ((operand = match_directive(at, "include")) ||
            (operand = match_directive(at, "include_next"))) {
            if (*operand == '"' || *operand == '<')
                enqueue_operand(detector, directory, operand);
            else if (is_identifier_character(*operand))
                APPEND(arena, detector->computing_directories, directory);
        } else if ((operand = match_directive(at, "define"))) {
            const char *end = strchrnul(operand, '\n');
            while (*end && (end[-1] == '\\' || (end[-1] == '\r' && end[-2] == '\\')))
                end = strchrnul(end + 1, '\n');
            if (memchr(operand, '.', (size_t)(end - operand)))
                APPEND(arena, detector->macro_definitions,
                       arena_copy(arena, operand, (size_t)(end - operand)));
        }
    }
}

static bool mentions_c_file(const char *text) {
    for (const char *at = text; (at = strstr(at, ".c")); at++)
        if (!is_identifier_character(at[2]))
            return true;
    return false;
}

/* `#include MACRO` may name any header that a macro definition names. Returns whether it may name a
 * .c file, which only the generator can resolve. */
static bool resolve_computed_includes(struct detector *detector) {
    EACH(directory, detector->computing_directories) {
        EACH(definition, detector->macro_definitions) {
            if (mentions_c_file(*definition))
                return true;
            const char *operand = strpbrk(*definition, "\"<");
            if (operand)
                enqueue_operand(detector, *directory, operand);
        }
    }
    return false;
}

static void append_path_variable(struct arena *arena, string_list *directories, const char *name) {
    const char *value = getenv(name);
    for (char *rest = value ? arena_copy(arena, value, strlen(value)) : nullptr; rest;)
        APPEND(arena, *directories, strsep(&rest, ":"));
}

static void read_options(struct detector *detector, argument_list arguments) {
    struct arena *arena = &detector->arena;
    const char *prefix = "";
    EACH(argument, arguments) {
        if (argument_is(argument, "-I") || argument_is(argument, "-iquote"))
            APPEND(arena, detector->user_directories, argument->value);
        else if (argument_is(argument, "-isystem") || argument_is(argument, "-idirafter"))
            APPEND(arena, detector->system_directories, argument->value);
        else if (argument_is(argument, "-iprefix"))
            prefix = argument->value;
        else if (argument_starts_with(argument, "-iwithprefix"))
            APPEND(arena, detector->user_directories,
                   arena_printf(arena, "%s%s", prefix, argument->value));
        else if (argument_is(argument, "-D"))
            APPEND(arena, detector->macro_definitions, argument->value);
    }
}

static void enqueue_forced_includes(struct detector *detector, argument_list arguments) {
    EACH(argument, arguments)
        if (argument_is(argument, "-include"))
            enqueue_include(detector, "", argument->value);
}

static bool contains_block(const char *text) {
    return contains_call(text, "LOCKED_BLOCK") && !strstr(text, "#define LOCKED_BLOCK_H\n");
}

/* Returns whether the pending file at `index` holds an annotation, or a block if those count. */
static bool read_pending_file(struct detector *detector, size_t index) {
    const char *path = detector->pending_paths.items[index];
    struct arena scratch = {};
    size_t size;
    const char *text = file_read(&scratch, path, &size);
    bool is_annotated =
        text &&
        (((index == 0 || is_c_file_name(path)) && contains_annotation(&scratch, text, size)) ||
         (detector->includes_blocks && contains_block(text)));
    if (text && !is_annotated)
        read_directives(detector, index == 0 ? detector->main_name : path, text);
    arena_free(&scratch);
    return is_annotated;
}

static bool search_files(struct detector *detector) {
    for (size_t index = 0; index < detector->pending_paths.count; index++)
        if (read_pending_file(detector, index) ||
            (index + 1 == detector->pending_paths.count && resolve_computed_includes(detector)))
            return true;
    return false;
}

static bool search_source(argument_list arguments, const char *path, const char *name,
                          bool includes_blocks) {
    struct detector detector = {.main_name = name, .includes_blocks = includes_blocks};
    struct arena *arena = &detector.arena;
    argument_list forwarded = command_list_forwarded(arena, arguments);
    read_options(&detector, arguments);
    read_options(&detector, forwarded);
    append_path_variable(arena, &detector.user_directories, "CPATH");
    append_path_variable(arena, &detector.system_directories, "C_INCLUDE_PATH");
    enqueue_file(&detector, path);
    bool is_found = false;
    if (detector.pending_paths.count > 0) {
        enqueue_forced_includes(&detector, arguments);
        enqueue_forced_includes(&detector, forwarded);
        is_found = search_files(&detector);
    }
    free_tree(detector.visited);
    arena_free(arena);
    return is_found;
}

bool detect_annotations(argument_list arguments, const char *path, const char *name) {
    return search_source(arguments, path, name, false);
}

bool detect_guards(argument_list arguments, const char *path, const char *name) {
    return search_source(arguments, path, name, true);
}
