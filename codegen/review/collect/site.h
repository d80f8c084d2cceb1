/* Builds sites from annotations and from calls. Results live in `arena`, and outlast the unit. */
#ifndef CODEGEN_REVIEW_SITE_H
#define CODEGEN_REVIEW_SITE_H

#include "frontend/unit.h"
#include "review/model/summary.h"

/* The symbolic value of an expression in one of the function's annotations. */
const char *get_token_value(struct arena *arena, const struct function *function, struct span span);

/* The unit must have been checked, so that default keys and arguments are bound. An option whose
 * bit is in `inexact_options` does not count as a constant. */
void fill_annotation_site(struct arena *arena, const struct function *function,
                          const struct annotation *annotation, unsigned inexact_options,
                          struct site *site);

/* A LOCKED_BLOCK with default options, whose source is `text`. Returns NULL if `format` is not
 * valid in an annotation. */
struct site *make_block_site(struct arena *arena, const char *text, const char *format,
                             string_list argument_values);

/* A call of the API function `name` with default options. */
struct site *make_explicit_site(struct arena *arena, const char *name, enum kind_id kind,
                                const char *key);

/* Sets an option from the member of struct locked_options; `value` is NULL if that is unknown. */
void set_site_option(struct arena *arena, struct site *site, enum option_id option,
                     const long long *value);

/* The printf format that prints `text`. */
const char *escape_format_text(struct arena *arena, const char *text);

#endif
