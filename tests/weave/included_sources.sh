#!/bin/bash
# A .c file that another includes may hold annotations.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

write_lines() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

# assert_locks EXPECTED ARGUMENT...: built by either compiler, the program takes these locks.
assert_locks() {
    local compiler
    write_lines runtime.c '#include <locked/locked.h>' '#include <stdio.h>' \
        'bool locked_enter(struct locked_guard *guard, struct locked_call_site *site,' \
        '    const struct locked_options *options, const struct locked_part *parts, size_t count) {' \
        '    return printf("%s:%d:%s:%s\n", site->info.file, site->info.line, site->info.function, site->info.keys);' \
        '}'
    write_lines stubs.c 'void locked_leave() {}' 'void locked_begin() {}' 'void locked_personality() {}' \
        'void locked_mark_path_cold() {}'
    for compiler in gcc clang-22; do
        locked-cc $compiler -Wall -Werror "${@:2}" runtime.c stubs.c -o program
        [ "$(./program | sed 's|^\./||' | xargs)" = "$1" ] || fail "$compiler: $(./program)"
    done
}

test_a_header_includes_a_source_through_the_search_path() {
    write_annotated_source lib/inner.c refund
    sed -i 's/$/\r/' lib/inner.c
    write_annotated_source lib/outer.c
    echo '#include "inner.c"' >>lib/outer.c
    write_lines common.h '#include <outer.c>'
    write_lines a.c '#include "common.h"' 'int main(void) { return pay(0) + refund(0); }'
    assert_locks 'lib/outer.c:3:pay:order:%ld lib/inner.c:3:refund:order:%ld' -Ilib a.c
    locked-gen --diff a.c -- -Ilib >changes
    assert_file_contains changes lib/inner.c
    assert_file_contains changes lib/outer.c
}

test_each_inclusion_has_its_own_macros_and_types() {
    write_lines part.c '#include <locked/locked.h>' '#ifdef KEY' 'LOCKED(keys=KEY, args=(id + 1))' \
        '#endif' 'void NAME(TYPE id) {}' '#undef KEY' '#undef NAME' '#undef TYPE'
    write_lines a.c '#define NAME unlocked' '#define TYPE int' '#include "part.c"' \
        '#define NAME by_number' '#define TYPE long' '#define KEY "n:%ld"' '#include "part.c"' \
        '#define NAME by_name' '#define TYPE const char *' '#define KEY "s:%s"' \
        '#define PART "part.c"' '#include PART' \
        'int main(void) { unlocked(1); by_name("ab"); by_number(1); }'
    write_lines null.c '#include <locked/locked.h>' \
        'bool locked_refuse_null(struct locked_guard *g, struct locked_call_site *s, const char *e) {' \
        '    return false;' '}'
    assert_locks 'part.c:3:by_name:s:%s part.c:3:by_number:n:%ld' a.c null.c
}

test_sources_of_one_command_include_a_file_differently() {
    write_lines part.c '#include <locked/locked.h>' '#ifndef NAME' '#define NAME own' '#endif' \
        'LOCKED(keys="k")' 'void NAME(void) {}'
    write_lines a.c '#define NAME first' '#include "part.c"'
    write_lines b.c '#define NAME second' '#include "part.c"' 'void first(void), own(void);' \
        'int main(void) { first(); second(); own(); }'
    assert_locks 'part.c:5:first:k part.c:5:second:k part.c:5:own:k' a.c part.c b.c
}

test_a_source_includes_itself() {
    write_lines a.c '#include <locked/locked.h>' '#ifndef NAME' '#define NAME inner' \
        '#include "a.c"' '#undef NAME' '#define NAME outer' 'void outer(void);' \
        'int main(void) { inner(); outer(); }' '#endif' 'LOCKED(keys="k")' 'void NAME(void) {}'
    assert_locks 'a.c:10:inner:k a.c:10:outer:k' a.c
}

test_guarded_computed_and_forced_inclusions_are_woven() {
    write_lines part.c '#pragma once' '#include <locked/locked.h>' 'LOCKED(keys="k")' 'void f(void) {}'
    write_lines a.c '#define QUOTE(name) #name' '#define PART QUOTE(part.c)' '#include PART' \
        '#include PART' 'int main(void) { f(); }'
    assert_locks part.c:3:f:k a.c
    write_lines b.c 'int main(void) { f(); }'
    locked-cc gcc -include part.c -c b.c
    assert_woven b.o
}

test_errors_name_the_included_file() {
    write_annotated_source lib/part.c
    sed -i 's/%ld/%s/' lib/part.c
    write_lines a.c '#include "lib/part.c"'
    assert_fails_with 'lib/part.c:3:' locked-cc gcc -c a.c
    write_annotated_source lib/part.c
    echo 'LOCKED() int prototype(void);' >>lib/part.c
    assert_fails_with 'lib/part.c:7:1: error: an annotation on a prototype' locked-cc gcc -c a.c
}

test_make_and_ccache_follow_the_included_file() {
    export CCACHE_DIR=$PWD/cache
    write_annotated_source lib/part.c
    write_lines a.c '#include "lib/part.c"'
    write_lines Makefile 'CFLAGS = -MMD -MP' 'a.o:' '-include a.d'
    touch -d '1 hour ago' a.c lib/part.c
    make -s CC='locked-cc ccache gcc'
    assert_file_contains a.d 'a.o: a.c lib/part.c'
    assert_file_contains a.d locked-gen
    make -q
    touch -d '1 minute ago' a.o
    sed -i 's/order:/other:/' lib/part.c
    make -s CC='locked-cc ccache gcc'
    assert_file_contains a.o other:
}

test_a_cmake_unity_build_is_woven() {
    write_annotated_source a.c
    write_annotated_source b.c refund
    write_lines CMakeLists.txt 'cmake_minimum_required(VERSION 4.4)' 'project(User C)' \
        "include(\"$root/cmake/modules/LockedTarget.cmake\")" \
        'add_executable(Locked::locked-cc IMPORTED)' \
        "set_property(TARGET Locked::locked-cc PROPERTY IMPORTED_LOCATION \"$(command -v locked-cc)\")" \
        'add_library(service STATIC a.c b.c)' 'locked_target(service NO_LINK)'
    cmake -G Ninja -B build -DCMAKE_UNITY_BUILD=ON >log
    ninja -C build >log
    assert_file_contains log unity_0_c.c
    assert_woven build/libservice.a
    ninja -C build >log
    assert_file_contains log 'no work to do'
}

run_tests
