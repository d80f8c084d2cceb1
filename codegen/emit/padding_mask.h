/* Writes the code that removes the padding from a result before it is stored. */
#ifndef CODEGEN_EMIT_PADDING_MASK_H
#define CODEGEN_EMIT_PADDING_MASK_H

#include "emit/line_writer.h"

/* The code builds the mask in the variable locked_cached, or asserts that none is needed. */
void write_padding_mask(struct line_writer *writer, unsigned line, size_t indent,
                        const struct mask_plan *plan);

#endif
