/* Detects integer functions whose callers would read the default refusal value, -1, as true. */
#ifndef CODEGEN_FRONTEND_PREDICATE_H
#define CODEGEN_FRONTEND_PREDICATE_H

#include "frontend/value_summary.h"

/* Sets `predicate_evidence`, `return_read_error` and `returns_negative` of `function`. */
void detect_predicate(const struct parse *parse, CXCursor definition, struct function *function);

/* The same analysis for any function, without reading its callees. The `evidence` says why it is a
 * predicate. Appends the calls whose results it may return to `returned_calls`. */
struct value_summary summarize_own_result(const struct parse *parse, CXCursor definition,
                                          cursor_list *returned_calls);

/* Sets `predicate_evidence` of each function of the unit whose result is returned by a predicate
 * among the top-level `declarations`, or tested as in `if (!call()) goto error;`. A caller that
 * also returns negative values is no predicate. */
void detect_predicates_by_callers(const struct parse *parse, cursor_list declarations);

#endif
