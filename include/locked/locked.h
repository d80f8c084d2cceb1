/* Distributed locks, declared on the function. This header brings in the whole locking API. */
#ifndef LOCKED_LOCKED_H
#define LOCKED_LOCKED_H

/* The headers are C99, which GCC and clang accept in a C89 file, with warnings under -pedantic. */
#if !defined __cplusplus && !defined __STDC_VERSION__
#pragma GCC system_header
#endif

#include <errno.h> /* IWYU pragma: export */

#include <locked/internal/key_parts.h>
#include <locked/internal/woven_cache.h>
#include <locked/internal/woven_idempotent.h>

/* IWYU pragma: begin_exports */
#include <locked/base.h>
#include <locked/block.h>
#include <locked/cache.h>
#include <locked/client.h>
#include <locked/credentials.h>
#include <locked/holder.h>
#include <locked/idempotent.h>
#include <locked/latch.h>
#include <locked/limit.h>
#include <locked/lock.h>
#include <locked/log.h>
#include <locked/metrics.h>
#include <locked/options.h>
#include <locked/outcome.h>
#include <locked/owner.h>
#include <locked/semaphore.h>
#include <locked/site.h>
#include <locked/status.h>
#include <locked/tracing.h>
/* IWYU pragma: end_exports */

/* Annotations directly precede a function's definition in a .c file, the first outermost:
 *
 *     LOCKED(keys="order:%ld", wait=3000)                  one call at a time for each key
 *     LIMITED(keys="lot:%d", permits=20)                   `permits` calls at a time
 *     THROTTLED(keys="api:%s", rate=100, per=60000)        `rate` calls in any `per` ms
 *     CACHED(keys="price:%ld", ttl=60000)                  share the result
 *     EVICTS(keys="price:%ld")                             remove it when this returns
 *     IDEMPOTENT(keys="charge:%s", ttl=86400000)           run once, and replay the result
 */
#define LOCKED(...) __asm__(".error " LOCKED_NOT_WOVEN("LOCKED"));
#define LIMITED(...) __asm__(".error " LOCKED_NOT_WOVEN("LIMITED"));
#define THROTTLED(...) __asm__(".error " LOCKED_NOT_WOVEN("THROTTLED"));
#define CACHED(...) __asm__(".error " LOCKED_NOT_WOVEN("CACHED"));
#define EVICTS(...) __asm__(".error " LOCKED_NOT_WOVEN("EVICTS"));
#define IDEMPOTENT(...) __asm__(".error " LOCKED_NOT_WOVEN("IDEMPOTENT"));

/* In `args`: feeds `size` bytes to %s as lower-case hexadecimal. In `fingerprint`: those bytes. */
#define LOCKED_HEX(data, size) locked_mark_hex(data, (size_t)(size))

/* Weaving removes each annotation. One that is left stops the assembler, which editors and linters
 * do not run, so a function can never be built without its lock. */
#define LOCKED_NOT_WOVEN(name)                                                                  \
    "\"" __FILE__ ":" LOCKED_QUOTE(__LINE__) ": " name " was not woven. Build with "            \
                                             "locked_target() or locked-cc, and annotate only " \
                                             "function definitions in .c files, outside "       \
                                             "macros.\""
#define LOCKED_QUOTE(...) LOCKED_QUOTE_AS_IS(__VA_ARGS__)
#define LOCKED_QUOTE_AS_IS(...) #__VA_ARGS__

/* locked-gen redefines the annotations in this file, which exists only in its memory. No macro
 * selects those definitions, so none can turn an annotation off. */
#ifdef __has_include
#if __has_include("/locked-gen/annotations.h")
#include "/locked-gen/annotations.h"
#endif
#endif

#endif
