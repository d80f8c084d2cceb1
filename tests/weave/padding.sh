#!/bin/bash
# padding.sh TOOLS LINK_ARGUMENT...
# A stored result keeps every bit of its value, and none of its padding.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

libraries=("${@:2}")
link=("${libraries[@]}" "-Wl,--wrap=locked_store_result,--wrap=locked_complete_record")
export LOCKED_URL=memory://

# With these, the header uses no builtin that clang 14 lacks.
old_clang=(clang-22 -U__clang_major__ -D__clang_major__=14)

build_and_run() {
    locked-cc "$@" -Wall -Wextra -Wshadow -Wcast-qual -Werror -Wno-ignored-qualifiers -Wno-psabi \
        "$test_directory/fixtures/padding.c" "${link[@]}" -o suite
    ./suite
}

test_gcc_stores_no_padding() { build_and_run gcc -O1 -Wno-scalar-storage-order; }
test_gcc_12_stores_no_padding() { build_and_run gcc-12 -std=gnu99 -Wno-scalar-storage-order; }
test_clang_stores_no_padding() {
    build_and_run clang-22 -Wno-embedded-directive -fsanitize=bool,enum -fsanitize-trap=all
}
test_old_clang_stores_no_padding() { build_and_run "${old_clang[@]}" -std=gnu99; }

# write_result LINE...: writes a.c, whose function returns the type `row` that the lines declare.
write_result() {
    printf '%s\n' '#include <locked/locked.h>' "$@" 'extern row empty;' \
        'CACHED(keys="row", ttl=60000, fail=empty) row get_row(void) { return empty; }' >a.c
}

weave_result() {
    write_result "$@"
    locked-gen a.c -o b.c
}

# assert_stores BYTES COMPILER FLAG...: get_row() stores the hexadecimal BYTES of an all-ones `row`.
assert_stores() {
    printf '%s\n' 'row empty;' \
        'void store_row(void) { __builtin_memset(&empty, 0xff, sizeof empty); get_row(); }' |
        cat a.c - >row.c
    locked-cc "${@:2}" -c row.c
    gcc row.o "$test_directory/fixtures/print_stored.c" "${link[@]}" -o program
    [ "$(./program)" = "$1" ] || fail "${*:2} stored $(./program), expected $1"
}

test_a_result_without_padding_gets_no_mask() {
    weave_result 'typedef struct { int id; union { int id; char tag; } keys[3]; } row;'
    assert_file_lacks b.c MASK
}

test_the_mask_does_not_grow_with_an_array() {
    weave_result 'typedef struct { struct { char tag; int id; } cells[100000][1000]; } row;'
    [ "$(grep -ow LOCKED_KEEP b.c | wc -l)" = 2 ]
}

test_the_mask_compiles_as_c89_and_cxx() {
    weave_result 'typedef struct { struct { char tag; int id : 3; } cells[2]; long double sum; } cell;' \
        'typedef struct { cell a, b, c, d, e, f; struct { int low : 8, high : 24; } bits; } block;' \
        'typedef long double reals __attribute__((vector_size(2 * sizeof(long double))));' \
        'typedef union { block first, second; reals vector;' '#ifdef RAW' 'char raw;' '#endif' '} item;' \
        'typedef union { item items[10]; } row;'
    for compiler in gcc clang-22; do
        $compiler -std=c89 -Wall -Wextra -Wconversion -Werror -fsyntax-only b.c
        $compiler -std=c99 -pedantic -Wall -Wextra -Wshadow -Wcast-qual -Werror -fsyntax-only b.c
        $compiler -x c++ -std=c++11 -pedantic -Wall -Wextra -Werror -fsyntax-only b.c
    done
}

test_a_result_with_a_member_that_only_the_compiler_sees_is_not_stored() {
    locked-gen "$test_directory/fixtures/hidden_members.c" -o woven.c
    for compiler in gcc gcc-12 clang-22; do
        $compiler -DHIDDEN -fsigned-char -w woven.c "${libraries[@]}" -o suite
        ./suite 2>log || fail "$compiler stored a result"
        [ "$(grep -c 'get_from_macro().*add codec=' log)" = 1 ] || fail "the log is: $(cat log)"
    done
}

# libclang lacks this attribute.
if_gcc='#if __has_attribute(scalar_storage_order)'

test_a_result_with_a_member_that_only_gcc_sees_is_not_stored() {
    write_result 'typedef union { struct { char tag; int id; } pair;' "$if_gcc" 'short raw[5];' \
        '#endif' '} row;'
    assert_stores '' gcc
    write_result 'typedef struct { int id; struct { char low : 2;' "$if_gcc" 'char high : 2;' \
        '#endif' '}; } row;'
    assert_stores '' gcc
}

# assert_rejects OBSTACLE COMPILER FLAG...: the build of a.c asks for a codec.
assert_rejects() {
    assert_fails_with "cannot verify $1; add codec=" locked-cc "${@:2}" -c a.c
}

test_a_type_that_a_builtin_rejects_is_masked() {
    write_result 'typedef struct { unsigned _BitInt(7) flags : 3; } row;'
    assert_stores 07 clang-22
    assert_stores 07 gcc
    write_result 'typedef struct { enum : bool { OFF } state : 1; } row;'
    assert_stores 01 clang-22 -std=c23
}

test_a_conditional_type_that_a_builtin_rejects_fails_the_build() {
    printf '%s\n' "$if_gcc" 'char unit;' '#endif' >members.h
    write_result 'typedef struct { char tag;' '#include "members.h"' 'int id, values[]; } row;'
    assert_rejects 'a struct with a flexible array' gcc
    assert_stores ff000000ffffffff clang-22
    write_result 'typedef union { int flags : 3;' '#include "members.h"' '} row;'
    assert_rejects 'a bit-field in a union' gcc
    write_result 'typedef struct { __int128 flags : 3;' '#include "members.h"' '} row;'
    assert_rejects 'a bit-field of __int128, _BitInt or enum : bool' clang-22
    local cells=('struct { char tag; int id; } cells[1000];' '#include "members.h"' '} row;')
    write_result 'typedef struct {' "${cells[@]}"
    assert_rejects 'a padded array above 4 KiB' gcc-12
    write_result 'typedef union {' "${cells[@]}"
    assert_rejects 'a union with a padded array above 4 KiB' gcc
    write_result "typedef struct { char $(echo a{1..4096},) last; } block;" \
        'typedef struct { block first;' "${cells[@]}"
    assert_rejects 'more than 4096 members' gcc
}

test_each_conditional_definition_fails_the_build_without_a_builtin() {
    local pair='struct pair { char tag; int id; };' source
    echo "$pair" >pair.h
    printf '%s\n' '#pragma once' '#ifndef RAW' "$pair" '#endif' >once.h
    for source in \
        'typedef union { struct { char tag; int id; } pair;|#ifdef RAW|char raw[8];|#endif|} row;' \
        '#define MORE|typedef struct { char tag; MORE int id; } row;' \
        '#define DECLARE(name) typedef struct { char tag; int id; } name;|DECLARE(row)' \
        "#ifndef RAW|$pair|#endif|typedef struct pair row;" \
        '#ifndef RAW|#include "pair.h"|#endif|typedef struct pair row;' \
        '#include "once.h"|typedef struct pair row;' \
        '#define HEADER "pair.h"|#include HEADER|typedef struct pair row;' \
        "$pair|#ifndef RAW|typedef struct pair row;|#endif" \
        "$pair|#ifndef RAW|typedef struct pair cell;|#endif|typedef struct { cell a[2]; } row;" \
        "$pair|#define row struct pair"; do
        write_result "${source//|/$'\n'}"
        assert_rejects 'its members' "${old_clang[@]}"
    done
}

test_an_ordinary_header_needs_no_builtin() {
    printf '%s\r\n' '/* A comment. */' '#ifndef ROW_H' '#define ROW_H' '#include <stdint.h>' \
        '#include <stdalign.h>' '#define LENGTH 1' '#define ALIGNED __attribute__((aligned(8)))' \
        '#ifdef __cplusplus' 'extern "C" {' '#endif' \
        'typedef struct ALIGNED { alignas(2) bool flags[LENGTH];' \
        'union { uint16_t bits : LENGTH; }; } row;' '#endif' >row.h
    printf '%s\n' '#pragma once' '#ifndef OUTER_H' '#define OUTER_H' '#include "row.h"' '#endif' \
        >outer.h
    write_result '#ifndef RAW' '#include "row.h"' '#endif' '#include "outer.h"'
    assert_stores ff00010000000000 "${old_clang[@]}" -std=c99
}

test_a_padded_vector_fails_the_build_with_old_clang() {
    write_result 'typedef int row __attribute__((ext_vector_type(3)));'
    assert_fails_with 'a vector before clang 18 is unknown; add codec=' \
        locked-cc "${old_clang[@]}" -c a.c
}

test_a_fixed_array_for_a_flexible_one_fails_the_build() {
    weave_result 'typedef struct { int id; char tag, text[' '#ifdef FIXED' 3 '#endif' ']; } row;'
    clang-22 -x c++ -fsyntax-only b.c
    assert_fails_with 'the last member of row' clang-22 -DFIXED -fsyntax-only b.c
}

test_padding_that_only_the_compiler_sees_fails_the_build() {
    weave_result '#ifdef SHORT' 'typedef short number;' '#else' 'typedef int number;' '#endif' \
        'typedef struct { struct { number code; int id; } cells[2]; } row;'
    assert_fails_with 'the size of row' clang-22 -DSHORT -fsyntax-only b.c
    weave_result '#ifdef LONG' 'typedef long double row;' '#else' 'typedef double row;' '#endif'
    assert_fails_with 'the size of row' gcc -DLONG -fsyntax-only b.c
}

test_a_header_that_grew_after_weaving_fails_the_build_without_a_builtin() {
    echo 'typedef struct { char tag; int id; } row;' >row.h
    weave_result '#include "row.h"'
    echo 'typedef struct { char tag; int id, count; } row;' >row.h
    assert_fails_with 'the size of row' "${old_clang[@]}" -fsyntax-only b.c
}

test_a_long_array_is_not_unrolled() {
    weave_result 'typedef struct { struct { char tag; int id; } cells[100000]; } row;'
    timeout 60 gcc-12 -O2 -c b.c
    weave_result 'typedef union { struct { char tag; int id; } cells[100000]; } row;'
    timeout 60 gcc -O2 -c b.c
}

test_a_type_that_is_larger_for_the_compiler_fails_the_build() {
    weave_result 'typedef struct { int id;' '#ifdef TAG' 'char tag;' '#endif' '} row;'
    assert_fails_with 'the size of row' gcc -DTAG -fsyntax-only b.c
}

test_system_types_build() {
    write_result '#include <netinet/in.h>' '#include <stdatomic.h>' '#include <stddef.h>' \
        '#include <sys/resource.h>' '#include <sys/stat.h>' \
        'typedef struct { char tag; struct sockaddr_in6 address; struct rusage usage;' \
        'struct stat status; atomic_flag flag; max_align_t alignment; } row;'
    locked-cc gcc -Wall -Wextra -Wundef -Werror -c a.c
    locked-cc clang-22 -Wall -Wextra -Wundef -Werror -c a.c
}

if [ "$(uname -m)" = x86_64 ]; then
    test_padding_that_a_flag_adds_is_not_stored() {
        write_result 'typedef union { struct { char low : 8; int high : 24; }; char tag; } row;'
        assert_stores ff000000ffffff00 gcc -mms-bitfields
        assert_stores ff000000ffffff00 clang-22 -mms-bitfields
        write_result 'typedef struct __attribute__((gcc_struct)) { char tag; int flags : 4; } row;'
        assert_stores ff0f0000 gcc -mms-bitfields
    }

    test_padding_that_only_gcc_adds_to_a_union_is_not_stored() {
        write_result 'typedef union { char text[5]; int flags : 5; } row;'
        assert_stores ffffffffff000000 gcc -mms-bitfields
        write_result 'typedef struct { char tag;' \
            'union __attribute__((ms_struct)) { short flags : 16; }; } row;'
        assert_stores ff00ffff gcc
    }

    test_padding_that_align_double_adds_gets_a_mask() {
        write_result 'typedef struct { int id; double sum; } row;'
        # The 32-bit system headers may be missing, so this uses the 64-bit ones.
        mkdir gnu && touch gnu/stubs-32.h
        locked-gen a.c -o b.c -- -m32 -malign-double -I. -I/usr/include/x86_64-linux-gnu
        assert_file_contains b.c 'LOCKED_KEEP(locked_value.sum)'
        write_result 'typedef struct { char tag; long double sum; char text[]; } row;'
        locked-cc gcc -malign-double -c a.c
    }
fi

# write_repeated_types MEMBERS: each type has two members of the two previous types, so `row` has
# 2^30 paths to a struct with MEMBERS.
write_repeated_types() {
    local types=("typedef struct { $1 } a0, b0;") depth
    for depth in {1..30}; do
        types+=("typedef union { a$((depth - 1)) a; b$((depth - 1)) b; } "{a,b}"$depth;")
    done
    write_result "${types[@]}" 'typedef struct { char tag; a30 value; } row;'
}

test_too_many_padded_members_fail_the_build() {
    write_repeated_types 'char tag; int id;'
    assert_fails_with "'get_row' returns 'row', which has too many members" \
        timeout 10 locked-gen a.c -o b.c
    assert_file_contains messages 'add codec='
}

test_members_without_padding_need_no_codec() {
    write_repeated_types 'int id;'
    timeout 10 locked-gen a.c -o b.c
    [ "$(wc -l <b.c)" -lt 500 ]
    write_result "typedef struct { char $(echo a{1..5000},) last; } block;" \
        'typedef struct { short id; block value; } row;'
    assert_stores "$(printf 'ff%.0s' {1..5003})00" gcc
}

run_tests
