/* Distinguishes the project's own files from the headers of the compiler, the system and Locked.
 * Only the former are compared between libclang and the compiler. */
#ifndef CODEGEN_REVIEW_PROJECT_FILES_H
#define CODEGEN_REVIEW_PROJECT_FILES_H

#include "frontend/libclang.h"
#include "review/collect/compile_database.h"
#include "review/model/summary.h"

struct project_files {
    const struct parse *parse; /* its unit's arena owns all results */
    const struct database *database;
    const struct compile_command *command;
    const struct toolchain *toolchain;
    string_list system_directories;
    const char *library_directory; /* of Locked's headers, or NULL */
    void *names;                   /* a tsearch() tree that caches get_project_file_name() */
};

/* Pair each call with close_project_files(). */
struct project_files open_project_files(const struct parse *parse, const struct database *database,
                                        const struct compile_command *command,
                                        const struct toolchain *toolchain);
void close_project_files(struct project_files *files);

/* Whether `path` is one of libclang's builtin headers, such as its <stddef.h>. */
bool is_libclang_header(const char *path);

/* The report's name for `path`, as a preprocessor spells it; NULL if it is no project file. */
const char *get_project_file_name(struct project_files *files, const char *path);

/* Where a preprocessor's line markers put `location`: after macro expansion and #line. The file is
 * NULL outside the project, and the column is 0. */
struct location get_presumed_location(struct project_files *files, CXSourceLocation location);

#endif
