/* Decides whether callers could misread the value that a refused call returns by default. */
#ifndef CODEGEN_CHECK_DEFAULT_RETURN_H
#define CODEGEN_CHECK_DEFAULT_RETURN_H

#include "frontend/unit.h"

/* Why a refused call cannot safely return a default, or nullptr. */
const char *find_default_return_error(struct arena *arena, const struct function *function);

/* What a refused call returns without `fail`, as C: "" for a void function. */
const char *get_default_return(const struct function *function);

#endif
