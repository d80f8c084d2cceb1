/* Summarizes one compiled file. */
#ifndef CODEGEN_REVIEW_COLLECT_H
#define CODEGEN_REVIEW_COLLECT_H

#include "compiler/toolchain.h"
#include "review/collect/compile_database.h"
#include "review/model/summary.h"

/* Fills the zeroed `summary`, or sets its errors. Needs a deep stack for deeply nested code.
 * Threads may do this for several files at once. */
void collect_file(const struct database *database, const struct compile_command *command,
                  struct toolchain toolchain, struct file_summary *summary);

#endif
