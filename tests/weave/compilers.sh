#!/bin/bash
# compilers.sh TOOLS COMPILER LINK_ARGUMENT...
# The woven suite again, built by one compiler in three ways, with every warning an error.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

compiler=$2
link=("${@:3}")
strict=(-Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdeclaration-after-statement
    -Wcast-qual -Wformat=2 -Wundef -Wwrite-strings -Wmissing-prototypes -Wunused-macros
    -Wdouble-promotion -Wbad-function-cast -Wnull-dereference -Winline)

build_and_run() {
    locked-cc "$compiler" "$@" "${strict[@]}" "$test_directory"/fixtures/{keys,shapes}.c "${link[@]}" -o suite
    locked-cc "$compiler" "$@" "${strict[@]}" -Wno-inline -c "$test_directory"/fixtures/cached.c
    ./suite >log 2>&1 || fail "$(cat log)"
}

test_c99_unoptimized() { build_and_run -std=c99 -O0; }
test_c11_optimized() { build_and_run -std=c11 -O2; }
test_c2x_link_time_optimized() { build_and_run -std=gnu2x -O2 -flto; }

test_no_jump_can_skip_the_start_of_a_block_lock() {
    local start='#include <locked/locked.h>' lock='LOCKED_BLOCK(-1, NULL, "key");'
    printf '%s\n' "$start" "int f(int n) { if (n) goto out; $lock out: return n; }" >goto.c
    assert_fails_with jump "$compiler" -c goto.c
    printf '%s\n' "$start" "int f(int n) { switch (n) { case 0:; $lock case 1:; } return n; }" >case.c
    assert_fails_with jump "$compiler" -c case.c
    printf '%s\n' "$start" 'int f(int n);' \
        "int f(int n) { if (n) goto out; { $lock if (n) goto out; } out: return n; }" >around.c
    "$compiler" -std=c99 "${strict[@]}" -Wvla -c around.c
}

run_tests
