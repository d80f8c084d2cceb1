/* Lists the members that the mask of <locked/internal/padding_mask.h> keeps. */
#ifndef CODEGEN_FRONTEND_MASK_PLAN_H
#define CODEGEN_FRONTEND_MASK_PLAN_H

#include "frontend/conditional_source.h"

/* For the result of `function`. */
struct mask_plan plan_mask(const struct parse *parse, CXCursor function,
                           struct preprocessor_index *index);

#endif
