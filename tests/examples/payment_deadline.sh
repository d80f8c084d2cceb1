# shellcheck shell=bash
catalog=$PWD/examples/payment_deadline/catalog.json
source tests/examples/checks.sh
cp "$catalog" .

assert_matches "a first order" $'querying the catalog for tea\nGreen tea costs 450 cents\norder 1 is open' \
    "$(payment_deadline place 1 tea 0)"
assert_matches "paying" "order 1 is paid" "$(payment_deadline pay 1)"
assert_matches "the deadline of a paid order" "order 1 stays paid" "$(payment_deadline close-next)"

assert_matches "a cached product" $'Green tea costs 450 cents\norder 2 is open' "$(payment_deadline place 2 tea 0)"
assert_matches "a deadline while the order is locked" ".*LOCKED_BUSY: .*" \
    "$(lockedctl run order:2 -- payment_deadline close-next 2>&1)"
assert_matches "its second delivery" "order 2 is closed" "$(payment_deadline close-next)"
assert_matches "paying too late" $'order 2 stays closed\nfailed' "$(payment_deadline pay 2 || echo failed)"
assert_matches "unacknowledged deadlines" "" "$(run_redis_cli keys '*deadlines*')"

for _ in 1 2; do
    assert_matches "a failure, which is not cached" "querying the catalog for cup" \
        "$(payment_deadline place 3 cup 0 2>/dev/null)"
done
