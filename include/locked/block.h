/* A lock on the rest of a block, for keys that are known only inside a function. */
#ifndef LOCKED_BLOCK_H
#define LOCKED_BLOCK_H

#include <locked/internal/woven.h>

/* Locks the printf-formatted key until the enclosing block ends. On refusal the function returns
 * `fail`, which a void function leaves empty. `options` may be NULL. Needs no weaving. A goto or
 * case label that jumps past it into its block does not compile.
 *
 *     LOCKED_BLOCK(-1, NULL, "order:%ld", order->id);
 */
#if defined __clang__ && __clang_major__ >= 22 /* its -Wpedantic reports __COUNTER__ */
/* clang-format off */
#define LOCKED_BLOCK(fail, options, ...)                                        \
    _Pragma("clang diagnostic push")                                            \
    _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"")                    \
    LOCKED_BLOCK_AS(LOCKED_BLOCK_NAME(__COUNTER__), fail, options, __VA_ARGS__) \
    _Pragma("clang diagnostic pop")
/* clang-format on */
#else
#define LOCKED_BLOCK(fail, options, ...) \
    LOCKED_BLOCK_AS(LOCKED_BLOCK_NAME(__COUNTER__), fail, options, __VA_ARGS__)
#endif

#define LOCKED_BLOCK_NAME(number) LOCKED_BLOCK_JOIN(number)
#define LOCKED_BLOCK_JOIN(number) locked_block_##number
#define LOCKED_BLOCK_FLAG(guard) guard##_is_recorded
#define LOCKED_BLOCK_AS(guard, fail, options, ...)                                           \
    LOCKED_FORBID_JUMPS(guard)                                                               \
    struct locked_guard guard __attribute__((__cleanup__(locked_leave))) = LOCKED_NEW_GUARD; \
    __extension__ const bool LOCKED_BLOCK_FLAG(guard) __attribute__((__unused__)) =          \
        __extension__({                                                                      \
            LOCKED_PREVENT_INLINING LOCKED_RECORD_FRAME(guard);                              \
            true;                                                                            \
        });                                                                                  \
    do {                                                                                     \
        if (!locked_enter_block(&guard, options, __func__, __FILE__, __LINE__, __VA_ARGS__)) \
            return fail;                                                                     \
    } while (0)

/* After such a jump gcc would release a guard that was never set. It refuses only a jump into the
 * scope of a variably modified type. */
#if defined __clang__ || defined __cplusplus
#define LOCKED_FORBID_JUMPS(guard)
#else
/* clang-format off */
#define LOCKED_FORBID_JUMPS(guard)                                                   \
    _Pragma("GCC diagnostic push")                                                \
    _Pragma("GCC diagnostic ignored \"-Wvla\"")                                   \
    typedef char guard##_cannot_be_skipped[(int){1}] __attribute__((__unused__)); \
    _Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

#endif
