/* The state of one call of CACHED or locked_cached(). Each thread reuses one with its buffers, so
 * that a hit does not allocate. */
#ifndef LOCKED_DATA_CACHE_CACHED_CALL_H
#define LOCKED_DATA_CACHE_CACHED_CALL_H

#include "data/cache/field.h"
#include "data/cache/lookup.h"
#include "sync/context/cleanup_stack.h"

struct cached_call {
    struct cleanup_handler cleanup; /* from a miss until it is stored */
    struct cache_entry entry;
    struct site_metrics *metrics;
    struct span *span; /* NULL unless the call is traced */
    nanos entered_at;

    /* These keep their memory from call to call. */
    struct key_list keys;
    struct field_buffer field;
};

/* Returns a call that is zeroed before `keys`, or nullptr. */
struct cached_call *locked_cached_call_allocate(void);

void locked_cached_call_release(struct cached_call *cached);

#endif
