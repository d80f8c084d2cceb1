/* Finds the annotated .c files that a translation unit includes. */
#ifndef CODEGEN_FRONTEND_INCLUSIONS_H
#define CODEGEN_FRONTEND_INCLUSIONS_H

#include "frontend/libclang.h"

/* Fills `parse->unit->included` with units that are loaded but not scanned. Returns whether the
 * translation unit must be parsed again, because the text of one differs from its bytes on disk. */
bool find_inclusions(const struct parse *parse, const char *directory);

#endif
