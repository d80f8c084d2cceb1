#!/usr/bin/env bash
# test_check_layers.sh COMPILER, from the repository root: check_layers.sh accepts a correct tree,
# and reports each kind of violation.
set -euo pipefail
compiler=$1
checker=$PWD/tests/lint/check_layers.sh
set --
source tests/examples/checks.sh

printf '%s\n' "# comment" lib/high lib/high/child "lib/left lib/right" lib/low "" tool >layers.txt

# add_module PATH [INCLUDE] [CALLEE]: defines a function with the base name of PATH.
add_module() {
    mkdir -p "${1%/*}"
    echo "void ${1##*/}(void);" >"$1.h"
    {
        [[ -z ${2:-} ]] || echo "#include \"$2\""
        echo "void ${3:-external}(void); void ${1##*/}(void) { ${3:-external}(); }"
    } >"$1.c"
    "$compiler" -Ilib -c "$1.c" -o "$1.o"
}

# Prints the checker's exit status and output.
run_checker() {
    local output status=0
    find lib tool -name '*.c' | jq -Rn --arg root "$PWD" \
        '[inputs | {file: "\($root)/\(.)", output: sub("c$"; "o")}]' >compile_commands.json
    output=$("$checker" layers.txt ./compile_commands.json 2>&1) || status=$?
    echo "$status $output"
}

add_module lib/low/base
add_module lib/low/extra base.h base
add_module lib/left/first low/base.h base
add_module lib/right/second
add_module lib/high/top left/first.h first
add_module lib/high/child/nested high/top.h top
add_module tool/program
assert_matches "correct tree" "0 " "$(run_checker)"

# assert_violation PATTERN PATH [INCLUDE] [CALLEE]: the module has that dependency for one check.
assert_violation() {
    add_module "${@:2}"
    assert_matches "${*:2}" "1 $1" "$(run_checker)"
    add_module "$2"
}

upward="lib/low/base.c: depends on lib/high/top"
assert_violation "$upward.h \(#include\), but lib/high is not below lib/low" lib/low/base high/top.h
assert_violation "$upward.h \(#include\), .*" lib/low/base ../high/top.h
assert_violation "$upward.c \(top\), .*" lib/low/base "" top
assert_violation ".* lib/left is not below lib/right" lib/right/second left/first.h
assert_violation ".* tool is not below lib/low" lib/low/base "" program
assert_violation "cycle between modules: lib/low/base lib/low/extra" lib/low/base extra.h
assert_violation "cycle between modules: lib/low/base lib/low/extra" lib/low/base "" extra

rm lib/low/base.o
assert_matches "missing object" "1 nm: .*base.o.*" "$(run_checker)"
add_module lib/low/base
assert_violation "lib/new: directory is not in layers.txt" lib/new/module
