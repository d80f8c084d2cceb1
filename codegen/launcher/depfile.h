/* Updates the dependency files that the compiler wrote, so that a new generator causes a rebuild.
 */
#ifndef CODEGEN_LAUNCHER_DEPFILE_H
#define CODEGEN_LAUNCHER_DEPFILE_H

#include "launcher/compilation.h"

/* Adds the generator to the dependency files that the compiler wrote, and replaces each copy with
 * its original. Returns nullptr, or the file that could not be written. */
const char *update_depfiles(const struct compilation *compilation);

#endif
