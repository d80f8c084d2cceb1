# shellcheck shell=bash
source tests/examples/checks.sh

output=$(env -u LOCKED_URL unit_test 2>&1)
assert_matches "the summary" '.*PASSED +\] 4 test\(s\)\..*' "$output"
assert_matches "the alerts" 2 "$(grep -c '^restock apple$' <<<"$output")"
