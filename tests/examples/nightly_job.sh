# shellcheck shell=bash
source tests/examples/checks.sh

pids=()
for _ in {1..4}; do
    nightly_job >>log &
    pids+=($!)
done
wait_for_processes "${pids[@]}"
assert_matches "four concurrent hosts" $'invoices sent(\nskipped[a-z :]+){3}' "$(sort log)"
assert_matches "a host that is late" "skipped: .*" "$(nightly_job)"
assert_matches "exit status without a server" 1 "$(env -u LOCKED_URL nightly_job 2>/dev/null; echo $?)"
