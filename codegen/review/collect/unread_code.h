/* Adds an operation for each part of a function that libclang did not read as the compiler does.
 * The analysis decides which of those can affect a lock. */
#ifndef CODEGEN_REVIEW_UNREAD_CODE_H
#define CODEGEN_REVIEW_UNREAD_CODE_H

#include "review/collect/collector.h"

/* For the body of the current function, whose definition this is. */
void record_unread_code(struct collector *collector, CXCursor definition);

/* For an annotation of the current function. Returns the options whose values may differ for the
 * compiler, as a bit set. */
unsigned record_unread_options(struct collector *collector, const struct annotation *annotation,
                               struct location location);

/* Adds the annotations of the compiled file that only the compiler sees. */
void record_unread_annotations(struct collector *collector);

/* Adds the functions that only the compiler has a definition for. */
void record_unread_functions(struct collector *collector);

#endif
