/* locked-gen: weaves a C file, or reports on the annotations of a build. */
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "check/loader.h"
#include "emit/emit.h"
#include "review/output_directory.h"
#include "review/review.h"
#include "support/file.h"

constexpr int EXIT_USAGE = 2;

static const char usage[] =
    "Usage: locked-gen [OPTION]... FILE [-- COMPILER_FLAG...]\n"
    "  or:  locked-gen --report -p BUILD_DIR [OPTION]...\n"
    "  or:  locked-gen --review=DIR -p BUILD_DIR [OPTION]...\n"
    "  or:  locked-gen --check-predicates -p BUILD_DIR [OPTION]...\n"
    "  or:  locked-gen --check-predicates [OPTION]... FILE... [-- COMPILER_FLAG...]\n"
    "Weave the annotations of a C file and print the result, or review a whole build.\n"
    "\n"
    "  -o, --output=FILE    write to FILE, which then compiles from any directory\n"
    "      --compiler=WORD  take the target, macros and system headers from this compiler;\n"
    "                       repeat it for a command of several words\n"
    "      --if-annotated   write nothing for a file without annotations\n"
    "      --overlay        for locked-cc: print the path and woven text of FILE and of each .c\n"
    "                       file that it includes, if annotated, each followed by a NUL\n"
    "      --diff           show only what weaving changes\n"
    "      --check          write nothing, and fail if the output file or directory is stale\n"
    "\n"
    "      --report         list every annotation, and fail on a possible deadlock or conflict\n"
    "      --review=DIR     write the report in every format, and the woven files, to DIR\n"
    "      --check-predicates\n"
    "                       only fail on a refusal of -1 that would read as true\n"
    "      --strict         also fail on warnings, and on code that is not followed\n"
    "  -p, --build=DIR      the directory of compile_commands.json\n"
    "      --format=FORMAT  text, json, html or sarif; by default the output's extension\n"
    "      --root=DIR       name files relative to DIR; by default the top of the sources\n"
    "      --target=NAME    take only the files of this CMake target; may be repeated\n"
    "  -j, --jobs=COUNT     read COUNT files at once; by default one for each processor\n"
    "\n"
    "  -h, --help           show this help\n"
    "      --version        show the version\n";

struct invocation {
    struct arena arena;
    const char *input, *output;
    string_list compiler, flags;
    bool only_if_annotated, only_check, prints_diff, prints_report, prints_overlay;
    bool checks_predicates;
    struct review_request review;
};

static int print_error(int status, const char *message) {
    diagnostic_print(stderr, nullptr, 0, "error", message);
    if (status == EXIT_USAGE)
        fputs("Try 'locked-gen --help'.\n", stderr);
    return status;
}

/* Returns whether the option is one of these. */
static bool read_review_option(struct invocation *invocation, int option) {
    struct review_request *review = &invocation->review;
    char *end;
    switch (option) {
    case 'D':
        return invocation->prints_diff = true;
    case 'K':
        return invocation->only_check = true;
    case 'R':
        return invocation->prints_report = true;
    case 'W':
        review->directory = optarg;
        return invocation->prints_report = true;
    case 'P':
        return invocation->checks_predicates = true;
    case 'p':
        review->database.path = optarg;
        return true;
    case 'S':
        return review->is_strict = true;
    case 'F':
        review->format = optarg;
        return true;
    case 'O':
        review->database.root = optarg;
        return true;
    case 'T':
        APPEND(&invocation->arena, review->database.targets, optarg);
        return true;
    case 'j':
        review->jobs = strtol(optarg, &end, 10);
        if (*end || review->jobs < 1)
            review->jobs = -1;
        return true;
    default:
        return false;
    }
}

static const char *find_predicate_usage_error(const struct invocation *invocation, int file_count) {
    const struct review_request *review = &invocation->review;
    if (invocation->output || invocation->only_if_annotated || invocation->only_check ||
        invocation->prints_diff || invocation->prints_report || invocation->prints_overlay ||
        review->format || review->is_strict)
        return "--check-predicates writes no output, and goes with no other mode";
    if (review->database.path ? file_count || invocation->flags.count || invocation->compiler.count
                              : file_count == 0 || review->database.targets.count)
        return "--check-predicates takes either -p BUILD_DIR and --target, or C files, --compiler "
               "and flags";
    return nullptr;
}

/* Why the options are incompatible, or nullptr. */
static const char *find_usage_error(const struct invocation *invocation, int file_count) {
    const struct review_request *review = &invocation->review;
    if (review->jobs < 0)
        return "--jobs needs a positive number";
    if (invocation->checks_predicates)
        return find_predicate_usage_error(invocation, file_count);
    if (invocation->only_check && !invocation->output && !review->directory)
        return "--check needs the copy to compare with; give it as -o FILE or --review=DIR";
    if (invocation->prints_overlay &&
        (invocation->output || invocation->prints_diff || invocation->prints_report))
        return "--overlay goes with neither -o, --diff, --report nor --review";
    if (!invocation->prints_report) {
        if (review->database.path || review->database.root || review->database.targets.count ||
            review->format || review->jobs || review->is_strict)
            return "-p, -j, --format, --root, --strict and --target go with --report or --review; "
                   "compiler flags go after --";
        return file_count == 1 ? nullptr : "give one C file";
    }
    if (!review->database.path)
        return "give the build directory as -p BUILD_DIR";
    if (file_count || invocation->flags.count || invocation->compiler.count ||
        invocation->prints_diff || invocation->only_if_annotated)
        return "a report takes its files and flags from the build; give no file, flag or option "
               "for one";
    if (review->directory && (!*review->directory || invocation->output || review->format))
        return "--review=DIR needs a directory, and writes every format there without -o or "
               "--format";
    if (review->format && !review_is_known_format(review->format))
        return "--format is text, json, html or sarif";
    return nullptr;
}

/* Returns an exit status, or -1 to continue. */
static int read_arguments(struct invocation *invocation, int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, nullptr, 'o'},
                                            {"compiler", required_argument, nullptr, 'C'},
                                            {"if-annotated", no_argument, nullptr, 'A'},
                                            {"overlay", no_argument, nullptr, 'L'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"version", no_argument, nullptr, 'V'},
                                            {"diff", no_argument, nullptr, 'D'},
                                            {"check", no_argument, nullptr, 'K'},
                                            {"report", no_argument, nullptr, 'R'},
                                            {"review", required_argument, nullptr, 'W'},
                                            {"check-predicates", no_argument, nullptr, 'P'},
                                            {"build", required_argument, nullptr, 'p'},
                                            {"format", required_argument, nullptr, 'F'},
                                            {"root", required_argument, nullptr, 'O'},
                                            {"target", required_argument, nullptr, 'T'},
                                            {"jobs", required_argument, nullptr, 'j'},
                                            {"strict", no_argument, nullptr, 'S'},
                                            {nullptr, 0, nullptr, 0}};
    int option_count = 1;
    while (option_count < argc && strcmp(argv[option_count], "--") != 0)
        option_count++;
    for (int i = option_count + 1; i < argc; i++)
        APPEND(&invocation->arena, invocation->flags, argv[i]);

    for (int option;
         (option = getopt_long(option_count, argv, "o:p:j:h", options, nullptr)) != -1;) {
        switch (option) {
        case 'o':
            invocation->output = strcmp(optarg, "-") == 0 ? nullptr : optarg;
            break;
        case 'C':
            APPEND(&invocation->arena, invocation->compiler, optarg);
            break;
        case 'A':
            invocation->only_if_annotated = true;
            break;
        case 'L':
            invocation->prints_overlay = true;
            break;
        case 'h':
            return fputs(usage, stdout) == EOF;
        case 'V':
            return puts("locked-gen " LOCKED_VERSION_TEXT) == EOF;
        default:
            if (!read_review_option(invocation, option))
                return print_error(EXIT_USAGE, "compiler flags go after --");
        }
    }
    const char *error = find_usage_error(invocation, option_count - optind);
    if (error)
        return print_error(EXIT_USAGE, error);
    for (int i = optind; i < option_count; i++)
        APPEND(&invocation->arena, invocation->review.database.sources, argv[i]);
    invocation->input = argv[optind];
    return -1;
}

static const char *resolve_parent_directory(struct arena *arena, const char *path) {
    const char *directory = path_join(arena, path_get_directory(arena, path), ".");
    return realpath(directory, arena_alloc(arena, PATH_MAX));
}

static int print_overlay(const struct invocation *invocation, struct unit *root) {
    struct emit_options options = {.overlay_units = unit_list_all(root)};
    EACH(file, options.overlay_units) {
        bool is_annotated = false;
        EACH(unit, options.overlay_units)
            is_annotated |= (*unit)->first_inclusion == *file && (*unit)->functions.count > 0;
        size_t size;
        if (is_annotated)
            printf("%s%c%s%c", *file == root ? invocation->input : (*file)->path, '\0',
                   emit_unit(*file, &options, &size), '\0');
    }
    return fflush(stdout) == 0 && !ferror(stdout)
               ? EXIT_SUCCESS
               : print_error(EXIT_FAILURE, "cannot write the overlay");
}

static const char *build_diff(struct unit *root, size_t *size) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    unit_list units = unit_list_all(root);
    EACH(unit, units)
        fputs(review_diff(*unit, size), out);
    const char *text = string_builder_close(&builder, &root->arena);
    *size = builder.size;
    return text;
}

static int write_output(struct invocation *invocation, struct unit *unit) {
    struct arena *arena = &invocation->arena;
    const char *output = invocation->output;
    struct emit_options options = {};
    if (output) {
        const char *from = resolve_parent_directory(arena, invocation->input),
                   *to = resolve_parent_directory(arena, output);
        options.header_directory = from && to && strcmp(from, to) == 0 ? nullptr : from;
    } else if (invocation->input[0] == '/') {
        /* The first #line ties such output to this machine anyway. */
        options.header_directory = path_get_directory(arena, invocation->input);
    }
    size_t size;
    const char *text =
        invocation->prints_diff ? build_diff(unit, &size) : emit_unit(unit, &options, &size);
    /* A copy that was printed names no directory of this machine, so it is the one to commit. */
    if (invocation->only_check && !invocation->prints_diff &&
        find_stale_reason(arena, output, text))
        text = emit_unit(unit, &(struct emit_options){}, &size);
    return review_write_output(arena, output, text, size, invocation->only_check);
}

static int weave_file(struct invocation *invocation) {
    struct arena *arena = &invocation->arena;
    if (invocation->output && file_is_same(invocation->input, invocation->output))
        return print_error(EXIT_USAGE, "the output would replace the source; name another file");
    struct scan_request request = {.flags = command_expand(arena, nullptr, invocation->flags)};
    if (invocation->compiler.count > 0)
        request.toolchain =
            toolchain_run_query(arena, nullptr,
                                toolchain_build_query(arena, invocation->compiler,
                                                      command_parse(arena, request.flags)));
    if (request.toolchain.error)
        return print_error(EXIT_QUERY_FAILED, request.toolchain.error);

    struct unit *unit = unit_load(invocation->input, invocation->input, &request);
    int status = EXIT_SUCCESS;
    if (unit->diagnostics.errors.count > 0) {
        diagnostics_print(&unit->diagnostics, stderr);
        status = EXIT_FAILURE;
    } else if (invocation->prints_overlay) {
        status = print_overlay(invocation, unit);
    } else if (unit->functions.count > 0 || !invocation->only_if_annotated) {
        status = write_output(invocation, unit);
    }
    unit_free(unit);
    return status;
}

static int run_command(struct invocation *invocation) {
    struct review_request *review = &invocation->review;
    if (invocation->prints_report)
        return review_build(review, invocation->output, invocation->only_check);
    if (!invocation->checks_predicates)
        return weave_file(invocation);
    review->database.compiler = invocation->compiler;
    review->database.flags = invocation->flags;
    return review_predicates(review);
}

int main(int argc, char **argv) {
    setvbuf(stderr, nullptr, _IOLBF, BUFSIZ);
    struct invocation invocation = {};
    int status = read_arguments(&invocation, argc, argv);
    if (status < 0)
        status = run_command(&invocation);
    arena_free(&invocation.arena);
    return status;
}
