#!/bin/bash
# The diff, the forms of the report, the review directory, and bad input.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

copy_shop() {
    cp "$test_directory"/fixtures/shop/src/{shop.h,orders.c,stock.c} .
    write_database build orders.c stock.c
}

test_diff_shows_only_what_weaving_changes() {
    copy_shop
    assert_exit 0 locked-gen --diff orders.c
    assert_file_contains out '-LOCKED(keys="order:%ld", mode=read)'
    assert_file_contains out '+    LOCKED_BEGIN_WRAPPERS'
    assert_file_lacks out 'untouched line'
    assert_file_lacks out '#line'
    echo 'int plain;' >plain.c
    assert_exit 0 locked-gen --diff plain.c
    [ ! -s out ]
}

test_diff_leads_to_the_woven_file() {
    cp "$test_directory"/fixtures/faults/{shared.h,cycles.c} "$root/tests/weave/fixtures/orders.c" .
    for file in cycles.c orders.c; do
        locked-gen --diff $file | patch --silent --output=patched $file
        locked-gen $file | grep -v '^#line' | diff - patched
    done
}

test_check_of_one_file() {
    copy_shop
    mkdir copies
    assert_fails_with 'copies/stock.c is stale: it is missing' \
        locked-gen --check stock.c -o copies/stock.c
    locked-gen stock.c -o copies/stock.c
    locked-gen --check stock.c -o copies/stock.c
    locked-gen stock.c >copies/stock.c
    locked-gen --check stock.c -o copies/stock.c
    sed -i 's/rate=10/rate=11/' stock.c
    cp copies/stock.c before
    assert_fails_with 'copies/stock.c is stale: it differs from line' \
        locked-gen --check stock.c -o copies/stock.c
    cmp before copies/stock.c
}

test_report_shows_release_and_local() {
    cat >options.c <<'END'
#include <locked/locked.h>
LOCKED(keys="a", release=async) void locks(void) {}
LIMITED(keys="b", permits=2, release=async) void limits(void) {}
CACHED(keys="c", ttl=1000, local=true, fail=0) int caches(void) { return 1; }
void calls(void) {
    struct locked_options options = LOCKED_DEFAULTS;
    options.release = LOCKED_RELEASE_ASYNC;
    if (locked_lock("d", &options) == LOCKED_OK)
        locked_unlock("d", &options);
}
END
    write_database build options.c
    assert_exit 0 locked-gen --report -p build --format=json
    assert_json '[.annotations[:3][] | .release // .local] == ["async", "async", true]'
    assert_json '[.. | .release? // empty] | length == 3'
}

test_report_shows_patterns_and_stale_ttl() {
    cat >patterns.c <<'END'
#include <locked/locked.h>
CACHED(keys="u:%d:o:%d", ttl=1000, stale_ttl=500) int get(int u, int o) { return u + o; }
EVICTS(keys="u:%d:o:%d", args=(u), all=true) void clear(int u) {}
EVICTS(keys="v:%s:%s", all=true) void clear_pairs(void) {}
END
    write_database build patterns.c
    assert_exit 0 locked-gen --report -p build --format=json
    assert_json '[.annotations[] | .stale_ttl // .all] == [500, true, true]'
    assert_json '[.keys[].functions] == [["get", "clear"], ["clear_pairs"]] and .warnings == []'
}

test_report_shows_idempotent_and_its_findings() {
    cat >records.c <<'END'
#include <locked/locked.h>
IDEMPOTENT(keys="pay:%d", ttl=1000, fingerprint=(cents), on_incomplete=run)
long pay(int id, long cents) { return cents; }
IDEMPOTENT(keys="pay:%d", ttl=1000) long pay_twice(int id, long cents) { return pay(id, cents); }
void drop_result(void) { pay(1, 5); }
END
    write_database build records.c
    assert_exit 1 locked-gen --report -p build --format=json
    assert_json '.annotations[0] | .fingerprint == "(cents)" and .on_incomplete == "run"'
    assert_json '[.. | .check? // empty] | sort == ["ignored-refusal", "reentry"]'
}

test_report_lists_each_annotation() {
    copy_shop
    assert_exit 0 locked-gen --report -p build --format=json
    assert_json '.annotations[0] == {file: "orders.c", line: 6, column: 1, kind: "LOCKED", function: "pay",
        keys: [{pattern: "order:%ld", args: ["order->id"]}],
        mode: "exclusive", wait: 500, lease: 5000, fail: "BUSY"}'
    assert_json '.annotations[1] | [.mode, .wait, .lease, .fail] == ["read", 3000, -1, "NULL"]'
    assert_json '.annotations[3] | [.kind, .wait, .rate, .per, .mode] == ["THROTTLED", 0, 10, 1000, null]'
    assert_json '[.annotations[4].keys[].args] == [["item"], ["item / 100"]]'
    assert_json '.keys[] | select(.pattern == "order:%ld") | .functions == ["pay", "describe"]'
    assert_exit 0 locked-gen --report -p build
    assert_file_contains out "key 'order:%ld' (order->id)"
    assert_file_contains out 'fail=BUSY wait=500 lease=5000 mode=exclusive'
    assert_file_contains out "LOCKED 'order:%ld': pay, describe"
    assert_file_contains out '5 annotations in 2 files: 0 findings'
    [ ! -s messages ]
}

test_keys_and_source_stay_text() {
    copy_shop
    printf '/* \033[31m \xff \xe2\x80\xae \xc2\x9b */\n' >>orders.c
    mv orders.c $'<b>\033.c'
    write_database build ./*.c
    assert_exit 0 locked-gen --review=review -p build
    for file in review/report.*; do
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        ! grep -qP '\x1b|\xe2\x80\xae|\xc2\x9b' "$file" || fail "a control character is in $file"
    done
    assert_file_contains review/report.txt '</code><img src=x>&amp;"\x1b[2J\xffé:%s'
    assert_file_contains review/report.html \
        '&lt;/code&gt;&lt;img src=x&gt;&amp;amp;&quot;\x1b[2J\xffé:%s'
    assert_file_contains review/report.html '&lt;b&gt;\x1b.c'
    assert_file_lacks review/report.html '<script'
    assert_file_lacks review/report.html '<img'
    cp review/report.json out
    assert_json '.annotations[2].keys[0].pattern == "</code><img src=x>&amp;\"\u001b[2J\\xffé:%s"'
    locked-gen --report -p build -o page.html
    cmp page.html review/report.html
}

test_sarif_has_rules_flows_and_suppressions() {
    cp "$test_directory/fixtures/accepted/accepted.c" 'a b%.c'
    cp "$test_directory/fixtures/warnings/refusals.c" "$test_directory/fixtures/unfollowed/unfollowed.c" .
    write_database . ./*.c
    assert_exit 1 locked-gen --report -p . --format=sarif
    assert_json '.version == "2.1.0" and (.runs[0] |
        [.tool.driver.rules[.results[].ruleIndex].id] == [.results[].ruleId])'
    assert_json '.runs[0].results[1] | [.ruleId, .level, .suppressions, .locations[0].physicalLocation] ==
        ["nested", "error", [], {artifactLocation: {uri: "a%20b%25.c", uriBaseId: "%SRCROOT%"},
                                 region: {startLine: 11, startColumn: 21}}]'
    assert_json '[.runs[0].results[1].codeFlows[0].threadFlows[0].locations[].location |
        .physicalLocation.region.startLine] == [5, 11, 3]'
    assert_json '.runs[0].results[1].message.text | contains("keys={{")'
    assert_json '.runs[0].results[0].suppressions[0].justification == "callers pass the lower id first"'
    assert_json '.runs[0] | any(.results[]; .level == "warning") and
        (.invocations[0].toolExecutionNotifications | length > 0)'
    assert_exit 1 locked-gen --report -p . -o locks.sarif
    locked-gen --report -p . --format=sarif 2>/dev/null | cmp - locks.sarif
}

test_saved_variants_report_alike() {
    copy_shop
    locked-gen --review=review -p build >/dev/null
    for file in orders.c build/compile_commands.json; do
        printf '\xef\xbb\xbf%s' "$(sed 's/$/\r/' $file)" >saved
        mv saved $file
    done
    sed -i 's/$/\r/' review/report.txt review/woven/stock.c
    locked-gen --review=review --check -p build/compile_commands.json -j1 >/dev/null
}

test_directory_is_kept_current() {
    copy_shop
    assert_fails_with 'review/report.txt is stale: it is missing' \
        locked-gen --review=review -p build --check
    [ ! -e review ]
    assert_exit 0 locked-gen --review=review -p build
    cc -c -I. review/woven/stock.c
    assert_woven stock.o
    echo mine >review/woven/notes.txt
    assert_exit 0 locked-gen --review=review -p build --check

    write_database build stock.c
    assert_fails_with 'review/woven/orders.c is stale: its source is gone' \
        locked-gen --review=review -p build --check
    assert_file_contains messages 'review/report.html is stale'
    assert_file_lacks messages stock.c
    assert_exit 0 locked-gen --review=review -p build
    [ "$(ls review/woven)" = $'notes.txt\nstock.c' ]

    echo mine >review/woven/stock.c
    assert_fails_with 'stock.c was not written by locked-gen' locked-gen --review=review -p build
    assert_file_contains review/woven/stock.c mine
}

test_a_file_built_two_ways_has_two_copies() {
    printf '%s\n' '#include <locked/locked.h>' 'LOCKED(keys=KEY) void job(void) {}' >a.c
    jq -n --arg here "$PWD" '["one", "two", "one"] | map({directory: $here, file: "a.c",
        command: "cc -DKEY=\\\"\(.)\\\" -o \(.)/a.o -c a.c"})' >compile_commands.json
    assert_exit 0 locked-gen --review=review -p .
    assert_file_contains out '2 annotations in 1 file'
    assert_file_contains review/woven/a.c 'locked_make_text("one")'
    assert_file_contains review/woven/a.c.2 'locked_make_text("two")'
}

test_progress_is_for_terminals() {
    copy_shop
    script --quiet --return --command 'locked-gen --report -p build -o report' /dev/null </dev/null >screen
    assert_file_contains screen 'reading file 2 of 2'
    assert_file_lacks report reading
}

test_bad_input_is_named() {
    assert_fails_with 'CMAKE_EXPORT_COMPILE_COMMANDS' locked-gen --report -p .
    for case in '[{"file":|line 2' '{}|not a list' '[]|no C file' '[{"file": "a.c"}]|entry 1 needs' \
        '[{"file": "a.cpp", "directory": ".", "command": "c++ -c a.cpp"}]|no C file'; do
        echo "${case%|*}" >compile_commands.json
        assert_fails_with "${case#*|}" locked-gen --report -p .
    done
    write_annotated_source a.c
    write_database . a.c gone.c
    assert_fails_with 'cannot read gone.c' locked-gen --report -p . -o report
    [ ! -e report ]
    write_database . a.c
    assert_fails_with 'would replace a source' locked-gen --report -p . -o a.c
    assert_fails_with 'cannot use --root=nowhere' locked-gen --report -p . --root=nowhere
    assert_fails_with 'no C file for these targets' locked-gen --report -p . --target=other
    assert_fails_with 'cannot write' locked-gen --report -p . -o nowhere/report
    for words in '--report' '--report -p . a.c' '--report -p . --format=xml' '--report -p . -j0' \
        '--report -p . --check' '--review=r -p . -o x' '-p . a.c' '--strict a.c' '--diff' \
        '--check-predicates' '--check-predicates -p . a.c' '--check-predicates a.c -o x'; do
        # shellcheck disable=SC2086 # a list of words
        assert_exit 2 locked-gen $words
    done
}

run_tests
