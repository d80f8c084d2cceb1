/* Reads all files of a build, in parallel. */
#ifndef CODEGEN_REVIEW_PARALLEL_H
#define CODEGEN_REVIEW_PARALLEL_H

#include "compiler/toolchain.h"
#include "review/collect/compile_database.h"
#include "review/model/summary.h"

/* One result for each command, in their order; the caller frees each one's arena. With `jobs` 0,
 * uses every processor. Shows progress if stderr is a terminal. */
file_list collect_files(struct arena *arena, const struct database *database, size_t jobs);

#endif
