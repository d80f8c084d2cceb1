/* Decides, without a preprocessor, whether a source needs the generator. */
#ifndef CODEGEN_LAUNCHER_DETECTION_H
#define CODEGEN_LAUNCHER_DETECTION_H

#include "compiler/command_line.h"

/* Whether the source at `path`, or a .c file that it includes under `arguments`, may hold an
 * annotation. Its quoted includes are relative to `name`, the path that the compiler is given. A
 * false negative is safe, because an annotation that is not woven fails to compile. */
bool detect_annotations(argument_list arguments, const char *path, const char *name);

/* The same, but a LOCKED_BLOCK counts too, also in a header. */
bool detect_guards(argument_list arguments, const char *path, const char *name);

#endif
