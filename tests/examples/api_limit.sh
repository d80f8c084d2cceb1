# shellcheck shell=bash
source tests/examples/checks.sh

assert_matches "the first process" $'(ann: 200 OK\n?){3}' "$(api_limit ann ann ann)"
assert_matches "the second process" \
    $'(ann: 200 OK\n){2}ann: 429 Too Many Requests, Retry-After: [1-6]?[0-9]\nbob: 200 OK' \
    "$(api_limit ann ann ann bob)"
assert_matches "during an outage" "ann: 200 OK" \
    "$(LOCKED_URL="unix://$PWD/missing.sock?timeout=200" api_limit ann 2>/dev/null)"
