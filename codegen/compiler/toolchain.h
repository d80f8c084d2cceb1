/* Makes libclang see a file as the real compiler will. */
#ifndef CODEGEN_COMPILER_TOOLCHAIN_H
#define CODEGEN_COMPILER_TOOLCHAIN_H

#include "compiler/command_line.h"

/* The directory of the headers that exist only in libclang's memory. */
#define VIRTUAL_DIRECTORY "/locked-gen"

/* The target and defaults of a compiler under one set of flags. Zeroed: libclang's defaults, in GNU
 * C23. */
struct toolchain {
    const char *target;
    const char *standard_flag; /* the dialect, such as -std=gnu23 */
    string_list include_directories;
    const char *macros; /* a header that defines what the compiler predefines */
    const char *error;  /* why the query failed, with the compiler's output; else nullptr */
};

/* The exit status of locked-gen for that error. */
constexpr int EXIT_QUERY_FAILED = 3;

/* The command that makes `compiler` (its words, such as "ccache", "gcc") print its toolchain. Files
 * whose commands are equal can share one result. */
string_list toolchain_build_query(struct arena *arena, string_list compiler, argument_list flags);

/* Runs that command in `directory`, which may be nullptr. If it fails, the result has only an
 * `error`, and must not be used to parse. Thread-safe. */
struct toolchain toolchain_run_query(struct arena *arena, const char *directory, string_list query);

/* Whether the compiler itself defines the macro `name`. */
bool toolchain_predefines(struct arena *arena, const struct toolchain *toolchain, const char *name);

struct captured_output {
    char *text; /* both output streams, or why the command could not run */
    bool has_failed;
};

/* Runs `command` in `directory`, which may be nullptr. Thread-safe. */
struct captured_output toolchain_capture_output(struct arena *arena, const char *directory,
                                                string_list command);

/* The character set that -finput-charset names, or nullptr for UTF-8. */
const char *toolchain_get_charset(argument_list flags);

struct header {
    const char *path, *text;
};

typedef LIST(struct header) header_list;

/* The files that libclang must be given, because the flags below name them and they are on no disk.
 */
header_list toolchain_build_headers(struct arena *arena, const struct toolchain *toolchain,
                                    argument_list flags);

/* The flags that change what a file means, as libclang takes them. Others are left out, because
 * libclang fails on many of gcc's and would act on those that write files. */
string_list toolchain_build_clang_flags(struct arena *arena, const struct toolchain *toolchain,
                                        argument_list flags);

#endif
