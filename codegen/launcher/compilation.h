/* One run of the compiler, as far as the launcher must understand it. */
#ifndef CODEGEN_LAUNCHER_COMPILATION_H
#define CODEGEN_LAUNCHER_COMPILATION_H

#include "compiler/command_line.h"

/* A source in the command that may hold annotations, or include a .c file that does. */
struct source_argument {
    size_t index; /* among the words */
    const char *path;
    bool is_woven;
    const char *copy_directory, *copy_path; /* nullptr unless a copy is compiled */
};

struct compilation {
    struct arena *arena;
    string_list command;  /* as given */
    string_list compiler; /* its first words: "ccache gcc" are two */
    string_list words;    /* the command with response files read in */
    argument_list arguments;
    const char *output; /* nullptr without -o */
    int input;          /* the descriptor that holds the text of the source "-", or 0 */
    LIST(struct source_argument) sources;
    bool disables_lto; /* see lto.h */
};

/* Consumes standard input if that is a C source of the command. */
struct compilation compilation_read(struct arena *arena, string_list command);

/* The last such option, or nullptr. */
const struct argument *compilation_find_option(const struct compilation *compilation,
                                               const char *name);

bool source_is_standard_input(const struct source_argument *source);

/* The path of locked-gen. */
const char *find_generator(struct arena *arena);

/* Runs locked-gen with `option` on `source`, printing to the descriptor `output` unless that is 0.
 * Returns its exit status. That is EXIT_QUERY_FAILED, with nothing printed, only if the compiler
 * also rejects the original command. */
int compilation_run_generator(const struct compilation *compilation,
                              const struct source_argument *source, const char *option, int output);

#endif
