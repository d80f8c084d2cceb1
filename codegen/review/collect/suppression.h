/* Comments that accept a finding: locked-accept(CHECK): REASON */
#ifndef CODEGEN_REVIEW_SUPPRESSION_H
#define CODEGEN_REVIEW_SUPPRESSION_H

#include "lexer/diagnostics.h"
#include "review/model/summary.h"

extern const char suppression_keyword[];

/* A file of the translation unit that may hold such comments. */
struct commented_file {
    const char *name; /* in the report */
    const struct source *source;
    bool is_checked; /* a comment that is malformed or applies to nothing is an error */
};

/* Sets the `reasons` of the summary's operations in `file`. */
void read_suppressions(struct diagnostics *diagnostics, const struct commented_file *file,
                       struct file_summary *summary);

#endif
