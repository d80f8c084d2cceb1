/* The stages of analyze_program(), in order. Each is defined in a file of its own. */
#ifndef CODEGEN_REVIEW_STAGES_H
#define CODEGEN_REVIEW_STAGES_H

#include "review/analysis/program.h"

void link_calls(struct program *program);
void build_call_graph(struct program *program);
void find_nestings(struct program *program);
void find_cycles(struct program *program);
void find_conflicts(struct program *program);
void find_similar_keys(struct program *program);
void find_ambiguous_keys(struct program *program);
void find_short_leases(struct program *program);
void find_ignored_refusals(struct program *program);
void find_returned_predicates(struct program *program);
void find_unread_code(struct program *program);
void build_lock_order(struct program *program);

#endif
