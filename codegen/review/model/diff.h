/* Aligns the lines of a source with those of its woven copy. */
#ifndef CODEGEN_REVIEW_DIFF_H
#define CODEGEN_REVIEW_DIFF_H

#include "frontend/unit.h"
#include "review/model/summary.h"

/* Weaves a unit that has no errors, without #line. The result lives in `arena`. */
struct diff diff_with_woven(struct arena *arena, struct unit *unit);

#endif
