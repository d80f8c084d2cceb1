/* The report's `predicate` check alone, cheap enough for every build. */
#ifndef CODEGEN_REVIEW_PREDICATE_CHECK_H
#define CODEGEN_REVIEW_PREDICATE_CHECK_H

#include "review/collect/compile_database.h"

/* Prints the errors, and returns whether there are none. It skips a command whose object file has
 * not been built. `jobs` is as for collect_files(). */
bool check_predicates(const struct database *database, size_t jobs);

#endif
