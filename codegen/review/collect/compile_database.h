/* The C files of a build, from its compile_commands.json or from the command line. */
#ifndef CODEGEN_REVIEW_COMPILE_DATABASE_H
#define CODEGEN_REVIEW_COMPILE_DATABASE_H

#include "support/arena.h"

struct compile_command {
    const char *directory;
    const char *path;        /* absolute, as the compiler is given it */
    const char *real_path;   /* without links, if the file exists */
    const char *name;        /* in the report */
    const char *object;      /* absolute; NULL if the command names none */
    const char *link_target; /* the directory that the objects of its program or library go to */
    string_list compiler, flags;
};

struct database {
    const char *root, *build;              /* real paths that end in a slash */
    LIST(struct compile_command) commands; /* by name */
    bool has_other_languages;              /* a kept command that does not compile C was left out */
};

struct database_request {
    const char *path;             /* of the file or its directory */
    const char *root;             /* NULL: the top of the sources */
    string_list targets;          /* CMake targets to keep; empty for all */
    bool accepts_other_languages; /* it is no error if the kept commands compile no C */
    /* In place of `path`: files that are compiled alike, in the working directory. */
    string_list sources, compiler, flags;
};

/* Returns NULL, or what is wrong. */
const char *database_read(struct arena *arena, const struct database_request *request,
                          struct database *database);

/* A name for a file that depends neither on the machine nor on the build directory. Thread-safe. */
const char *database_get_file_name(struct arena *arena, const struct database *database,
                                   const char *path);

/* The real path of a directory, with a slash at its end. */
const char *resolve_directory(struct arena *arena, const char *path);

#endif
