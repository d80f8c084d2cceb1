#!/bin/bash
# What the report finds, and what it leaves alone.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

# list_markers LABEL: lists the comments "LABEL: text" of the sources as "file:line:text".
list_markers() {
    grep -HnoP "/\* $1: \K.*?(?= \*/)" -- *.c | sort || true
}

# check_fixture FIXTURE STATUS
check_fixture() {
    cp "$test_directory/fixtures/$1"/* .
    write_database . ./*.c
    assert_marked_findings "$2"
}

# assert_marked_findings STATUS: the findings are exactly those that the sources' comments announce.
assert_marked_findings() {
    assert_exit "$1" locked-gen --report -p . --format=json
    diff <(list_markers finds) <(jq -r '.findings[] | "\(.file):\(.line):\(.check)"' out | sort)
    diff <(list_markers warns) <(jq -r '.warnings[] | "\(.file):\(.line):\(.check)"' out | sort)
    diff <(list_markers accepts) <(jq -r '.accepted[] | "\(.file):\(.line):\(.reason)"' out | sort)
}

test_planted_faults_are_found() {
    check_fixture faults 1
    assert_json '[.order[] | select(.faulty and .held.pattern == "ring:a") | .taken.pattern] == ["ring:b"]'
    assert_json '[.keys[] | select(.pattern | test("invoice")) | .functions] ==
        [["issue", "remind", "import"], ["settle"], ["archive"]]'
    assert_file_contains messages \
        'take both at once with a key list, keys={"account:%ld", "account:%ld"} [nested]'
    assert_file_contains messages "shared.h:11:66: note: 'save_through_header' calls 'save_config'"
    grep -A8 '^cycles.c:8:' messages | head -9 | diff - <(
        cat <<'END'
cycles.c:8:48: error: lock-order cycle: 'user:%ld' -> 'order:%ld' -> 'user:%ld'; take them in one order everywhere, or together with a key list [cycle]
cycles.c:7:1: note: 'close_user' holds 'user:%ld' (user)
cycles.c:8:48: note: 'close_user' calls 'mark_order'
leaves.c:6:1: note: 'mark_order' takes 'order:%ld' (order)
cycles.c:4:1: note: 'pay' holds 'order:%ld' (order)
cycles.c:5:41: note: 'pay' calls 'forward_charge'
helpers.c:5:40: note: 'forward_charge' calls 'relay'
helpers.c:4:38: note: 'relay' calls 'charge_user'
leaves.c:5:1: note: 'charge_user' takes 'user:%ld' (user)
END
    )
}

test_predicates_in_other_files_are_found() {
    check_fixture predicates 1
    grep -A3 '^annotated.c:9:' messages | diff - <(
        cat <<'END'
annotated.c:9:1: error: 'try_forwarded' returns the result of the predicate 'check', where the default -1 would read as true; add fail= with the value that a refused call returns [predicate]
annotated.c:10:37: note: 'try_forwarded' calls 'forward'
forwarders.c:4:41: note: 'forward' calls 'check'
callees.c:5:5: note: 'check' looks like a predicate (it returns a comparison)
END
    )
    mv messages expected
    assert_exit 1 locked-gen --check-predicates -p .
    diff expected messages
    assert_exit 1 locked-gen --check-predicates --compiler=gcc ./*.c -- -O2
    diff expected messages
    assert_exit 1 locked-gen --report -p . --format=sarif
    assert_json '.runs[0] | any(.tool.driver.rules[]; .id == "predicate") and
        all(.results[]; .ruleId == "predicate" and .level == "error")'
    assert_exit 1 locked-gen --report -p . --format=html
    assert_file_contains out 'looks like a predicate'
}

test_look_alikes_are_quiet() {
    check_fixture quiet 0
    assert_json '.unfollowed == [] and (.annotations | length) > 50'
    assert_json '[.annotations[] | select(.kind | test("CACHED|EVICTS")) | [.ttl, .unless, .wait]] ==
        [[1000, "result < 0", 3000], [null, null, null]]'
    assert_json '.keys[] | select(.kind == "CACHED") | .functions == ["price", "set_price"]'
    # The re-entry from user to order is no edge.
    assert_json '[.order[] | select(.held.pattern | test("order|user")) | .taken.pattern] == ["user:%ld"]'
}

test_a_library_may_be_entered_anywhere() {
    cp "$test_directory"/fixtures/quiet/* .
    sed -i '/int main/d' order.c
    write_database . ./*.c
    assert_exit 1 locked-gen --report -p . --format=json
    assert_json '[.findings[].check] == ["cycle"] and (.findings[0].message | test("user:%ld"))'
}

test_unread_code_fails_near_a_lock() {
    check_fixture unread 1
    assert_file_contains messages "unread.c:16:1: error: the compiler takes this branch of #if, and libclang does not"
    assert_file_contains messages "unread.c:21:1: note: 'hold_around_callee' holds 'c'"
    assert_file_contains messages "wait= depends on 'DERIVED'"
    assert_json '.annotations[0].wait == "DERIVED"'
}

test_differences_that_affect_no_lock_are_quiet() {
    check_fixture read_exactly 0
    assert_json '[.annotations[].wait] == [3000, 0] and .unfollowed == []'
}

test_included_sources_are_covered() {
    cp "$test_directory"/fixtures/accepted/accepted.c "$test_directory"/fixtures/unread/* .
    echo '#include "accepted.c"' >unity.c
    echo '#include "unread.c"' >other.c
    write_database . unity.c other.c constants.c system_macro.c
    assert_marked_findings 1
    assert_exit 1 locked-gen --review=review -p .
    assert_file_contains review/woven/accepted.c 'account:'
    [ ! -e review/woven/unity.c ]
}

test_a_failing_preprocessor_is_an_error() {
    write_annotated_source a.c
    printf '%s\n' '#if __has_attribute(noipa)' '#include "missing.h"' '#endif' >>a.c
    write_database . a.c
    assert_fails_with "'cc -E' fails on a.c" locked-gen --report -p .
}

test_a_failed_compiler_query_is_an_error() {
    write_annotated_source a.c
    write_database . a.c
    sed -i 's/"-c"/"-fno-such-option"/' compile_commands.json
    assert_fails_with "option '-fno-such-option'" locked-gen --report -p .
    sed -i 's/"cc"/"no-such-cc"/' compile_commands.json
    assert_fails_with 'cannot run no-such-cc' locked-gen --report -p .
}

# assert_preprocessor_runs COUNT CONDITION [FLAG]: for a file with `#if CONDITION`.
assert_preprocessor_runs() {
    printf '%s\n' '#include <limits.h>' '#include <stddef.h>' '#include <vendor.h>' '#define LEVEL 2' \
        '#define ALIAS __clang_minor__' '#define JOIN(a, b) a##b' "#if $2" '#endif' >a.c
    jq -n --arg flag "${3:--O2}" '[{directory: ".", file: "a.c", arguments: ["./cc", $flag, "a.c"]}]' \
        >compile_commands.json
    : >commands
    C_INCLUDE_PATH=$temporary_directory/vendor assert_exit 0 locked-gen --report -p .
    [ "$(grep -c -e -dD commands)" -eq "$1" ] || fail "not $1 runs for: $*"
}

test_the_preprocessor_runs_only_if_a_condition_may_differ() {
    mkdir "$temporary_directory/vendor"
    printf '%s\n' '#if __has_attribute(noipa)' '#  define VENDOR_NOIPA 1' '#endif' \
        >"$temporary_directory/vendor/vendor.h"
    printf '%s\n' '#!/bin/sh' 'echo "$*" >>commands' 'exec gcc "$@"' >cc
    chmod +x cc
    assert_preprocessor_runs 0 'LEVEL > 1 && !defined NDEBUG && !defined(_WIN32)'
    assert_preprocessor_runs 0 '__GNUC__ >= 7 && defined __linux__ && !defined __APPLE__'
    assert_preprocessor_runs 0 FEATURE -DFEATURE=LEVEL
    assert_preprocessor_runs 1 FEATURE -DFEATURE=ALIAS
    assert_preprocessor_runs 1 FEATURE -Wp,-DFEATURE
    local condition
    for condition in ALIAS VENDOR_NOIPA 'JOIN(AL, IAS)' 'defined __is_identifier' \
        'defined _Float32' 'defined LONG_LONG_MAX' 'defined _GCC_WCHAR_T'; do
        assert_preprocessor_runs 1 "$condition"
    done
}

test_implicit_calls_are_followed() {
    check_fixture implicit_calls 1
    assert_json '[.unfollowed[].message | test("ifunc")] == [true]'
}

test_the_compiler_may_follow_a_wrapper_with_options() {
    write_annotated_source a.c
    echo '[{"directory": ".", "file": "a.c", "command": "nice -n 5 gcc -c a.c"}]' >compile_commands.json
    assert_exit 0 locked-gen --report -p .
}

test_unfollowed_code_is_listed() {
    check_fixture unfollowed 0
    diff <(list_markers unfollowed | cut -d: -f1,2) <(jq -r '.unfollowed[] | "\(.file):\(.line)"' out | sort)
    list_markers unfollowed | while IFS=: read -r _ line words; do
        assert_json "any(.unfollowed[]; .line == $line and (.message | contains(\"$words\")))"
    done
}

test_strict_fails_on_what_is_not_followed() {
    check_fixture unfollowed 0
    assert_exit 1 locked-gen --report -p . --strict --format=json
    assert_json '[.findings[] | [.line, .check]] == [.unfollowed[] | [.line, "unfollowed"]]'
    sed -i 's|/\* unfollowed:|/* locked-accept(unfollowed):|' unfollowed.c
    assert_exit 0 locked-gen --report -p . --strict
}

test_function_pointers_are_followed() {
    check_fixture pointers 1
    assert_json '.unfollowed == []'
    assert_file_contains messages "note: 'apply' calls 'take_a' through 'callback'"
}

test_explicit_locks_and_options_are_followed() {
    check_fixture explicit 1
    assert_json '.unfollowed == []'
    assert_json '.annotations[] | select(.function == "block_with_options") |
        [.kind, .wait, .lease, .mode, .keys[0].args] == ["LOCKED_BLOCK", 500, -1, "fair", ["id"]]'
}

test_suspicions_are_warnings() {
    check_fixture warnings 0
    assert_file_contains messages \
        "warning: 'oder:%d' in 'cancel' and 'order:%d' in 'pay' differ by one letter"
    assert_file_contains messages "note: 'relay' calls 'pay'"
    assert_exit 1 locked-gen --report -p . --strict --format=json
    diff <(list_markers warns) <(jq -r '.findings[] | "\(.file):\(.line):\(.check)"' out | sort)
    sed -i 's|/\* warns: \([a-z-]*\) \*/|/* locked-accept(\1): seen */|' ./*.c
    assert_exit 0 locked-gen --report -p . --strict
}

test_accepting_hides_only_what_was_reviewed() {
    check_fixture accepted 1
    sed -i 's|/\* finds: \([a-z]*\) \*/|/* locked-accept(\1): seen */|' accepted.c
    assert_exit 0 locked-gen --report -p .
    assert_file_contains out 'accepted because: seen'
}

test_faulty_acceptances_are_errors() {
    write_annotated_source a.c
    printf '%s\n' '// locked-accept(cylce): typo' '/* locked-accept(cycle): */' \
        '/* locked-accept: no check */' '/* locked-accept(cycle): misplaced */' 'int x;' >>a.c
    write_database . a.c
    assert_exit 1 locked-gen --report -p .
    assert_file_contains messages 'a.c:7:4: error: write this as locked-accept(CHECK): REASON'
    assert_file_contains messages 'a.c:8:4: error: write this as'
    assert_file_contains messages 'a.c:9:4: error: write this as'
    assert_file_contains messages 'a.c:10:4: error: there is nothing here to accept'
}

test_programs_keep_their_own_functions() {
    local top='#include <locked/locked.h>'
    printf '%s\n' "$top" 'int hook(long);' 'LOCKED(keys="k:%ld")' \
        'int run(long a, long b) { return hook(b); }' >run.c
    echo 'int hook(long id) { return 0; }' >plain.c
    printf '%s\n' "$top" 'LOCKED(keys="k:%ld") int hook(long id) { return 0; }' >locking.c
    write_targets() {
        jq -n --arg here "$PWD" '[$ARGS.positional[] | split("/") as [$target, $file] |
            {directory: $here, file: $file, command: "cc -o \($target).dir/\($file).o -c \($file)"}]' \
            --args "$@" >compile_commands.json
    }
    write_targets one/run.c one/plain.c two/locking.c
    assert_exit 0 locked-gen --report -p .
    write_targets one/run.c one/plain.c two/run.c two/locking.c three/run.c
    assert_exit 1 locked-gen --report -p . --format=json
    assert_json '(.findings | length) == 1 and (.annotations | length) == 2'
}

run_tests
