/* The generator as a library: reads, scans and checks one file for emit_unit(). Units share
 * nothing, so each thread may work on its own. */
#ifndef CODEGEN_CHECK_LOADER_H
#define CODEGEN_CHECK_LOADER_H

#include "frontend/scan.h"

/* Reads `path`, relative to the request's directory. The path "-" is standard input. Messages and
 * woven code call the file `name`. Always returns a unit, whose diagnostics hold what went wrong in
 * it and in its included units. */
struct unit *unit_load(const char *path, const char *name, const struct scan_request *request);

#endif
