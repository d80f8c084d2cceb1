/* The state that the parts of collect_file() share while they read one translation unit. */
#ifndef CODEGEN_REVIEW_COLLECTOR_H
#define CODEGEN_REVIEW_COLLECTOR_H

#include "review/collect/compiler_view.h"
#include "review/collect/suppression.h"

/* A site that is filled in after the unit's checks have bound default keys and arguments. */
struct pending_site {
    const struct function *function;
    const struct annotation *annotation;
    struct site *site;
    unsigned inexact_options; /* a bit for each option that libclang may have misread */
};

struct annotated_function {
    const char *name;
    const struct function *function;
    const struct source *source; /* the compiled file, or a .c file that it includes */
    const char *file_name;
};

/* A function that libclang has a file-scope declaration for. */
struct declared_function {
    const char *name;
    CXCursor cursor;
    bool is_enqueued;
};

struct collector {
    const struct database *database;
    const struct compile_command *command;
    struct toolchain toolchain;
    struct file_summary *summary;
    struct parse parse;
    struct compiler_view view;
    LIST(struct pending_site) pending;
    LIST(struct commented_file) commented_files;
    LIST(struct annotated_function) annotated; /* sorted by name */
    LIST(struct declared_function) declared;   /* sorted by name, each once */
    cursor_list definitions;                   /* the queue of functions to read */
    CXFile header;                             /* the last header that a location was in, */
    const char *header_name;                   /* and its name in the report */

    struct function_summary *function; /* the function being read; NULL at file scope */
    struct operation *holder;          /* its innermost acquisition that is held */
    cursor_list returned_calls;        /* see record_result() */
};

/* Adds a function to the summary, and makes it the current one. */
void collector_start_function(struct collector *collector, const char *name,
                              struct location location, bool is_static);

/* Adds an operation to the current function, under the current holder. */
struct operation *collector_add_operation(struct collector *collector, struct location location);

struct location collector_locate(struct collector *collector, CXSourceLocation location);

/* The cursor's spelling, in the summary's arena. */
const char *collector_get_name(struct collector *collector, CXCursor cursor);

bool collector_is_function_name(const struct collector *collector, const char *name);
bool collector_has_definition(const struct collector *collector, const char *name);

/* Queues the function `name` to be read, if the translation unit defines it. */
void collector_enqueue_name(struct collector *collector, const char *name);

#endif
