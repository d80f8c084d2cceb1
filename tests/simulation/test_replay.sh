#!/usr/bin/env bash
# test_replay.sh SIMULATION: a seed has the same trace hash in every process, whichever seeds ran
# before it and whether or not it prints its trace.
set -euo pipefail

simulation=$1
seed_count=40

get_hashes() {
    "$simulation" --hashes "$@" | grep '^hash of seed'
}

expected=$(get_hashes --count $seed_count)
actual=$(for seed in $(seq $seed_count); do get_hashes --seed "$seed" --trace; done)
diff <(echo "$expected") <(echo "$actual")

distinct_count=$(cut -d: -f2 <<<"$expected" | sort -u | wc -l)
if [[ $distinct_count -ne $seed_count ]]; then
    echo "$seed_count seeds have $distinct_count distinct hashes" >&2
    exit 1
fi
