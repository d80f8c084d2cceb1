#!/bin/bash
# page.sh BIN_DIR: the HTML report as headless Chromium lays it out.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

# The page allows no script, so a second page holds it in a frame and looks inside.
inspect_page() {
    cp "$test_directory/fixtures/inspect.html" .
    timeout 120 chromium --headless --no-sandbox --user-data-dir="$PWD/profile" \
        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
        --allow-file-access-from-files --dump-dom "file://$PWD/inspect.html" 2>messages |
        sed -n 's|.*<output>\(.*\)</output>.*|\1|p' | base64 --decode >out
    [ -s out ] || fail "Chromium gave no result: $(cat messages)"
}

test_page_shows_code_graph_and_findings() {
    cp "$test_directory"/fixtures/shop/src/{shop.h,orders.c,stock.c} .
    printf '%s\n' 'const char *describe(long order);' 'LOCKED(keys="item:%ld")' \
        'int recall(long item) { return *describe(1); }' >>stock.c
    printf '%s\n' 'LOCKED(keys="warehouse:%ld:aisle:%ld", wait=10000, lease=120000, fenced=true)' \
        'int reconcile_warehouse_inventory_with_ledger(long warehouse, long aisle) { return 0; }' >>stock.c
    cp "$test_directory/fixtures/shop/audit/audit.c" .
    write_database . ./*.c
    assert_exit 1 locked-gen --review=. -p .
    inspect_page
    assert_json '.title == "Lock review" and .active == 0 and .brokenLinks == [] and .links > 10'
    assert_json '.sideBySide and .tablesFit and all(.widths[]; .splitWords == [] and (.scrollsSideways | not))'
    jq -j '.original[0]' out | diff - orders.c
    jq -j '.woven[0]' out | diff - woven/orders.c
    assert_json '.labels | sort == ["</code><img src=x>&amp;\"\\x1b[2J\\xffé:%s", "item:%ld", "order:%ld", "shelf:%ld"]'
    assert_json '.labelsFit and .boxesApart and .arrowsInside and .arrows == 5 and .findingArrows == 2'
    assert_json '.findings | length == 1 and (.[0] | test("lock-order cycle") and test("audit.c:4"))'
}

run_tests
