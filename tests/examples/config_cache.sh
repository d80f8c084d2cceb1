# shellcheck shell=bash
source tests/examples/checks.sh

# A reader blocked on a full pipe keeps its read lock.
mkfifo slow_output slow_input
head -c 1000000 /dev/zero | config_cache replace
config_cache show >slow_output &
slow_reader=$!
exec 3<slow_output
wait_until read -r -t 0 -u 3
assert_matches "a concurrent reader" 1000000 "$(config_cache show | wc -c)"
assert_matches "the first reader" 1000000 "$(wc -c <&3)"
wait_for_processes $slow_reader

config_cache replace <slow_input &
writer=$!
exec 4>slow_input
echo "host=new" >&4
wait_until test ! -s config.cache
config_cache show >reader_output 4>&- &
reader=$!
has_waiter() {
    [[ -n $(run_redis_cli pubsub channels '*config*') ]]
}
wait_until has_waiter
echo "port=2" >&4
exec 4>&-
wait_for_processes $writer $reader
assert_matches "a reader that started during an update" $'host=new\nport=2' "$(cat reader_output)"
