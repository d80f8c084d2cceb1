/* Records constant variables through which functions can be called. */
#ifndef CODEGEN_REVIEW_FUNCTION_TABLES_H
#define CODEGEN_REVIEW_FUNCTION_TABLES_H

#include "review/collect/collector.h"
#include "review/collect/value_tracking.h"

/* Adds `variable` to the summary's tables if it is const and may hold function pointers. A local
 * one is also declared to `tracker`, under a name that is unique in the file. */
void record_function_table(struct collector *collector, struct value_tracker *tracker,
                           CXCursor variable);

#endif
