/* Makes the compiler read woven text at the paths of the originals. Its command line stays as it
 * is, so nothing that depends on a path or an option can change. */
#ifndef CODEGEN_LAUNCHER_OVERLAY_H
#define CODEGEN_LAUNCHER_OVERLAY_H

#include "launcher/compilation.h"
#include "launcher/preload/table.h"

struct overlay {
    struct compilation *compilation;
    const char *library_path;
    LIST(struct overlay_entry) entries;
};

struct overlay overlay_create(struct compilation *compilation);

/* Whether the compiler loads the library. A statically linked one does not. */
bool overlay_is_supported(const struct overlay *overlay);

/* Weaves `source` and the .c files that it includes. Returns the generator's exit status. */
int overlay_add_source(struct overlay *overlay, struct source_argument *source);

/* The environment for the compiler, or nullptr if no file is redirected. */
char **overlay_build_environment(const struct overlay *overlay);

#endif
