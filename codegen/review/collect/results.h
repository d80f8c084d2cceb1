/* Records where the result of a function comes from, for the check on predicates. */
#ifndef CODEGEN_REVIEW_RESULTS_H
#define CODEGEN_REVIEW_RESULTS_H

#include "review/collect/collector.h"

/* For the current function, before its body is collected. */
void record_result(struct collector *collector, CXCursor definition);

/* Whether the current function may return the result of `call`. */
bool is_returned_call(const struct collector *collector, CXCursor call);

#endif
