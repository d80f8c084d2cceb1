#!/bin/bash
# locked-gen's command line and output.
# shellcheck source=tests/weave/common.sh
. "$(dirname "$0")/common.sh"

test_output_is_the_reviewed_one() {
    cp "$test_directory/fixtures/orders.c" .
    locked-gen orders.c | diff "$test_directory/fixtures/orders.woven.c" -
}

test_the_readme_shows_the_real_wrapper() {
    print_first_block() { awk -v fence='```'"$1" '$0 == "```" && on { exit } on; $0 == fence { on = 1 }'; }
    print_first_block c <"$root/README.md" >orders.c
    print_first_block diff <"$root/README.md" >expected
    assert_file_contains expected locked_enter
    locked-gen --diff orders.c |
        sed -n '/^+    struct locked_guard/,/LOCKED_END_WRAPPERS/p' | diff <(grep '^+' expected) -
}

test_saved_variants_give_the_same_output() {
    local clean=$test_directory/fixtures/orders.c
    assert_same_output() {
        cat >orders.c
        ! cmp -s orders.c "$clean" || fail "the variant is the clean file"
        locked-gen orders.c | diff "$test_directory/fixtures/orders.woven.c" -
    }
    sed 's/$/\r/' "$clean" | assert_same_output
    tr '\n' '\r' <"$clean" | assert_same_output
    printf '\xef\xbb\xbf%s\n' "$(cat "$clean")" | assert_same_output
    printf '%s' "$(cat "$clean")" | assert_same_output
    sed '/^LOCKED/s/, /,\xc2\xa0\xe3\x80\x80/g' "$clean" | assert_same_output
    sed '/^LOCKED/s/, /,\t\/* 锁 ), " *\/ /g' "$clean" | assert_same_output
}

test_layout_inside_an_annotation_is_free() {
    printf '%b\n' '#include <locked/locked.h>' 'LOCKED // why' '( keys = "ord\\\ner:" /* \xe9 */' \
        '\t"\xe9%ld" , // )' ' wa\\\nit = 5 \\\n)' 'int pay(long order) { return __LINE__; }' >a.c
    locked-gen a.c -o b.c
    assert_file_contains b.c 'locked_make_text("order:\351")'
    assert_file_contains b.c 'locked_options.wait = 5;'
    gcc -E b.c >b.i
    assert_file_contains b.i 'return 9;'
    clang-22 -Werror -c b.c
}

test_utf16_is_named() {
    write_annotated_source a.c
    iconv -t UTF-16 a.c >b.c
    assert_fails_with 'save it as UTF-8' locked-gen b.c
}

# A compiler that was built without iconv rejects -finput-charset, so this uses Debian's.
test_a_key_is_not_read_in_the_wrong_character_set() {
    write_annotated_source a.c
    locked-cc gcc-12 -finput-charset=latin1 -c a.c
    sed -i 's/order:/caf\xe9:/' a.c
    assert_fails_with 'a.c:3:14: error: a key that is not ASCII' \
        locked-cc gcc-12 -finput-charset=latin1 -c a.c
    sed -i 's/\xe9/\xc3\xa9/' a.c
    locked-cc gcc-12 -finput-charset=utf-8 -c a.c
}

test_a_failed_run_keeps_the_old_output() {
    write_annotated_source a.c
    echo old >out.c
    sed -i 's/%ld/%s/' a.c
    assert_fails_with 'does not fit' locked-gen a.c -o out.c
    assert_file_contains out.c old
    [ -z "$(locked-gen a.c 2>/dev/null || true)" ]
    [ "$(echo *)" = 'a.c messages out.c' ]
}

test_bad_commands_are_explained() {
    write_annotated_source a.c
    assert_fails_with 'give one C file' locked-gen
    assert_fails_with 'flags go after --' locked-gen a.c -DX
    assert_fails_with 'cannot read b.c: No such file' locked-gen b.c
    assert_fails_with 'would replace the source' locked-gen a.c -o ./a.c
    assert_fails_with 'cannot write no/b.c' locked-gen a.c -o no/b.c
    assert_fails_with 'No space left' locked-gen a.c -o /dev/full
    assert_fails_with 'libclang cannot parse a.c' locked-gen a.c -- --target=nonsense
    assert_fails_with 'the compiler must come first' locked-cc -c a.c
    assert_fails_with 'cannot run no-such-cc' locked-cc no-such-cc -c a.c
    locked-gen --help >messages
    assert_file_contains messages 'Usage: locked-gen'
}

test_a_copy_elsewhere_finds_headers_beside_the_source() {
    write_annotated_source src/a.c
    mkdir out lib
    echo '#define OWN 1' >src/config.h
    echo '#define COMPUTED 1' >src/computed.h
    echo '#error the header beside the copy' >out/config.h
    echo '#define LIBRARY 1' >lib/config.h
    echo '#include "config.h"' >out/library.h
    mkdir api && mv out/library.h api
    printf '%s\n' '#include "config.h"' '#define NAME(x) #x' '#include NAME(computed.h)' \
        '#include <library.h>' '#if !__has_include("computed.h")' '#error' '#endif' \
        'int all = OWN + COMPUTED + LIBRARY;' >>src/a.c
    locked-gen src/a.c -o out/a.c -- -Iapi -Ilib
    gcc -Iapi -Ilib -c out/a.c
    assert_woven a.o
    locked-gen "$PWD/src/a.c" -- -Iapi -Ilib | gcc -Iapi -Ilib -x c -c - -o b.o
    locked-gen src/a.c -- -Iapi -Ilib >printed
    assert_file_lacks printed "$PWD"
}

test_what_is_not_woven_fails_to_build() {
    write_annotated_source a.c
    write_stub_runtime main.c
    for compiler in gcc clang-22; do
        assert_fails_with 'a.c:3: LOCKED was not woven' $compiler -w -c a.c
        assert_fails_with 'LOCKED was not woven' $compiler -w -flto a.c main.c
        $compiler -std=c99 -Wall -Wextra -pedantic -Werror -fsyntax-only a.c
    done
    cp a.c a.h
    echo '#include "a.h"' >b.c
    assert_fails_with 'a.h:3: LOCKED was not woven' locked-cc gcc -c b.c
}

test_another_branch_than_the_generator_saw_fails() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED()' '#ifdef OTHER' 'void f(void) {' '#else' \
        'void f(void) {' '#endif' '}' >a.c
    locked-gen a.c -o b.c
    assert_fails_with 'a.c:2:2: error: #error "not woven' gcc -DOTHER -c b.c
}

test_a_wider_argument_than_the_generator_saw_fails() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys="%d", args=(id++))' 'void f(ID id) {}' >a.c
    locked-gen a.c -o b.c -- -DID=int
    clang-22 -Wall -Werror -DID=int -c b.c
    assert_fails_with 'id++ does not fit int' gcc -DID=long -c b.c
}

test_another_key_or_mode_than_the_generator_saw_fails() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys={"a", KEY}, mode=MODE)' \
        'LOCKED(keys=LIST)' 'void f(void) {}' >a.c
    local seen=('-DKEY="b" "c"' -DMODE=read '-DLIST={"d", "e"}')
    locked-gen a.c -o b.c -- "${seen[@]}"
    for compiler in gcc clang-22; do
        local compile=("$compiler" -std=c99 -c b.c "${seen[@]}")
        "${compile[@]}" -Wall -Wpedantic -Werror -UKEY '-DKEY="bc"'
        assert_fails_with 'KEY is not bc as locked-gen read it' "${compile[@]}" -w -UKEY '-DKEY="b"'
        assert_fails_with 'MODE is not read' "${compile[@]}" -w -UMODE -DMODE=write
        assert_fails_with 'LIST is not {' "${compile[@]}" -w -ULIST '-DLIST={"d"}'
    done
}

test_a_key_macro_may_be_a_u8_string() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys=KEY) void f(void) {}' >a.c
    locked-gen a.c -o b.c -- '-DKEY=u8"é"'
    for compiler in gcc clang-22; do
        $compiler -std=c23 -Wall -Wpedantic -Werror '-DKEY=u8"é"' -c b.c
        assert_fails_with 'KEY is not' $compiler -std=c23 '-DKEY=u8"è"' -c b.c
    done
}

test_the_size_of_an_array_is_the_compilers() {
    printf '%s\n' '#include <locked/locked.h>' 'struct user { char name[SIZE]; };' \
        'LOCKED(keys="%s%s", args=(user->name, code))' \
        'void f(struct user *user, char code[SIZE]) {}' \
        'bool locked_enter(struct locked_guard *guard, struct locked_call_site *site,' \
        '    const struct locked_options *options, const struct locked_part *parts, size_t count) {' \
        '    __builtin_printf("%zu and %zu", parts[0].size, parts[1].size); return true; }' \
        'bool locked_refuse_null(struct locked_guard *g, struct locked_call_site *s, const char *e) { return 0; }' \
        'void locked_leave(struct locked_guard *guard) {}' 'void locked_personality(void) {}' \
        'void locked_mark_path_cold(void) {}' \
        'void locked_begin(struct locked_guard *g, const void *f, const void *r, bool s) {}' \
        'int main(void) { struct user user = {"a"}; f(&user, user.name); }' >a.c
    locked-gen a.c -o b.c -- -DSIZE=2
    gcc -DSIZE=16 b.c -o program
    [ "$(./program)" = '16 and 16' ]
}

test_bracketed_attributes_are_read() {
    printf '%s\n' '#include <locked/locked.h>' \
        'LOCKED() [[nodiscard, deprecated("pure")]] const char *f(void) { return 0; }' >a.c
    locked-cc gcc -std=c2x -c a.c
    sed -i 's/nodiscard/gnu::pure/' a.c
    assert_fails_with 'declared pure' locked-cc gcc -std=c2x -c a.c
    assert_fails_with 'declared pure' locked-cc gcc -c a.c
}

test_the_dialect_is_the_compilers() {
    printf '%s\n' 'bool pay(long order);' '#include <locked/locked.h>' \
        'LOCKED(fail=false) bool pay(long order) { return order > 0; }' >new.c
    locked-cc gcc -c new.c
    assert_woven new.o
    locked-cc clang-22 -std=c23 -c new.c
    locked-gen new.c -o woven.c
    printf '%s\n' '#include <locked/locked.h>' \
        'LOCKED(keys="%ld") int pay(long constexpr) { return (int)constexpr; }' >old.c
    locked-cc gcc-12 -c old.c
    locked-cc clang-22 -c old.c
    locked-cc gcc -std=c17 -c old.c
}

test_the_compiler_is_queried_under_any_number_of_definitions() {
    printf '%s\n' '#include <locked/locked.h>' '#if __STDC_VERSION__ == 201710L && __VERSION__ == 7' \
        '#ifndef __linux__' 'LOCKED() void f(void) {}' '#endif' '#endif' >a.c
    printf -- '-D_long=%0200000d -D__VERSION__=7 -U__linux__\n' 0 >flags
    locked-gen --compiler=gcc-12 a.c -- @flags >b.c
    assert_file_contains b.c locked_guard
}

# expect_compiler_refusal MESSAGE SEEN ACTUAL LINE...: locked-gen reads the lines with X defined as
# SEEN, and the compiler with X defined as ACTUAL.
expect_compiler_refusal() {
    printf '%s\n' '#include <locked/locked.h>' "${@:4}" >a.c
    locked-gen a.c -o b.c -- "-DX=$2"
    gcc -Wall -Werror -fsyntax-only "-DX=$2" b.c
    assert_fails_with "$1" gcc -w -fsyntax-only "-DX=$3" b.c
}

test_the_compiler_confirms_what_the_generator_read() {
    local returning='LOCKED() X f(void) { return 0; }' body='int f(long a) { return 0; }' type
    for type in bool unsigned _Decimal64; do
        expect_compiler_refusal 'result of f is not SIGNED' int "$type" "$returning"
    done
    expect_compiler_refusal 'result of f is not BOOL' bool int "$returning"
    expect_compiler_refusal 'is not NULLABLE_POINTER' 'int *' '[[gnu::returns_nonnull]] int *' "$returning"
    expect_compiler_refusal 'f is declared const' '' '[[unsequenced]]' 'int f(long) X;' "LOCKED() $body"
    expect_compiler_refusal 'WAIT is not 0' 0 3000 'enum { WAIT = X };' "LOCKED(wait=WAIT) $body"
    expect_compiler_refusal 'a does not fit int' int _Decimal32 'LOCKED(keys="%d") void f(X a) {}'
    expect_compiler_refusal 'a does not fit double' double 'long double' 'LOCKED(keys="%g") void f(X a) {}'
    expect_compiler_refusal 'a is not a string' char int 'LOCKED(keys="%s") void f(X *a) {}'
}

test_no_macro_turns_an_annotation_off() {
    write_annotated_source a.c
    for flag in -DLOCKED_SCANNING '-DLOCKED_ANNOTATE(...)=' '-DLOCKED_NOT_WOVEN(name)=""'; do
        assert_fails_with 'was not woven' gcc -w "$flag" -c a.c
    done
    locked-cc gcc -DLOCKED_SCANNING -c a.c
    assert_woven a.o
    assert_fails_with 'locked_enter replaces' locked-cc gcc -Dlocked_enter=grant -c a.c
    assert_fails_with 'LOCKED_INTERNAL_WRAPPER_H replaces' \
        locked-cc gcc -DLOCKED_INTERNAL_WRAPPER_H -c a.c
    assert_fails_with 'locked_make_text replaces' locked-cc gcc -Dlocked_make_text=other -c a.c
    assert_fails_with error gcc -w -DLOCKED_LOCKED_H -c a.c
    sed -i '2c #undef LOCKED_ANNOTATE\n#define LOCKED_ANNOTATE(...)' a.c
    assert_fails_with 'was not woven' gcc -c a.c
    assert_fails_with error locked-cc gcc -c a.c
}

test_a_wrapper_keeps_the_warnings_of_its_function() {
    printf '%s\n' '#include <locked/locked.h>' '#include <assert.h>' 'enum side { LEFT };' \
        'LOCKED() int spin(int *p) { for (;;) { if (*p) return 0; } assert(0); }' \
        'LOCKED() int fall(int a) { if (a) return 0; }' \
        'LOCKED() int pick(enum side s) { switch (s) { case LEFT: return 0; } }' \
        'LOCKED() [[deprecated, gnu::nonnull, gnu::format(printf, 1, 2)]]' \
        'int say(const char *unused, ...) { return 0; }' >a.c
    sed 's/LOCKED()/        /' a.c >plain.c
    local flags=(-O0 -Wall -Wextra -Wformat=2 -fno-diagnostics-show-caret -c)
    for compiler in gcc gcc-12; do
        $compiler "${flags[@]}" plain.c 2>&1 | sed 's/^plain/a/' >expected
        assert_file_contains expected 'a.c:5:45: warning: control reaches end'
        locked-cc $compiler "${flags[@]}" a.c 2>&1 | diff expected -
    done
}

test_a_wrapper_has_no_useless_cast() {
    printf '%s\n' '#include <locked/locked.h>' 'struct user { char name[8]; };' \
        'LOCKED(keys="%ld%s", args=(id, user->name)) int f(long id, struct user *user) { return 0; }' >a.c
    locked-cc gcc -Wuseless-cast -Wduplicated-branches -Werror -c a.c
}

test_unusual_wrappers_add_no_warning() {
    printf '%s\n' '#include <locked/locked.h>' 'enum side { LEFT };' \
        'enum side get_side(void);' 'struct row { long ids[2]; struct row *next; };' \
        'struct row make_row(void);' '#ifndef SKIPPED' \
        'LOCKED(keys="%d%ld", args=(get_side(), make_row().ids[1])) void first(void) {}' '#endif' \
        'EVICTS(keys="%ld", args=(row->next->ids[0])) void evict(struct row *row) {}' \
        'CACHED(keys="%d", ttl=5, when=2) long get_price(int id) { return id; }' >a.c
    locked-gen a.c -o b.c
    for compiler in gcc gcc-12 clang-22; do
        $compiler -std=c99 -Wall -Wextra -Wpedantic -Wbad-function-cast -Werror -c b.c
        $compiler -Wall -Wextra -Werror -DSKIPPED -c b.c
        $compiler -x c++ -std=c++11 -Wall -Wextra -Werror -c b.c
    done
}

test_a_function_may_have_target_clones() {
    [[ $(uname -m) == x86_64 ]] || return 0
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys="key")' \
        '__attribute__((target_clones("avx2", "default"))) int pay(int id) { return id; }' >a.c
    locked-gen a.c -o woven.c
    gcc -O2 -Wall -Werror -c woven.c
}

test_a_c89_file_builds_without_warnings() {
    write_annotated_source a.c
    for compiler in gcc gcc-12 clang-22; do
        locked-cc $compiler -std=c89 -pedantic -Wall -Wextra -Werror -c a.c
    done
}

test_the_headers_compile_as_c99_and_cxx() {
    (cd "$root/include" && printf '#include <%s>\n' locked/*.h locked/internal/*.h) >a.c
    for compiler in gcc gcc-12 clang-22; do
        $compiler -std=c99 -pedantic -Wall -Wextra -Wundef -Werror -fsyntax-only a.c
        $compiler -x c++ -std=c++11 -pedantic -Wall -Wextra -Wundef -Werror -fsyntax-only a.c
    done
}

# Prints the size of each struct of the headers, as the compiler command "$@" lays it out.
print_struct_sizes() {
    {
        (cd "$root/include" && printf '#include <%s>\n' locked/*.h locked/internal/*.h)
        echo 'const unsigned long sizes[] = {'
        grep -rhoP '^struct \w+(?= \{)' "$root/include" | sed 's/.*/sizeof(&), __alignof__(&),/'
        echo '};'
    } >sizes.c
    "$@" -Wall -Werror -S sizes.c -o - | grep -P '^\t\.(quad|xword|long)'
}

test_structs_keep_their_layout_under_packing() {
    echo '#pragma pack(1)' >packed.h
    for compiler in gcc clang-22; do
        print_struct_sizes $compiler >expected
        print_struct_sizes $compiler -fpack-struct=2 | diff expected -
        print_struct_sizes $compiler -include packed.h -Wno-pragmas | diff expected -
    done
    print_struct_sizes clang-22 -fpack-struct | diff expected -
}

test_the_headers_restore_the_packing_of_their_includer() {
    printf '%s\n' '#pragma pack(1)' '#include <locked/locked.h>' '#include <locked/data.h>' \
        'struct packed { char a; int b; };' '_Static_assert(sizeof(struct packed) == 5, "");' >a.c
    gcc -fsyntax-only a.c
}

test_flags_that_change_the_abi_fail_the_build() {
    echo '#include <locked/locked.h>' >a.c
    assert_fails_with locked_does_not_support_fpack_struct gcc -fpack-struct -c a.c
    for compiler in gcc clang-22; do
        assert_fails_with locked_does_not_support_fshort_enums $compiler -fshort-enums -c a.c
    done
}

test_woven_code_compiles_as_cxx() {
    printf '%s\n' '#include <locked/locked.h>' '#define KEY "%ld%s%g%*d"' 'enum unit { SECOND = 1000 };' \
        'struct user { long id; char name[8]; };' \
        'LOCKED(keys=KEY, args=(user->id, user->name, price, 4, unit), wait=SECOND, mode=fair)' \
        'int f(const struct user *user, double price, enum unit unit) { return 0; }' >a.c
    locked-gen a.c -o b.c
    for compiler in gcc gcc-12 clang-22; do
        $compiler -x c++ -std=c++11 -Wall -Wextra -Werror -c b.c
    done
}

test_another_runtime_version_fails() {
    write_annotated_source a.c
    locked-gen a.c -o b.c
    cp -r "$root/include" .
    sed -i 's/define LOCKED_WOVEN_VERSION .*/define LOCKED_WOVEN_VERSION 0/' include/locked/internal/woven.h
    assert_fails_with 'another version of Locked' gcc -Iinclude -c b.c
}

test_compiler_errors_name_the_original_location() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(when=wrong_when,' '  client=wrong_client,' \
        '  fail=wrong_fail)' 'int f(void) { return wrong_body; }' >a.c
    for compiler in gcc clang-22; do
        assert_fails_with 'a.c:5:22: error' locked-cc $compiler -c a.c
        for expected in 2:.*wrong_when 3:.*wrong_client 4:.*wrong_fail; do
            grep -q "^a.c:$expected" messages || fail "no a.c:$expected in $(cat messages)"
        done
    done
}

run_tests
