/* The code that one annotation puts at the start of its function. */
#ifndef CODEGEN_EMIT_WRAPPER_H
#define CODEGEN_EMIT_WRAPPER_H

#include "emit/line_writer.h"

/* These two enclose all wrappers of `function`. The whole is a series of declarations, so the body
 * may begin with its own under any standard. */
void begin_wrappers(struct line_writer *writer, const struct function *function);
void end_wrappers(struct line_writer *writer, const struct function *function);

void write_wrapper(struct line_writer *writer, const struct function *function,
                   const struct annotation *annotation);

#endif
