# shellcheck shell=bash
demo=$PWD/examples/ride_hailing/demo.sh
source tests/examples/checks.sh

output=$("$demo" "$1")
assert_matches "without" '.* 100 orders taken, double bookings: [1-9][0-9]*' "$(grep ^Without <<<"$output")"
assert_matches "with" '.* 100 orders taken, double bookings: 0' "$(grep '^With ' <<<"$output")"
assert_matches "the wrapper" '.*locked_enter\(.*' "$output"

# The woven calls take the fast path. Each of the 8 processes has one pipelined connection for its
# calls, and at most one each for pub/sub, the event loop and tracking. Each of the 800 releases is an
# HDEL from a client, or the script that passes a contended lock to the next process.
assert_matches "sandbox URL" '.*[?&]restart_grace=0(&.*)?' "$LOCKED_URL"
run_redis_cli monitor >commands 2>/dev/null &
wait_until test -s commands
ride_hailing >/dev/null
run_redis_cli echo end-of-run >/dev/null
wait_until grep -q end-of-run commands
run_redis_cli client kill type normal >/dev/null
direct_count=$(grep -v ' lua\] ' commands | grep -c '\] "HDEL" "lock:')
queued_count=$(grep -cE ' lua\] "hdel" "lock:[^"]*" "[^"]*:[0-9]+"$' commands)
assert_matches "HDEL releases" '[1-9][0-9]*' "$direct_count"
assert_matches "all releases" 800 $((direct_count + queued_count))
assert_matches "connections" '[89]|[12][0-9]|3[0-2]' "$(grep -c '\] "HELLO"' commands)"
