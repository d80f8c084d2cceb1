#!/bin/bash
# The compiler commands that locked-cc must understand.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

test_other_files_need_no_generator() {
    cp "$(command -v locked-cc)" .
    printf '%s\n' '/* LOCKED() */ enum { LOCKED, UNLOCKED };' 'char *s = "LOCKED()";' >a.c
    ./locked-cc gcc -c a.c
    write_annotated_source b.c
    assert_fails_with 'cannot run' ./locked-cc gcc -c b.c
}

test_a_projects_own_macro_is_left_alone() {
    printf '%s\n' '#define LOCKED(x) ((x) & 1)' 'int LIMITED(int a) { return LOCKED(a); }' >a.c
    gcc -g -c a.c -o plain.o
    locked-cc gcc -g -c a.c
    cmp a.o plain.o
}

test_only_files_that_take_locks_lose_link_time_optimization() {
    echo '#include <locked/locked.h>' | tee plain.c block.h >/dev/null
    echo 'static inline void enter(void) { LOCKED_BLOCK(, NULL, "key"); }' >>block.h
    echo '#include "block.h"' >block.c
    locked-cc echo -flto=auto -c block.c >compiler_arguments
    assert_file_contains compiler_arguments -fno-lto
    for arguments in "-c plain.c" block.c "-c block.c -fexceptions" "-c block.c -fsanitize=cfi"; do
        # shellcheck disable=SC2086 # the arguments are separate words
        locked-cc echo -flto $arguments >compiler_arguments
        assert_file_lacks compiler_arguments -fno-lto
    done
}

test_several_sources_compile_and_link_at_once() {
    write_annotated_source one/a.c
    write_annotated_source two/a.c refund
    write_stub_runtime main.c
    locked-cc gcc one/a.c main.c two/a.c -o program
    ./program
    write_annotated_source b.c refund
    TMPDIR=$PWD locked-cc gcc -MMD -c one/a.c b.c
    assert_woven a.o
    assert_woven b.o
    assert_file_contains a.d " one/a.c "
    assert_file_contains b.d " b.c "
    [ "$(echo *)" = 'a.d a.o b.c b.d b.o main.c one program symbols two' ]
}

test_a_failure_leaves_nothing() {
    write_annotated_source a.c
    write_annotated_source b.c
    sed -i 's/%ld/%n/' a.c b.c
    assert_fails_with 'a.c:3:20: error' locked-cc gcc a.c b.c -o program
    assert_file_contains messages 'b.c:3:20: error'
    write_annotated_source a.c
    echo 'syntax error' >>a.c
    assert_fails_with 'a.c:7' locked-cc gcc -c a.c -o a.o
    [ "$(echo *)" = 'a.c b.c messages' ]
}

test_a_signal_ends_the_compiler_and_leaves_nothing() {
    write_annotated_source a.c
    mkfifo started
    printf '%s\n' '#!/bin/sh' 'case "$*" in *-dM*) exec gcc "$@" ;; esac' 'echo >started' \
        'exec sleep 100' >slow-cc
    chmod +x slow-cc
    locked-cc ./slow-cc -c a.c -o a.o &
    read -r -t 60 <>started
    kill $!
    wait $! || [ $? -eq 143 ]
    [ "$(echo *)" = 'a.c slow-cc started' ]
}

test_a_failed_compiler_query_is_an_error() {
    write_annotated_source a.c
    gcc -fno-such-option -c a.c 2>expected || true
    assert_fails_with -fno-such-option locked-cc gcc -fno-such-option -c a.c
    diff expected messages
    assert_fails_with "unrecognized command-line option '-fno-such-option'" \
        locked-gen --compiler=gcc a.c -- -fno-such-option
    assert_fails_with 'cannot run no-such-cc' locked-gen --compiler=no-such-cc a.c
    printf '%s\n' '#!/bin/sh' 'case "$*" in */dev/null) echo no queries; exit 1 ;; esac' 'exec gcc "$@"' >cc
    chmod +x cc
    assert_fails_with 'no queries' locked-cc ./cc -c a.c
    [ ! -e a.o ]
}

test_the_compiler_may_follow_a_wrapper_with_options() {
    write_annotated_source a.c
    printf '%s\n' '#if __GNUC__ == 12' 'LOCKED() int refund(void) { return 0; }' '#endif' >>a.c
    locked-cc nice -n 5 env -u UNUSED gcc-12 -c a.c -o cc
    assert_woven cc
}

test_the_compiler_query_takes_only_complete_and_relevant_options() {
    write_annotated_source a.c
    locked-cc clang-22 -mthread-model posix -meabi gnu -c a.c
    locked-cc gcc -MD -fdeps-format=p1689r5 -fdiagnostics-format=sarif-file -c a.c
    [ ! -e null.sarif ]
    echo -DCONFIGURED >flags.cfg
    printf '%s\n' '#ifdef CONFIGURED' 'LOCKED() int refund(void) { return 0; }' '#endif' >>a.c
    locked-cc clang-22 --config ./flags.cfg -c a.c
}

test_response_files_are_read() {
    write_annotated_source 'my src/a.c'
    sed -i 's/"order:%ld"/KEY/' 'my src/a.c'
    echo "'-DKEY=\"a b:%ld\"' -c" >inner
    printf '%s\r\n' '@inner "my src"/a.c' '-o a\ b.o' >outer
    locked-cc gcc @outer
    assert_file_contains 'a b.o' 'a b:%ld'
}

test_earlier_stages_stay_woven() {
    write_annotated_source a.c
    locked-cc gcc -E a.c >a.i
    gcc -c a.i
    assert_woven a.o
    locked-cc clang-22 -S a.c
    assert_file_contains a.s locked_enter
    cp a.c a.txt
    locked-cc gcc -x c -c a.txt -o b.o
    assert_woven b.o
    locked-cc gcc -c a.c -o /dev/null
    diff <(gcc -MM a.c) <(locked-cc gcc -MM a.c)
}

test_dependency_files_name_the_original() {
    write_annotated_source 'src #1/a$.c'
    mkdir out
    for compiler in gcc clang-22; do
        for way in '-MD' '-MMD -MP -MF out/a.d' '-Wp,-MMD,out/a.d'; do
            # shellcheck disable=SC2086
            locked-cc $compiler $way -c 'src #1/a$.c' -o ./out/a.o
            assert_file_contains out/a.d 'src\ \#1/a$$.c'
            assert_file_contains out/a.d locked-gen
            assert_file_lacks out/a.d .woven
            rm out/a.d
        done
    done
}

test_gcc_only_flags_and_bodies_work() {
    printf '%s\n' '#define _GNU_SOURCE' '#include <locked/locked.h>' '#include <math.h>' \
        '#include <stdatomic.h>' '#include <stdlib.h>' '#include <limits.h>' \
        '#if __GNUC__ >= 5 && !defined __clang__ && defined __OPTIMIZE__ && defined VIA_WP' \
        'LOCKED(keys="%d:%d", args=(n, PATH_MAX))' 'int f(atomic_int n, _Float64 unused) {' \
        '    int nested(int m) { return m + n; }' '    struct { int a[n]; } s;' \
        '    return nested(2);' '}' 'LOCKED() void g(void) {}' '#endif' >a.c
    locked-cc gcc -O1 -std=gnu2x -fanalyzer -fno-tree-pre -Wlogical-op -Wp,-DVIA_WP \
        --param max-inline-insns-single=9 -c a.c
    assert_woven a.o
}

test_types_are_those_of_the_compilers_target() {
    write_annotated_source a.c
    sed -i 's/long order/int64_t order/' a.c
    touch errno.h
    locked-cc clang-22 --target=aarch64-linux-gnu -ffreestanding -I. -c a.c
    printf '%s\n' '#!/bin/sh' 'exec clang-22 --target=arm-linux-gnueabi -ffreestanding "$@"' >arm-cc
    chmod +x arm-cc
    assert_fails_with 'use %lld' locked-cc env A=b ./arm-cc -I. -c a.c
}

test_precompiled_headers_work() {
    printf '%s\n' '#include <locked/locked.h>' '#define KEY "from_header"' >all.h
    echo 'LOCKED(keys=KEY) void f(void) {}' >a.c
    locked-cc gcc -x c-header all.h -o all.h.gch
    locked-cc gcc -Werror=invalid-pch -include all.h -c a.c
    assert_file_contains a.o from_header
    locked-cc clang-22 -x c-header all.h -o all.pch
    locked-cc clang-22 -Xclang -include-pch -Xclang all.pch -Xclang -include -Xclang all.h -c a.c -o b.o
    assert_file_contains b.o from_header
}

test_ccache_hits_and_notices_changes() {
    export CCACHE_DIR=$PWD/cache
    write_annotated_source a.c
    build() { locked-cc ccache gcc -g -MMD -c a.c -o a.o; }
    build
    rm a.o a.d
    build
    ccache --print-stats | awk '/_cache_hit/ { hits += $2 } END { exit hits != 1 }'
    assert_file_contains a.d 'a.o: a.c'
    sed -i 's/order:/other:/' a.c
    build
    assert_file_contains a.o other:
}

test_dependency_files_name_the_original_when_ccache_makes_paths_relative() {
    export CCACHE_DIR=$PWD/cache CCACHE_BASEDIR=$PWD
    write_annotated_source a.c
    mkdir 'the out'
    locked-cc ccache gcc -MMD -MT a.o -c a.c -o "$PWD/the out/a.o"
    assert_file_contains 'the out/a.d' 'a.o: a.c '
    assert_file_lacks 'the out/a.d' .woven
}

test_atomics_can_be_read_in_an_annotation() {
    printf '%s\n' '#include <locked/locked.h>' '#include <stdatomic.h>' '#if __STDC_HOSTED__' \
        'LOCKED(keys="%ld", args=(atomic_fetch_add(n, 1)), wait=atomic_load(n))' \
        'void f(atomic_long *n) {}' '#endif' >a.c
    for compiler in gcc clang-22; do
        locked-cc $compiler -Wall -Werror -c a.c
        assert_woven a.o
    done
}

test_objects_do_not_mention_the_copy() {
    write_annotated_source src/a.c
    echo 'const char *base = __BASE_FILE__;' >>src/a.c
    for compiler in gcc clang-22; do
        locked-cc $compiler -g -c src/a.c -o a.o
        cp a.o first.o
        locked-cc $compiler -g -c src/a.c -o a.o
        cmp a.o first.o
        strings a.o >texts
        assert_file_lacks texts .woven
    done
}

test_a_compiler_that_ignores_the_overlay_gets_a_copy() {
    write_annotated_source src/a.c
    printf '%s\n' '#include "near.h"' 'const char *base = __BASE_FILE__;' >>src/a.c
    touch src/near.h
    locked-cc env -u LD_PRELOAD gcc -g -MMD "-ffile-prefix-map=$PWD=top" -c "$PWD/src/a.c" -o a.o
    assert_woven a.o
    strings a.o >texts
    assert_file_contains texts top/src/a.c
    assert_file_lacks texts "$PWD"
    assert_file_lacks texts .woven
    assert_file_contains a.d here/src/a.c
    assert_file_contains a.d locked-gen
    assert_file_lacks a.d .woven
    [ ! -e a.o.woven1 ]
}

test_llvm_cov_keeps_its_copy() {
    write_annotated_source a.c
    locked-cc clang-22 -fprofile-instr-generate -fcoverage-mapping -c a.c -o a.o
    assert_woven a.o
    assert_file_contains a.o.woven1/a.c locked_enter
}

test_a_key_from_the_file_name_follows_a_prefix_map() {
    write_annotated_source src/a.c
    sed -i 's/"order:%ld"/__FILE__ ":%ld"/' src/a.c
    locked-cc gcc "-ffile-prefix-map=$PWD=top" -c "$PWD/src/a.c"
    assert_file_contains a.o top/src/a.c:%ld
}

test_tools_show_the_original_lines() {
    write_annotated_source a.c
    write_stub_runtime main.c
    locked-cc gcc -g --coverage -c a.c
    gcc --coverage a.o main.c -o program
    ./program
    gcov -t a.c >coverage
    grep -q '1:    5:    return (int)order;' coverage || fail "$(cat coverage)"
    objdump --dwarf=decodedline a.o | awk '$1 == "a.c" && $2 != "-" { print $2 }' | sort -u >lines
    [ "$(xargs <lines)" = '3 4 5 6' ] || fail "$(xargs <lines)"
}

run_tests
