/* What the code generated for CACHED and EVICTS uses. Not for programs.
 *
 * On a miss the wrapper calls its own function again, and sets a thread-local count that makes the
 * inner call skip this annotation and those outside it. */
#ifndef LOCKED_INTERNAL_WOVEN_CACHE_H
#define LOCKED_INTERNAL_WOVEN_CACHE_H

#include <locked/cache.h>
#include <locked/internal/padding_mask.h>
#include <locked/internal/woven.h>

LOCKED_BEGIN_DECLS

/* One look-up. It belongs to the thread that runs the function. */
struct locked_lookup {
    const char *format; /* identifies the function and the layout of its result */
    void *result;
    size_t size;
    bool hit;
    uint64_t call_number; /* set by the runtime */
};

/* As locked_enter(). After true, either `hit` is set or the function must run and be stored. */
LOCKED_API LOCKED_MUST_CHECK bool locked_look_up(struct locked_guard *guard,
                                                 struct locked_call_site *site,
                                                 const struct locked_options *options,
                                                 const struct locked_part *parts, size_t part_count,
                                                 struct locked_lookup *lookup);

/* Makes this thread's next call of `function` skip its outermost annotations. Returns true. */
LOCKED_API bool locked_set_skip_count(const struct locked_guard *guard, const char *function,
                                      unsigned annotations_to_skip);

/* Returns the number of annotations that this call skips, and resets it. Sets `guard->outer`. */
LOCKED_API unsigned locked_take_skip_count(struct locked_guard *guard, const char *function);

/* Copies the status of the inner call to `guard`. Returns whether the body ran with every lock of
 * the call held, so that its result may be cached. */
LOCKED_API bool locked_end_inner_call(struct locked_guard *guard);

/* Ends a miss. A NULL `result` caches nothing. Keeps errno. */
LOCKED_API void locked_store_result(struct locked_lookup *lookup, const void *result);

/* The keys that one EVICTS removes when its function returns. */
struct locked_eviction {
    struct locked_guard *guard;
    uint64_t call_number; /* set by the runtime; 0 until the eviction is planned */
    bool is_unsupported;  /* set by the runtime: the client's store has no cache */
};

LOCKED_API LOCKED_MUST_CHECK bool locked_plan_eviction(struct locked_eviction *eviction,
                                                       struct locked_call_site *site,
                                                       const struct locked_options *options,
                                                       const struct locked_part *parts,
                                                       size_t part_count);

/* For keys that could not be built: the body runs all the same, and the call ends LOCKED_LOST. */
LOCKED_API void locked_fail_eviction(struct locked_eviction *eviction,
                                     struct locked_call_site *site);

/* As locked_fail_eviction(), unless the store has no cache. Then it refuses the call, and returns
 * true. */
LOCKED_API LOCKED_MUST_CHECK bool locked_refuse_eviction(struct locked_eviction *eviction,
                                                         struct locked_call_site *site);

/* Keeps errno. */
LOCKED_API void locked_run_eviction(struct locked_eviction *eviction);

LOCKED_END_DECLS

#endif
