/* Walks a function's body for its calls and acquisitions. */
#ifndef CODEGEN_REVIEW_FUNCTION_BODY_H
#define CODEGEN_REVIEW_FUNCTION_BODY_H

#include "review/collect/collector.h"

/* Adds the operations of `definition` to the collector's current function. For a variable at file
 * scope, records only the functions whose address its initializer takes. */
void collect_body(struct collector *collector, CXCursor definition);

#endif
