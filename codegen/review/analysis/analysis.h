/* Runs every check on a program. */
#ifndef CODEGEN_REVIEW_ANALYSIS_H
#define CODEGEN_REVIEW_ANALYSIS_H

#include "review/analysis/program.h"

/* Fills all fields after `is_strict`. */
void analyze_program(struct program *program);

/* The same, with only the `predicate` check. It needs only what decode_calls() provides. */
void analyze_predicates(struct program *program);

/* Frees its arena and those of its files. */
void free_program(struct program *program);

#endif
