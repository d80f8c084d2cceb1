/* What generated code calls. Not for programs. A guard belongs to the
 * thread that runs its function; nothing here keeps a pointer to options or key parts. */
#ifndef LOCKED_INTERNAL_WOVEN_H
#define LOCKED_INTERNAL_WOVEN_H

#include <locked/internal/call_site.h>
#include <locked/options.h>
#include <locked/status.h>

LOCKED_BEGIN_DECLS

/* Generated code refuses to compile against another version. */
#define LOCKED_WOVEN_VERSION 2

/* Neither -Winline nor a debugger's step command should notice such a function. */
#define LOCKED_INLINE static __inline__ __attribute__((__always_inline__, __artificial__))

/* The generator splits a key format into an array of parts. */
enum locked_part_type {
    LOCKED_PART_TEXT,     /* `size` bytes of the format itself */
    LOCKED_PART_SIGNED,   /* `integer`, as a long long */
    LOCKED_PART_UNSIGNED, /* `integer` */
    LOCKED_PART_CHAR,     /* `integer` */
    LOCKED_PART_REAL,     /* the long double at `data` */
    LOCKED_PART_STRING,   /* up to the NUL, and at most `size` bytes */
    LOCKED_PART_BYTES,    /* exactly `size` bytes */
    LOCKED_PART_HEX,      /* `size` bytes as lower-case hexadecimal */
    LOCKED_PART_PATTERN,  /* as a string, whose conversions are wildcards of an eviction */
    LOCKED_PART_NEXT_KEY  /* ends one key of a list and starts the next */
};

struct locked_part {
    enum locked_part_type type;
    const void *data;
    size_t size;
    unsigned long long integer;
    /* Numbers: NULL for plain decimal, or one printf conversion of the part's type, such as
     * "%08llx" or "%.2Lf". Without the L a real is printed as a double, which %a spells apart. */
    const char *format;
    /* Characters and strings: pad with spaces to this width, on the right if it is negative. */
    int width;
};

/* The runtime's record of a call that re-enters the lock of an enclosing call. */
struct locked_nested_call {
    const void *entry;
    void *metrics;
    int64_t start_time;
    bool has_async_release;
};

/* One for each running annotated call, shared by the function's stacked annotations. */
struct locked_guard {
    size_t entries;
    enum locked_status refusal;
    bool lost;            /* by a call that the wrapper made for it, or by a failed eviction */
    bool is_body_skipped; /* the call returns a stored result */
    bool is_replayed;     /* that result is an IDEMPOTENT record's */
    bool is_body_partial; /* `refusal` is that of a LOCKED_BLOCK in the body */
    int64_t remaining;    /* as in struct locked_outcome */
    struct locked_nested_call nested_call;
    uint64_t frame_id;                /* identifies the call in its process */
    const struct locked_guard *outer; /* of the annotations that this call skips, or NULL */
    const void *cold_instruction;     /* in the function's cold section, or NULL */
};

#define LOCKED_NEW_GUARD \
    {0, LOCKED_OK, false, false, false, false, -1, {NULL, NULL, 0, false}, 0, NULL, NULL}

/* A statement that must follow the declaration of `guard`. */
#define LOCKED_RECORD_FRAME(guard)                                                  \
    LOCKED_SET_PERSONALITY                                                          \
    LOCKED_MARK_COLD_SECTION(guard)                                                 \
    locked_begin(&(guard), __builtin_frame_address(0), __builtin_return_address(0), \
                 LOCKED_MAY_BE_STACKLESS)

/* The runtime identifies a call by its stack frame, so the function needs one of its own. Compilers
 * do not inline a function that contains alloca(), even where that never runs. */
#if defined __cplusplus || !defined __OPTIMIZE__
#define LOCKED_PREVENT_INLINING
#else
/* clang-format off */
#define LOCKED_PREVENT_INLINING                       \
    _Pragma("GCC diagnostic push")                    \
    _Pragma("GCC diagnostic ignored \"-Walloca\"")    \
    if (locked_get_opaque_false())                    \
        __asm__("" : : "r"(__builtin_alloca(1)));     \
    _Pragma("GCC diagnostic pop")
/* clang-format on */

/* gcc decides before it folds this, and clang after. */
LOCKED_INLINE int locked_get_opaque_false(void) {
    int locked_result = 0;
#ifdef __clang__
    __asm__("" : "+r"(locked_result));
#endif
    return locked_result;
}
#endif

/* Without -fexceptions an exception skips C's cleanup attributes. This has the unwinder call the
 * runtime for this one function instead. 0x9b is an indirect, pc-relative, 4-byte address. */
#if defined __cplusplus || defined __EXCEPTIONS || !defined __GCC_HAVE_DWARF2_CFI_ASM || \
    defined __arm__
#define LOCKED_SET_PERSONALITY
#else
#define LOCKED_SET_PERSONALITY                                                \
    __asm__ __volatile__(".pushsection .data.rel.ro,\"aw\"\n"                 \
                         ".balign 8\n"                                        \
                         ".Llocked_personality%=: .dc.a locked_personality\n" \
                         ".popsection\n"                                      \
                         ".cfi_personality 0x9b, .Llocked_personality%="      \
                         :                                                    \
                         :);
#endif

/* A compiler can move unlikely paths to a cold section, which has an unwind table of its own. This
 * path never runs, so it is moved too, and gives that table the same personality routine. */
#if defined __cplusplus || !defined __OPTIMIZE__
#define LOCKED_MARK_COLD_SECTION(guard)
#elif defined __clang__ /* which splits only by a profile */
#define LOCKED_MARK_COLD_SECTION(guard) \
    if (locked_get_opaque_false()) {    \
        LOCKED_SET_PERSONALITY          \
    }
#else
/* clang-format off */
#define LOCKED_MARK_COLD_SECTION(guard)           \
    __extension__({                               \
        __label__ locked_cold;                    \
        (guard).cold_instruction = &&locked_cold; \
        __asm__ goto("" : : : : locked_cold);     \
        if (0) {                                  \
        locked_cold:                              \
            locked_mark_path_cold();              \
            LOCKED_SET_PERSONALITY                \
            __builtin_trap();                     \
        }                                         \
    });
/* clang-format on */
#endif

/* A guard outside its function's stack frame is a C++ coroutine's, unless a sanitizer moved it. */
#if defined __cpp_impl_coroutine && !defined __SANITIZE_ADDRESS__
#define LOCKED_MAY_BE_STACKLESS true
#else
#define LOCKED_MAY_BE_STACKLESS false
#endif

/* Never defined. LOCKED_DECLARE_NOIPA copies the attributes of one. */
#if !defined __clang__ && !defined __cplusplus
void locked_with_noipa(void) __attribute__((__noipa__));
void locked_without_noipa(void);
#endif

/* Does nothing. gcc treats a path that begins with this call as never executed. */
LOCKED_API void locked_mark_path_cold(void) __attribute__((__cold__));

/* Records the call and its stack frame, until locked_leave(). Keeps errno. */
LOCKED_API void locked_begin(struct locked_guard *guard, const void *frame_address,
                             const void *return_address, bool may_be_stackless);

/* Builds the keys and takes what the site's annotation asks for. False means refused: errno and the
 * last status are set, and the body must not run. True leaves errno as it was. */
LOCKED_API LOCKED_MUST_CHECK bool locked_enter(struct locked_guard *guard,
                                               struct locked_call_site *site,
                                               const struct locked_options *options,
                                               const struct locked_part *parts, size_t part_count);

/* Refuses with LOCKED_INVALID because `expression` is NULL. Returns false. */
LOCKED_API bool locked_refuse_null(struct locked_guard *guard, struct locked_call_site *site,
                                   const char *expression);

/* Releases what the guard took, innermost first, and sets the last status. A call that ran keeps
 * its errno. */
LOCKED_API void locked_leave(struct locked_guard *guard);

/* locked_enter() for LOCKED_BLOCK, whose key is formatted at run time. */
LOCKED_API LOCKED_MUST_CHECK bool
locked_enter_block(struct locked_guard *guard, const struct locked_options *options,
                   const char *function, const char *file, int line, const char *format, ...)
    __attribute__((__format__(__printf__, 6, 7)));

LOCKED_END_DECLS

#endif
