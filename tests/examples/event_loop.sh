# shellcheck shell=bash
source tests/examples/checks.sh

event_loop >>log &
first=$!
event_loop >>log &
wait_for_processes $first $!
job_output=$'(job 1 begins\njob 1 ends|job 2 begins\njob 2 ends|job 3 begins\njob 3 ends)\n?'
assert_matches "two processes of three jobs" "($job_output){6}" "$(cat log)"
