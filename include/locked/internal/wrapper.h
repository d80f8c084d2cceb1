/* The macros of woven code, which includes this header after <locked/locked.h>. Not for programs.
 * None of them takes or releases a lock: they assert at compile time and suppress warnings. */
#ifndef LOCKED_INTERNAL_WRAPPER_H
#define LOCKED_INTERNAL_WRAPPER_H

/* As in <locked/locked.h>, for a C89 file. */
#if !defined __cplusplus && !defined __STDC_VERSION__
#pragma GCC system_header
#endif

/* These enclose the wrappers of a function, and record its stack frame. The statement expression
 * makes the wrappers one declaration, so that the body may begin with its own, as C89 requires. */
#define LOCKED_BEGIN_WRAPPERS LOCKED_BEGIN_INLINE_WRAPPERS LOCKED_PREVENT_INLINING
#define LOCKED_BEGIN_INLINE_WRAPPERS \
    LOCKED_IGNORE_WRAPPER_WARNINGS   \
    __extension__ const bool locked_is_entered __attribute__((__unused__)) = __extension__({ \
        LOCKED_RECORD_FRAME(locked_guard);
#define LOCKED_END_WRAPPERS \
    true;                   \
    });                     \
    LOCKED_RESTORE_WARNINGS

/* Initializers of struct locked_call_site. The second is for a function that returns void. The
 * third also takes `index` and `logs_refusal`. */
#define LOCKED_SITE(kind, function, keys, line) \
    {{LOCKED_ANNOTATION_##kind, function, keys, __FILE__, line, 0}, false, NULL}
#define LOCKED_LOGGING_SITE(kind, function, keys, line) \
    {{LOCKED_ANNOTATION_##kind, function, keys, __FILE__, line, 0}, true, NULL}
#define LOCKED_INDEXED_SITE(kind, function, keys, line, index, logs_refusal) \
    {{LOCKED_ANNOTATION_##kind, function, keys, __FILE__, line, index}, logs_refusal, NULL}

/* The declared size of a char array, or SIZE_MAX if the compiler sees a pointer. */
#define LOCKED_ARRAY_SIZE(...)                                                 \
    (LOCKED_IS_SAME_TYPE(__typeof__(__VA_ARGS__), __typeof__(&*(__VA_ARGS__))) \
         ? SIZE_MAX                                                            \
         : sizeof(__typeof__(__VA_ARGS__)))

/* The compiler confirms what locked-gen read with libclang, which may have taken another branch of
 * #if. */
#ifdef __cplusplus
#define LOCKED_STATIC_ASSERT(condition, message) static_assert(condition, message)
#define LOCKED_IS_SAME_TYPE(a, b) __is_same(const a, const b)
#define LOCKED_CONSTANT_OR(fallback, value) \
    (__builtin_constant_p(value) ? (int64_t)(value) : (fallback))
#else
/* LOCKED_NOTHING bypasses glibc's C99 macro for _Static_assert, which drops the message. */
#define LOCKED_STATIC_ASSERT(condition, message) \
    __extension__ _Static_assert LOCKED_NOTHING(condition, message)
#define LOCKED_NOTHING
#define LOCKED_IS_SAME_TYPE(a, b) __builtin_types_compatible_p(a, b)
/* Only an integer constant expression makes a null pointer constant. */
#define LOCKED_CONSTANT_OR(fallback, value)                  \
    _Generic(1 ? (void *)(intptr_t)((value) * 0) : (int *)0, \
        int *: (int64_t)(value),                             \
        default: (fallback))
#endif
#define LOCKED_ASSERT_AS_READ(condition, message) \
    LOCKED_STATIC_ASSERT(                         \
        condition,                                \
        message " as locked-gen read it; weave "  \
                "with the flags of the build, and define it without __has_attribute or its like")

/* The expansion of a macro in a key or a mode, and the value of a constant. */
#define LOCKED_ASSERT_TEXT(expected, ...) \
    LOCKED_ASSERT_EQUAL_TEXT(expected, __VA_ARGS__, #__VA_ARGS__)
#define LOCKED_ASSERT_TOKENS(expected, ...) \
    LOCKED_ASSERT_EQUAL_TEXT(expected, LOCKED_QUOTE(__VA_ARGS__), #__VA_ARGS__)
#define LOCKED_ASSERT_EQUAL_TEXT(expected, actual, written)                              \
    LOCKED_ASSERT_AS_READ(sizeof(expected) == sizeof(actual) &&                          \
                              __builtin_memcmp(expected, actual, sizeof(expected)) == 0, \
                          written " is not " expected)
#define LOCKED_ASSERT_CONSTANT(expected, ...)                                        \
    LOCKED_ASSERT_AS_READ(LOCKED_CONSTANT_OR(expected, (__VA_ARGS__)) == (expected), \
                          #__VA_ARGS__ " is not " #expected)

/* The type of an argument, so that the wrapper's cast loses no part of its value. */
#define LOCKED_ASSERT_INTEGER(...) \
    LOCKED_ASSERT_AS_READ(LOCKED_IS_INTEGER((__VA_ARGS__)), #__VA_ARGS__ " is not an integer")
#define LOCKED_ASSERT_FITS(type, ...)                                                       \
    LOCKED_ASSERT_AS_READ(LOCKED_IS_INTEGER((__VA_ARGS__)) &&                               \
                              sizeof(__typeof__((__VA_ARGS__) + 0)) <= sizeof((type)0 + 0), \
                          #__VA_ARGS__ " does not fit " #type)
/* Adding a float also rejects the decimal types. */
#define LOCKED_ASSERT_FLOATING(type, ...)                                               \
    LOCKED_ASSERT_AS_READ(LOCKED_TYPE_CLASS((__VA_ARGS__)) == 8 &&                      \
                              sizeof(__typeof__((__VA_ARGS__) + 0.0F)) <= sizeof(type), \
                          #__VA_ARGS__ " does not fit " #type)
#define LOCKED_ASSERT_STRING(...)                                                            \
    LOCKED_ASSERT_AS_READ(sizeof(__typeof__(*(__VA_ARGS__))) == 1, #__VA_ARGS__ " is not a " \
                                                                                "string")
/* Type classes: 1 is integer, 5 pointer, 8 floating, and 18 _BitInt. */
#define LOCKED_TYPE_CLASS(value) __builtin_classify_type((__typeof__((value) + 0))0)
#define LOCKED_IS_INTEGER(value) (LOCKED_TYPE_CLASS(value) == 1 || LOCKED_TYPE_CLASS(value) == 18)

/* The attributes of `function`, and the class of result that the default refusal value was chosen
 * for. `arguments` are those of a call that is not evaluated. */
#ifdef __cplusplus /* where 0 does not convert to every scalar type */
#define LOCKED_ASSERT_FUNCTION(result_class, function, arguments) static_assert(true, "")
#else
/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` has its own. */
#define LOCKED_ASSERT_FUNCTION(result_class, function, arguments)                            \
    LOCKED_IGNORE_CALL_WARNINGS                                                              \
    LOCKED_ASSERT_AS_READ(                                                                   \
        LOCKED_RESULT_IS_##result_class(__typeof__((function)arguments), function),          \
        "the result of " #function " is not " #result_class);                                \
    LOCKED_RESTORE_WARNINGS                                                                  \
    LOCKED_STATIC_ASSERT(!LOCKED_IS_UNWEAVABLE(function), #function                          \
                         " is declared const, pure, unsequenced, reproducible or noreturn, " \
                         "which a function that takes a lock is not; remove the attribute")
/* NOLINTEND(bugprone-macro-parentheses) */
#endif
#define LOCKED_RESULT_IS_ANY(type, function) 1
#define LOCKED_RESULT_IS_VOID(type, function) LOCKED_IS_SAME_TYPE(type, void)
#define LOCKED_RESULT_IS_BOOL(type, function) LOCKED_IS_SAME_TYPE(type, bool)
#define LOCKED_RESULT_IS_SIGNED(type, function) ((type)(-1) < 0 && (type)1 / 2 == 0)
#define LOCKED_RESULT_IS_NULLABLE_POINTER(type, function) \
    (__builtin_classify_type((type)0) == 5 && !LOCKED_HAS_ATTRIBUTE(function, __returns_nonnull__))

#define LOCKED_IS_UNWEAVABLE(function)                                                        \
    (LOCKED_HAS_ATTRIBUTE(function, __const__) || LOCKED_HAS_ATTRIBUTE(function, __pure__) || \
     LOCKED_HAS_ATTRIBUTE(function, __noreturn__) || LOCKED_IS_EFFECTLESS(function))
#if defined __clang__ || __GNUC__ < 9
#define LOCKED_HAS_ATTRIBUTE(function, name) 0
#else
#define LOCKED_HAS_ATTRIBUTE(function, name) __builtin_has_attribute(function, name)
#endif
#if __GNUC__ < 15
#define LOCKED_IS_EFFECTLESS(function) 0
#else
#define LOCKED_IS_EFFECTLESS(function)                  \
    (LOCKED_HAS_ATTRIBUTE(function, __unsequenced__) || \
     LOCKED_HAS_ATTRIBUTE(function, __reproducible__))
#endif

#define LOCKED_PRAGMA(text) _Pragma(#text)
#define LOCKED_IGNORE(warning) LOCKED_PRAGMA(GCC diagnostic ignored warning)
#define LOCKED_RESTORE_WARNINGS LOCKED_PRAGMA(GCC diagnostic pop)
/* clang-format off */
#define LOCKED_IGNORE_CALL_WARNINGS                                                            \
    LOCKED_PRAGMA(GCC diagnostic push)                                                         \
    LOCKED_IGNORE("-Wformat") LOCKED_IGNORE("-Wformat-nonliteral")                             \
    LOCKED_IGNORE("-Wformat-security") LOCKED_IGNORE("-Wsentinel") LOCKED_IGNORE("-Wnonnull")  \
    LOCKED_IGNORE("-Wzero-as-null-pointer-constant") LOCKED_IGNORE("-Wassign-enum")            \
    LOCKED_IGNORE("-Wdeprecated-non-prototype")
/* These warnings would be about the form of a wrapper, not about its annotation. */
#define LOCKED_IGNORE_WRAPPER_WARNINGS                                                         \
    LOCKED_PRAGMA(GCC diagnostic push) LOCKED_IGNORE("-Wpragmas")                              \
    LOCKED_IGNORE("-Wunknown-warning-option") LOCKED_IGNORE("-Wuseless-cast")                  \
    LOCKED_IGNORE("-Wpadded") LOCKED_IGNORE("-Wtraditional-conversion")                        \
    LOCKED_IGNORE("-Wpre-c11-compat") LOCKED_IGNORE("-Wunsafe-buffer-usage")                   \
    LOCKED_IGNORE("-Wduplicated-branches") LOCKED_IGNORE("-Wdeclaration-after-statement")      \
    LOCKED_IGNORE("-Wdeprecated-declarations") LOCKED_IGNORE("-Wshadow")                       \
    LOCKED_IGNORE("-Wbad-function-cast") LOCKED_IGNORE("-Waggregate-return")                   \
    LOCKED_IGNORE("-Wcomma") LOCKED_IGNORE("-Wconstant-logical-operand")                       \
    LOCKED_IGNORE("-Wunreachable-code") LOCKED_IGNORE("-Wlogical-op")                          \
    LOCKED_IGNORE("-Wdouble-promotion") LOCKED_IGNORE("-Wdangling-assignment")
/* A wrapper's frame exceeds GCC's limit for inlining, which -Winline reports unless the function
 * is noinline. noipa keeps link-time optimization from inferring that it throws nothing. It
 * is copied from one of two declarations, because it would forbid target_clones. */
#if defined __clang__ || defined __cplusplus
#define LOCKED_DECLARE_NOIPA(function)
#else
#define LOCKED_DECLARE_NOIPA(function)                                                         \
    LOCKED_PRAGMA(GCC diagnostic push) LOCKED_IGNORE("-Wattributes")                           \
    LOCKED_IGNORE("-Wredundant-decls") LOCKED_IGNORE("-Wnested-externs")                       \
    extern __typeof__(function) (function) __attribute__((__noinline__, __copy__(              \
        __builtin_choose_expr(__builtin_has_attribute(function, __target_clones__),            \
                              locked_without_noipa, locked_with_noipa))));                     \
    LOCKED_RESTORE_WARNINGS
#endif
/* Precedes a closing brace that is never reached. At -O0 GCC routes every exit through one copy of
 * the guard's cleanup, and then cannot tell that. */
#define LOCKED_IGNORE_MISSING_RETURN LOCKED_PRAGMA(GCC diagnostic push) LOCKED_IGNORE("-Wreturn-type")
/* clang-format on */

#endif
