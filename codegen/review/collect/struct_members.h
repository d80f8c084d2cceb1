/* Finds the constant values of the members of a struct that a call receives by address, such as
 * its struct locked_options or struct timespec. */
#ifndef CODEGEN_REVIEW_STRUCT_MEMBERS_H
#define CODEGEN_REVIEW_STRUCT_MEMBERS_H

#include "review/collect/cursors.h"

/* For one function. Zero all but the first two fields. */
struct member_reader {
    struct compiler_view *view;
    CXCursor definition;
    bool may_repeat; /* the call is in a loop or after a label, so later writes can precede it */
    bool has_writes; /* `writes` is filled, on first use */
    LIST(struct member_write) writes;
};

/* Whether `pointer`, which has the form &object, points to a struct whose `member` is known to be
 * `*value` there. */
bool evaluate_member(struct member_reader *reader, CXCursor pointer, const char *member,
                     long long *value);

#endif
