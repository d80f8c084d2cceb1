/* Definitions that every other header needs. */
#ifndef LOCKED_BASE_H
#define LOCKED_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOCKED_API __attribute__((__visibility__("default")))
#define LOCKED_MUST_CHECK __attribute__((__warn_unused_result__))

/* Structs keep the library's layout under the includer's #pragma pack or -fpack-struct=N. No member
 * needs an alignment above 8. */
#ifdef __cplusplus
#define LOCKED_BEGIN_DECLS _Pragma("pack(push, 8)") extern "C" {
#define LOCKED_END_DECLS \
    }                    \
    _Pragma("pack(pop)")
#else
#define LOCKED_BEGIN_DECLS _Pragma("pack(push, 8)")
#define LOCKED_END_DECLS _Pragma("pack(pop)")
#endif

LOCKED_BEGIN_DECLS

/* Borrowed bytes, which may contain NUL. */
struct locked_bytes {
    const void *data;
    size_t size;
};

/* Static assertions, in C99, against flags that change the ABI. gcc ignores #pragma pack under
 * -fpack-struct without a value. */
enum locked_abi_probe {
    LOCKED_ABI_PROBE
};
typedef char locked_does_not_support_fshort_enums[sizeof(enum locked_abi_probe) > 1 ? 1 : -1];
typedef char locked_does_not_support_fpack_struct[__alignof__(struct locked_bytes) > 1 ? 1 : -1];

LOCKED_END_DECLS

#endif
