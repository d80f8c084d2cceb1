/* Reads files on demand, in rounds: first those that may be annotated, and then those that may
 * define a function whose result an annotated function returns. */
#include "review/predicate_check.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

#include "lexer/diagnostics.h"
#include "review/analysis/analysis.h"
#include "review/analysis/returned_callees.h"
#include "review/collect/call_cache.h"
#include "review/collect/parallel.h"
#include "review/report/report.h"
#include "support/file.h"

/* Each round scans every unread object file, so a longer chain of files reads all of them instead.
 */
constexpr unsigned MAX_SEARCH_ROUNDS = 4;

struct input {
    const struct compile_command *command;
    struct call_cache_entry cache_entry;
    struct encoded_calls calls; /* `bytes` is NULL until the file is read */
    bool is_cached;
};

typedef LIST(struct input *) input_list;

struct predicate_check {
    struct arena arena;
    const struct database *database;
    size_t jobs;
    LIST(struct input) inputs;
};

static void list_inputs(struct predicate_check *check) {
    EACH(command, check->database->commands) {
        if (command->object && !file_is_regular(command->object))
            continue;
        struct call_cache_entry entry = locate_call_cache_entry(&check->arena, command);
        struct encoded_calls calls = load_cached_calls(&check->arena, entry);
        APPEND(&check->arena, check->inputs,
               (struct input){command, entry, calls, calls.bytes != nullptr});
    }
}

/* A header edit changes the object file of only the configuration that was built, so the entries
 * of one source, which are adjacent, are valid only together. */
static void discard_stale_entries(struct predicate_check *check) {
    struct input *inputs = check->inputs.items;
    for (size_t first = 0, end = 0; first < check->inputs.count; first = end) {
        const char *name = inputs[first].command->name;
        bool is_stale = false;
        while (end < check->inputs.count && strcmp(inputs[end].command->name, name) == 0)
            is_stale |= !inputs[end++].is_cached;
        for (size_t i = first; is_stale && i < end; i++)
            inputs[i] = (struct input){inputs[i].command, inputs[i].cache_entry, {}, false};
    }
}

/* Woven code calls the runtime, also from a .c file that the source includes. */
static bool may_be_annotated(const struct compile_command *command) {
    static const char prefix[] = "locked_";
    struct arena scratch = {};
    size_t size;
    const char *bytes = command->object ? file_read(&scratch, command->object, &size) : nullptr;
    bool is_found = !bytes || memmem(bytes, size, prefix, strlen(prefix));
    arena_free(&scratch);
    return is_found;
}

/* ELF terminates each name, but may store one as the suffix of another. */
static bool contains_elf_name(const char *bytes, size_t size, string_list sorted_names) {
    bool is_initial[UCHAR_MAX + 1] = {};
    EACH(name, sorted_names)
        is_initial[(unsigned char)**name] = true;
    for (const char *at = bytes; at < bytes + size; at++)
        if (is_initial[(unsigned char)*at] && FIND(&at, sorted_names, compare_leading_strings))
            return true;
    return false;
}

/* Searches the object file, since a macro or an included file can hide a name from the source. */
static bool may_define_any(const struct compile_command *command, string_list sorted_names) {
    struct arena scratch = {};
    size_t size;
    const char *bytes = file_read(&scratch, command->object, &size);
    bool is_found = !bytes;
    if (bytes && text_starts_with(bytes, ELFMAG))
        is_found = contains_elf_name(bytes, size, sorted_names);
    else /* LLVM bitcode does not terminate its names */
        EACH(name, sorted_names)
            is_found = is_found || memmem(bytes, size, *name, strlen(*name));
    arena_free(&scratch);
    return is_found;
}

static input_list select_annotated(struct predicate_check *check) {
    input_list selected = {};
    EACH(input, check->inputs)
        if (!input->calls.bytes && may_be_annotated(input->command))
            APPEND(&check->arena, selected, input);
    return selected;
}

/* The unread files that may define one of `names`, or all of them if `names` is nullptr. */
static input_list select_unread(struct predicate_check *check, const string_list *names) {
    input_list selected = {};
    EACH(input, check->inputs)
        if (!input->calls.bytes && (!names || may_define_any(input->command, *names)))
            APPEND(&check->arena, selected, input);
    return selected;
}

static input_list select_callees(struct predicate_check *check, struct program *program,
                                 unsigned round) {
    struct returned_callees callees = list_returned_callees(program);
    input_list selected = callees.external_names.count > 0
                              ? select_unread(check, &callees.external_names)
                              : (input_list){};
    bool needs_all = callees.has_indirect || (selected.count > 0 && round > MAX_SEARCH_ROUNDS);
    return needs_all ? select_unread(check, nullptr) : selected;
}

/* The compiler accepted a file that has an object file, so its errors must not stop the build.
 * Returns false after printing those of another file. */
static bool store_summary(struct arena *arena, struct input *input, struct file_summary *file) {
    input->calls = encode_calls(arena, file);
    input->is_cached = false;
    if (file->is_complete) {
        store_cached_calls(input->cache_entry, input->calls);
    } else if (input->command->object) {
        diagnostic_print(stderr, nullptr, 0, "warning",
                         arena_printf(arena,
                                      "%s cannot be read completely, so a predicate in it may be "
                                      "missed; locked-gen --report prints the cause",
                                      file->name));
    } else {
        fputs(file->errors, stderr);
        return false;
    }
    return true;
}

static bool read_inputs(struct predicate_check *check, input_list inputs) {
    if (inputs.count == 0)
        return true;
    struct database subset = {.root = check->database->root, .build = check->database->build};
    EACH(input, inputs)
        APPEND(&check->arena, subset.commands, *(*input)->command);
    file_list files = collect_files(&check->arena, &subset, check->jobs);
    bool has_errors = false;
    EACH(file, files) {
        has_errors |= !store_summary(&check->arena, inputs.items[file - files.items], file);
        arena_free(&file->arena);
    }
    if (has_errors)
        diagnostic_print(stderr, nullptr, 0, "error",
                         "cannot check whether an annotated function without fail= returns the "
                         "result of a predicate, because some files have errors");
    return !has_errors;
}

/* Linking changes the summaries, so each round decodes its own. */
static void build_program(const struct predicate_check *check, struct program *program) {
    EACH(input, check->inputs)
        if (input->calls.bytes)
            APPEND(&program->arena, program->files,
                   (struct file_summary){.name = input->command->name,
                                         .link_target = input->command->link_target});
    struct file_summary *file = program->files.items;
    EACH(input, check->inputs)
        if (input->calls.bytes)
            decode_calls(input->calls, file++);
    analyze_predicates(program);
}

static input_list select_cached(struct predicate_check *check) {
    input_list selected = {};
    EACH(input, check->inputs)
        if (input->is_cached)
            APPEND(&check->arena, selected, input);
    return selected;
}

static bool run_rounds(struct predicate_check *check) {
    input_list pending = select_annotated(check);
    for (unsigned round = 1; read_inputs(check, pending); round++) {
        struct program program = {};
        build_program(check, &program);
        struct report report = make_report(&program.arena, &program);
        bool has_passed = report.finding_counts[GROUP_ERROR] == 0;
        pending = select_callees(check, &program, round);
        /* The object file of another configuration or an excluded target can be older than a
         * header, so an error must not depend on the cache. */
        if (pending.count == 0 && !has_passed)
            pending = select_cached(check);
        if (pending.count == 0)
            write_findings(stderr, &report);
        free_program(&program);
        if (pending.count == 0)
            return has_passed;
    }
    return false;
}

bool check_predicates(const struct database *database, size_t jobs) {
    struct predicate_check check = {.database = database, .jobs = jobs};
    list_inputs(&check);
    discard_stale_entries(&check);
    bool has_passed = run_rounds(&check);
    arena_free(&check.arena);
    return has_passed;
}
