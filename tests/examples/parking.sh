# shellcheck shell=bash
source tests/examples/checks.sh

mkfifo input
exec 3<>input
pids=()
for car in 1 2 3; do
    parking north <input >"car$car" 3>&- &
    pids+=($!)
    wait_until test -s "car$car"
done
assert_matches "a fourth car" full "$(parking north 2>/dev/null </dev/null)"
assert_matches "another lot" $'parked in south\nleft' "$(parking south </dev/null)"
exec 3>&-
wait_for_processes "${pids[@]}"
assert_matches "after they left" $'parked in north\nleft' "$(parking north </dev/null)"
