/* locked-cc: runs a compiler on the woven text of the annotated sources in its command. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/toolchain.h"
#include "launcher/copy.h"
#include "launcher/depfile.h"
#include "launcher/overlay.h"
#include "launcher/subprocess.h"

constexpr int EXIT_USAGE = 2;

static const char usage[] = "Usage: locked-cc COMPILER [ARGUMENT]...\n"
                            "Run a C compiler, weaving the annotations of its sources first.\n"
                            "\n"
                            "  make CC=\"locked-cc gcc\"\n"
                            "  make CC=\"locked-cc ccache clang\"\n";

/* llvm-cov ignores #line, so it needs a woven copy on disk when it makes its report. */
static bool needs_persistent_copies(const struct compilation *compilation) {
    return compilation_find_option(compilation, "-fcoverage-mapping");
}

/* Continues after a failure, so that one run reports the errors of every source. */
static int weave_sources(struct compilation *compilation, struct overlay *overlay) {
    bool uses_overlay = overlay_is_supported(overlay);
    bool uses_copies = !uses_overlay || needs_persistent_copies(compilation);
    int first_failure = EXIT_SUCCESS;
    EACH(source, compilation->sources) {
        bool is_file = !source_is_standard_input(source);
        int status = uses_overlay || !is_file ? overlay_add_source(overlay, source) : EXIT_SUCCESS;
        if (status == EXIT_SUCCESS && uses_copies && is_file)
            status = copy_create(compilation, source);
        first_failure = first_failure ? first_failure : status;
    }
    return first_failure;
}

/* A copy of `command` with the options that locked-cc adds. */
static string_list add_options(const struct compilation *compilation, string_list command) {
    string_list result = {};
    EACH(word, command)
        APPEND(compilation->arena, result, *word);
    if (compilation->disables_lto)
        APPEND(compilation->arena, result, "-fno-lto");
    return result;
}

static int run_compiler(const struct compilation *compilation, const struct overlay *overlay) {
    struct subprocess compiler = {.command = compilation->command,
                                  .environment = overlay_build_environment(overlay),
                                  .input = compilation->input};
    bool has_copies = false;
    EACH(source, compilation->sources)
        has_copies |= source->copy_path != nullptr;
    if (has_copies)
        compiler.command = copy_build_command(compilation);
    compiler.command = add_options(compilation, compiler.command);
    int status = subprocess_run(compilation->arena, compiler);
    const char *failed_path = update_depfiles(compilation);
    return failed_path ? report_failure(EXIT_FAILURE, "write", failed_path) : status;
}

/* Has the compiler print its own diagnostics for a command that it rejects. */
static int run_rejected_command(const struct compilation *compilation) {
    int status =
        subprocess_run(compilation->arena, (struct subprocess){.command = compilation->command,
                                                               .input = compilation->input});
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}

static int weave_and_compile(struct compilation *compilation) {
    subprocess_forward_signals();
    struct overlay overlay = overlay_create(compilation);
    int status = weave_sources(compilation, &overlay);
    if (status == EXIT_SUCCESS)
        status = run_compiler(compilation, &overlay);
    else if (status == EXIT_QUERY_FAILED)
        status = run_rejected_command(compilation);
    EACH(source, compilation->sources)
        if (!source->copy_path || !needs_persistent_copies(compilation))
            copy_remove(source);
    subprocess_raise_signal();
    return status;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("locked-cc " LOCKED_VERSION_TEXT) == EOF;
    if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        return fputs(usage, stdout) == EOF;
    if (argc < 2 || argv[1][0] == '-') {
        fprintf(stderr, "locked-cc: error: the compiler must come first\n%s", usage);
        return EXIT_USAGE;
    }
    struct arena arena = {};
    struct compilation compilation =
        compilation_read(&arena, (string_list){(const char **)argv + 1, (size_t)argc - 1});
    int status;
    if (compilation.sources.count > 0) {
        status = weave_and_compile(&compilation);
    } else {
        if (compilation.input)
            dup2(compilation.input, STDIN_FILENO);
        string_list command = add_options(&compilation, compilation.command);
        APPEND(&arena, command, nullptr);
        execvp(argv[1], (char *const *)command.items);
        status = report_failure(EXIT_CANNOT_RUN, "run", argv[1]);
    }
    arena_free(&arena);
    return status;
}
