/* Finds the annotated definitions of a file, and the types of what their annotations name. */
#ifndef CODEGEN_FRONTEND_SCAN_H
#define CODEGEN_FRONTEND_SCAN_H

#include "frontend/scan_request.h"

/* Fills the unit and its included units from `unit->source`, reporting annotations that are invalid
 * or cannot be woven. */
void scan_unit(struct unit *unit, const struct scan_request *request);

#endif
