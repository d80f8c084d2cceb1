/* What the code generated for IDEMPOTENT uses. Not for programs. As with CACHED, the wrapper runs
 * the body by calling its own function again. */
#ifndef LOCKED_INTERNAL_WOVEN_IDEMPOTENT_H
#define LOCKED_INTERNAL_WOVEN_IDEMPOTENT_H

#include <locked/internal/woven_cache.h>

LOCKED_BEGIN_DECLS

/* Separates the parts of the key from the values of the fingerprint. */
#define LOCKED_FINGERPRINT_FOLLOWS locked_make_key_separator()

/* Returns `is_exact`, and refuses the call with LOCKED_INVALID if it is false. */
LOCKED_API LOCKED_MUST_CHECK bool locked_check_mask(struct locked_guard *guard,
                                                    struct locked_call_site *site, bool is_exact);

/* As locked_look_up(). After true, either `hit` is set or the caller has claimed the record. */
LOCKED_API LOCKED_MUST_CHECK bool
locked_claim_record(struct locked_guard *guard, struct locked_call_site *site,
                    const struct locked_options *options, const struct locked_part *parts,
                    size_t part_count, struct locked_lookup *lookup);

/* Follows the inner call, and copies its status to `guard`. If an inner annotation refused it,
 * cancels the claim and returns false. Keeps errno. */
LOCKED_API bool locked_cancel_unless_run(struct locked_guard *guard, struct locked_lookup *lookup);

/* Stores `result`, or removes the record if `is_excluded`. Keeps errno. */
LOCKED_API void locked_complete_record(struct locked_guard *guard, struct locked_lookup *lookup,
                                       const void *result, bool is_excluded);

LOCKED_END_DECLS

#endif
