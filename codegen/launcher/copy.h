/* Gives the compiler a woven copy in place of a source, where the overlay cannot be used. */
#ifndef CODEGEN_LAUNCHER_COPY_H
#define CODEGEN_LAUNCHER_COPY_H

#include "launcher/compilation.h"

/* Sets `source->copy_path` if the source itself has annotations. Returns an exit status. */
int copy_create(const struct compilation *compilation, struct source_argument *source);

/* The compiler's command with each copy in place of its source. */
string_list copy_build_command(const struct compilation *compilation);

void copy_remove(const struct source_argument *source);

#endif
