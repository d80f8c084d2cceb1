/* Types and constant values of the expressions in annotations. */
#ifndef CODEGEN_FRONTEND_EXPRESSION_TYPES_H
#define CODEGEN_FRONTEND_EXPRESSION_TYPES_H

#include "frontend/scan_request.h"

/* If resolve_value() left any unknown, the file is parsed again, with those expressions placed at
 * the start of their functions. */
void probe_values(struct unit *unit, const struct scan_request *request);

#endif
