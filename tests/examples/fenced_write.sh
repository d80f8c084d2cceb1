# shellcheck shell=bash
source tests/examples/checks.sh

mkfifo input
fenced_write notes <input >stalled &
stalled=$!
exec 3>input
wait_until test -s stalled

assert_matches "the next holder" $'editing with token [0-9]+\nsaved' "$(fenced_write notes <<<newer)"
echo older >&3
wait $stalled || true
assert_matches "the stalled holder" "not saved: a newer holder has written" "$(tail -n 1 stalled)"
assert_matches "the document" newer "$(tail -n 1 notes)"
