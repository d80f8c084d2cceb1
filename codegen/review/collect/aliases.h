/* Functions that an attribute names, in place of a call expression. */
#ifndef CODEGEN_REVIEW_ALIASES_H
#define CODEGEN_REVIEW_ALIASES_H

#include "review/collect/collector.h"

/* The identifier or string in an attribute of `declaration`, or nullptr. `names` is as for
 * text_is_any(). The result lives in the summary's arena. */
const char *find_attribute_argument(struct collector *collector, CXCursor declaration,
                                    const char *names);

/* Summarizes each alias, weakref and asm name as a function that calls its target. */
void record_aliases(struct collector *collector);

#endif
