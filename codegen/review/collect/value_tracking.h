/* Tracks the symbolic values of a function's variables through its body, in source order. */
#ifndef CODEGEN_REVIEW_VALUE_TRACKING_H
#define CODEGEN_REVIEW_VALUE_TRACKING_H

#include "review/collect/cursors.h"

/* Values live in the unit's arena. */
struct value_tracker {
    struct compiler_view *view;
    void *variables; /* a tsearch() tree, by declaration */
    size_t local_count;
};

/* Declares the parameters of `definition`. Pair it with tracker_close(). */
struct value_tracker tracker_open(struct compiler_view *view, CXCursor definition);
void tracker_close(struct value_tracker *tracker);

/* Applies the declaration or assignment at `cursor`, if it is one. Call it after the children. */
void tracker_visit(struct value_tracker *tracker, CXCursor cursor);

/* Declares a variable that has `value`. */
void tracker_declare(struct value_tracker *tracker, CXCursor declaration, const char *value);

/* Makes every variable that `statement` assigns unknown, as at the head of a loop. */
void tracker_invalidate_assigned(struct value_tracker *tracker, CXCursor statement);

/* Never NULL: an expression that cannot be tracked gets a unique value. */
const char *tracker_get_value(struct value_tracker *tracker, CXCursor expression);

#endif
