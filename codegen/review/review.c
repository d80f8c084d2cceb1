#include "review/review.h"

#include <errno.h>
#include <string.h>

#include "review/analysis/analysis.h"
#include "review/collect/parallel.h"
#include "review/model/diff.h"
#include "review/output_directory.h"
#include "review/predicate_check.h"
#include "support/file.h"

static const struct format {
    const char *name;
    void (*write)(FILE *, const struct report *);
} formats[] = {
    {"text", write_text}, {"json", write_json}, {"html", write_html}, {"sarif", write_sarif}};

static const struct format *find_format(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    return nullptr;
}

bool review_is_known_format(const char *name) {
    return find_format(name) != nullptr;
}

static const struct format *select_format(const struct review_request *request,
                                          const char *output) {
    const char *dot = output ? strrchr(output, '.') : nullptr;
    const struct format *format = find_format(request->format ? request->format
                                              : dot           ? dot + 1
                                                              : "");
    return format ? format : &formats[0];
}

static int report_error(const char *message) {
    diagnostic_print(stderr, nullptr, 0, "error", message);
    return EXIT_FAILURE;
}

int review_write_output(struct arena *arena, const char *path, const char *text, size_t size,
                        bool is_check_only) {
    if (is_check_only) {
        const char *error = find_stale_reason(arena, path, text);
        return error ? report_error(arena_printf(arena, "%s is stale: %s; run this without --check",
                                                 path, error))
                     : EXIT_SUCCESS;
    }
    if (path ? file_replace(arena, path, text, size)
             : fwrite(text, 1, size, stdout) == size && fflush(stdout) == 0)
        return EXIT_SUCCESS;
    return report_error(
        arena_printf(arena, "cannot write %s: %s", path ? path : "the output", strerror(errno)));
}

const char *review_diff(struct unit *unit, size_t *size) {
    struct string_builder builder;
    FILE *out = string_builder_open(&builder);
    if (unit->functions.count > 0) {
        struct diff diff = diff_with_woven(&unit->arena, unit);
        write_diff(out, &diff);
    }
    const char *text = string_builder_close(&builder, &unit->arena);
    *size = builder.size;
    return text;
}

static int write_report(struct program *program, const struct review_request *request,
                        const char *output, bool is_check_only) {
    struct report report = make_report(&program->arena, program);
    bool is_on_stdout =
        !request->directory && !output && select_format(request, output)->write == write_text;
    int status;
    if (request->directory) {
        status = update_output_directory(&report, request->directory, is_check_only) ? EXIT_SUCCESS
                                                                                     : EXIT_FAILURE;
    } else {
        struct string_builder builder;
        select_format(request, output)->write(string_builder_open(&builder), &report);
        const char *text = string_builder_close(&builder, &program->arena);
        status = review_write_output(&program->arena, output, text, builder.size, is_check_only);
    }
    if (!is_on_stdout)
        write_findings(stderr, &report);
    if (request->directory)
        printf("%s\n", format_summary(&report));
    return report.finding_counts[GROUP_ERROR] > 0 ? EXIT_FAILURE : status;
}

/* Returns whether a file has errors. */
static bool print_errors(file_list files) {
    const char *previous = nullptr;
    EACH(file, files) {
        if (file->errors && (!previous || strcmp(previous, file->errors) != 0))
            fputs(previous = file->errors, stderr);
    }
    return previous != nullptr;
}

static const char *validate_output_path(const struct database *database, const char *output) {
    EACH(command, database->commands)
        if (output && file_is_same(command->path, output))
            return "the output would replace a source; name another file";
    return nullptr;
}

int review_build(const struct review_request *request, const char *output, bool is_check_only) {
    struct program program = {.is_strict = request->is_strict};
    struct database database;
    const char *error = database_read(&program.arena, &request->database, &database);
    if (!error)
        error = validate_output_path(&database, output);
    if (!error) {
        program.files = collect_files(&program.arena, &database, (size_t)request->jobs);
        /* A report without one of the files could miss a finding. */
        if (print_errors(program.files))
            error = "no report, because some files have errors; if files are missing, build first";
    }
    if (!error)
        analyze_program(&program);
    int status =
        error ? report_error(error) : write_report(&program, request, output, is_check_only);
    free_program(&program);
    return status;
}

int review_predicates(const struct review_request *request) {
    struct arena arena = {};
    struct database database;
    struct database_request database_request = request->database;
    database_request.accepts_other_languages = true; /* a woven target may have only C++ files */
    const char *error = database_read(&arena, &database_request, &database);
    int status = error                                                ? report_error(error)
                 : check_predicates(&database, (size_t)request->jobs) ? EXIT_SUCCESS
                                                                      : EXIT_FAILURE;
    arena_free(&arena);
    return status;
}
