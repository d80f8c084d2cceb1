/* Formats a key's state as JSON or text. */
#ifndef LOCKED_CTL_INSPECT_FORMAT_H
#define LOCKED_CTL_INSPECT_FORMAT_H

#include "ctl/inspect/key_state.h"
#include "ctl/output.h"

json_t *key_state_to_json(const struct key_state *state);

/* Prints one field per line, and every holder. */
void print_key_details(FILE *out, const struct key_state *state);

/* Print a table on stdout. `width` is the width of the HOLDER column. */
void print_table_header(int width);
void print_table_row(const struct key_state *state, int width);

/* The width that the HOLDER column needs for `state`. */
int get_holder_column_width(const struct key_state *state);

/* Print a table on stdout with a row for each holder that is at least `min_age_ms` old. */
void print_age_table(const struct key_state *states, size_t count, int64_t min_age_ms);

#endif
