#!/bin/bash
# locked-cc COMPILER ARGUMENTS gives what COMPILER ARGUMENTS gives, apart from the wrappers.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"
compiler=$2

# write_source PATH LINE...: the annotated function is unused, so its wrapper yields no code. The
# assembler still rejects the annotation if it is not woven.
write_source() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys="k")' \
        'static inline __attribute__((unused)) void unused(void) {}' "${@:2}" >"$1"
    touch -d '2020-01-02 03:04:05' "$1"
}

# record_run DIRECTORY COMMAND...: saves the status, both streams and every output in DIRECTORY.
record_run() {
    local status=0
    rm -rf "$1" out
    mkdir out
    "${@:2}" >out/stdout 2>out/stderr <"${input:-/dev/null}" || status=$?
    echo "$status" >out/status
    mv out "$1"
}

# assert_same_result STATUS ARGUMENT...: compares with the plain compiler on the same files, with
# $wrapper_include for the annotation. Outputs that match $varying must exist, but may differ.
assert_same_result() {
    local source=${source:-src/a.c}
    # shellcheck disable=SC2086 # $launcher may be several words
    record_run woven ${launcher:-locked-cc} "$compiler" "${@:2}"
    [ "$(cat woven/status)" = "$1" ] || fail "status $(cat woven/status woven/stderr)"
    cp -p "$source" original
    sed "s|^LOCKED(.*|${wrapper_include-#include <locked/internal/wrapper.h>}|" original >"$source"
    touch -r original "$source"
    record_run plain "$compiler" "${@:2}"
    cp -p original "$source"
    diff <(ls plain) <(ls woven)
    diff -r -x "${varying:-none}" plain woven
}

test_lookups_are_relative_to_the_source() {
    write_source 'my src/a.c' '#include "near.h"' '#include "../up.h"' '#include COMPUTED' \
        '#define NEAR "near.h"' '#if !__has_include(NEAR) || !__has_embed("data.bin")' '#error' \
        '#endif' '#define DATA "data.bin"' 'const char data[] = {' '#embed DATA' '};' \
        '#include "next.h"' '#pragma GCC dependency "data.bin"' '#include "../my src/once.h"' \
        '#include "once.h"' '__asm__(".incbin \"my src/data.bin\"\n.include \"my src/part.s\"");'
    mkdir other
    echo 'const char *near = __FILE__; int level = __INCLUDE_LEVEL__;' >'my src/near.h'
    echo '#error' >other/near.h
    echo 'const char *up = __FILE__;' >up.h
    echo 'const char *computed = __FILE__;' >'my src/computed.h'
    echo '#include_next <next.h>' >'my src/next.h'
    echo 'const char *next = __FILE__;' >other/next.h
    printf '%s\n' '#pragma once' 'int once = 1;' >'my src/once.h'
    echo data >'my src/data.bin'
    echo '.byte 7' >'my src/part.s'
    source='my src/a.c' assert_same_result 0 -std=gnu23 -H -Iother '-DCOMPUTED="computed.h"' \
        -c 'my src/a.c' -o out/a.o
    assert_file_contains woven/stderr 'current file is older'
}

test_predefined_macros_and_prefix_maps_match() {
    write_source src/a.c '#include "a.h"' 'int level = __INCLUDE_LEVEL__, line = __LINE__;' \
        'const char *texts[] = {__FILE__, __BASE_FILE__, __FILE_NAME__, __TIMESTAMP__};'
    echo 'const char *header[] = {__FILE__, __BASE_FILE__};' >src/a.h
    assert_same_result 0 -c ./src/../src/a.c -o out/a.o
    assert_same_result 0 "-fmacro-prefix-map=$PWD=top" -frecord-gcc-switches -c "$PWD/src/a.c" -o out/a.o
    assert_file_contains woven/a.o top/src/a.h
}

test_objects_are_reproducible_across_directories() {
    local directory
    for directory in one two; do
        write_annotated_source "$directory/src/a.c"
        (
            cd "$directory"
            locked-cc "$compiler" -g3 "-ffile-prefix-map=$PWD=." -c "$PWD/src/a.c" -o "$PWD/a.o"
        )
        # gcc records its working directory for LTO, so only the output directory differs here.
        locked-cc "$compiler" -g -flto -frandom-seed=1 -c one/src/a.c -o "$directory/lto.o"
    done
    cmp one/a.o two/a.o
    cmp one/lto.o two/lto.o
}

test_auxiliary_outputs_have_the_same_names() {
    write_source src/a.c 'int main(void) { return 0; }'
    assert_same_result 0 -O1 --coverage -frandom-seed=1 -fstack-usage -c src/a.c -o out/a.o
    assert_same_result 0 -O1 -fprofile-generate -frandom-seed=1 -c src/a.c -o out/a.o
    varying='a.*' assert_same_result 0 -g -gsplit-dwarf -save-temps=obj -c src/a.c -o out/a.o
    assert_file_contains woven/a.i locked_enter
}

check_gcc_profile_names() {
    write_annotated_source src/a.c
    write_stub_runtime main.c
    locked-cc gcc -std=gnu17 -O1 -fprofile-generate src/a.c main.c -o program
    ./program
    locked-cc gcc -std=gnu17 -O1 -fprofile-use -Werror=missing-profile src/a.c main.c -o program
    write_source src/a.c 'int main(void) { return 0; }'
    assert_same_result 0 -O1 -fstack-usage -dumpdir out/ -dumpbase base -c src/a.c -o out/a.o
    assert_same_result 0 -O1 --coverage -frandom-seed=1 "-fprofile-prefix-map=$PWD=top" \
        -c "$PWD/src/a.c" -o out/a.o
}

[ "$compiler" != gcc ] || test_profiles_are_found_under_their_names() { check_gcc_profile_names; }

test_dependency_files_add_only_the_generator() {
    write_source src/a.c '#include "a.h"'
    touch src/a.h
    varying=a.d assert_same_result 0 --write-user-dependencies -MT 'a b' -c src/a.c --output=out/a.o
    assert_file_contains woven/a.d locked-gen
    diff plain/a.d <(sed 's/ [^ ]*locked-gen$//' woven/a.d)
    wrapper_include='' assert_same_result 0 -MM src/a.c
}

test_diagnostics_and_status_match() {
    write_source src/a.c '#include "a.h"' 'int f(void) { int unused_variable; }'
    echo '#warning from a header' >src/a.h
    assert_same_result 0 -O0 -Wall -Wextra -c src/a.c -o out/a.o
    assert_file_contains woven/stderr 'src/a.c:5:'
    assert_same_result 1 -Wall -Werror -fsyntax-only src/a.c
    assert_same_result 1 -fno-such-option -c src/a.c -o out/a.o
}

test_long_options_reach_the_generator() {
    write_source src/a.c '#include <far.h>' '#if !FAR || !ONE || !FORCED || defined GONE' \
        '#include <missing.h>' '#endif' '#if __STDC_VERSION__ != 201112' '#include <missing.h>' '#endif'
    mkdir far
    echo '#define FAR 1' >far/far.h
    echo '#define FORCED 1' >forced.h
    assert_same_result 0 --include-directory=far --define-macro ONE -DGONE --undefine-macro=GONE \
        --imacros forced.h --std c11 --language c -S src/a.c --output /dev/null
}

test_response_files_may_exceed_the_argument_limit() {
    write_source src/a.c
    # More than one argument may hold, in an option that only the linker would read.
    printf -- '-Wl,%0200000d\n' 0 >inner
    echo '@inner -c "src/a.c" -w' >outer
    assert_same_result 0 @outer -o out/a.o
}

test_standard_input_is_woven() {
    write_source src/a.c '#include "near.h"' 'const char *file = __FILE__;'
    echo 'const char *near = __FILE__;' >near.h
    input=src/a.c assert_same_result 0 -x c -c - -o out/a.o
    echo 'int plain = 1;' >src/a.c
    input=src/a.c assert_same_result 0 -x c -c - -o out/a.o
    assert_file_contains woven/a.o plain
}

test_ccache_works_before_and_after() {
    export CCACHE_DIR=$PWD/cache
    write_source src/a.c 'const char *file = __FILE__;'
    launcher='locked-cc ccache' assert_same_result 0 -c src/a.c -o out/a.o
    launcher='ccache locked-cc' assert_same_result 0 -c src/a.c -o out/a.o
    assert_fails_with 'was not woven' ccache "$compiler" -c src/a.c -o a.o
}

run_tests
