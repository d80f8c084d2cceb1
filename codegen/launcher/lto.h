/* Link-time optimization infers that a C function throws nothing, and removes the handlers of its
 * C++ callers. So the files that take locks are compiled without it. */
#ifndef CODEGEN_LAUNCHER_LTO_H
#define CODEGEN_LAUNCHER_LTO_H

#include "compiler/command_line.h"

/* Whether `arguments` only compile, with -flto and without -fexceptions, and -fno-lto can follow
 * them without breaking another option. */
bool lto_should_be_disabled(argument_list arguments);

#endif
