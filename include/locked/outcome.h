/* The details of a thread's latest call: whether its body ran, which annotation and key refused it,
 * and when to retry. */
#ifndef LOCKED_OUTCOME_H
#define LOCKED_OUTCOME_H

#include <locked/site.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

#define LOCKED_MAX_OUTCOME_KEY_SIZE 511

struct locked_outcome {
    enum locked_status status; /* as locked_last_status() */
    bool body_ran;             /* false after a refusal, a cache hit, a replay, or without a body */
    bool replayed;             /* IDEMPOTENT returned the result of an earlier call */

    /* The annotation that refused, valid until the process ends; otherwise NULL. For a plain call
     * or a block, `function` is "(plain)" and `annotation` is the one that the call resembles. */
    const struct locked_site *site;
    /* The key that refused, without the prefix; "" if there is none, or if it could not be built.
     * It ends in NUL, and is truncated to LOCKED_MAX_OUTCOME_KEY_SIZE bytes. */
    const char *key;
    size_t key_size;

    int64_t retry_after_ms; /* until the rate that refused admits the call; otherwise 0 */
    int64_t remaining;      /* the fewest units left in any rate that answered the call; or -1 */
};

/* Never NULL. The result belongs to the calling thread, and changes whenever locked_last_status()
 * is set. For an asynchronous operation, that is in locked_finish(). */
LOCKED_API const struct locked_outcome *locked_get_last_outcome(void);

LOCKED_END_DECLS

#endif
