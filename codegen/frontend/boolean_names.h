/* Naming conventions for truth values. */
#ifndef CODEGEN_FRONTEND_BOOLEAN_NAMES_H
#define CODEGEN_FRONTEND_BOOLEAN_NAMES_H

#include "support/arena.h"

/* As gboolean, cJSON_bool or bool32_t. */
bool is_boolean_type_name(struct arena *arena, const char *name);

/* As is_paid, cart_has_item or canRetry. */
bool is_predicate_name(struct arena *arena, const char *name);

/* As FALSE for a `value` of 0, and TRUE or PAY_OK for 1. */
bool is_truth_constant_name(struct arena *arena, const char *name, long long value);

/* As error, fail or out_err. */
bool is_failure_label(struct arena *arena, const char *name);

#endif
