/* Writes the review directory, or checks that generated files are current. */
#ifndef CODEGEN_REVIEW_OUTPUT_DIRECTORY_H
#define CODEGEN_REVIEW_OUTPUT_DIRECTORY_H

#include "review/report/report.h"

/* Why the file at `path` does not contain `text`, or NULL. CRLF in the file counts as LF. */
const char *find_stale_reason(struct arena *arena, const char *path, const char *text);

/* Writes the reports and the woven copies to `directory`, and removes copies whose source is gone.
 * With `is_check_only`, changes nothing and reports each difference as an error. Prints errors, and
 * returns whether there were none. */
bool update_output_directory(const struct report *report, const char *directory,
                             bool is_check_only);

#endif
