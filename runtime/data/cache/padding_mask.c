/* These are not inline, so that the compiler of woven code reloads a member after each call: GCC
 * does not support aliasing a scalar_storage_order struct within one function. */
#include <locked/internal/padding_mask.h>

#include <limits.h>
#include <locked/internal/woven_idempotent.h>
#include <stdarg.h>
#include <string.h>
#include <xxhash.h>

#include "core/error.h"
#include "guard/outcome.h"
#include "telemetry/log.h"

#define MESSAGE_UNKNOWN_PADDING                                                                   \
    "the result of %s() has other members for the compiler than locked-gen read, so its padding " \
    "is unknown; weave with the flags of the build, or add codec="

bool locked_mask_set_next_bit(void *mask, size_t size, size_t *bit) {
    unsigned char *bytes = mask;
    unsigned candidates = UCHAR_MAX << *bit % CHAR_BIT & UCHAR_MAX;
    for (size_t index = *bit / CHAR_BIT; index < size; index++, candidates = UCHAR_MAX) {
        unsigned zero_bits = candidates & ~(unsigned)bytes[index];
        if (zero_bits != 0) {
            unsigned shift = (unsigned)__builtin_ctz(zero_bits);
            bytes[index] |= (unsigned char)(1U << shift);
            *bit = index * CHAR_BIT + shift;
            return true;
        }
    }
    return false;
}

void locked_mask_clear_bit(void *mask, size_t bit) {
    unsigned char *bytes = mask;
    bytes[bit / CHAR_BIT] &= (unsigned char)~(1U << bit % CHAR_BIT);
}

/* A member's format starts with its indentation, type and name. With another format no name would
 * match, and no result would be stored. */
void locked_mask_match_member(const char **names, const char *format, ...) {
    static const char member_prefix[] = "%s%s %s ", direct_member_indentation[] = "  ";
    if (!*names || strncmp(format, member_prefix, strlen(member_prefix)) != 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *indentation = va_arg(arguments, const char *);
    (void)va_arg(arguments, const char *);
    const char *name = va_arg(arguments, const char *);
    va_end(arguments);
    if (strcmp(indentation, direct_member_indentation) != 0)
        return;
    size_t length = strcspn(*names, ", ");
    bool is_match = length == strlen(name) && strncmp(*names, name, length) == 0;
    *names = is_match ? *names + length + strspn(*names + length, ", ") : nullptr;
}

bool locked_mask_is_full(const void *mask, size_t size) {
    const unsigned char *bytes = mask;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != UCHAR_MAX)
            return false;
    return true;
}

uint64_t locked_mask_hash_bit_counts(const void *mask, size_t size) {
    const unsigned char *bytes = mask;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = XXH3_64bits_withSeed(&(int){__builtin_popcount(bytes[i])}, sizeof(int), hash);
    return hash | 1;
}

/* Concurrent first calls store the same bytes, so none has to wait for another. */
void locked_mask_save(int *state, unsigned char *saved, const void *mask, size_t size,
                      bool is_exact, const struct locked_call_site *site) {
    const unsigned char *bytes = mask;
    for (size_t i = 0; i < size; i++)
        __atomic_store_n(&saved[i], bytes[i], __ATOMIC_RELAXED);
    int previous = __atomic_exchange_n(state, is_exact ? LOCKED_MASK_EXACT : LOCKED_MASK_INEXACT,
                                       __ATOMIC_ACQ_REL);
    if (!is_exact && previous == LOCKED_MASK_UNBUILT)
        locked_log(LOG_REFUSAL, "storing nothing: " MESSAGE_UNKNOWN_PADDING, site->info.function);
}

void locked_mask_apply(void *copy, const unsigned char *saved, const volatile void *result,
                       size_t size) {
    unsigned char *bytes = copy;
    const volatile unsigned char *result_bytes = result;
    for (size_t i = 0; i < size; i++)
        bytes[i] = result_bytes[i] & __atomic_load_n(&saved[i], __ATOMIC_RELAXED);
}

bool locked_check_mask(struct locked_guard *guard, struct locked_call_site *site, bool is_exact) {
    if (is_exact)
        return true;
    struct error error;
    locked_fail(&error, LOCKED_INVALID, MESSAGE_UNKNOWN_PADDING, site->info.function);
    locked_report_error(&error);
    return locked_refuse_early(guard, site);
}
