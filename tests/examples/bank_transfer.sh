# shellcheck shell=bash
source tests/examples/checks.sh

echo 10000 >./1
echo 10000 >./2
repeat_transfer() {
    for _ in {1..15}; do
        bank_transfer "$@"
    done
}
pids=()
for _ in {1..3}; do
    repeat_transfer 1 2 7 &
    pids+=($!)
    repeat_transfer 2 1 3 &
    pids+=($!)
done
wait_for_processes "${pids[@]}"
assert_matches "balances after transfers both ways" "9820 10180" "$(cat 1) $(cat 2)"

assert_matches "an overdraft" "insufficient funds" "$(bank_transfer 1 2 99999 2>&1)"
assert_matches "without a server" ".*LOCKED_INVALID: .*LOCKED_URL.*" "$(env -u LOCKED_URL bank_transfer 1 2 5 2>&1)"
assert_matches "balances after refusals" "9820 10180" "$(cat 1) $(cat 2)"
