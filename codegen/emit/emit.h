/* Writes the woven copy of a file. */
#ifndef CODEGEN_EMIT_EMIT_H
#define CODEGEN_EMIT_EMIT_H

#include "frontend/unit.h"

/* `size` bytes at offset `from` of the source, which the output has at offset `to`. */
struct copied_range {
    size_t from, to, size;
};

typedef LIST(struct copied_range) copied_range_list;

struct emit_options {
    /* The source's directory as an absolute path, so that a copy in another directory finds the
     * headers beside the source. With nullptr, the output depends on nothing but the source and its
     * name. */
    const char *header_directory;
    bool without_line_marks; /* for reading only: leaves out every #line */
    /* For a text that the compiler reads at the path of the original: the units of the translation
     * unit. The text has no banner and no file name, and serves every inclusion of the file. */
    unit_list overlay_units;
    copied_range_list *copies; /* if set, receives them all, in order */
};

/* The first line of every woven text. */
extern const char woven_banner[];

/* The woven text of a unit that has no errors, in its arena. */
const char *emit_unit(struct unit *unit, const struct emit_options *options, size_t *size);

#endif
