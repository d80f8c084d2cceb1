/* Guesses from names whether a conversion got the parameter that its author meant. */
#ifndef CODEGEN_CHECK_PARAMETER_BINDING_H
#define CODEGEN_CHECK_PARAMETER_BINDING_H

#include "frontend/unit.h"

/* Reports a key that names one parameter while its position binds another. */
void check_binding(struct unit *unit, const struct function *function,
                   const struct annotation *annotation);

#endif
