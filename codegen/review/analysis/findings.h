/* What the checks share to build findings and their notes. Results live in `arena`. */
#ifndef CODEGEN_REVIEW_FINDINGS_H
#define CODEGEN_REVIEW_FINDINGS_H

#include "review/analysis/program.h"

/* The reason of a locked-accept comment for `check` at `operation`, or NULL. */
const char *get_suppression(const struct operation *operation, enum check_id check);

/* Whether one function acquires both patterns. */
bool are_used_together(const struct pattern *a, const struct pattern *b);

/* The format and its arguments, as in "'account:%ld' (from)". */
const char *describe_key(struct arena *arena, const struct site_key *key);

/* "'FUNCTION' `verb` 'KEY'", at the key's site. */
struct note make_key_note(struct arena *arena, const struct site_key *key, const char *verb);
struct note make_call_note(struct arena *arena, const struct operation *call,
                           const struct function_summary *callee);

/* The first call of the path, or else its inner acquisition. */
struct location get_call_path_start(const struct call_path *call_path);
void describe_call_path(struct arena *arena, const struct call_path *call_path, note_list *notes);

/* Appends a shortest call path from an acquisition to `operation`, if a lock may be held there. */
void describe_holding_path(struct arena *arena, const struct operation *operation,
                           note_list *notes);

/* A finding at `key` with a note at `other`. A comment at either accepts it. */
struct finding make_pair_finding(struct arena *arena, enum check_id check,
                                 const struct site_key *key, const struct site_key *other,
                                 const char *message);

/* Lists code that the analysis does not follow, or reports it if the program is strict. */
void record_unfollowed(struct program *program, const struct operation *operation,
                       const char *message);

#endif
