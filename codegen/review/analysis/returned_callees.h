/* Lists the functions whose results an annotated function without `fail` may return. */
#ifndef CODEGEN_REVIEW_RETURNED_CALLEES_H
#define CODEGEN_REVIEW_RETURNED_CALLEES_H

#include "review/analysis/program.h"

struct returned_callees {
    string_list external_names; /* sorted; of those that their caller's file does not define */
    bool has_indirect;          /* one is called through a pointer */
};

/* For an analyzed program. */
struct returned_callees list_returned_callees(struct program *program);

#endif
