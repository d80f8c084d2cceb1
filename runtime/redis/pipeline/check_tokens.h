/* The client does not know which server behind a proxy will run a grant. So each grant lists a
 * token for every check that a server has passed, and batch.lua skips a check whose token it finds.
 * A token that is missing only makes the script repeat the check. */
#ifndef LOCKED_REDIS_PIPELINE_CHECK_TOKENS_H
#define LOCKED_REDIS_PIPELINE_CHECK_TOKENS_H

#include "core/clock.h"
#include "redis/protocol/resp_writer.h"

/* Zero-initialize it. It has as many entries as were ever unexpired at once. */
struct check_tokens {
    struct check_token *entries;
    struct buffer text; /* the result of locked_tokens_format() */
};

/* Lists the first 15 characters of `text` from `valid_from` until `expires_at`. A token that exists
 * keeps its earlier `valid_from`. Returns the `valid_from` that applies. */
nanos locked_tokens_add(struct check_tokens *tokens, const char *text, nanos valid_from,
                        nanos expires_at);

/* Returns `prefix`, followed by ":" and the text of each valid token, until the next call. */
struct locked_bytes locked_tokens_format(struct check_tokens *tokens, const char *prefix);

void locked_tokens_free(struct check_tokens *tokens);

#endif
