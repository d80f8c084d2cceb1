/* How woven code removes the padding from a result before storing it: padding may hold earlier
 * contents of the stack. Not for programs.
 *
 * The mask is an object of the result's type, in which only the bits of members are 1. locked-gen
 * supplies the members' names, and the compiler their offsets and sizes. Each `member` below is a
 * designator that starts with `locked_value`, the whole result.
 *
 * The compiler may see members that locked-gen did not. So either its builtin verifies the list, or
 * the type's definition must depend on no #if or macro. No result is stored with an inexact mask.
 */
#ifndef LOCKED_INTERNAL_PADDING_MASK_H
#define LOCKED_INTERNAL_PADDING_MASK_H

#include <locked/internal/call_site.h>

LOCKED_BEGIN_DECLS

/* Sets the first 0 bit of `mask` that is at or after the index `*bit` and in its first `size`
 * bytes, and stores its index in `*bit`. Returns false if there is none. */
LOCKED_API bool locked_mask_set_next_bit(void *mask, size_t size, size_t *bit);
LOCKED_API void locked_mask_clear_bit(void *mask, size_t bit);

/* The callback of __builtin_dump_struct(). Advances `*names`, a comma-separated list, past each
 * direct member. Sets it to NULL if that member is not its first name. */
LOCKED_API void locked_mask_match_member(const char **names, const char *format, ...);

LOCKED_API bool locked_mask_is_full(const void *mask, size_t size);
/* Hashes the number of 1 bits in each byte. Never returns 0. */
LOCKED_API uint64_t locked_mask_hash_bit_counts(const void *mask, size_t size);

enum {
    LOCKED_MASK_UNBUILT,
    LOCKED_MASK_EXACT,
    LOCKED_MASK_INEXACT
};

/* Copies `mask` to `saved`, and sets `*state`. Logs an inexact mask once. Thread-safe. */
LOCKED_API void locked_mask_save(int *state, unsigned char *saved, const void *mask, size_t size,
                                 bool is_exact, const struct locked_call_site *site);

/* Sets `copy` to the bitwise AND of `saved` and `result`. */
LOCKED_API void locked_mask_apply(void *copy, const unsigned char *saved,
                                  const volatile void *result, size_t size);

LOCKED_END_DECLS

/* NOLINTBEGIN(bugprone-macro-parentheses): a designator takes none. */

/* `copy` is a union with the member `locked_value`. The first call builds the mask in it, and saves
 * that for all later calls. */
/* clang-format off */
#define LOCKED_IGNORE_MASK_WARNINGS                                                    \
    LOCKED_PRAGMA(GCC diagnostic push)                                                 \
    LOCKED_IGNORE("-Wc++-compat") LOCKED_IGNORE("-Wscalar-storage-order")              \
    LOCKED_IGNORE("-Wcast-qual") LOCKED_IGNORE("-Wpacked") LOCKED_IGNORE("-Wpsabi")    \
    LOCKED_IGNORE("-Waddress-of-packed-member") LOCKED_IGNORE("-Wdouble-promotion")
#define LOCKED_BEGIN_MASK(copy)                                                        \
    static int locked_mask_state;                                                      \
    static unsigned char locked_saved_mask[sizeof(copy)];                              \
    if (LOCKED_MASK_STATE == LOCKED_MASK_UNBUILT) {                                    \
        LOCKED_IGNORE_MASK_WARNINGS                                                    \
        __typeof__(copy) *const locked_mask = &(copy);                                 \
        bool locked_is_exact = true;                                                   \
        uint64_t locked_reference_hash = 0;                                            \
        LOCKED_FILL_MASK(0);
#define LOCKED_END_MASK                                                                \
        LOCKED_COMPARE_REFERENCE;                                                      \
        locked_mask_save(&locked_mask_state, locked_saved_mask, locked_mask,           \
                         sizeof *locked_mask, locked_is_exact, &locked_site);          \
        LOCKED_RESTORE_WARNINGS                                                        \
    }
/* Sets `copy` to `result` with its padding zeroed. */
#define LOCKED_APPLY_MASK(copy, result) {                                              \
    LOCKED_IGNORE_MASK_WARNINGS                                                        \
    locked_mask_apply(&(copy), locked_saved_mask, &(result), sizeof(result));          \
    LOCKED_RESTORE_WARNINGS }
/* clang-format on */
#define LOCKED_MASK_STATE __atomic_load_n(&locked_mask_state, __ATOMIC_ACQUIRE)
#define LOCKED_IS_MASK_EXACT (LOCKED_MASK_STATE == LOCKED_MASK_EXACT)
#define LOCKED_FILL_MASK(byte) __builtin_memset((void *)locked_mask, byte, sizeof *locked_mask)
#define LOCKED_HASH_MASK locked_mask_hash_bit_counts(locked_mask, sizeof *locked_mask)
#define LOCKED_COMPARE_REFERENCE \
    locked_is_exact =            \
        locked_is_exact && (!locked_reference_hash || locked_reference_hash == LOCKED_HASH_MASK)

/* For a member of a type that the compiler's own header defines. */
#ifdef __clang__
#define LOCKED_CHOOSE_NAME(for_clang, for_gcc) for_clang
#else
#define LOCKED_CHOOSE_NAME(for_clang, for_gcc) for_gcc
#endif

/* For a type whose padding this compiler or target does not reveal. */
#define LOCKED_REJECT_TYPE(description) \
    LOCKED_STATIC_ASSERT(0, "the padding of " description " is unknown; add codec=")

/* C cannot take the address of a member under scalar_storage_order, and g++ has no offsetof with a
 * variable index. */
#ifdef __cplusplus
#define LOCKED_MASK_ADDRESS(member) ((unsigned char *)&locked_mask->member)
#else
#define LOCKED_MASK_ADDRESS(member) \
    ((unsigned char *)locked_mask + __builtin_offsetof(__typeof__(*locked_mask), member))
#endif
#define LOCKED_MASK_SIZE(member) sizeof(locked_mask->member)

#define LOCKED_KEEP(member) \
    (void)__builtin_memset(LOCKED_MASK_ADDRESS(member), 0xff, LOCKED_MASK_SIZE(member))

/* Keeps each bit of `container` that changes the value of `member`. Unlike an assignment of -1,
 * this works for a const bit-field. The operator | admits only an integer. */
#define LOCKED_KEEP_BITS(container, member)                                                  \
    do {                                                                                     \
        size_t locked_bit;                                                                   \
        for (locked_bit = 0;; locked_bit++) {                                                \
            const __typeof__(locked_mask->member | 0) locked_previous = locked_mask->member; \
            if (!locked_mask_set_next_bit(LOCKED_MASK_ADDRESS(container),                    \
                                          LOCKED_MASK_SIZE(container), &locked_bit))         \
                break;                                                                       \
            if ((locked_mask->member | 0) == locked_previous)                                \
                locked_mask_clear_bit(LOCKED_MASK_ADDRESS(container), locked_bit);           \
        }                                                                                    \
    } while (0)

/* Other ABIs may require the unused bits of a _BitInt to repeat its sign. */
#if defined __x86_64__ || defined __i386__ || defined __aarch64__
#define LOCKED_KEEP_BIT_INT(member) LOCKED_KEEP_BITS(member, member)
#else
#define LOCKED_KEEP_BIT_INT(member) LOCKED_REJECT_TYPE("a _BitInt on this target")
#endif

/* Real or complex. The x87 format has 10 bytes, and those of another precision have no padding. */
#if (defined __x86_64__ || defined __i386__) && __LDBL_MANT_DIG__ == 64
#define LOCKED_KEEP_LONG_DOUBLE(member)                                              \
    (LOCKED_IS_LONG_DOUBLE(__real__ locked_mask->member)                             \
         ? (LOCKED_KEEP_X87(member, 0),                                              \
            LOCKED_KEEP_X87(member, LOCKED_MASK_SIZE(member) - sizeof(long double))) \
         : LOCKED_KEEP(member))
#define LOCKED_KEEP_X87(member, offset) \
    (void)__builtin_memset(LOCKED_MASK_ADDRESS(member) + (offset), 0xff, 10)
/* The sum admits _Float64x, and rejects _Float128. */
#define LOCKED_IS_LONG_DOUBLE(value)                                          \
    (LOCKED_TYPE_CLASS(value) == 8 && sizeof(value) == sizeof(long double) && \
     LOCKED_IS_SAME_TYPE(__typeof__((value) + 0.0L), long double))
/* clang leaves no gap between the elements of a vector. */
#ifdef __clang__
#define LOCKED_X87_VECTOR_STRIDE 10
#else
#define LOCKED_X87_VECTOR_STRIDE sizeof(long double)
#endif
#define LOCKED_KEEP_LONG_DOUBLE_VECTOR(member)                                                  \
    do {                                                                                        \
        size_t locked_index;                                                                    \
        if (!LOCKED_IS_LONG_DOUBLE(locked_mask->member[0]))                                     \
            LOCKED_KEEP_VECTOR(member);                                                         \
        else                                                                                    \
            for (locked_index = 0; locked_index < LOCKED_VECTOR_LENGTH(member); locked_index++) \
                LOCKED_KEEP_X87(member, locked_index * LOCKED_X87_VECTOR_STRIDE);               \
    } while (0)
#elif __LDBL_MANT_DIG__ == 64
#define LOCKED_KEEP_LONG_DOUBLE(member) LOCKED_REJECT_TYPE("a long double on this target")
#define LOCKED_KEEP_LONG_DOUBLE_VECTOR(member) LOCKED_KEEP_LONG_DOUBLE(member)
#else
#define LOCKED_KEEP_LONG_DOUBLE(member) LOCKED_KEEP(member)
#define LOCKED_KEEP_LONG_DOUBLE_VECTOR(member) LOCKED_KEEP_VECTOR(member)
#endif

/* Only clang rounds the size of a vector up, or has vectors of bool and _BitInt. */
#if defined __clang__ && __clang_major__ >= 18
#define LOCKED_VECTOR_LENGTH(member) __builtin_vectorelements(locked_mask->member)
#define LOCKED_KEEP_VECTOR(member)                            \
    (void)__builtin_memset(LOCKED_MASK_ADDRESS(member), 0xff, \
                           LOCKED_VECTOR_LENGTH(member) * LOCKED_MASK_SIZE(member[0]))
#define LOCKED_KEEP_BIT_VECTOR(member)                                                      \
    do {                                                                                    \
        size_t locked_index;                                                                \
        for (locked_index = 0; locked_index < LOCKED_VECTOR_LENGTH(member); locked_index++) \
            LOCKED_KEEP_BITS(member, member[locked_index]);                                 \
    } while (0)
#elif defined __clang__
#define LOCKED_VECTOR_LENGTH(member) 0
#define LOCKED_KEEP_VECTOR(member) LOCKED_REJECT_TYPE("a vector before clang 18")
#define LOCKED_KEEP_BIT_VECTOR(member) LOCKED_KEEP_VECTOR(member)
#else
#define LOCKED_VECTOR_LENGTH(member) (LOCKED_MASK_SIZE(member) / LOCKED_MASK_SIZE(member[0]))
#define LOCKED_KEEP_VECTOR(member) LOCKED_KEEP(member)
#define LOCKED_KEEP_BIT_VECTOR(member) LOCKED_KEEP(member)
#endif

#define LOCKED_BEGIN_ARRAY(member, index) \
    {                                     \
        size_t index;                     \
        for (index = 0; index < LOCKED_MASK_SIZE(member) / LOCKED_MASK_SIZE(member[0]); index++) {
#define LOCKED_END_ARRAY \
    }                    \
    }

/* Opens a block in which `locked_value` is at `address`, and has the type of `expression`. */
#define LOCKED_BEGIN_SUBMASK(expression, address)                  \
    {                                                              \
        struct __attribute__((__packed__, __may_alias__)) {        \
            __typeof__(expression) locked_value;                   \
        } *locked_submask = (__typeof__(locked_submask))(address); \
        __typeof__(locked_submask) locked_mask = locked_submask;

/* The members of an _Atomic struct cannot be named. Between these, `locked_value` is `member`
 * without that qualifier, which the comma operator removes. */
#define LOCKED_BEGIN_ATOMIC(member) \
    LOCKED_BEGIN_SUBMASK(((void)0, locked_mask->member), LOCKED_MASK_ADDRESS(member))
#define LOCKED_END_ATOMIC }

#define LOCKED_ASSERT_LAYOUT(condition, property, type_name)                                       \
    LOCKED_STATIC_ASSERT(condition,                                                                \
                         "the " property " of " type_name " is not as locked-gen read it, so its " \
                         "padding is unknown; weave with the flags of the build, or add codec=")

/* For an object in which libclang found no padding. `size` is that of its members. */
#define LOCKED_ASSERT_UNPADDED(object, size, type_name) \
    LOCKED_ASSERT_LAYOUT(sizeof(object) <= (size), "size", type_name)

/* Opens a block that builds the mask of `record` at the start of the result's. It must precede any
 * other change to the mask. An element of an empty array may not fit. */
#define LOCKED_BEGIN_SCRATCH_MASK(record)      \
    if (sizeof(record) <= sizeof *locked_mask) \
    LOCKED_BEGIN_SUBMASK(record, (void *)locked_mask)

/* For a record with bit-fields, whose widths no constant expression gives, and in which libclang
 * found no padding. The members between these must cover all of it. */
#define LOCKED_BEGIN_WIDTH_CHECK(record) LOCKED_BEGIN_SCRATCH_MASK(record)
#define LOCKED_END_WIDTH_CHECK                                  \
    if (!locked_mask_is_full(locked_mask, sizeof *locked_mask)) \
        locked_is_exact = false;                                \
    LOCKED_FILL_MASK(0);                                        \
    }

/* For a record in a result that GCC cannot verify as a whole. The members between these must agree
 * with its reference mask. */
#define LOCKED_BEGIN_PART_CHECK(record) \
    LOCKED_BEGIN_SCRATCH_MASK(record) uint64_t locked_reference_hash = 0;
#define LOCKED_END_PART_CHECK \
    LOCKED_COMPARE_REFERENCE; \
    LOCKED_FILL_MASK(0);      \
    }

/* A flexible array is no part of the result, unless it has a length for the compiler. */
#define LOCKED_ASSERT_FLEXIBLE(array, type_name)                                          \
    do {                                                                                  \
        struct __attribute__((__packed__)) locked_probe {                                 \
            char locked_first;                                                            \
            __typeof__(array) locked_array;                                               \
        };                                                                                \
        LOCKED_ASSERT_LAYOUT(sizeof(struct locked_probe) == 1, "last member", type_name); \
    } while (0)

/* Which builtin verifies the mask. */
#if defined __clang__
#define LOCKED_CLANG_VERIFIES (__clang_major__ >= 15)
#define LOCKED_GCC_VERIFIES 0
#else
#define LOCKED_CLANG_VERIFIES 0
#define LOCKED_GCC_VERIFIES (__GNUC__ >= 11)
#endif
#define LOCKED_GCC_16_VERIFIES (LOCKED_GCC_VERIFIES && __GNUC__ >= 16)
#define LOCKED_ANY_VERIFIES (LOCKED_CLANG_VERIFIES || LOCKED_GCC_VERIFIES)

/* For a type that depends on #if or a macro. `is_verified` is false if `obstacle` stops the builtin
 * of this compiler. */
#define LOCKED_ASSERT_VERIFIABLE(is_verified, obstacle, type_name)                                 \
    LOCKED_STATIC_ASSERT(is_verified,                                                              \
                         "the padding of " type_name " is unknown: it depends on #if or a macro, " \
                         "and this compiler cannot verify " obstacle "; add codec=")

/* Without verification, this detects a header that grew after weaving. */
#define LOCKED_ASSERT_SIZE(is_verified, size, type_name) \
    LOCKED_ASSERT_LAYOUT((is_verified) || sizeof(locked_type) <= (size), "size", type_name)

/* clang verifies that the variable arguments name every member of `record`, with those of its
 * anonymous members. The builtin reads the members, so this must precede any change to the mask. */
#if defined __clang__ && __clang_major__ >= 15
#define LOCKED_VERIFY_MEMBERS(record, ...)                                                        \
    do {                                                                                          \
        const char *locked_names = LOCKED_QUOTE_NAMES(__VA_ARGS__);                               \
        typedef __typeof__(record) locked_record __attribute__((__aligned__(1)));                 \
        if (sizeof(locked_record) <= sizeof *locked_mask)                                         \
            __builtin_dump_struct((locked_record *)(void *)locked_mask, locked_mask_match_member, \
                                  &locked_names);                                                 \
        locked_is_exact = locked_is_exact && locked_names && !*locked_names;                      \
    } while (0)
/* The names are expanded first, so one that a macro redirects to another member does not match. */
#define LOCKED_QUOTE_NAMES(...) #__VA_ARGS__
#else
#define LOCKED_VERIFY_MEMBERS(record, ...) (void)0
#endif

/* GCC supplies a reference mask, with which the listed one must agree. It cannot replace that: the
 * builtin takes a bit-field in a union for whole bytes, and mirrors the bits of
 * scalar_storage_order bit-fields within their bytes. `has_long_array` is 0 or 1. */
#if !defined __clang__ && __GNUC__ >= 11
#define LOCKED_HASH_REFERENCE_IN(keyword)                                      \
    do {                                                                       \
        keyword __attribute__((__packed__, __may_alias__)) {                   \
            __typeof__(locked_mask->locked_value) locked_value;                \
        }                                                                      \
        *locked_reference = (__typeof__(locked_reference))(void *)locked_mask; \
        LOCKED_FILL_MASK(0xff);                                                \
        __builtin_clear_padding(locked_reference);                             \
        locked_reference_hash = LOCKED_HASH_MASK;                              \
        LOCKED_FILL_MASK(0);                                                   \
    } while (0)
#if __GNUC__ >= 16
#define LOCKED_HASH_REFERENCE(has_long_array) LOCKED_HASH_REFERENCE_IN(struct)
#else
/* The builtin of GCC 12 misplaces the members after a loop over an array. In a union it unrolls
 * each loop, which for a long array takes minutes to compile. */
#define LOCKED_HASH_REFERENCE(has_long_array) LOCKED_HASH_REFERENCE_##has_long_array
#define LOCKED_HASH_REFERENCE_0 LOCKED_HASH_REFERENCE_IN(union)
#define LOCKED_HASH_REFERENCE_1 (void)0
#endif
#else
#define LOCKED_HASH_REFERENCE(has_long_array) (void)0
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
